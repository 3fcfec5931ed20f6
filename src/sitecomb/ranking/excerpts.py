"""Picks the stretch of a section that best shows a query's words, and says where they are."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from sitecomb.ranking import words
from sitecomb.ranking.query import Query
from sitecomb.ranking.scoring import ScoredSection

LENGTH = 240
_LEAD = 60  # characters before the first word, at most
_ROW = re.compile(r"^\S[^\t\n]*+\t.*", re.MULTILINE)
_Mark = tuple[int, int]


def excerpt(section: ScoredSection, query: Query, length: int) -> tuple[str, list[_Mark]]:
    """Return an excerpt on one line, with the start and end of each matching word in it."""
    text = " ".join(_as_one_line(section.text).split())
    heading = section.headings[-1] if section.headings else ""
    rest = text.removeprefix(heading).lstrip() if section.text.startswith(f"{heading}\n") else text
    # The heading is shown above it, and is repeated only if nothing else has a word.
    found = sorted(_matches(rest, query, section.stemmer))
    if found or len(rest) > length - len(heading):
        text = rest
    else:
        found = sorted(_matches(text, query, section.stemmer))
    start = _start_of_best(text, found, length)
    end = len(text) if len(text) <= start + length else _word_end(text, start + length)
    before, after = "… " if start else "", " …" if end < len(text) else ""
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


def _start_of_best(text: str, found: list[tuple[int, int, int]], length: int) -> int:
    """Return where the excerpt starts that has the most different words, closest together."""
    starts = [start for start, _, _ in found]

    def worth(index: int) -> tuple[int, int]:
        near = (found[index : bisect_left(starts, starts[index] + n)] for n in (length - _LEAD, 40))
        wide, close = ({number for _, _, number in each} for each in near)
        return len(wide), len(close)

    first = starts[max(range(len(found)), key=worth)] if found else 0
    if first <= _LEAD or len(text) <= length:
        return 0
    sentence = max(text.rfind(end, first - _LEAD, first) for end in (". ", "? ", "! ", "。"))
    if sentence >= 0:
        return sentence + (1 if text[sentence] == "。" else 2)
    return text.find(" ", first - _LEAD, first) + 1 or first - _LEAD // 3


def _word_end(text: str, end: int) -> int:
    space = text.rfind(" ", end - _LEAD // 2, end + 1)
    return end if space < 0 else space
