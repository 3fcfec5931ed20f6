"""The `fuzzy` mode: the keyword's bare letters, give or take a few typos.

Where candidates overlap, the one with the fewest edits wins, then the first, then the longest.
So a typo never hides an exact hit beside it.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from sitecomb.outputs.matching.automaton import Automaton
from sitecomb.outputs.matching.default import whole_characters
from sitecomb.outputs.matching.folding import (
    Folding,
    bare_form,
    order_marks,
    settle_line_ends,
    trace,
)
from sitecomb.outputs.matching.gaps import BREAK, FILLERS, GAPS, JOINT, SPACE, close_gaps
from sitecomb.outputs.matching.words import splits_character, whole_word, word_edge

_BLOCK = 1 << 15
_SPELLINGS = {SPACE: f"[{GAPS}]", JOINT: f"[{GAPS}]?"}
_CLAIMED = re.compile(b"<-*")


def has_letters(keyword: str) -> bool:
    return any(map(_letters_of, keyword))


def count_letters(keyword: str) -> int:
    """As fuzzy mode counts them: without punctuation, spaces or diacritics."""
    return _count(Folding(bare_form)(keyword))


class FuzzyMatcher:
    def __init__(self, keyword: str, whole_words: bool, edits: int | None) -> None:
        self._fold = Folding(bare_form)
        self._fold_to_letters = Folding(_letters_of)
        keyword = close_gaps(order_marks(self._fold(keyword))).strip(GAPS).replace(BREAK, SPACE)
        self._edits = _checked_edits(keyword, edits)
        self._flawless = _flawless_pattern(keyword, whole_words)
        self._pieces = _pieces(keyword, self._edits)
        self._automaton = Automaton(keyword, self._edits)
        self._mirrored = Automaton(keyword[::-1], self._edits)
        self._edge = re.compile(word_edge() if whole_words else "")
        # The longest match has every edit an insertion, and a joint after every character.
        self._reach = 2 * (len(keyword) + self._edits)
        self._shortest = len(keyword) - keyword.count(JOINT) - self._edits

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        letters = order_marks(self._fold_to_letters(text))
        if not any(piece in letters for piece in self._pieces):
            return iter(())
        closed = close_gaps(order_marks(self._fold(settle_line_ends(text))))
        spans = _counted_in_letters(self._choose(closed), closed)
        return trace(spans, text, lambda part: len(self._fold_to_letters(part)))

    def _choose(self, text: str) -> Iterator[tuple[int, int]]:
        # A byte for each character: " " while it is free, and "<---" under a match.
        claims = bytearray(b" ") * len(text)

        def claim(start: int, end: int) -> None:
            claims[start:end] = b"<".ljust(end - start, b"-")

        for start, end in whole_characters(self._flawless, text):
            claim(start, end)
        for edits, start in self._flawed_starts(text):
            if claims.startswith(b" ", start) and self._edge.match(text, start):
                next_match = claims.find(b"<", start, start + self._reach)
                limit = start + self._reach if next_match < 0 else next_match
                if longest := self._longest_end(text, start, limit, edits):
                    claim(start, longest)
        return (match.span() for match in _CLAIMED.finditer(claims))

    def _flawed_starts(self, text: str) -> Iterator[tuple[int, int]]:
        """Each (edits, start) at which a match may begin, in order."""
        if not self._edits:
            return
        blocks = []
        for offset in range(0, len(text), _BLOCK):
            block = text[offset : offset + _BLOCK + self._reach]
            blocks.append((offset, len(block), self._automaton.starts(block)))
        for edits in range(1, self._edits + 1):
            for offset, length, starts in blocks:
                if starts[edits]:
                    digits = f"{starts[edits]:0{length + 1}b}"
                    index = -1
                    while (index := digits.find("1", index + 1, _BLOCK)) >= 0:
                        yield edits, offset + index

    def _longest_end(self, text: str, start: int, limit: int, edits: int) -> int | None:
        if limit - start < self._shortest or splits_character(text, start):
            return None
        lengths = self._mirrored.starts(text[start:limit][::-1], anchored=True)[edits]
        while lengths:
            length = lengths.bit_length() - 1
            end = start + length
            if self._edge.match(text, end) and not splits_character(text, end):
                return end
            lengths ^= 1 << length
        return None


def _letters_of(char: str) -> str:
    return "".join(part for part in bare_form(char) if part not in FILLERS)


def _count(folded: str) -> int:
    composed = unicodedata.normalize("NFC", folded)
    return sum(unicodedata.category(char)[0] in "LMN" for char in composed)


def _checked_edits(keyword: str, edits: int | None) -> int:
    letters = _count(keyword)
    if edits is None:
        return 0 if letters <= 3 else 1 if letters <= 7 else 2
    most = max(letters - 1, 0)
    if edits > most:
        raise ValueError(f"with --edits {edits} anything would match; this keyword allows {most}")
    return edits


def _flawless_pattern(keyword: str, whole_words: bool) -> re.Pattern[str]:
    rest = ""
    for left, right in pairwise(keyword):
        if left not in GAPS and right not in GAPS:
            rest += re.escape(JOINT) + "?"
        rest += _SPELLINGS.get(right) or re.escape(right)
    first = re.escape(keyword[0])
    return re.compile(whole_word(first, rest) if whole_words else first + rest)


def _pieces(keyword: str, edits: int) -> list[str]:
    """Parts of the keyword's letters, of which every match leaves at least one whole."""
    letters = "".join(char for char in keyword if char not in GAPS)
    cuts = [(len(letters) + 1) * n // (edits + 1) for n in range(edits + 2)]
    # A letter is left out between two pieces, or a single swap could spoil both.
    return [letters[start : max(start, end - 1)] for start, end in pairwise(cuts)]


def _counted_in_letters(spans: Iterator[tuple[int, int]], text: str) -> Iterator[tuple[int, int]]:
    """The spans as they would be if `text` had no gaps."""
    done = gaps = 0
    for start, end in spans:
        before = gaps + sum(text.count(gap, done, start) for gap in GAPS)
        gaps = before + sum(text.count(gap, start, end) for gap in GAPS)
        done = end
        yield start - before, end - gaps
