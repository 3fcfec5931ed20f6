"""PDF, page by page.

This calls PDFium's C interface directly: pypdfium2's object layer takes as long again to import,
which is much of the cost of a short search.
"""

import ctypes
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import pypdfium2_raw as pdfium

from sitecomb.model import Passage, Text
from sitecomb.read.documents import bidi
from sitecomb.read.documents.body import Body, last
from sitecomb.read.documents.passages import Allowance, LockedError, damaged
from sitecomb.read.documents.pdf_annotations import annotation_texts, form_of

_LETTER = re.compile(r"[^\W\d_]")
_SCAN_SHARE = 0.1  # of a page; less is a logo
_OUTLINE_SEGMENTS = 500  # fewer is a rule or a frame
_BOOK_PAGES = 20  # from here on, a picture on the first or last page is a cover
_RANGES_SHOWN = 8
_TAIL = 1 << 20
_LINE_END_HYPHEN = 2  # the code of a single character; whole pages have U+FFFE

pdfium.FPDF_InitLibraryWithConfig(pdfium.FPDF_LIBRARY_CONFIG(version=2))


def read_pdf(body: Body) -> Text:
    passages, scanned, broken = [], [], []
    allowance = Allowance()
    with _document(body) as document, form_of(document) as form:
        for number in range(1, pdfium.FPDF_GetPageCount(document) + 1):
            with _held(pdfium.FPDF_LoadPage(document, number - 1), pdfium.FPDF_ClosePage) as page:
                if not page or (text := _page_text(page)) is None:
                    broken.append(number)
                    continue
                # A page number stamped on a scan does not make it readable.
                if not _LETTER.search(text) and _is_pictured(page):
                    scanned.append(number)
                text = "\n\n".join([text, *annotation_texts(page, form)])
            allowance.spend(len(text))
            passages.append(Passage(text, number, f"page {number}"))
        is_scripted = pdfium.FPDF_GetFormType(document) == pdfium.FORMTYPE_XFA_FULL
    gaps = []
    if broken:
        gaps.append(damaged(f"cannot read {_pages(broken)}"))
    elif not passages:
        gaps.append(damaged("it has no pages"))
    elif _is_cut_short(body):
        gaps.append(damaged("cut short"))
    is_cover = len(passages) >= _BOOK_PAGES and set(scanned) <= {1, len(passages)}
    if scanned and not is_cover:
        gaps.append(f"scanned: no text on {_pages(scanned)}")
    if is_scripted:
        gaps.append("an XFA form, whose content is not read")
    return Text(passages, "; ".join(gaps) or None)


@contextmanager
def _held(handle: Any, close: Callable[[Any], None]) -> Iterator[Any]:
    try:
        yield handle
    finally:
        if handle:
            close(handle)


def _document(body: Body) -> Any:
    if isinstance(body, bytes):
        document = pdfium.FPDF_LoadMemDocument64(body, len(body), None)
    else:
        document = pdfium.FPDF_LoadDocument(os.fsencode(body), None)
    if document:
        return _held(document, pdfium.FPDF_CloseDocument)
    match pdfium.FPDF_GetLastError():
        case pdfium.FPDF_ERR_PASSWORD:
            raise LockedError
        case pdfium.FPDF_ERR_SECURITY:
            raise LockedError("a certificate or DRM")
    raise ValueError("cut short" if _is_cut_short(body) else "not a valid .pdf file")


def _is_cut_short(body: Body) -> bool:
    """PDFium rebuilds what it can of such a file, and says nothing of the rest."""
    tail = last(body, _TAIL)
    return tail.rfind(b"%%EOF") <= tail.rfind(b"endobj")


def _page_text(page: Any) -> str | None:
    with _held(pdfium.FPDFText_LoadPage(page), pdfium.FPDFText_ClosePage) as letters:
        count = pdfium.FPDFText_CountChars(letters)
        if count <= 0:
            # -1 is an error, which must not pass for a blank page.
            return None if count else ""
        # PDFium may put in characters that it has not counted.
        buffer = (ctypes.c_ushort * (2 * count + 1))()
        units = pdfium.FPDFText_GetText(letters, 0, count, buffer)
        text = ctypes.string_at(buffer, 2 * max(units - 1, 0)).decode("utf-16-le", "replace")
        return _in_reading_order(letters, count) if bidi.has_right_to_left(text) else text


def _in_reading_order(letters: Any, count: int) -> str:
    codes = (pdfium.FPDFText_GetUnicode(letters, index) for index in range(count))
    text = "".join("\ufffe" if c == _LINE_END_HYPHEN else chr(min(c, 0x10FFFF)) for c in codes)

    def reorder(line: re.Match[str]) -> str:
        if not bidi.has_right_to_left(line[0]):
            return line[0]
        return bidi.reading_order(line[0], _spans(letters, line))

    text = re.sub(r"[^\r\n\ufffe]+", reorder, text)
    # Zero stands for a glyph with no known meaning, which the text of a whole page leaves out.
    text = text.replace("\0", "")
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _spans(letters: Any, line: re.Match[str]) -> list[bidi.Span]:
    """Where each character lies along the line, however the line is turned on the page."""
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFText_GetMatrix(letters, line.end() - len(line[0].lstrip()), matrix)
    left, right, bottom, top = (ctypes.c_double() for _ in range(4))
    spans = []
    for index in range(*line.span()):
        pdfium.FPDFText_GetCharBox(letters, index, left, right, bottom, top)
        one = left.value * matrix.a + bottom.value * matrix.b
        other = right.value * matrix.a + top.value * matrix.b
        spans.append((min(one, other), max(one, other)))
    return spans


def _is_pictured(page: Any) -> bool:
    """Whether images, or outlines enough to be lettering, fill a fair part of the page."""
    area, segments = 0.0, 0
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    matrix = pdfium.FS_MATRIX()
    count = pdfium.FPDFPage_CountObjects(page)
    waiting = [(pdfium.FPDFPage_GetObject(page, index), 1.0) for index in range(count)]
    while waiting:
        item, scale = waiting.pop()
        match pdfium.FPDFPageObj_GetType(item):
            case pdfium.FPDF_PAGEOBJ_IMAGE:
                pdfium.FPDFPageObj_GetBounds(item, left, bottom, right, top)
                area += scale * (right.value - left.value) * (top.value - bottom.value)
            case pdfium.FPDF_PAGEOBJ_PATH:
                segments += pdfium.FPDFPath_CountSegments(item)
            case pdfium.FPDF_PAGEOBJ_FORM:
                pdfium.FPDFPageObj_GetMatrix(item, matrix)
                scale *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
                inner = range(pdfium.FPDFFormObj_CountObjects(item))
                waiting += [(pdfium.FPDFFormObj_GetObject(item, index), scale) for index in inner]
    page_area: float = pdfium.FPDF_GetPageWidthF(page) * pdfium.FPDF_GetPageHeightF(page)
    return area > _SCAN_SHARE * page_area or segments > _OUTLINE_SEGMENTS


def _pages(numbers: list[int]) -> str:
    """`page 3`, or `pages 2-4, 7`."""
    ranges = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        ranges.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    shown = ", ".join(ranges[:_RANGES_SHOWN]) + (" and more" if ranges[_RANGES_SHOWN:] else "")
    return f"pages {shown}" if len(numbers) > 1 else f"page {shown}"
