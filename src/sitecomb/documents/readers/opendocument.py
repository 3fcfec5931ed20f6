"""Reads OpenDocument text, spreadsheets, presentations and drawings, zipped or as one XML file."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from typing import NamedTuple

from sitecomb.documents.body import pieces_of
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import LockedError
from sitecomb.documents.readers.package import Package, stated_properties
from sitecomb.documents.readers.sheets.rows import GridBuilder
from sitecomb.documents.readers.xml_events import (
    Close,
    Event,
    Open,
    elements,
    events,
    inside,
    skip,
    text_inside,
)
from sitecomb.documents.structure import (
    Annotation,
    Block,
    Division,
    Heading,
    ItemList,
    Paragraph,
    Part,
    SearchOnly,
    Span,
    Table,
    TableCell,
    block_texts,
    distinct_paragraphs,
    paragraphs,
    plain_text,
)

_MANIFEST = "META-INF/manifest.xml"
_BODIES = ("body", "spreadsheet", "presentation", "drawing")
_DECLARATIONS = ("header-decl", "footer-decl", "date-time-decl")
_PARAGRAPHS = frozenset(("p", "h", *_DECLARATIONS))
_NOTES = ("note", "annotation")
_NOTE_LABELS = ("note-citation", "creator", "date")
# What may stand within a paragraph without being part of its sentence.
_SHAPES = frozenset(("frame", "custom-shape", "g", "rect", "ellipse", "line"))
_UNSEEN = frozenset(("tracked-changes", "ruby-text", "binary-data", "script", "desc"))
_BLOCKS = _PARAGRAPHS | _SHAPES | _UNSEEN | {*_NOTES, "list", "table"}
_SPACES = {"tab": "\t", "line-break": "\n"}
# In a master page these hold a stand-in for what is filled in on printing.
_STAND_INS = frozenset(("page-number", "page-count", "sheet-name", "date", "time"))
_PROMPTS = ("title", "subtitle", "outline", "notes")
_DEEPEST = 40  # blocks within each other; what lies deeper becomes paragraphs
_LONGEST_SPACE = 100
_LONGEST_VALUE = 40
_WIDEST_GAP = 256  # columns
_REPEAT_COST = 20
_TIME = re.compile(r"PT(\d{1,9})H(\d\d?)M(\d\d?)")


class _Cells(NamedTuple):
    """A cell, and how many times it stands in its row."""

    blocks: list[Block]
    text: str
    value: str
    times: int


def read_zipped(file: InputFile, package: Package) -> Iterator[ReaderItem]:
    """Yield the content of an odt, ods, odp or odg file, and then its headers and footers."""
    if _MANIFEST in package and elements(package.read(_MANIFEST), "encryption-data"):
        raise LockedError
    for name in ("content.xml", "styles.xml"):
        if name in package:
            yield from _ContentReader(file).read(events(package.pieces(name)))


def read_flat(file: InputFile) -> Iterator[ReaderItem]:
    """Yield the content of a document that is one XML file."""
    return _ContentReader(file).read(events(pieces_of(file.body)))


class _ContentReader:
    """Reads one XML file. A method that takes the stream reads to the end of the open element."""

    def __init__(self, file: InputFile) -> None:
        self._allowance, self._with_layout = file.allowance, file.with_layout
        self._numbered: set[tuple[str, int]] = set()  # a list style's name, and a level
        self._list_styles: list[str] = []  # of the lists that are open
        self._depth = 0

    def read(self, stream: Iterator[Event]) -> Iterator[ReaderItem]:
        """Yield each sheet, slide or page, or the whole of a text document."""
        body, count = "", 0
        declared: list[str] = []
        for event in stream:
            if not isinstance(event, Open):
                continue
            if event.tag == "master-styles":
                blocks = self._blocks(_shown_on_pages(inside(stream)))
                yield Part([SearchOnly(distinct_paragraphs(block_texts(blocks)))])
            elif event.tag in _BODIES:
                body = event.tag
            elif not body:
                if event.tag == "meta":
                    yield stated_properties(inside(stream))
                elif event.tag == "list-style":
                    self._note_numbered_levels(event.get("name"), stream)
            elif event.tag in _DECLARATIONS:
                declared.append(text_inside(stream))
            elif event.tag in _UNSEEN:
                skip(stream)
            elif event.tag == "table":
                count += 1
                yield from self._sheet(Division("sheet", count, event.get("name")), stream)
            elif event.tag == "page":
                count += 1
                division = Division("slide" if body == "presentation" else "page", count)
                yield Part(self._blocks(stream), division)
            else:
                # Beside sheets or slides there are only settings, such as a cell's help text.
                blocks = self._blocks(stream)
                yield Part(blocks if body == "body" else [SearchOnly(blocks)])
        yield Part([SearchOnly(distinct_paragraphs(declared))])

    def _note_numbered_levels(self, style: str, stream: Iterator[Event]) -> None:
        for event in inside(stream):
            if isinstance(event, Open) and event.tag == "list-level-style-number":
                self._numbered.add((style, _count(event, "level")))

    def _sheet(self, sheet: Division, stream: Iterator[Event]) -> Iterator[Part]:
        """Yield a sheet as a table, or without layout as a stream of grids with a cell a row."""
        if self._with_layout:
            yield Part(self._table(stream, has_header=True), sheet)
            return
        grid = GridBuilder(sheet, self._allowance)
        for event in (content := inside(stream)):
            if isinstance(event, Open) and event.tag == "shapes":
                yield Part(self._blocks(content), sheet)
            elif isinstance(event, Open) and event.tag == "table-row":
                row, times = self._row(event, content)
                for cells in chain.from_iterable(repeat(row, times)):
                    for _ in range(cells.times):
                        grid.add(0, cells.text, cells.value)
                        grid.end_row()
                        if grid.is_full:
                            yield grid.take()
        yield grid.take()

    def _blocks(self, stream: Iterator[Event]) -> list[Block]:
        """Return all the blocks within the open element."""
        blocks: list[Block] = []
        depth = 0
        for event in stream:
            if isinstance(event, Open):
                if event.tag in _BLOCKS:
                    blocks += self._block(event, stream)
                else:
                    depth += 1
            elif isinstance(event, Close) and (depth := depth - 1) < 0:
                break
        return blocks

    def _block(self, element: Open, stream: Iterator[Event]) -> list[Block]:
        """Return the blocks for an element that is one of `_BLOCKS`."""
        tag = element.tag
        if tag in _UNSEEN:
            skip(stream)
            return []
        if self._depth > _DEEPEST:
            return _flattened(inside(stream))
        self._depth += 1
        if tag in _PARAGRAPHS:
            blocks = self._paragraph(element, stream)
        elif tag == "list":
            blocks = [self._list(element, stream)]
        elif tag == "table":
            blocks = self._table(stream, has_header=False)
        elif tag in _NOTES:
            blocks = [self._note(stream)]
        else:
            blocks = self._blocks(stream)
            if element.get("class") == "title":
                blocks = [Heading(2, b.spans) if isinstance(b, Paragraph) else b for b in blocks]
        self._depth -= 1
        return blocks

    def _paragraph(self, element: Open, stream: Iterator[Event]) -> list[Block]:
        """Return a paragraph or a heading, and after it the notes and boxes that interrupt it."""
        spans: list[Span] = []
        asides: list[Block] = []
        link, depth = "", 0
        for event in stream:
            if isinstance(event, str):
                spans.append(Span(event.replace("\n", " "), link))
            elif isinstance(event, Close):
                if (depth := depth - 1) < 0:
                    break
                if event.tag == "a":
                    link = ""
            elif event.tag in _BLOCKS:
                asides += self._block(event, stream)
            elif event.tag == "page-number" and self._with_layout:
                skip(stream)
            else:
                depth += 1
                if event.tag == "a":
                    link = event.get("href")
                elif event.tag == "s":
                    spans.append(Span(" " * min(_count(event, "c"), _LONGEST_SPACE), link))
                elif event.tag in _SPACES:
                    spans.append(Span(_SPACES[event.tag], link))
        if not spans:
            return asides
        is_heading = element.tag == "h"
        own = Heading(_count(element, "outline-level"), spans) if is_heading else Paragraph(spans)
        return [own, *asides]

    def _list(self, element: Open, stream: Iterator[Event]) -> ItemList:
        self._list_styles.append(element.get("style-name"))
        is_numbered = (self._list_styles[0], len(self._list_styles)) in self._numbered
        items = [self._child(child, stream) for child in _children(stream)]
        self._list_styles.pop()
        return ItemList(items, 1 if is_numbered else None)

    def _note(self, stream: Iterator[Event]) -> Annotation:
        labels: list[str] = []
        blocks: list[Block] = []
        for child in _children(stream):
            if child.tag in _NOTE_LABELS:
                labels.append(text_inside(stream))
            else:
                blocks += self._child(child, stream)
        return Annotation(blocks, ", ".join(filter(None, labels)))

    def _child(self, element: Open, stream: Iterator[Event]) -> list[Block]:
        """Return the blocks for an element, which may be one itself or only hold some."""
        return self._block(element, stream) if element.tag in _BLOCKS else self._blocks(stream)

    def _table(self, stream: Iterator[Event], *, has_header: bool) -> list[Block]:
        """Return what is drawn over a table, and last the table itself."""
        shapes: list[Block] = []
        rows: list[list[TableCell]] = []
        for event in (content := inside(stream)):
            if isinstance(event, Open) and event.tag == "table-row":
                row, times = self._row(event, content)
                rows += [[c for each in row for c in [TableCell(each.blocks)] * each.times]] * times
            elif isinstance(event, Open) and event.tag in _BLOCKS:
                shapes += self._block(event, content)
        return [*shapes, Table(rows, has_header)]

    def _row(self, element: Open, stream: Iterator[Event]) -> tuple[list[_Cells], int]:
        """Return a row's cells, and how many times it stands in its table: 0 if it is empty."""
        row: list[_Cells] = []
        filled = 0
        for cell in _children(stream):
            blocks = self._child(cell, stream)
            text, value = plain_text(blocks), _value(cell)
            times = _count(cell, "number-columns-repeated")
            if text or value:
                row.append(_Cells(blocks, text, value, times))
                filled = len(row)
            elif self._with_layout:
                row.append(_Cells([], "", "", min(times, _WIDEST_GAP)))
        del row[filled:]  # a sheet's rows end in very many empty cells
        times = _count(element, "number-rows-repeated") if row else 0
        # A repeated cell takes no bytes of the file, and about as long as `_REPEAT_COST` do.
        cost = sum((each.times * times - 1) * (len(each.text) + _REPEAT_COST) for each in row)
        self._allowance.spend(max(cost, 0))
        return row, times


def _children(stream: Iterator[Event]) -> Iterator[Open]:
    """Yield each child of the open element. The caller must read it to its end."""
    for event in stream:
        if isinstance(event, Close):
            return
        if isinstance(event, Open):
            yield event


def _flattened(stream: Iterator[Event]) -> list[Block]:
    """Return the words in the stream as plain paragraphs."""
    pieces = []
    for event in stream:
        if isinstance(event, str):
            pieces.append(event)
        elif event.tag in _BLOCKS or event.tag in _SPACES:
            pieces.append("\n")
        elif isinstance(event, Open) and event.tag == "s":
            pieces.append(" ")
    return paragraphs("".join(pieces).split("\n"))


def _value(cell: Open) -> str:
    """Return a cell's number, or its date or time as in ISO 8601."""
    if time := _TIME.match(cell.get("time-value")):
        return ":".join(part.zfill(2) for part in time.groups())
    day = cell.get("date-value").replace("T", " ").removesuffix(" 00:00:00")
    return " ".join((cell.get("value") or day).split())[:_LONGEST_VALUE]


def _shown_on_pages(stream: Iterator[Event]) -> Iterator[Event]:
    """Pass on the events of master pages, without their prompts and what they hide."""
    for event in stream:
        if isinstance(event, Open) and (
            event.tag in _STAND_INS
            or event.get("display") == "false"
            or event.get("class") in _PROMPTS
        ):
            skip(stream)
        else:
            yield event


def _count(element: Open, attribute: str) -> int:
    written = element.get(attribute) if element.written else ""
    return max(int(written), 1) if written.isdecimal() else 1
