"""Defines the structure that every reader gives a document, and the plain text made of it.

A document is a series of parts, such as pages. A part is a list of blocks, such as paragraphs.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from enum import Enum, auto
from typing import Literal, NamedTuple, assert_never

from sitecomb.common.model import Passage
from sitecomb.common.units import printable

_LINE_ENDS = re.compile(r"\n+")
_DATE = re.compile(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)")


class Style(Enum):
    """A way of setting words apart from those around them."""

    BOLD = auto()
    ITALIC = auto()
    STRUCK = auto()
    SUPERSCRIPT = auto()
    SUBSCRIPT = auto()
    CODE = auto()
    NOTE_MARK = auto()  # refers to a footnote or an endnote; it is shown and not searched


class Span(NamedTuple):
    """Words in a paragraph or a heading that have one link and one set of styles."""

    text: str  # a line end in it is a line break
    link: str = ""  # as the document writes it, so it may be relative or of any scheme
    styles: tuple[Style, ...] = ()


class Paragraph(NamedTuple):
    """A paragraph of running text."""

    spans: Sequence[Span]


class Heading(NamedTuple):
    """A heading. Level 1 is the highest."""

    level: int
    spans: Sequence[Span]


class ItemList(NamedTuple):
    """A list with bullets, or with numbers if it has a `first_number`."""

    items: Sequence[Sequence["Block"]]
    first_number: int | None = None


class TableCell(NamedTuple):
    """A cell of a `Table`, which may span several columns and rows."""

    blocks: Sequence["Block"]
    columns: int = 1
    rows: int = 1


class Table(NamedTuple):
    """A table whose cells hold blocks. One with no header may only serve to lay out a page."""

    rows: Sequence[Sequence[TableCell]]
    has_header: bool = False


class Grid(NamedTuple):
    """Rows of plain cells, kept as text so that a million of them need no object each.

    A tab parts the cells of a row, and a blank line the rows. Grids that follow each other on a
    sheet are one table, whose first row is its header.
    """

    shown: str
    values: str = ""  # the same cells by value, such as 2024-05-17 for "17 May"

    def rows(self) -> Iterator[list[str]]:
        """Yield the cells of each row, as they are shown."""
        return (row.split("\t") for row in self.shown.split("\n\n"))


class CodeBlock(NamedTuple):
    """Text whose spaces and line ends must be kept."""

    code: str
    language: str = ""


class Annotation(NamedTuple):
    """A footnote, a comment or a speaker's note. It is shown at the end of its page or document."""

    blocks: Sequence["Block"]
    label: str = ""  # such as its author, which is shown and not searched
    mark: str = ""  # of a footnote or an endnote, as in the span that refers to it


class Picture(NamedTuple):
    """A picture. As in a web page, its description is shown and not searched."""

    description: str


class ThematicBreak(NamedTuple):
    """A line drawn between two paragraphs."""


class Html(NamedTuple):
    """Content that the document itself holds as HTML. Nothing in it can be trusted."""

    markup: str
    # What its relative links start from, if not from the file's own URL. Where they lead to other
    # parts of a book or a message this is empty, and they are dropped.
    base: str | None = None


class Lines(NamedTuple):
    """Text of which only the lines are known. A line end may be a wrap within a sentence."""

    text: str


class SearchOnly(NamedTuple):
    """Content that is searched and not shown, such as what a master page repeats on each page."""

    blocks: Sequence["Block"]


Block = (
    Paragraph
    | Heading
    | ItemList
    | Table
    | Grid
    | CodeBlock
    | Annotation
    | Picture
    | ThematicBreak
    | Html
    | Lines
    | SearchOnly
)


class Division(NamedTuple):
    """One of a document's pages, slides or sheets."""

    unit: Literal["page", "slide", "sheet"]
    number: int  # from 1
    name: str = ""  # of a sheet, which is shown as its heading


class Part(NamedTuple):
    """A stretch of a document, within which a phrase can match. A division may have several."""

    blocks: Sequence[Block]
    division: Division | None = None
    is_ocr: bool = False
    alternatives: tuple[str, ...] = ()  # the plain text of other versions, which is only searched

    def passage(self) -> Passage:
        """Return the plain text, with its place in the document."""
        page, place, division = None, None, self.division
        if division and division.unit == "sheet":
            place = f"sheet {printable(division.name)}"
        elif division:
            page, place = division.number, f"{division.unit} {division.number}"
        if self.is_ocr:
            place = f"{place}, OCR" if place else "OCR"
        only = self.blocks[0] if len(self.blocks) == 1 else None
        values = only.values if isinstance(only, Grid) else ""
        text = plain_text(self.blocks)
        return Passage(text, page, place, values, self.is_ocr, alternatives=self.alternatives)


class Properties(NamedTuple):
    """What a document states about itself. Where it does so twice, the first statement counts."""

    title: str = ""
    author: str = ""
    published: str = ""  # as 2024-05-17


def paragraphs(lines: Iterable[str]) -> list[Block]:
    """Return a plain paragraph for each line that is not empty."""
    return [Paragraph((Span(line),)) for line in lines if line]


def distinct_paragraphs(lines: Iterable[str]) -> list[Block]:
    """Return a paragraph for each different line, as a file repeats a header for each layout."""
    return paragraphs(dict.fromkeys(line for line in lines if line.strip()))


def iso_date(timestamp: str) -> str:
    """Return the day that an ISO or a PDF timestamp starts with, or nothing."""
    found = _DATE.match(timestamp.strip())
    try:
        return date(*map(int, found.groups())).isoformat() if found else ""
    except ValueError:
        return ""


def plain_text(blocks: Iterable[Block]) -> str:
    """Return the text that is searched, with a blank line between paragraphs, items and cells."""
    return "\n\n".join(filter(None, block_texts(blocks)))


def has_text(blocks: Iterable[Block]) -> bool:
    """Return whether there is anything to search besides white space."""
    return any(text and not text.isspace() for text in block_texts(blocks))


def block_texts(blocks: Iterable[Block]) -> Iterator[str]:
    """Yield the plain text of each block that holds no other blocks, in reading order."""
    for block in blocks:
        if isinstance(block, (Paragraph, Heading)):
            text = "".join([s.text for s in block.spans if Style.NOTE_MARK not in s.styles])
            # A search takes a single line end for a wrap, and would join the words around it.
            yield _LINE_ENDS.sub("\n\n", text.strip("\n")) if "\n" in text else text
        elif isinstance(block, Lines):
            yield block.text
        elif isinstance(block, Grid):
            yield block.shown
        elif isinstance(block, CodeBlock):
            yield block.code
        elif isinstance(block, ItemList):
            for item in block.items:
                yield from block_texts(item)
        elif isinstance(block, Table):
            for row in block.rows:
                for cell in row:
                    yield from block_texts(cell.blocks)
        elif isinstance(block, (Annotation, SearchOnly)):
            yield from block_texts(block.blocks)
        elif isinstance(block, Html):
            from sitecomb.documents.text import html_text

            yield html_text(block.markup)
        elif not isinstance(block, (Picture, ThematicBreak)):
            assert_never(block)
