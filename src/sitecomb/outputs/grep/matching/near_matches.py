"""Many terms in `fuzzy` mode.

The text is folded once, and three tests narrow each term down, the cheapest first: whether a block
has one of its pieces, where the block's letters come within its edits, and then the term's own
matcher on just those stretches. The first two may pass a place in vain, but never miss one.
"""

import heapq
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import accumulate

from sitecomb.outputs.grep.matching.folding import Hit, trace_terms
from sitecomb.outputs.grep.matching.fuzzy import (
    GAPS,
    FuzzyMatcher,
    closed_form,
    letter_width,
    without_gaps,
)
from sitecomb.outputs.grep.matching.literals import StringIndex

_BLOCK = 1 << 13  # letters
_STEP = 128  # characters of the closed form between two counts of its letters
_SHORT = 100
_RARE_PIECE = 3  # A shorter piece is in every block, and many times.
_PLANES = [bytes(b"01"[byte >> bit & 1] for byte in range(256)) for bit in range(8)]


class NearMatches:
    """Finds terms, given by their numbers."""

    def __init__(self, terms: Mapping[int, FuzzyMatcher]) -> None:
        self._terms = terms
        self._codes = {number: _low_bytes(term.letters) for number, term in terms.items()}
        self._reach = max(len(term.letters) + term.edits for term in terms.values())

    @cached_property
    def _index(self) -> StringIndex:
        return StringIndex(
            (piece, number)
            for number, term in self._terms.items()
            for piece in (term.pieces if min(map(len, term.pieces)) >= _RARE_PIECE else [""])
        )

    def find(self, text: str) -> Iterator[Hit]:
        closed = _ClosedText(text)

        def hits(number: int, stretches: list[list[int]]) -> Iterator[Hit]:
            term = self._terms[number]
            for first, last in stretches:
                stretch = closed.between(first, last)
                find = _remembered if len(stretch) <= _SHORT else FuzzyMatcher.find_in_closed
                for start, end in find(term, stretch):
                    yield first + start, first + end, number

        found = self._stretches(closed.letters)
        return trace_terms(heapq.merge(*map(hits, found, found.values())), text, letter_width)

    def _stretches(self, letters: str) -> dict[int, list[list[int]]]:
        """Return, for each term, the ranges of letters that hold all its matches."""
        found: dict[int, list[list[int]]] = defaultdict(list)
        for offset in range(0, len(letters), _BLOCK):
            # A match belongs to the block in which it ends.
            origin = max(offset - self._reach, 0)
            block = letters[origin : offset + _BLOCK]
            places = _Places(block)
            for number in self._index.count(block):
                term = self._terms[number]
                if not (ends := _near_ends(self._codes[number], term.edits, places)):
                    continue
                longest, stretches = len(term.letters) + term.edits, found[number]
                digits, end = f"{ends:0{len(block) + 1}b}", offset - origin
                while (end := digits.find("1", end + 1)) >= 0:
                    # A letter more on each side shows whether a word goes on there.
                    first, last = max(origin + end - longest - 1, 0), origin + end + 1
                    if stretches and first < stretches[-1][1]:
                        stretches[-1][1] = last
                    else:
                        stretches.append([first, last])
        return found


@lru_cache(maxsize=1 << 15)
def _remembered(term: FuzzyMatcher, stretch: str) -> list[tuple[int, int]]:
    """Find a term in a short stretch. One that is common recurs between the same few letters."""
    return list(term.find_in_closed(stretch))


class _ClosedText:
    """A text's closed form, which can be cut by the numbers of its letters."""

    def __init__(self, text: str) -> None:
        self._text = closed = closed_form(text)
        steps = [without_gaps(closed[at : at + _STEP]) for at in range(0, len(closed), _STEP)]
        self._before = list(accumulate(map(len, steps), initial=0))
        self.letters = "".join(steps)

    def between(self, first: int, last: int) -> str:
        return self._text[self._index_of(first) : self._index_of(last)]

    def _index_of(self, letter: int) -> int:
        step = bisect_right(self._before, letter) - 1
        passed = _letters(letter - self._before[step]).match(self._text, step * _STEP)
        return passed.end() if passed else len(self._text)


@cache
def _letters(count: int) -> re.Pattern[str]:
    return re.compile(f"(?:[{GAPS}]?+[^{GAPS}]){{{count}}}")


class _Places(dict[int, int]):
    """For a letter's low byte, a bit for each place in a text where such a letter comes next.

    The highest bit is the text's start and bit 0 its end.
    """

    def __init__(self, text: str) -> None:
        self._data = _low_bytes(text) + b"\0"
        self.everywhere = (1 << len(self._data)) - 1

    @cached_property
    def _planes(self) -> list[tuple[int, int]]:
        ones = (int(self._data.translate(table), 2) for table in _PLANES)
        return [(self.everywhere ^ plane, plane) for plane in ones]

    def __missing__(self, byte: int) -> int:
        found = 0
        if byte in self._data:
            found = self.everywhere
            for bit, plane in enumerate(self._planes):
                found &= plane[byte >> bit & 1]
        self[byte] = found
        return found


def _low_bytes(text: str) -> bytes:
    return text.encode("utf-32-le", "surrogatepass")[::4]


def _near_ends(term: bytes, edits: int, places: _Places) -> int:
    """Return the places where a run of letters ends that is within `edits` of the term.

    It is `fuzzy.Automaton` without the gaps, which makes it several times faster.
    """
    # row[n] holds where the term so far can have led, with at most n edits.
    row = older = [places.everywhere] * (edits + 1)
    previous = 0
    for count, byte in enumerate(term):
        wanted = places[byte]
        new = row.copy()
        new[0] = (row[0] & wanted) >> 1
        for fewer in range(count if count < edits else edits):
            reached = row[fewer + 1] & wanted
            if older[fewer]:
                reached |= (older[fewer] & wanted) >> 1 & previous
            if row[fewer]:
                new[fewer + 1] = (reached | row[fewer] | new[fewer]) >> 1 | row[fewer]
            else:
                new[fewer + 1] = reached >> 1
        if not new[edits]:
            return 0
        older, row, previous = row, new, wanted
    return row[edits]
