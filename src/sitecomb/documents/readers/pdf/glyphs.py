"""Finds what a PDF's glyphs show and its text does not: accents drawn apart, unknown letters."""

import ctypes
import re
import unicodedata
from itertools import chain
from typing import Any

import pypdfium2_raw as pdfium

from sitecomb.documents.readers.pdf.bidi import Extent

_MARKS = {
    "`": "\u0300", "\xb4": "\u0301", "^": "\u0302", "\u02c6": "\u0302", "~": "\u0303",
    "\u02dc": "\u0303", "\xaf": "\u0304", "\u02c9": "\u0304", "\u02d8": "\u0306",
    "\u02d9": "\u0307", "\xa8": "\u0308", "\u02da": "\u030a", "\u02dd": "\u030b",
    "\u02c7": "\u030c", "\xb8": "\u0327", "\u02db": "\u0328",
}  # fmt: skip
ACCENT = re.compile(f"[{re.escape(''.join(_MARKS))}]")
_DOTTED = {"\u0131": "i", "\u0237": "j"}
# An accent that is drawn after its word or line comes out that far from its letter.
_REACH = 120
_WORD = 4  # this many different glyphs in a row are a word, and not a formula or bullets
_SYMBOL_FONT = re.compile(
    rb"(?i)cm(ex|sy|bsy|mi)|ms[ab]m|math|symbol|dingbat|dings|awesome|icon|wasy|stmary|[pt]x(ex|sy)"
)


def with_accents(letters: Any, characters: list[str]) -> list[str]:
    """Join each accent to the letter that it is drawn over, leaving an empty string in its place.

    Only position can tell TeX's accents from a backtick, or from an accent typed as an apostrophe.
    """
    joined = characters.copy()
    for index, character in enumerate(characters):
        if character not in _MARKS or (base := _letter_under(letters, characters, index)) is None:
            continue
        letter = _DOTTED.get(joined[base], joined[base])
        joined[base], joined[index] = unicodedata.normalize("NFC", letter + _MARKS[character]), ""
        # PDFium takes the step back to the letter, or on from the accent, for a space.
        for beside in (index - 1, index + 1):
            is_made_up = pdfium.FPDFText_IsGenerated(letters, beside) == 1
            if is_made_up and joined[beside] == " " and _touch(letters, joined, beside):
                joined[beside] = ""
    return joined


def has_unmapped_words(letters: Any, count: int) -> bool:
    """Whether words are set in a font that does not say which letters its glyphs are."""
    end = 0
    # Any run that is long enough holds one of these places.
    for probe in range(0, count, _WORD):
        if probe < end or not _is_unmapped(letters, probe):
            continue
        start = end = probe
        while _is_unmapped(letters, start - 1):
            start -= 1
        while _is_unmapped(letters, end):
            end += 1
        run = (index for index in range(start, end) if not _is_symbol(letters, index))
        if len({pdfium.FPDFText_GetUnicode(letters, index) for index in run}) >= _WORD:
            return True
    return False


def _is_unmapped(letters: Any, index: int) -> bool:
    return bool(pdfium.FPDFText_HasUnicodeMapError(letters, index) == 1)


def _is_symbol(letters: Any, index: int) -> bool:
    name = ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetFontInfo(letters, index, name, len(name), None)
    return bool(_SYMBOL_FONT.search(name.value))


def _letter_under(letters: Any, characters: list[str], accent: int) -> int | None:
    (start, end), (low, high) = box(letters, accent, accent)
    middle = (start + end) / 2
    before = range(accent - 1, max(accent - _REACH, -1), -1)
    after = range(accent + 1, min(accent + 3, len(characters)))
    for index in chain(after, before):
        if characters[index].isalpha() and characters[index] not in _MARKS:
            (left, right), (bottom, top) = box(letters, index, accent)
            # Further off than half the letter's height, it is on another line.
            reach = (top - bottom) / 2
            if left < middle < right and low < top + reach and high > bottom - reach:
                return index
    return None


def _touch(letters: Any, joined: list[str], space: int) -> bool:
    """Whether the characters on the two sides of a space are too close to be of two words."""
    before = next((index for index in range(space - 1, -1, -1) if joined[index]), None)
    after = next((index for index in range(space + 1, len(joined)) if joined[index]), None)
    if before is None or after is None:
        return False
    (_, end), (bottom, top) = box(letters, before, before)
    (start, _), _ = box(letters, after, before)
    return start - end < (top - bottom) / 3


def box(letters: Any, index: int, reference: int) -> tuple[Extent, Extent]:
    """Return where a glyph lies along and across the line of the character at `reference`."""
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(letters, reference, matrix)
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    pdfium.FPDFText_GetCharBox(letters, index, left, right, bottom, top)
    corners = ((left.value, bottom.value), (right.value, top.value))
    start, end = sorted(x * matrix.a + y * matrix.b for x, y in corners)
    low, high = sorted(y * matrix.a - x * matrix.b for x, y in corners)
    return (start, end), (low, high)
