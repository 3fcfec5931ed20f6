"""Reads the headings that a PDF declares, in its bookmarks and in its tags."""

import re
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium

from sitecomb.documents.readers.pdf.handles import held, string

_MOST_BOOKMARKS = 100_000
_HEADING = re.compile(r"H(\d?)|Title")
# Each page's tree has a place for every child of the root, so the work grows as pages squared.
_TAGS_AT_FIRST = 200_000
_TAGS_A_PAGE = 2000


class Bookmark(NamedTuple):
    """An entry in the outline that a viewer shows. Level 1 is the highest."""

    title: str
    level: int


def read_bookmarks(document: Any) -> dict[int, list[Bookmark]]:
    """Return the bookmarks by the number of the page that they lead to."""
    found: dict[int, list[Bookmark]] = {}
    seen: set[bytes] = set()  # as a damaged outline may lead back into itself
    waiting = [(pdfium.FPDFBookmark_GetFirstChild(document, None), 1)]
    while waiting and len(seen) < _MOST_BOOKMARKS:
        item, level = waiting.pop()
        if not item or bytes(item) in seen:
            continue
        seen.add(bytes(item))
        if target := pdfium.FPDFBookmark_GetDest(document, item):
            number = pdfium.FPDFDest_GetDestPageIndex(document, target) + 1
            title = string(pdfium.FPDFBookmark_GetTitle, item)
            found.setdefault(number, []).append(Bookmark(title, level))
        waiting.append((pdfium.FPDFBookmark_GetNextSibling(document, item), level))
        waiting.append((pdfium.FPDFBookmark_GetFirstChild(document, item), level + 1))
    return found


class Tags:
    """Reads the structure tree page by page, in time that is bounded by the number of pages."""

    def __init__(self) -> None:
        self._room = _TAGS_AT_FIRST

    def heading_levels(self, page: Any) -> dict[int, int]:
        """Return the level of each piece of the page's marked content that is in a heading."""
        self._room += _TAGS_A_PAGE
        levels: dict[int, int] = {}
        if self._room < 0:
            return levels
        with held(pdfium.FPDF_StructTree_GetForPage(page), pdfium.FPDF_StructTree_Close) as tree:
            roots = range(pdfium.FPDF_StructTree_CountChildren(tree) if tree else 0)
            self._room -= len(roots)
            waiting = [(pdfium.FPDF_StructTree_GetChildAtIndex(tree, n), 0, 0) for n in roots]
            while waiting and self._room > -_TAGS_AT_FIRST:
                element, level, sections = waiting.pop()
                if not element:
                    continue
                kind = string(pdfium.FPDF_StructElement_GetType, element)
                sections += kind == "Sect"
                if heading := _HEADING.fullmatch(kind):
                    level = int(heading[1] or 0) or max(sections, 1)
                children = range(pdfium.FPDF_StructElement_CountChildren(element))
                self._room -= len(children)
                for index in children:
                    if child := pdfium.FPDF_StructElement_GetChildAtIndex(element, index):
                        waiting.append((child, level, sections))
                    elif level:
                        mark = pdfium.FPDF_StructElement_GetChildMarkedContentID(element, index)
                        levels[mark] = level
        levels.pop(-1, None)
        return levels
