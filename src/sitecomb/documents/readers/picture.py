"""Reads the words in a picture file, if OCR is asked for."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from sitecomb.common import limits
from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import Gap, UnreadableError
from sitecomb.documents.ocr import recognise_words
from sitecomb.documents.structure import Division, Lines, Part

_TIFF_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}


def read_picture(file: InputFile) -> Iterator[ReaderItem]:
    """Yield what Tesseract reads. A TIFF may have many pages."""
    if not file.ocr:
        return
    picture = whole(file.body)
    count = _count_pages(picture)
    # Tesseract 5 writes a form feed between pages, and Tesseract 4 one after each.
    pages = recognise_words(picture, file.ocr, pages=count).split("\f")[:count]
    if count == 1:
        yield Part([Lines("\n".join(pages))], is_ocr=True)
        return
    for number, text in enumerate(pages, 1):
        yield Part([Lines(text)], Division("page", number), is_ocr=True)
    if len(pages) < count:
        yield Gap(f"OCR failed on page {len(pages) + 1}")


def _count_pages(picture: bytes) -> int:
    """Follow a TIFF's chain of directories. Any other picture has one page."""
    seen: set[int] = set()
    if order := _TIFF_ORDERS.get(picture[:4]):
        with suppress(struct.error):
            link = 4
            while (
                start := struct.unpack_from(f"{order}I", picture, link)[0]
            ) and start not in seen:
                seen.add(start)
                if len(seen) > limits.TIFF_PAGES:
                    raise UnreadableError(f"a TIFF of over {limits.TIFF_PAGES:,} pages")
                link = start + 2 + 12 * struct.unpack_from(f"{order}H", picture, start)[0]
    return len(seen) or 1
