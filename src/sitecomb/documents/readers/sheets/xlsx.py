"""Reads an xlsx workbook as a stream, so that memory does not grow with its rows.

The two members that can be vast, a sheet and the shared strings, have handlers of their own: an
object for each of their events would take several times as long.
"""

import re
from array import array
from collections.abc import Iterator
from functools import lru_cache
from xml.parsers.expat import ExpatError

from sitecomb.common.xml_parser import new_parser
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import damaged
from sitecomb.documents.readers.drawings import drawn_blocks
from sitecomb.documents.readers.package import Package
from sitecomb.documents.readers.sheets.number_formats import (
    BUILT_IN,
    Formatter,
    as_it_is,
    days_of,
    formatter,
    general,
)
from sitecomb.documents.readers.sheets.rows import GridBuilder, searchable_name, without_codes
from sitecomb.documents.readers.xml_events import Close, Open, elements, events, inside, text_inside
from sitecomb.documents.structure import Block, Division, Part, distinct_paragraphs, paragraphs

_WORKBOOK = "xl/workbook.xml"
_ESCAPE = re.compile(r"_x(?![dD][89a-fA-F])([0-9a-fA-F]{4})_")
_MARGINS = frozenset(p + side for p in ("odd", "even", "first") for side in ("Header", "Footer"))
_HOLD_TEXT = _MARGINS | {"v", "t"}
_DEEPEST = 1_000


def read_xlsx(file: InputFile, package: Package) -> Iterator[ReaderItem]:
    """Yield each sheet's name, its rows, and then what else it shows."""
    workbook = package.read(_WORKBOOK)
    targets = {relation.id: relation.target for relation in package.relations(_WORKBOOK)}
    from_1904 = any(e.get("date1904") in ("1", "true") for e in elements(workbook, "workbookPr"))
    strings, styles = _SharedStrings(), {}
    try:
        for member in _members(package, "sharedStrings"):
            for _ in strings.parse(package, member):
                pass
        for member in _members(package, "styles"):
            styles = _styles(package.read(member), from_1904)
    except (ValueError, ExpatError) as error:
        yield damaged(error)
    listed = elements(workbook, "sheet")
    for number, entry in enumerate(listed, 1):
        sheet = Division("sheet", number, entry.get("name"))
        member = targets.get(entry.get("id"), "its part")
        grid = GridBuilder(sheet, file.allowance)
        yield searchable_name(sheet)
        try:
            cells = _Cells(grid, strings, styles, from_1904)
            yield from (grid.take() for _ in cells.parse(package, member) if grid.is_full)
            yield grid.take()
            yield Part([*distinct_paragraphs(cells.margins), *_notes(package, member)], sheet)
        except (ValueError, IndexError, ExpatError) as error:
            yield grid.take()
            yield damaged(f"sheet {sheet.name}: {error}")
    names = {entry.get("name") for entry in listed}
    for member in package.related(_WORKBOOK, "pivotCacheDefinition"):
        yield Part(paragraphs(_pivot_items(package.read(member), names)))


class _Strings:
    """Gathers the text of the elements that hold a string, less its phonetic guide."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._is_text = self._is_guide = False
        self._depth = 0

    def parse(self, package: Package, member: str) -> Iterator[None]:
        """Read a member, with a pause after each piece of it."""
        parser = new_parser(self._start, self._end, self._characters)
        for piece in package.pieces(member):
            parser.Parse(piece, False)
            if self._depth > _DEEPEST:
                raise ValueError("nested too deeply")
            yield
        parser.Parse(b"", True)

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        tag = name.rpartition(":")[2]
        self._is_guide |= tag == "rPh"
        self._is_text = tag == "t" and not self._is_guide

    def _end(self, name: str) -> None:
        self._depth -= 1
        self._is_text = False
        if self._is_guide and name.endswith("rPh"):
            self._is_guide = False

    def _characters(self, text: str) -> None:
        if self._is_text:
            self._pieces.append(text)

    def _take(self) -> str:
        text = "".join(self._pieces)
        self._pieces.clear()
        return _unescaped(text) if "_x" in text else text


class _SharedStrings(_Strings):
    """Holds the strings end to end, in a third of the memory that a list of them would take."""

    def __init__(self) -> None:
        super().__init__()
        self._encoded, self._ends = bytearray(), array("I", [0])

    def __getitem__(self, index: int) -> str:
        return self._encoded[self._ends[index] : self._ends[index + 1]].decode()

    def _end(self, name: str) -> None:
        super()._end(name)
        if name == "si" or name.endswith(":si"):
            self._encoded += self._take().encode()
            self._ends.append(len(self._encoded))


class _Cells(_Strings):
    """Passes a sheet's cells on, and keeps its headers and footers."""

    def __init__(
        self,
        grid: GridBuilder,
        strings: _SharedStrings,
        styles: dict[str, Formatter],
        from_1904: bool,
    ) -> None:
        super().__init__()
        self._grid, self._strings, self._styles = grid, strings, styles
        self._cell: dict[str, str] = {}
        self._from_1904, self._column = from_1904, -1
        self.margins: list[str] = []

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name if ":" not in name else name.rpartition(":")[2]
        if tag == "c":
            self._cell = attributes
        elif tag == "rPh":
            self._is_guide = True
        self._is_text = tag in _HOLD_TEXT and not self._is_guide
        self._depth += 1

    def _end(self, name: str) -> None:
        tag = name if ":" not in name else name.rpartition(":")[2]
        if tag == "c":
            self._add_cell()
        elif tag == "row":
            self._grid.end_row()
            self._column = -1
        elif tag == "rPh":
            self._is_guide = False
        elif tag in _MARGINS:
            self.margins.append(without_codes(self._take()))
        self._depth -= 1
        self._is_text = False

    def _add_cell(self) -> None:
        cell = self._cell
        letters = cell.get("r", "").rstrip("0123456789")
        column = self._column = _column(letters) if letters else self._column + 1
        if self._pieces:
            self._grid.add(column, *self._content(self._take(), cell.get("t", "n")))

    def _content(self, written: str, kind: str) -> tuple[str, str]:
        if kind == "s":
            return self._strings[int(written)], ""
        if kind == "b":
            return "FALSE" if written == "0" else "TRUE", ""
        if kind not in ("n", "d"):
            return written, ""
        try:
            number = float(written) if kind == "n" else days_of(written, self._from_1904)
        except ValueError:
            return written, ""
        shown, value = self._styles.get(self._cell.get("s", "0"), as_it_is)(number)
        if kind == "d" and shown == general(number):  # its format is not that of a date
            return written, ""
        # A program may write an account number with more digits than a sheet keeps.
        return shown, written if len(written) > 15 and written.isdecimal() else value


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    return sum((ord(c) - 64) * 26**power for power, c in enumerate(letters.upper()[:-4:-1])) - 1


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def _members(package: Package, kind: str) -> list[str]:
    """Return the workbook's member of that kind, which some writers do not refer to."""
    return [n for n in [*package.related(_WORKBOOK, kind), f"xl/{kind}.xml"] if n in package][:1]


def _styles(content: bytes, from_1904: bool) -> dict[str, Formatter]:
    """Return the formatter for each style's number, as a cell writes it."""
    codes = {str(key): code for key, code in BUILT_IN.items()}
    keys: list[str] = []
    for event in (stream := events(content)):
        match event:
            case Open("numFmts"):
                stated = (each for each in inside(stream) if isinstance(each, Open))
                codes |= {each.get("numFmtId"): each.get("formatCode") for each in stated}
            case Open("cellXfs"):
                styles = (e for e in inside(stream) if isinstance(e, Open) and e.tag == "xf")
                keys = [style.get("numFmtId") for style in styles]
    by_key = {key: formatter(codes.get(key, ""), from_1904) for key in set(keys)}
    return {str(index): by_key[key] for index, key in enumerate(keys)}


def _notes(package: Package, member: str) -> Iterator[Block]:
    """Yield the blocks of a sheet's comments, text boxes, diagrams and charts."""
    for name in package.related(member, "comments"):
        yield from paragraphs(_comments(package.read(name)))
    for drawing in package.related(member, "drawing"):
        for name in (drawing, *package.related(drawing, "chart", "diagramData")):
            # A chart's values are those of cells, which must not match twice.
            yield from drawn_blocks(package.read(name), text_tags=("t",))


def _comments(content: bytes) -> Iterator[str]:
    for event in (stream := events(content)):
        if isinstance(event, Open) and event.tag in ("author", "text"):
            text = text_inside(stream)
            # A thread of comments has its number for an author.
            yield "" if text.startswith("tc={") else _unescaped(text)


def _pivot_items(content: bytes, sheets: set[str]) -> Iterator[str]:
    """Yield the texts that a pivot table keeps of a source that is not in the workbook."""
    for event in events(content):
        match event:
            case Open("worksheetSource") if not event.get("id") and (
                event.get("name") or event.get("sheet") in sheets
            ):
                return
            case Open("s"):
                yield event.get("v")
            case Close("cacheFields"):
                return
