"""Opens what PDFium hands out, closes it again, and fetches its strings."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import pypdfium2_raw as pdfium


@contextmanager
def held(handle: Any, close: Callable[[Any], None]) -> Iterator[Any]:
    """Close the handle after the block, unless it is null."""
    try:
        yield handle
    finally:
        if handle:
            close(handle)


def page_of(document: Any, number: int) -> AbstractContextManager[Any]:
    """Open a page. The first is number 1."""
    return held(pdfium.FPDF_LoadPage(document, number - 1), pdfium.FPDF_ClosePage)


def letters_of(page: Any) -> AbstractContextManager[Any]:
    """Open a page's characters."""
    return held(pdfium.FPDFText_LoadPage(page), pdfium.FPDFText_ClosePage)


def string(getter: Callable[..., int], *arguments: Any) -> str:
    """Call a function that fills a buffer with UTF-16."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
