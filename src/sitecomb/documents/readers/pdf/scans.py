"""Draws a PDF's page as a picture, for OCR and to tell a scan from a cover."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterator
from math import sqrt
from typing import Any

import pypdfium2_raw as pdfium

from sitecomb.documents import ocr
from sitecomb.documents.gaps import UnreadableError

_DPI = 300
_MOST_PIXELS = 40_000_000  # an A2 sheet; a larger page is drawn less finely
_LONGEST_SIDE = 30_000  # Tesseract takes no more than 32,767
_WHITE = 0xFFFFFFFF
_BLUR = 10  # points to a pixel, at which writing turns grey and a logo stays dark
_DARK = 128
_FAINTEST = 8  # shades darker than the paper


def looks_like_writing(page: Any) -> bool:
    """Return whether the page has fine marks on light paper, and not a cover's solid shapes."""
    points = pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)
    width, height = (min(max(round(side / _BLUR), 8), 200) for side in points)
    pixels = _drawn(page, width, height)
    # A scanner leaves dark edges.
    rows = (pixels[row * width + 2 : (row + 1) * width - 2] for row in range(2, height - 2))
    shades = sorted(b"".join(rows))
    paper = shades[len(shades) * 3 // 4]
    dark = bisect_left(shades, _DARK)
    return bisect_left(shades, paper - _FAINTEST) - dark > 4 * dark


def read_scan(page: Any, letters: Any, models: str) -> str:
    """Return the words that the page shows and that its text lacks."""
    # A stamp, say, is in the text already, and would otherwise match twice.
    for item in _readable_text(letters):
        pdfium.FPDFTextObj_SetTextRenderMode(item, pdfium.FPDF_TEXTRENDERMODE_INVISIBLE)
    points = pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)
    sides = [max(side, 1) / 72 for side in points]
    dpi = min(_DPI, sqrt(_MOST_PIXELS / sides[0] / sides[1]), _LONGEST_SIDE / max(sides))
    width, height = (max(round(side * dpi), 1) for side in sides)
    picture = b"P5\n%d %d\n255\n%b" % (width, height, _drawn(page, width, height))
    return ocr.recognise_words(picture, models, dpi=round(dpi)).replace("\f", "")


def _drawn(page: Any, width: int, height: int) -> bytes:
    """Return a byte of grey for each pixel."""
    pixels = ctypes.create_string_buffer(width * height)
    bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_Gray, pixels, width)
    if not bitmap:
        raise UnreadableError("it could not be drawn for OCR")
    try:
        pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, _WHITE)
        pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, 0)
    finally:
        pdfium.FPDFBitmap_Destroy(bitmap)
    return pixels.raw


def _readable_text(letters: Any) -> Iterator[Any]:
    """Yield the text objects whose glyphs all say which letters they are."""
    items, unmapped = {}, set()
    for index in range(pdfium.FPDFText_CountChars(letters)):
        if item := pdfium.FPDFText_GetTextObject(letters, index):
            items[address := ctypes.addressof(item.contents)] = item
            if pdfium.FPDFText_HasUnicodeMapError(letters, index) == 1:
                unmapped.add(address)
    return (item for address, item in items.items() if address not in unmapped)
