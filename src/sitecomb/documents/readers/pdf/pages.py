"""Reads a PDF page by page, and tells which pages are scanned or damaged.

This calls PDFium's C interface directly: pypdfium2's object layer takes as long again to import,
which is much of the cost of a short search.
"""

import ctypes
import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Any

import pypdfium2_raw as pdfium

from sitecomb.documents.body import Body, last, opened
from sitecomb.documents.files import InputFile, Member, ReaderItem
from sitecomb.documents.gaps import (
    TRY_OCR,
    UNREAD_COVER,
    Gap,
    LockedError,
    UnreadableError,
    damaged,
)
from sitecomb.documents.readers.pdf import glyphs
from sitecomb.documents.readers.pdf.annotations import (
    annotation_texts,
    attachments_of,
    attachments_on,
    form_of,
    property_of,
)
from sitecomb.documents.readers.pdf.characters import page_text
from sitecomb.documents.readers.pdf.handles import held, letters_of, page_of
from sitecomb.documents.readers.pdf.streams import has_damaged_content
from sitecomb.documents.structure import Division, Lines, Part, Properties, iso_date

_LETTER = re.compile(r"[^\W\d_]")
_SCAN_SHARE = 0.1  # of a page; less is a logo
_STAMPED_SHARE = 0.7  # of a page with a few words; less is a figure with its caption
_STAMP_LETTERS = 200
_SLIDE_SHAPES = (4 / 3, 16 / 10, 16 / 9)
_LINE_END = re.compile(r"\r\n?")
_OUTLINE_SEGMENTS = 500  # fewer is a rule or a frame
_BOOK_PAGES = 20  # from here on, a picture on the first or last page may be a cover
_RANGES_SHOWN = 8
_PROPERTIES = (b"Title", b"Author", b"CreationDate")
_TAIL = 1 << 20

pdfium.FPDF_InitLibraryWithConfig(pdfium.FPDF_LIBRARY_CONFIG(version=2))


@dataclass(slots=True)
class _Pages:
    """What was found on a document's pages. The lists are of page numbers."""

    count: int
    parts: list[Part] = field(default_factory=list)
    annotations: dict[int, list[str]] = field(default_factory=dict)  # their texts, by page
    scanned: list[int] = field(default_factory=list)
    unmapped: list[int] = field(default_factory=list)
    broken: list[int] = field(default_factory=list)
    with_files: list[int] = field(default_factory=list)
    failures: dict[str, list[int]] = field(default_factory=dict)  # of OCR, by their reason
    has_blank_page: bool = False
    has_titled_cover: bool = False


def read_pdf(file: InputFile) -> Iterator[ReaderItem]:
    """Yield the pages, and then the attachments."""
    with _document(file.body) as document:
        pages = _Pages(pdfium.FPDF_GetPageCount(document))
        with form_of(document) as form:
            for number in range(1, pages.count + 1):
                with page_of(document, number) as page:
                    file.allowance.spend(_read_page(page, number, form, pages, file.ocr))
        if _are_covers(document, pages):
            pages.scanned.clear()
            yield UNREAD_COVER
        reasons = "; ".join(_gaps(document, file.body, pages))
        if file.with_layout:
            from sitecomb.documents.readers.pdf.layout.document import laid_out

            yield from laid_out(document, pages.parts, pages.annotations)
        else:
            yield from pages.parts
        if reasons:
            yield Gap(reasons)
        title, author, created = (property_of(document, key) for key in _PROPERTIES)
        yield Properties(title, author, iso_date(created))
        for member in _attachments(document, pages.with_files):
            # Distiller attaches its own settings.
            if not member.name.endswith(".joboptions"):
                yield member._replace(pieces=file.allowance.counted(member.pieces))


def _read_page(page: Any, number: int, form: Any, pages: _Pages, ocr: str) -> int:
    """Add a page to the others, and return the length of its text."""
    with letters_of(page) as letters:
        # -1 is an error, which must not pass for a blank page.
        if (count := pdfium.FPDFText_CountChars(letters)) < 0:
            pages.broken.append(number)
            return 0
        text = page_text(letters, count)
        pages.has_blank_page |= not count
        is_unmapped = glyphs.has_unmapped_words(letters, count)
        lacks_text = is_unmapped or _is_scan(page, text)
        if lacks_text and not ocr:
            (pages.unmapped if is_unmapped else pages.scanned).append(number)
            pages.has_titled_cover |= number == 1 and bool(_LETTER.search(text))
        if annotations := annotation_texts(page, form):
            pages.annotations[number] = annotations
        text = "\n\n".join([text, *annotations])
        division = Division("page", number)
        pages.parts.append(Part([Lines(_LINE_END.sub("\n", text))], division))
        if any(attachments_on(page)):
            pages.with_files.append(number)
        if lacks_text and ocr:
            from sitecomb.documents.readers.pdf.scans import read_scan

            try:
                words = read_scan(page, letters, ocr)
                pages.parts.append(Part([Lines(words)], division, is_ocr=True))
            except UnreadableError as error:
                pages.failures.setdefault(str(error), []).append(number)
    return len(text)


def _are_covers(document: Any, pages: _Pages) -> bool:
    """Return whether there are pages without text, and all of them are covers."""
    may_be = pages.count >= _BOOK_PAGES and set(pages.scanned) <= {1, pages.count}
    may_be |= pages.has_titled_cover and pages.scanned == [1] and pages.count > 1
    if not (pages.scanned and may_be):
        return False
    from sitecomb.documents.readers.pdf.scans import looks_like_writing

    # A covering letter and a page of signatures lie there too.
    for number in pages.scanned:
        with page_of(document, number) as page:
            if looks_like_writing(page):
                return False
    return True


def _gaps(document: Any, body: Body, pages: _Pages) -> Iterator[str]:
    if pages.broken:
        yield damaged(f"cannot read {_page_ranges(pages.broken)}").reason
    elif not pages.parts:
        yield damaged("it has no pages").reason
    elif _is_cut_short(body):
        yield damaged("cut short").reason
    elif has_damaged_content(_unencrypted(document, body), pages.has_blank_page):
        yield damaged("a page's content is corrupt").reason
    if pages.scanned:
        yield f"scanned: no text on {_page_ranges(pages.scanned)}, {TRY_OCR}"
    if pages.unmapped:
        yield f"a font with no Unicode map on {_page_ranges(pages.unmapped)}, {TRY_OCR}"
    for reason, numbers in pages.failures.items():
        yield f"{_page_ranges(numbers)}: {reason}"
    if pdfium.FPDF_GetFormType(document) == pdfium.FORMTYPE_XFA_FULL:
        yield "an XFA form, whose content is not read"


def _attachments(document: Any, with_files: list[int]) -> Iterator[Member]:
    yield from attachments_of(document)
    for number in with_files:
        with page_of(document, number) as page:
            yield from attachments_on(page)


def _document(body: Body) -> Any:
    if isinstance(body, bytes):
        document = pdfium.FPDF_LoadMemDocument64(body, len(body), None)
    else:
        document = pdfium.FPDF_LoadDocument(os.fsencode(body), None)
    if document:
        return held(document, pdfium.FPDF_CloseDocument)
    match pdfium.FPDF_GetLastError():
        case pdfium.FPDF_ERR_PASSWORD:
            raise LockedError
        case pdfium.FPDF_ERR_SECURITY:
            raise LockedError("a certificate or DRM")
    raise ValueError("cut short" if _is_cut_short(body) else "not a valid .pdf file")


def _is_cut_short(body: Body) -> bool:
    """Return whether the file's end is missing. PDFium rebuilds what it can, and says nothing."""
    tail = last(body, _TAIL)
    return tail.rfind(b"%%EOF") <= tail.rfind(b"endobj")


def _unencrypted(document: Any, body: Body) -> bytes:
    """Return the file's bytes, or those of a plain copy if it is encrypted with no password."""
    if pdfium.FPDF_GetSecurityHandlerRevision(document) < 0:
        with opened(body) as stream:
            return stream.read()
    copy = io.BytesIO()

    def write(_: object, block: Any, size: int) -> int:
        copy.write(ctypes.string_at(block, size))
        return 1

    writer = pdfium.FPDF_FILEWRITE(version=1)
    writer.WriteBlock = type(writer.WriteBlock)(write)
    pdfium.FPDF_SaveAsCopy(document, writer, pdfium.FPDF_REMOVE_SECURITY)
    return copy.getvalue()


def _is_scan(page: Any, text: str) -> bool:
    """Whether the page is a picture, with no more text than a page number or a stamp."""
    letters = sum(1 for _ in islice(_LETTER.finditer(text), _STAMP_LETTERS))
    if letters == _STAMP_LETTERS:
        return False
    width, height = pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)
    area, segments, has_text_layer = _drawn_on(page)
    if not letters:
        return bool(area > _SCAN_SHARE * width * height or segments > _OUTLINE_SEGMENTS)
    # A slide often has few words, over a background picture.
    is_slide = any(abs(width - shape * height) < 0.01 * width for shape in _SLIDE_SHAPES)
    return area > _STAMPED_SHARE * width * height and not (has_text_layer or is_slide)


def _drawn_on(page: Any) -> tuple[float, int, bool]:
    """Return the area of the images, the count of outline segments, and whether OCR left text."""
    area, segments, has_text_layer = 0.0, 0, False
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
            case pdfium.FPDF_PAGEOBJ_TEXT:
                mode = pdfium.FPDFTextObj_GetTextRenderMode(item)
                has_text_layer |= mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
            case pdfium.FPDF_PAGEOBJ_PATH:
                segments += pdfium.FPDFPath_CountSegments(item)
            case pdfium.FPDF_PAGEOBJ_FORM:
                pdfium.FPDFPageObj_GetMatrix(item, matrix)
                scale *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
                inner = range(pdfium.FPDFFormObj_CountObjects(item))
                waiting += [(pdfium.FPDFFormObj_GetObject(item, index), scale) for index in inner]
    return area, segments, has_text_layer


def _page_ranges(numbers: list[int]) -> str:
    """Return page numbers in words, such as `page 3` or `pages 2-4, 7`."""
    ranges = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        ranges.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
    shown = ", ".join(ranges[:_RANGES_SHOWN]) + (" and more" if ranges[_RANGES_SHOWN:] else "")
    return f"pages {shown}" if len(numbers) > 1 else f"page {shown}"
