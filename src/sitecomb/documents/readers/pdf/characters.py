"""Reads the characters of a PDF's page, in the order in which they are drawn."""

import ctypes
import re
from typing import Any

import pypdfium2_raw as pdfium

from sitecomb.documents.readers.pdf import bidi, glyphs

_LINE_END_HYPHEN = 2  # the code of a single character; whole pages have U+FFFE


def page_text(letters: Any, count: int) -> str:
    """Return the page's text, with each line in reading order and accents on their letters."""
    text = _whole(letters, count)
    needs_positions = bidi.has_right_to_left(text) or glyphs.ACCENT.search(text)
    return _as_drawn(letters, count) if needs_positions else text


def indexed_text(letters: Any, count: int) -> str:
    """Return one character for each of PDFium's indexes, with NUL where there is none to show."""
    text = _whole(letters, count)
    if len(text) != count:
        text = "".join(_each(letters, count))
    return text


def cleaned(text: str) -> str:
    """Return indexed text with its surrogates paired, and without glyphs of no known meaning."""
    text = text.replace("\0", "")
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _whole(letters: Any, count: int) -> str:
    if not count:
        return ""
    # PDFium may put in characters that it has not counted.
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    units = pdfium.FPDFText_GetText(letters, 0, count, buffer)
    return ctypes.string_at(buffer, 2 * max(units - 1, 0)).decode("utf-16-le", "replace")


def _each(letters: Any, count: int) -> list[str]:
    codes = (pdfium.FPDFText_GetUnicode(letters, index) for index in range(count))
    return ["\ufffe" if c == _LINE_END_HYPHEN else chr(min(c, 0x10FFFF)) for c in codes]


def _as_drawn(letters: Any, count: int) -> str:
    characters = _each(letters, count)
    accented = glyphs.with_accents(letters, characters)

    def reorder(line: re.Match[str]) -> str:
        if not bidi.has_right_to_left(line[0]):
            return "".join(accented[line.start() : line.end()])
        first = line.end() - len(line[0].lstrip())
        extents = [glyphs.box(letters, index, first)[0] for index in range(*line.span())]
        return bidi.reading_order(line[0], extents)

    return cleaned(re.sub(r"[^\r\n\ufffe]+", reorder, "".join(characters)))
