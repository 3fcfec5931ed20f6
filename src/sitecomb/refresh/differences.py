"""Finds the words in which two views differ, and names the place of each. It is pure policy.

The names are what noise is learned and remembered by. So they must be the same on sibling pages,
and on later nights, whatever the words themselves are.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sitecomb.refresh import clocks
from sitecomb.refresh.clocks.stamps import is_its_age
from sitecomb.refresh.diffs import hunks
from sitecomb.refresh.view import BYTES, TARGETS, WORD, View, has_digit, without_numbers

MARK = clocks.MASK  # stands for noise in a line
_TOKEN = re.compile(rf"(?P<word>{WORD.pattern})|\S")
# A value in a query that is this long is the same kind of thing wherever its link stands.
_A_TOKEN = 10

_Span = tuple[int, int]
_Token = re.Match[str]


class DifferingWords(NamedTuple):
    """A stretch of a line that differs, as spans of the old line and of the new one."""

    old: _Span
    new: _Span
    slot: str  # its place, and the words on either side
    is_in_query: bool = False
    is_one_word: bool = False
    has_context: bool = False  # a word stands on one side, at least


@dataclass(slots=True)
class Difference:
    """Holds a line that was replaced, removed or added. Its texts have a mark for each clock."""

    old_line: int | None
    new_line: int | None
    old: str
    new: str
    region: str  # its place, and its kind of line
    runs: Sequence[DifferingWords] = ()  # none if it differs only in clocks
    # A wider slot for the whole line: that of all its runs together, if little between them is the
    # same. Or its box alone, if that has a name, holds nothing else and differs in one word.
    envelope: str = ""

    @property
    def is_whole(self) -> bool:
        """Whether no word of the line is left, or it is another link or picture altogether."""
        if self.new.startswith(TARGETS) and self.runs:
            return not all(run.is_in_query for run in self.runs)
        return len(self.runs) == 1 and self.runs[0][:2] == ((0, len(self.old)), (0, len(self.new)))

    def words(self, run: DifferingWords) -> tuple[str, str]:
        """Return what stood in the run, and what stands there now."""
        return self.old[slice(*run.old)], self.new[slice(*run.new)]

    def without(self, runs: Sequence[DifferingWords]) -> tuple[str, str]:
        """Return both texts with a mark in place of these runs."""
        old, new = self.old, self.new
        for run in reversed(runs):
            old = old[: run.old[0]] + MARK + old[run.old[1] :]
            new = new[: run.new[0]] + MARK + new[run.new[1] :]
        return old, new


def between(old: View, new: View) -> list[Difference]:
    """Return the differences of two views that both have boxes."""
    old_stamps, new_stamps, found = _stamps_by_line(old), _stamps_by_line(new), []
    for before, after in _pairs(old, new):
        view, line = (old, before) if after is None else (new, after)
        assert line is not None
        texts = (
            "" if before is None else old.lines[before],
            "" if after is None else new.lines[after],
        )
        if all(texts) and not texts[0].startswith(BYTES):
            stamps = old_stamps.get(before, {}), new_stamps.get(after, {})
            texts = _without_times(texts, old, new, *stamps)
        region = region_of(view, line)
        found.append(difference := Difference(before, after, *texts, region))
        if texts[0] != texts[1]:
            _find_runs(difference)
            [first, *others] = difference.runs
            if first.is_one_word and not others and view.is_alone_in_a_named_box(line):
                difference.envelope = f"{region} _"
    return found


def region_of(view: View, line: int) -> str:
    """Name a line's place, and its kind: a text, a link, a picture and so on."""
    return f"{view.place(line)}|{_kind(view.lines[line])}"


def _without_times(
    texts: tuple[str, str], old: View, new: View, was: dict[str, str], now: dict[str, str]
) -> tuple[str, str]:
    """Mark the clocks and ages in a pair of lines. `was` and `now` map their stamps to words."""
    is_stamped = False
    for stamp, words in now.items():
        is_an_age = is_its_age(stamp, words, new.times[-1], new.language) if new.times else None
        is_stamped |= is_an_age is not False
        earlier = was.get(stamp, words) if is_an_age and old.times else words
        if earlier != words and is_its_age(stamp, earlier, old.times[-1], new.language):
            texts = texts[0].replace(earlier, MARK, 1), texts[1].replace(words, MARK, 1)
    return clocks.without_clocks(
        *texts, old.times, new.times, language=new.language, is_stamped=is_stamped
    )


def _stamps_by_line(view: View) -> dict[int | None, dict[str, str]]:
    found: dict[int | None, dict[str, str]] = {}
    for line, moment, words in view.stamps:
        found.setdefault(line, {})[moment] = words
    return found


def _pairs(old: View, new: View) -> Iterator[tuple[int | None, int | None]]:
    """Yield the numbers of the lines that differ, each with the one that has taken its place."""

    def wording(view: View, line: int) -> str:
        return without_numbers(view.lines[line])

    def kind(view: View, line: int) -> str:
        return _kind(view.lines[line])

    def pair(
        before: range, after: range, keys: Sequence[Callable[[View, int], str]]
    ) -> Iterator[tuple[int | None, int | None]]:
        is_uneven = len(keys) == 1 and len(before) != len(after)
        if not (before and after and keys) or is_uneven:
            yield from ((line, None) for line in before)
            yield from ((None, line) for line in after)
            return
        i = j = 0
        spans = hunks([keys[0](old, n) for n in before], [keys[0](new, n) for n in after])
        for i1, i2, j1, j2 in spans:
            yield from zip(before[i:i1], after[j:j1], strict=True)
            yield from pair(before[i1:i2], after[j1:j2], keys[1:])
            i, j = i2, j2
        yield from zip(before[i:], after[j:], strict=True)

    for i1, i2, j1, j2 in hunks(old.lines, new.lines):
        yield from pair(range(i1, i2), range(j1, j2), (wording, region_of, kind))


def _find_runs(difference: Difference) -> None:
    old, new = (list(_TOKEN.finditer(text)) for text in (difference.old, difference.new))
    spans: list[tuple[int, int, int, int]] = []
    for span in hunks([token[0] for token in old], [token[0] for token in new]):
        if spans and not any(token["word"] for token in old[spans[-1][1] : span[0]]):
            # Only marks lie between the two, as inside a token in Base64.
            first = spans.pop()
            span = first[0], span[1], first[2], span[3]
        spans.append(span)
    if len(spans) == 1 and not any(t["word"] for t in old[: spans[0][0]] + old[spans[0][1] :]):
        spans = []
    runs = [_run(difference, old, new, *span) for span in spans or [(0, len(old), 0, len(new))]]
    if len(spans) > 1:
        whole = spans[0][0], spans[-1][1], spans[0][2], spans[-1][3]
        if 2 * sum(i2 - i1 for i1, i2, _, _ in spans) > whole[1] - whole[0]:
            difference.envelope = _run(difference, old, new, *whole).slot
    difference.runs = runs


def _run(
    difference: Difference, old: list[_Token], new: list[_Token], i1: int, i2: int, j1: int, j2: int
) -> DifferingWords:
    spans = _span(old, i1, i2, difference.old), _span(new, j1, j2, difference.new)
    texts = difference.old[slice(*spans[0])], difference.new[slice(*spans[1])]
    left = next((new[j][0] for j in range(j1 - 1, -1, -1) if new[j]["word"]), "")
    right = next((new[j][0] for j in range(j2, len(new)) if new[j]["word"]), "")
    left, right = ("0" if has_digit(word) else word for word in (left, right))
    kind = difference.region.rpartition("|")[2]
    is_in_query = kind in TARGETS and "?" in difference.new[: spans[1][0]]
    if is_in_query and min(map(len, texts)) >= _A_TOKEN:
        return DifferingWords(*spans, f"?{left}=", is_in_query, is_one_word=True, has_context=True)
    # Words on either side say more of a place than the boxes around its own do.
    is_text = not kind and (left or right)
    place = difference.region.rpartition(">")[2] if is_text else difference.region
    is_one_word = all(len(WORD.sub("w", text).split()) == 1 for text in texts)
    # With no word beside it, a token is told from a key or a digest by its length.
    size = len(texts[1]) if len(texts[1]) >= _A_TOKEN and not (is_text or kind) else ""
    slot = f"{place} {left} {f'_{size}' if is_one_word else '…'} {right}"
    return DifferingWords(*spans, slot, is_in_query, is_one_word, bool(is_text))


def _span(tokens: list[_Token], first: int, last: int, text: str) -> _Span:
    """Return where those tokens lie, with the line's ends if they reach them."""
    start = 0 if first == 0 else tokens[first].start() if first < len(tokens) else len(text)
    end = len(text) if last == len(tokens) else tokens[last - 1].end() if last > first else start
    return start, end


def _kind(line: str) -> str:
    return line[: line.index(" ") + 1] if line.startswith((*TARGETS, BYTES)) else ""
