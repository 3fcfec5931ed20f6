"""Many terms in `default` or `exact` mode.

One Aho-Corasick automaton counts each term's letters in a block of text, from which layout has
been removed. Only the terms that it names are then looked for, and only in that block. One
alternation in `re` lost to this: it tries every term at every place, and hides overlapping ones.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from operator import itemgetter

from sitecomb.outputs.grep.matching.default import fold, may_wrap, pattern_of
from sitecomb.outputs.grep.matching.folding import (
    WRAP_HYPHEN,
    Hit,
    order_marks,
    settle_line_ends,
    trace_terms,
)
from sitecomb.outputs.grep.matching.words import edge_pattern, splits_character

_BLOCK = 1 << 13
_LAYOUT = f" \n\t{WRAP_HYPHEN}-"

_Search = Callable[[int], tuple[int, int] | None]


class StringIndex:
    """Counts the occurrences of many strings at once. Each belongs to a term, by its number."""

    def __init__(self, strings: Iterable[tuple[str, int]], ignored: str = "") -> None:
        from ahocorasick_rs import BytesAhoCorasick

        self._ignored = ignored.encode()
        terms = defaultdict(list)
        for string, term in strings:
            terms[self._as_bytes(string)].append(term)
        self._everywhere = terms.pop(b"", [])
        self._terms = list(terms.values())
        self._automaton = BytesAhoCorasick(terms)

    def count(self, text: str) -> dict[int, int]:
        """Return each term that occurs, and how often. An empty string has the count -1."""
        hits = self._automaton.find_matches_as_indexes(self._as_bytes(text), overlapping=True)
        counts = Counter(map(itemgetter(0), hits))
        found = {term: count for string, count in counts.items() for term in self._terms[string]}
        return found | dict.fromkeys(self._everywhere, -1)

    def _as_bytes(self, text: str) -> bytes:
        return text.encode("utf-8", "surrogatepass").translate(None, self._ignored)


class Literals:
    """Finds terms, given by their numbers. Unless `is_exact`, they are already folded."""

    def __init__(self, terms: Mapping[int, str], whole_words: bool, *, is_exact: bool) -> None:
        self._terms, self._whole_words, self._is_exact = terms, whole_words, is_exact
        self._patterns: dict[int, re.Pattern[str]] = {}

    @cached_property
    def _index(self) -> StringIndex:
        strings = ((term, number) for number, term in self._terms.items())
        return StringIndex(strings, "" if self._is_exact else _LAYOUT)

    @cached_property
    def _overhang(self) -> re.Pattern[str]:
        """A pattern for the rest of a block's last gap, then for more than any match can need."""
        letters = max(map(len, self._terms.values())) + 1
        gap = "" if self._is_exact else f"[{_LAYOUT}]*+"
        return re.compile(f"({gap})(?:.?{gap}){{{letters}}}", re.DOTALL)

    def find(self, text: str) -> Iterator[Hit]:
        if self._is_exact:
            return self._hits(text)
        text = settle_line_ends(text)
        return trace_terms(self._hits(order_marks(fold(text))), text, fold.width)

    def _hits(self, text: str) -> Iterator[Hit]:
        edge = edge_pattern(self._whole_words).match
        done: dict[int, int] = {}
        for first, last, limit in self._blocks(text):
            hits = []
            for term, count in self._index.count(text[first:limit]).items():
                search = self._search(term, count, text, first, limit)
                position = max(first, done.get(term, 0))
                while (span := search(position)) and span[0] < last:
                    start, end = span
                    is_split = not self._is_exact and splits_character(text, end)
                    if edge(text, start) and edge(text, end) and not is_split:
                        hits.append((start, end, term))
                        position = done[term] = end
                    else:
                        position = start + 1
            yield from sorted(hits)

    def _blocks(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Yield each block's start and end, and a limit on the matches that start in it."""
        first = 0
        while first < len(text):
            overhang = self._overhang.match(text, first + _BLOCK)
            assert overhang
            yield first, overhang.end(1), overhang.end()
            first = overhang.end(1)

    def _search(self, number: int, count: int, text: str, first: int, limit: int) -> _Search:
        """Return what finds a term's next span in a block that has its letters `count` times."""
        term = self._terms[number]
        # A pattern takes longer to compile than a site to search, and most terms never need one.
        is_literal = self._is_exact or text.count(term, first, limit) == count
        if is_literal or not may_wrap(term, text, first, limit):
            return lambda at: None if (i := text.find(term, at, limit)) < 0 else (i, i + len(term))
        if number not in self._patterns:
            self._patterns[number] = pattern_of(term, self._whole_words, rough=True)
        search = self._patterns[number].search
        return lambda at: hit.span() if (hit := search(text, at, limit)) else None
