"""Reducing text to the differences that count.

Each character is folded on its own, so the length of a folded text is the sum over its parts.
That is what lets `trace` follow a hit back without a table of every position.

Folded text has three kinds of white space: " ", a line end, and a tab for any harder break.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from sitecomb.common.patterns import lazy_regex

Hit = tuple[int, int, int]
"""A match's start and end, and the number of its term."""

WRAP_HYPHEN = "\x02"
"""A hyphen that is known to end a line, line end or not. PDFium writes this, or U+FFFE."""

_PIECE = 1 << 16
_FEW = 48  # So many passes of str.replace still cost less than one of str.translate.
_ASCII = bytes(range(128))
_SOFT_HYPHEN_AT_LINE_END = lazy_regex("\xad(?= *[\r\n])")
_STYLES = {
    **dict.fromkeys("‘’‚‛‹›′´ʼ", "'"),
    **dict.fromkeys("“”„‟«»″〝〞〟", '"'),
    **dict.fromkeys("\r\n\v\x85\u2028", "\n"),
    **dict.fromkeys("\t\f\x1c\x1d\x1e\x1f\u2029", "\t"),
    "−": "-",
    "\ufffe": WRAP_HYPHEN,
    # Spelt out, these would become the end of the name that they follow.
    "™": "™",
    "℠": "℠",
}
# Arabic vowel and recitation marks, tatweel, the grapheme joiner and variation selectors.
_IGNORED = lazy_regex(
    "[\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
    "\u08d3-\u08ff\u034f\u180b-\u180d\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
# Not every mark: the vowel signs of Indic scripts and Thai are letters to those who read them.
_DIACRITIC = lazy_regex(
    "[\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u0653-\u0655\u0730-\u074a\u093c\u09bc\u0a3c"
    "\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\u3099\u309a\ufe20-\ufe2f]"
)
_PLAIN_LETTERS = dict(zip("øłđħŧıٱ", "oldhtiا", strict=True)) | {"æ": "ae", "œ": "oe"}
_SPELLING_SIGNS = "#%&@"  # Punctuation to Unicode, but `C#` is not `C`.


class Folding:
    """Applies a rule for one character to a whole text, without a Python call for each."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = lru_cache(maxsize=1 << 16)(rule)
        ascii_forms = {code: rule(chr(code)) for code in _ASCII}
        self._dropped = bytes(code for code, form in ascii_forms.items() if not form)
        self._table = bytes(ord(ascii_forms.get(code) or chr(code)) for code in range(256))

    def __call__(self, text: str) -> str:
        if len(text) > _PIECE:
            return "".join(self(text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))
        data = text.encode("utf-8", "surrogatepass").translate(self._table, self._dropped)
        folded = data.decode("utf-8", "surrogatepass")
        if folded.isascii():
            return folded
        present = set(data.translate(None, _ASCII).decode("utf-8", "surrogatepass"))
        changes = {char: form for char in present if (form := self._rule(char)) != char}
        if len(changes) > _FEW:
            return folded.translate(str.maketrans(changes))
        for char, form in changes.items():
            folded = folded.replace(char, form)
        return folded

    def width(self, text: str) -> int:
        """Return the length of the folded text."""
        if not text.isascii():
            return len(self(text))
        return len(text.encode().translate(None, self._dropped) if self._dropped else text)


def settle_line_ends(text: str) -> str:
    """Resolves the two spellings that depend on a neighbour, and moves no character."""
    if "\xad" in text:
        text = _SOFT_HYPHEN_AT_LINE_END.sub(WRAP_HYPHEN, text)
    return text.replace("\r\n", " \n") if "\r" in text else text


def order_marks(folded: str) -> str:
    """Puts the accents of each letter in Unicode's order, and moves no letter."""
    if folded.isascii() or unicodedata.is_normalized("NFD", folded):
        return folded
    marks = "".join(sorted(filter(unicodedata.combining, set(folded))))
    # The bound matters: normalising is quadratic in the length of a run of marks.
    return re.sub(f"[{marks}]{{2,30}}", lambda run: unicodedata.normalize("NFD", run[0]), folded)


def plain_form(char: str) -> str:
    """A character without its case, width or style."""
    if char in _STYLES:
        return _STYLES[char]
    if char.isspace():
        return " "
    decomposed = unicodedata.normalize("NFKD", char)
    # A free-standing accent decomposes to a space and a mark, but parts no words.
    parts = unicodedata.normalize("NFKD", decomposed.casefold()).lstrip(" ")
    if parts and parts != char and decomposed.startswith(" ") and not _IGNORED.match(parts):
        return char
    return "".join(map(_plain_part, parts))


def _plain_part(char: str) -> str:
    category = unicodedata.category(char)
    if category == "Cf" or _IGNORED.match(char):
        return ""
    return "-" if category == "Pd" else _STYLES.get(char, char)


def bare_form(char: str) -> str:
    """The plain form without diacritics, and with "." for any punctuation but a hyphen."""
    return "".join(map(_bare_part, plain_form(char)))


def _bare_part(char: str) -> str:
    if char in "-" + WRAP_HYPHEN + _SPELLING_SIGNS:
        return char
    if char == "`" or unicodedata.category(char)[0] == "P":
        return "."
    return "" if _DIACRITIC.match(char) else _PLAIN_LETTERS.get(char, char)


def trace(
    spans: Iterable[tuple[int, int]], text: str, width: Callable[[str], int]
) -> Iterator[tuple[int, int]]:
    """The spans of `text` behind ordered `spans` of its folded form.

    `width` gives the folded length of any part of `text`. A span grows to whole characters, so
    two hits inside one ligature come out as one.
    """
    hits = trace_terms(((start, end, 0) for start, end in spans), text, width)
    return (hit[:2] for hit in hits)


def trace_terms(hits: Iterable[Hit], text: str, width: Callable[[str], int]) -> Iterator[Hit]:
    """Trace the hits of several terms, which may overlap, given in the order of their starts."""
    cursor = _Cursor(text, width)
    done: dict[int, int] = {}
    last_start, last_end = cursor.place, 0
    for folded_start, folded_end, term in hits:
        if folded_start < last_end:
            cursor.place = last_start
        start = cursor.source_of(folded_start)
        last_start, last_end = cursor.place, folded_end
        end = cursor.source_of(folded_end - 1) + 1
        while end < len(text) and _is_dropped_mark(text[end], width):
            end += 1
        if start >= done.get(term, 0):
            yield start, end, term
            done[term] = end


def _is_dropped_mark(char: str, width: Callable[[str], int]) -> bool:
    if char < "\u0300" or width(char):
        return False
    # Half-width voicing marks are only marks once decomposed.
    return unicodedata.category(unicodedata.normalize("NFKD", char)[0]) == "Mn"


class _Cursor:
    """Moves forward through a text in strides, measuring each with one call."""

    def __init__(self, text: str, width: Callable[[str], int]) -> None:
        self._text = text
        self._width = width
        self.place = (0, 0)  # in the text, and in its folded form

    def source_of(self, offset: int) -> int:
        """The index of the character that gave the folded text its character at `offset`."""
        position, folded = self.place
        stride = offset - folded or 1
        while True:
            width = self._width(self._text[position : position + stride])
            if folded + width <= offset:
                position += stride
                folded += width
                stride = (offset - folded or 1) if width else stride * 2
            elif stride == 1:
                self.place = position, folded
                return position
            else:
                stride //= 2
