"""Draws a PDF's page as a picture, for OCR and to tell a scan from a cover."""

import ctypes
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
_THUMBNAIL = 64  # pixels a side
_DARK = bytes(range(160))
_PAPER_SHARE = 0.75


def looks_like_paper(page: Any) -> bool:
    """Return whether the page is mostly light, as a sheet of writing is and a cover seldom is."""
    pixels = _drawn(page, _THUMBNAIL, _THUMBNAIL)
    return len(pixels.translate(None, _DARK)) > _PAPER_SHARE * len(pixels)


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
