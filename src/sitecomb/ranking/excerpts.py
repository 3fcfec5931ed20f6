"""Picks the stretch of a section that best shows a query's words, and says where they are."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sitecomb.ranking import schema, words
from sitecomb.ranking.lookup import Lookup
from sitecomb.ranking.query import Query
from sitecomb.ranking.scoring import ScoredSection

LENGTH = 240
_LEAD = 60  # characters before the first word, at most
_ROW = re.compile(r"^\S[^\t\n]*+\t.*", re.MULTILINE)
_Mark = tuple[int, int]


class _Sighting(NamedTuple):
    """Says where a text has one of a query's words, names or phrases."""

    start: int
    end: int
    term: str
    rarity: float
    is_required: bool = False


def excerpt(
    section: ScoredSection, query: Query, find: Lookup, length: int, goes_on: Callable[[], bool]
) -> tuple[str, list[_Mark]]:
    """Return an excerpt on one line, with the start and end of each matching word in it.

    If it reaches the end of this part of the section, `goes_on` is asked whether more follows.
    """
    text = " ".join(_as_one_line(section.text).split())
    heading = section.headings[-1] if section.headings else ""
    rest = text.removeprefix(heading).lstrip() if section.text.startswith(f"{heading}\n") else text
    # The heading is shown above it, and is repeated only if nothing else has a word.
    found = sorted(_matches(rest, query, section.stemmer))
    if found or len(rest) > length - len(heading):
        text = rest
    else:
        found = sorted(_matches(text, query, section.stemmer))
    is_long = len(text) > length
    start = _start_of_best(text, _sightings(text, found, query, find), length) if is_long else 0
    end = len(text) if len(text) <= start + length else _word_end(text, start + length)
    before, after = "… " if start else "", " …" if end < len(text) or goes_on() else ""
    shift = len(before) - start
    marks: list[_Mark] = []
    for first, last, _ in found:
        if start <= first and last <= end:
            # The parts of a name, and the characters of a script without spaces, are one mark.
            joins = marks and text[marks[-1][1] - shift : first] in ("", "_", ".", "-", "::")
            marks.append((marks.pop()[0] if joins else first + shift, last + shift))
    return before + text[start:end] + after, marks


def _as_one_line(text: str) -> str:
    """Keep a table's cells and rows apart, which tabs and line ends do in the text."""
    return _ROW.sub(lambda row: row[0].replace("\t", " | ") + " ¶", text) if "\t" in text else text


def _matches(text: str, query: Query, stemmer: str) -> Iterator[tuple[int, int, int]]:
    """Yield the start and end of each match, and the number of the query's word."""
    wanted = {key: n for n, word in enumerate(query.words) for part in word.parts for key in part}
    yield from ((*m.span(), wanted[m[0]]) for m in words.OPERATOR.finditer(text) if m[0] in wanted)
    before = None
    for word in words.WORD.finditer(text):
        keys = words.stems_in(word[0], stemmer).split()
        if word["unspaced"] and before and before.end() == word.start():
            number = wanted.get(words.form_of(before[0]) + keys[0])
            yield from [] if number is None else [(before.start(), word.end(), number)]
        before = word if word["unspaced"] else None
        number = next((wanted[key] for key in keys if key in wanted), None)
        yield from [] if number is None else [(*word.span(), number)]


def _sightings(
    text: str, found: list[tuple[int, int, int]], query: Query, find: Lookup
) -> list[_Sighting]:
    """Return the words that were found, and the query's whole names and phrases, in order."""
    rarities = [find.rarity_of(word) for word in query.words]
    seen = [_Sighting(start, end, query.words[n].typed, rarities[n]) for start, end, n in found]
    for start, end, n in found:
        if (word := query.words[n]).is_name and words.form_of(text[start:end]) == word.forms[0]:
            rarity = find.overall.rarity(schema.FORMS, word.forms)
            seen.append(_Sighting(start, end, f"={word.typed}", rarity))
    for name in words.NAME.finditer(text) if query.names else ():
        for key in set(words.names_in(name[0])).intersection(query.names):
            seen.append(_Sighting(*name.span(), key, find.overall.rarity(schema.BODY, [key])))
    return sorted([*seen, *_phrases_in(text, query.phrases)])


def _phrases_in(text: str, phrases: Sequence[list[str]]) -> Iterator[_Sighting]:
    spans = list(words.WORD.finditer(text)) if phrases else []
    forms = [words.form_of(each[0]) for each in spans]
    for phrase in phrases:
        for n, form in enumerate(forms):
            if form == phrase[0] and forms[n : n + len(phrase)] == phrase:
                start, end = spans[n].start(), spans[n + len(phrase) - 1].end()
                yield _Sighting(start, end, f'"{" ".join(phrase)}"', 0.0, is_required=True)


def _start_of_best(text: str, seen: list[_Sighting], length: int) -> int:
    """Return where the best excerpt starts.

    It has the required phrases, then the rarest word, then the most of the others, close together.
    """
    starts = [each.start for each in seen]
    # The rest is kept for what follows the last word, such as the other cells of its row.
    reach = (length - _LEAD) * 3 // 4

    def worth(index: int) -> tuple[int, float, float, int]:
        wide, close = (seen[index : bisect_left(starts, starts[index] + n)] for n in (reach, 40))
        shown = [each for each in wide if each is wide[0] or each.end <= starts[index] + reach]
        rarities = sorted({each.term: each.rarity for each in shown}.values())
        required = {each.term for each in shown if each.is_required}
        return len(required), max(rarities, default=0), sum(rarities), len({e.term for e in close})

    first = starts[max(range(len(seen)), key=worth)] if seen else 0
    if first <= _LEAD:
        return 0
    sentence = max(text.rfind(end, first - _LEAD, first) for end in (". ", "? ", "! ", "。"))
    if sentence >= 0:
        return sentence + (1 if text[sentence] == "。" else 2)
    return text.find(" ", first - _LEAD, first) + 1 or first - _LEAD // 3


def _word_end(text: str, end: int) -> int:
    space = text.rfind(" ", end - _LEAD // 2, end + 1)
    return end if space < 0 else space
