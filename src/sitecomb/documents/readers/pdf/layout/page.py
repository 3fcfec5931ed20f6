"""Lays out one page: from its words to its blocks, in reading order."""

from bisect import bisect_left
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium

from sitecomb.documents.readers.pdf.handles import letters_of, page_of
from sitecomb.documents.readers.pdf.layout.bookmarks import mark_bookmarked, mark_tagged
from sitecomb.documents.readers.pdf.layout.columns import columns_of
from sitecomb.documents.readers.pdf.layout.drawings import (
    Drawings,
    add_links,
    add_strikes,
    read_drawings,
)
from sitecomb.documents.readers.pdf.layout.geometry import (
    BodyText,
    PlacedLine,
    Word,
    lines_of,
    phrases_of,
)
from sitecomb.documents.readers.pdf.layout.grids import take_grids
from sitecomb.documents.readers.pdf.layout.hyphens import KnownWords
from sitecomb.documents.readers.pdf.layout.outline import Bookmark, Tags
from sitecomb.documents.readers.pdf.layout.paragraphs import Draft, drafts_of
from sitecomb.documents.readers.pdf.layout.tables import with_tables
from sitecomb.documents.readers.pdf.layout.words import read_words
from sitecomb.documents.structure import Style

_MOST_PHRASES = 5000


class PageContent(NamedTuple):
    """What is on a page."""

    words: list[Word]  # those that run the way that most do
    turned: list[list[Word]]  # the others, by their direction
    drawings: Drawings
    is_landscape: bool


def read_content(document: Any, number: int, tags: Tags) -> PageContent | None:
    """Return what is on a page, or None if the places of its words say nothing."""
    with page_of(document, number) as page, letters_of(page) as letters:
        if not (found := read_words(letters, tags.heading_levels(page))):
            return None
        direction = max(found, key=lambda each: len(found[each]))
        words = found.pop(direction)
        drawings = read_drawings(page, direction)
        add_links(document, page, direction, words)
        add_strikes(drawings, words)
        is_landscape = pdfium.FPDF_GetPageWidthF(page) > pdfium.FPDF_GetPageHeightF(page)
    return PageContent(words, list(found.values()), drawings, is_landscape)


class PageArrangement:
    """Lays out the pages of one document, in their order."""

    def __init__(self, body: BodyText, vocabulary: KnownWords) -> None:
        self._body, self._vocabulary = body, vocabulary
        self._missing: list[Bookmark] = []
        self._titles: set[str] = set()

    def drafts(
        self, content: PageContent, running: tuple[int, int], bookmarks: Sequence[Bookmark]
    ) -> list[Draft] | None:
        """Return a page's blocks. `running` counts its first and last lines that repeat."""
        every = [word for each in (content.words, *content.turned) for word in each]
        kept = range(running[0], max(word.line for word in every) + 1 - running[1])
        if self._body.is_monospaced:
            _drop_code_style(every)
        drawings = content.drawings
        grids, words = take_grids(self._body_words(content, kept), drawings, self._vocabulary)
        phrases = phrases_of(words) + grids
        if len(phrases) > _MOST_PHRASES:
            return None
        columns = [lines_of(column) for column in columns_of(phrases, drawings)]
        lines = [line for column in columns for line in column]
        _mark_bullets(lines, drawings)
        mark_tagged(lines)
        # A bookmark may lead to the foot of the page before its heading.
        mark_bookmarked(lines, self._missing, self._body, only_prominent=True)
        self._missing = mark_bookmarked(lines, bookmarks, self._body)
        columns = [with_tables(column, drawings, self._vocabulary) for column in columns]
        drafts = drafts_of(columns, self._body, self._vocabulary)
        for turned in content.turned:
            if own := lines_of(phrases_of(word for word in turned if word.line in kept)):
                # A stamp in the margin or a watermark is large, and is no heading.
                found = drafts_of([own], self._body, self._vocabulary)
                drafts += [Draft(draft.block, 0, self._body.size) for draft in found]
        return drafts

    def _body_words(self, content: PageContent, kept: Container[int]) -> list[Word]:
        """Return the words less running heads. A table's header or a slide's title repeats too."""
        words = [word for word in content.words if word.line in kept]
        repeated = [word for word in content.words if word.line not in kept]
        if not (words and repeated):
            return words
        top = min(word.y - word.size for word in words)
        width = max(word.x1 for word in words) - min(word.x0 for word in words)
        for line in reversed(lines_of(phrases_of(repeated))):
            is_header = len(line.phrases) > 1 and -line.size < top - line.y < 1.2 * line.size
            is_header &= (
                len(line.phrases) > 2
                or line.width < 0.9 * width
                or _is_ruled(line, content.drawings)
            )
            is_title = line.y < top + line.size and line.size > 1.25 * self._body.size
            # A letterhead counts once. A chapter's title may be the running head of its pages.
            is_title &= content.is_landscape or line.text not in self._titles
            if (is_title or is_header) and not line.phrases[-1].text.isdecimal():
                words += line.words
                self._titles.add(line.text)
        return sorted(words, key=lambda word: word.order) if words[-1].line not in kept else words


def _is_ruled(line: PlacedLine, drawings: Drawings) -> bool:
    return any(r.start < line.y < r.end and line.x0 < r.at < line.x1 for r in drawings.down)


def _drop_code_style(words: list[Word]) -> None:
    for word in words:
        word.styles = tuple(style for style in word.styles if style is not Style.CODE)
        for piece in word.pieces:
            piece.styles = tuple(style for style in piece.styles if style is not Style.CODE)


def _mark_bullets(lines: list[PlacedLine], drawings: Drawings) -> None:
    """Note the small shape that stands just before a line, as a browser draws its bullets."""
    for line in lines if drawings.dots else ():
        first = bisect_left(drawings.dots, (line.top,))
        for dot in drawings.dots[first : bisect_left(drawings.dots, (line.y,))][:50]:
            is_small = 0.15 * line.size < dot.x1 - dot.x0 < 0.65 * line.size
            if is_small and 0 < line.x0 - dot.x1 < 1.8 * line.size and not line.table:
                line.bullet = dot.x0
