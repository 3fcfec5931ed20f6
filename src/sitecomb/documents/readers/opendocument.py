"""Reads OpenDocument text, spreadsheets, presentations and drawings, zipped or as one XML file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from sitecomb.documents.body import pieces_of
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import Gap, LockedError, damaged
from sitecomb.documents.readers.formulas import formula_text
from sitecomb.documents.readers.notes import NoteMarks, mark_span
from sitecomb.documents.readers.package import Package, resolve, stated_properties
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
    Style,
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
_OBJECTS = ("object", "object-ole")
_NOTE_LABELS = ("note-citation", "creator", "date")
# What may stand within a paragraph without being part of its sentence.
_SHAPES = frozenset(("frame", "custom-shape", "g", "rect", "ellipse", "line"))
_UNSEEN = frozenset(
    ("tracked-changes", "ruby-text", "binary-data", "script", "desc", "master-styles")
)
_BLOCKS = _PARAGRAPHS | _SHAPES | _UNSEEN | {*_NOTES, "list", "table", *_OBJECTS, "series", "math"}
_SPACES = {"tab": "\t", "line-break": "\n"}
# In a master page these hold a stand-in for what is filled in on printing.
_STAND_INS = frozenset(("page-number", "page-count", "sheet-name", "date", "time"))
_PROMPTS = ("title", "subtitle", "outline", "notes")
_DEEPEST = 40  # blocks within each other; what lies deeper becomes paragraphs
_LONGEST_SPACE = 100
_LONGEST_VALUE = 40
_WIDEST_GAP = 256  # columns
_REPEAT_COST = 20
_OBJECT = re.compile(r".+/content\.xml")
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:")
_TIME = re.compile(r"PT(\d{1,9})H(\d\d?)M(\d\d?)")


class _Formula(Paragraph):
    """A formula, which is part of the sentence if it stands in one."""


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
    reader = _ContentReader(file, package)
    if file.with_layout and "styles.xml" in package:
        with suppress(ValueError, ExpatError):  # damage is met again below, after the words
            reader.add_text_styles(events(package.pieces("styles.xml")))
    for name in ("content.xml", "styles.xml"):
        if name in package:
            yield from reader.read(events(package.pieces(name)))
    # Nothing shows these objects, and yet the file holds their words.
    for name in [name for name in package.members if name in reader.unread_objects]:
        yield Part(reader.stored_object(name))
    yield from reader.gaps
    for name in dict.fromkeys(reader.object_names):
        if name in package:  # and so a file, as an OLE object is, and not a folder
            yield from package.embedded_file(name)


def read_flat(file: InputFile) -> Iterator[ReaderItem]:
    """Yield the content of a document that is one XML file."""
    return _ContentReader(file).read(events(pieces_of(file.body)))


class _ContentReader:
    """Reads one document. A method that takes the stream reads to the end of the open element."""

    def __init__(self, file: InputFile, package: Package | None = None) -> None:
        self._allowance, self._with_layout = file.allowance, file.with_layout
        self._package, self._folder = package, ""  # that of the embedded object being read
        self.unread_objects = set(filter(_OBJECT.fullmatch, package.members if package else ()))
        self.object_names: list[str] = []
        self.gaps: list[Gap] = []
        self._marks = NoteMarks()
        self._is_spreadsheet = self._plots_cells = False
        self._numbered: set[tuple[str, int]] = set()  # a list style's name, and a level
        self._list_styles: list[str] = []  # of the lists that are open
        self._text_styles: dict[str, tuple[Style, ...]] = {}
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
                self._is_spreadsheet = body == "spreadsheet"
            elif not body:
                if event.tag == "math":
                    yield Part(paragraphs([formula_text(stream)]))
                elif event.tag == "meta":
                    yield stated_properties(inside(stream))
                elif event.tag == "style":
                    self._add_text_style(event, stream)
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

    def add_text_styles(self, stream: Iterator[Event]) -> None:
        """Take note of the named styles, which have a file of their own."""
        for event in stream:
            if isinstance(event, Open) and event.tag == "style":
                self._add_text_style(event, stream)

    def _add_text_style(self, style: Open, stream: Iterator[Event]) -> None:
        for event in inside(stream):
            if isinstance(event, Open) and event.tag == "text-properties":
                self._text_styles[style.get("name")] = _text_styles(event)

    def stored_object(self, name: str) -> list[Block]:
        """Return the blocks of an object that has a folder in the package, the first time only."""
        if self._package is None or name not in self.unread_objects:
            return []
        self.unread_objects.remove(name)
        outer = self._folder, self._depth, self._list_styles
        self._folder, self._list_styles = name, []
        try:
            return self._blocks(events(self._package.pieces(name)))
        except (ValueError, ExpatError) as error:
            self.gaps.append(damaged(f"{name}: {error}"))
            return []
        finally:
            self._folder, self._depth, self._list_styles = outer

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
        elif tag == "table" and self._plots_cells:
            skip(stream)  # the chart's copy of the cells, which must not match twice
            blocks, self._plots_cells = [], False
        elif tag == "table":
            blocks = self._table(stream, has_header=False)
        elif tag in _NOTES:
            blocks = [self._note(tag, stream)]
        elif tag == "math":
            blocks = [_Formula([Span(formula_text(stream))])]
        elif tag == "series":
            is_own_data = "local-table" in element.get("values-cell-range-address", "local-table")
            self._plots_cells = self._is_spreadsheet and not is_own_data
            blocks = self._blocks(stream)
        elif tag in _OBJECTS:
            name = resolve(self._folder, element.get("href").lstrip("#")).lower()
            self.object_names.append(name)
            blocks = self._blocks(stream) + self.stored_object(f"{name}/content.xml")
            self._plots_cells = False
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
        link = ""
        styles: list[tuple[Style, ...]] = [()]  # within each open element
        for event in stream:
            if isinstance(event, str):
                spans.append(Span(event.replace("\n", " "), link, styles[-1]))
            elif isinstance(event, Close):
                styles.pop()
                if not styles:
                    break
                if event.tag == "a":
                    link = ""
            elif event.tag in _BLOCKS:
                match self._block(event, stream):
                    case [_Formula(formula)]:
                        spans += formula
                    case [Annotation(mark=mark) as note] if mark:
                        spans.append(mark_span(mark))
                        asides.append(note)
                    case blocks:
                        asides += blocks
            elif event.tag == "page-number" and self._with_layout:
                skip(stream)
            else:
                own = self._text_styles.get(event.get("style-name"), ())
                styles.append(tuple(dict.fromkeys(styles[-1] + own)))
                if event.tag == "a":
                    link = self._address(event.get("href"))
                elif event.tag == "s":
                    spans.append(
                        Span(" " * min(_count(event, "c"), _LONGEST_SPACE), link, styles[-1])
                    )
                elif event.tag in _SPACES:
                    spans.append(Span(_SPACES[event.tag], link))
        if not spans:
            return asides
        is_heading = element.tag == "h"
        level = _count(element, "outline-level")
        return [Heading(level, spans) if is_heading else Paragraph(spans), *asides]

    def _address(self, written: str) -> str:
        """Return a link's target. A relative one starts in the file, as if that were a folder."""
        if written.startswith("../"):
            return written.removeprefix("../")
        is_inside = self._package is not None and not _ABSOLUTE.match(written)
        return "" if is_inside or written.startswith("#") else written

    def _list(self, element: Open, stream: Iterator[Event]) -> ItemList:
        self._list_styles.append(element.get("style-name"))
        is_numbered = (self._list_styles[0], len(self._list_styles)) in self._numbered
        items = [self._child(child, stream) for child in _children(stream)]
        self._list_styles.pop()
        return ItemList(items, 1 if is_numbered else None)

    def _note(self, tag: str, stream: Iterator[Event]) -> Annotation:
        labels: list[str] = []
        blocks: list[Block] = []
        for child in _children(stream):
            if child.tag in _NOTE_LABELS:
                labels.append(text_inside(stream))
            else:
                blocks += self._child(child, stream)
        label = ", ".join(filter(None, labels))
        if tag == "note":
            return Annotation(blocks, mark=self._marks.take("footnote", label))
        return Annotation(blocks, label)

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


def _text_styles(properties: Open) -> tuple[Style, ...]:
    position = properties.get("text-position")  # a word, or how far the text is raised
    is_set = {
        Style.BOLD: properties.get("font-weight") in ("bold", "600", "700", "800", "900"),
        Style.ITALIC: properties.get("font-style") in ("italic", "oblique"),
        Style.STRUCK: properties.get("text-line-through-style", "none") != "none",
        Style.SUPERSCRIPT: position.startswith(("super", *"123456789")),
        Style.SUBSCRIPT: position.startswith(("sub", "-")),
    }
    return tuple(style for style in is_set if is_set[style])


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
