"""The `fuzzy` mode: the keyword's bare letters, give or take a few typos.

Whatever lies between two letters is first reduced to one gap, which says how far apart they are.
Where candidates overlap, the one with the fewest edits wins, then the first, then the longest.
So a typo never hides an exact hit beside it.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from sitecomb.common.patterns import lazy_regex
from sitecomb.outputs.grep.matching.default import whole_characters
from sitecomb.outputs.grep.matching.folding import (
    WRAP_HYPHEN,
    Folding,
    bare_form,
    order_marks,
    settle_line_ends,
    trace,
)
from sitecomb.outputs.grep.matching.words import UNSPACED, compiled, edge_pattern, splits_character

_BLOCK = 1 << 15
_CLAIMED = lazy_regex(b"<-*")
JOINT = "."
"""Punctuation, or a wrap inside a word. It reads as a space or as nothing, whichever fits."""
SPACE = " "
BREAK = "\t"
"""The end of a cell or paragraph. It reads as a space that no typo can have put there."""
GAPS = JOINT + SPACE + BREAK
FILLERS = GAPS + "\n-" + WRAP_HYPHEN
"""The characters of bare text that are not letters."""

_SPELLINGS = {SPACE: f"[{GAPS}]", JOINT: f"[{GAPS}]?"}
_PIECE = 1 << 16
_ONLY = [b"0" * byte + b"1" + b"0" * (255 - byte) for byte in range(256)]
_FILLER = f"[{re.escape(FILLERS)}]"
_RUN = lazy_regex(f"{_FILLER}*")
_LONG_RUN = lazy_regex(f"({_FILLER}{_FILLER}+)")
_HYPHENATION = lazy_regex(f"[-{WRAP_HYPHEN}] *+\n *+$")


def _letters_of(char: str) -> str:
    return "".join(part for part in bare_form(char) if part not in FILLERS)


_fold = Folding(bare_form)
_fold_to_letters = Folding(_letters_of)
letter_width = _fold_to_letters.width
"""Returns how many characters other than gaps the closed form of a text has."""


def has_letters(keyword: str) -> bool:
    return bool(_fold_to_letters(keyword))


def count_letters(keyword: str) -> int:
    """As fuzzy mode counts them: without punctuation, spaces or diacritics."""
    return _count(_fold(keyword))


def closed_form(text: str) -> str:
    """Return a text's bare letters, with one gap wherever anything lies between two."""
    return close_gaps(order_marks(_fold(settle_line_ends(text))))


def without_gaps(closed: str) -> str:
    return closed.replace(SPACE, "").replace(JOINT, "").replace(BREAK, "")


class FuzzyMatcher:
    """Finds one keyword. What only a search needs is built late, as most of a list never match."""

    def __init__(
        self, keyword: str, whole_words: bool, edits: int | None, *, is_alone: bool = True
    ) -> None:
        keyword = close_gaps(order_marks(_fold(keyword))).strip(GAPS).replace(BREAK, SPACE)
        self._keyword, self._whole_words, self._is_alone = keyword, whole_words, is_alone
        self.letters = without_gaps(keyword)
        self.edits = _checked_edits(keyword, edits)
        self.pieces = _pieces(self.letters, self.edits)
        # The longest match has every edit an insertion, and a joint after every character.
        self._reach = 2 * (len(keyword) + self.edits)
        self._shortest = len(keyword) - keyword.count(JOINT) - self.edits

    @cached_property
    def _flawless(self) -> re.Pattern[str]:
        return _flawless_pattern(self._keyword, self._whole_words, rough=not self._is_alone)

    @cached_property
    def _automaton(self) -> "Automaton":
        return Automaton(self._keyword, self.edits)

    @cached_property
    def _mirrored(self) -> "Automaton":
        return Automaton(self._keyword[::-1], self.edits)

    @cached_property
    def _edge(self) -> re.Pattern[str]:
        return edge_pattern(self._whole_words)

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        letters = _fold_to_letters(text)
        # Marks that are out of order may yet be put in order, or be parted by a gap.
        if not any(piece in letters for piece in self.pieces) and order_marks(letters) == letters:
            return iter(())
        return trace(self.find_in_closed(closed_form(text)), text, letter_width)

    def find_in_closed(self, closed: str) -> Iterator[tuple[int, int]]:
        """Yield the matches in a closed form, at the places they have in it without its gaps."""
        return _counted_in_letters(self._choose(closed), closed)

    def _choose(self, text: str) -> Iterator[tuple[int, int]]:
        # A byte for each character: " " while it is free, and "<---" under a match.
        claims = bytearray(b" ") * len(text)

        def claim(start: int, end: int) -> None:
            claims[start:end] = b"<".ljust(end - start, b"-")

        for start, end in whole_characters(self._flawless, text, self._edge):
            claim(start, end)
        has_room = b" " * self._shortest in claims
        for edits, start in self._flawed_starts(text) if has_room else ():
            if claims.startswith(b" ", start) and self._edge.match(text, start):
                next_match = claims.find(b"<", start, start + self._reach)
                limit = start + self._reach if next_match < 0 else next_match
                if longest := self._longest_end(text, start, limit, edits):
                    claim(start, longest)
        return (match.span() for match in _CLAIMED.finditer(claims))

    def _flawed_starts(self, text: str) -> Iterator[tuple[int, int]]:
        """Each (edits, start) at which a match may begin, in order."""
        if not self.edits:
            return
        blocks = []
        for offset in range(0, len(text), _BLOCK):
            block = text[offset : offset + _BLOCK + self._reach]
            blocks.append((offset, len(block), self._automaton.starts(block)))
        for edits in range(1, self.edits + 1):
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


def _flawless_pattern(keyword: str, whole_words: bool, *, rough: bool) -> re.Pattern[str]:
    rest = ""
    for left, right in pairwise(keyword):
        if left not in GAPS and right not in GAPS:
            rest += re.escape(JOINT) + "?"
        rest += _SPELLINGS.get(right) or re.escape(right)
    return compiled(re.escape(keyword[0]), rest, whole_words, rough=rough)


def _pieces(letters: str, edits: int) -> list[str]:
    """Parts of the keyword's letters, of which every match leaves at least one whole."""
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


class Automaton:
    """Finds a keyword within `edits` insertions, deletions, substitutions and swaps.

    A set of positions is one big integer, a bit for each, so a step of the usual table of distances
    is a few shifts and masks over the whole text. The cost is the same for any text. Checking each
    place where a piece of the keyword occurs lost to this: short pieces occur everywhere.

    The keyword and the texts have had their gaps closed. Texts are read from right to left, which
    is how `int` numbers its bits: bit `n` is the position that has `n` characters after it.
    """

    def __init__(self, keyword: str, edits: int) -> None:
        self._keyword = keyword[::-1]
        self._edits = edits
        self._alphabet = set(keyword + GAPS)

    def starts(self, text: str, *, anchored: bool = False) -> list[int]:
        """For each number of edits, the positions where a match with no more than that starts.

        An `anchored` match runs to the end of the text.
        """
        places = _places(text, self._alphabet)
        joints, breaks = places[JOINT], places[BREAK]
        gaps = joints | places[SPACE] | breaks
        everywhere = (1 << len(text)) - 1
        letters = everywhere ^ gaps
        editable = everywhere ^ breaks
        swappable_gaps = gaps ^ breaks

        def read(positions: int, wanted: int) -> int:
            moved = (positions & wanted) << 1
            return moved | (moved & joints) << 1

        # row[n] holds where the keyword so far can have led, with at most n edits.
        row = [letters & 1 if anchored else letters]
        for _ in range(self._edits):
            row.append(row[-1] | read(row[-1], editable))
        # The letter before, with the row before it. Past a joint there are two ways to have come.
        behind: list[tuple[int, list[int]]] = []
        for char in self._keyword:
            wanted = gaps if char in GAPS else places[char]
            swappable = swappable_gaps if char in GAPS else wanted
            new = [read(row[0], wanted)]
            for fewer in range(self._edits):
                reached = read(row[fewer + 1], wanted) | row[fewer] | new[fewer]
                reached |= read(row[fewer] | new[fewer], editable)
                for other, earlier in behind:
                    reached |= read(read(earlier[fewer], swappable), other)
                new.append(reached)
            if char == JOINT:
                behind = [*behind, (swappable, row)]
                row = [with_it | without for with_it, without in zip(new, row, strict=True)]
            else:
                behind = [(swappable, row)]
                row = new
            if not row[-1] and not any(earlier[-1] for _, earlier in behind):
                break
        return [positions & letters << 1 for positions in row]


def _places(text: str, alphabet: set[str]) -> dict[str, int]:
    """For each character of `alphabet`, the positions just after it in `text`."""
    # A character is where each of its bytes is, which keeps the work in bytes.translate.
    if text.isascii():
        data = text.encode()
        return {c: int(data.translate(_ONLY[ord(c)]), 2) if c in text else 0 for c in alphabet}
    wide = text.encode("utf-32-le", "surrogatepass")
    planes = [wide[0::4], wide[1::4], wide[2::4]]
    places = dict.fromkeys(alphabet, 0)
    found: dict[tuple[int, int], int] = {}
    for char in filter(text.__contains__, alphabet):
        positions = -1
        for index, byte in enumerate(ord(char).to_bytes(len(planes), "little")):
            if (index, byte) not in found:
                found[index, byte] = int(planes[index].translate(_ONLY[byte]), 2)
            positions &= found[index, byte]
        places[char] = positions
    return places


def close_gaps(bare: str) -> str:
    """Bare text with each run of fillers replaced by a joint, a space or a break."""
    pieces = []
    start = 0
    while start < len(bare):
        run = _RUN.match(bare, min(start + _PIECE, len(bare)))
        end = run.end() if run else len(bare)
        # One letter more, for the sake of a wrap at the very end; it starts the next piece too.
        closed = _close(bare[start : end + 1])
        pieces.append(closed[:-1] if end < len(bare) else closed)
        start = end
    return "".join(pieces)


def _close(bare: str) -> str:
    parts = _LONG_RUN.split(bare)
    runs = parts[1::2]
    kinds = {run: _kind(run) for run in set(runs)}
    parts[1::2] = map(kinds.__getitem__, runs)
    closed = "".join(parts).replace("-", JOINT).replace(WRAP_HYPHEN, JOINT)
    if not closed.isascii():
        closed = re.sub(f"\n(?:(?=[{UNSPACED}])|(?<=[{UNSPACED}]\n))", JOINT, closed)
    return closed.replace("\n", SPACE)


def _kind(run: str) -> str:
    """The gap that a run of fillers makes, or a line end if that depends on the script."""
    line_ends = run.count("\n")
    if line_ends > 1 or BREAK in run:
        return BREAK
    if line_ends:
        return JOINT if _HYPHENATION.search(run) else "\n"
    return SPACE if SPACE in run else JOINT
