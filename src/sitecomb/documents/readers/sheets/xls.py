"""Reads an xls workbook from its records, in the layouts of Excel 5 and of Excel 97.

office-oxide gives a cell neither as shown nor by value, and leaves out headers and text boxes.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.documents.compound_file import CompoundFile
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import LockedError, damaged
from sitecomb.documents.readers.sheets.number_formats import BUILT_IN, as_it_is, formatter
from sitecomb.documents.readers.sheets.rows import GridBuilder, searchable_name, without_codes
from sitecomb.documents.structure import Division, Part, distinct_paragraphs, paragraphs

_BEGIN, _END, _CONTINUE = 0x809, 0x0A, 0x3C
_PASSWORD, _CODE_PAGE, _FROM_1904 = 0x2F, 0x42, 0x22
_SHEET, _FORMAT, _STYLE, _STRINGS = 0x85, 0x41E, 0xE0, 0xFC
_NUMBER, _SHORT_NUMBER, _SHORT_NUMBERS, _FLAG = 0x203, 0x27E, 0xBD, 0x205
_SHARED_LABEL, _LABELS, _FORMULA, _FORMULA_TEXT = 0xFD, (0x204, 0xD6), 0x06, 0x207
_MARGINS, _OTHER_MARGINS = (0x14, 0x15), 0x89C  # the second is for even and first pages
_BOX, _NOTE, _CHART_TEXT = 0x1B6, 0x1C, 0x100D
_EXCEL_97 = b"\x00\x06"
_CODE_PAGES = {367: "ascii", 10000: "mac-roman", 32768: "mac-roman", 32769: "cp1252"}
_ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!"}


class _Cell(NamedTuple):
    row: int
    column: int
    style: int
    content: float | str


class _Record:
    """Reads a record's fields in turn, on into the records that continue it."""

    def __init__(self, kind: int, parts: list[bytes]) -> None:
        self.kind, self.head = kind, parts[0]
        self._parts, self._at = parts[::-1], 0

    def has_more(self) -> bool:
        return len(self._parts) > 1 or self._at < len(self._parts[-1])

    def take(self, size: int) -> bytes:
        pieces = []
        while size:
            if self._at == len(self._parts[-1]):
                self.next_part()
            pieces.append(self._parts[-1][self._at : self._at + size])
            self._at += len(pieces[-1])
            size -= len(pieces[-1])
        return b"".join(pieces)

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def next_part(self) -> None:
        if len(self._parts) == 1:
            raise ValueError("a record is cut short")
        self._parts.pop()
        self._at = 0

    def string(self, length: int, codec: str | None) -> str:
        """Read that many characters. Only a workbook from before Excel 97 has a codec."""
        if codec:
            return self.take(length).decode(codec, "replace")
        flags = self.number(1) if length or self.has_more() else 0
        trailing = 4 * self.number(2) if flags & 0x08 else 0
        trailing += self.number(4) if flags & 0x04 else 0
        units = []
        while length:
            if self._at == len(self._parts[-1]):
                # Each part says anew how wide its characters are.
                flags = self.number(1)
            width = 1 + (flags & 0x01)
            count = min(length, max((len(self._parts[-1]) - self._at) // width, 1))
            written = self.take(count * width)
            units.append(written if width == 2 else written.decode("latin-1").encode("utf-16-le"))
            length -= count
        self.take(trailing)
        return b"".join(units).decode("utf-16-le", "replace")


def read_xls(file: InputFile, compound: CompoundFile) -> Iterator[ReaderItem]:
    """Yield each sheet's name, its rows, and then what else it shows."""
    book = _Book(compound.stream("workbook" if "workbook" in compound.streams else "book"))
    for number, (offset, name) in enumerate(book.sheets.items(), 1):
        sheet = Division("sheet", number, name)
        grid, row = GridBuilder(sheet, file.allowance), -1
        notes: list[str] = []
        margins: list[str] = []
        yield searchable_name(sheet)
        try:
            for cell in book.cells(offset, notes, margins):
                if cell.row != row:
                    grid.end_row()
                    row = cell.row
                    if grid.is_full:
                        yield grid.take()
                grid.add(cell.column, *book.show(cell))
        except (ValueError, IndexError, struct.error) as error:
            yield damaged(f"sheet {name}: {error}")
        grid.end_row()
        yield grid.take()
        yield Part(paragraphs(notes) + distinct_paragraphs(map(without_codes, margins)), sheet)


class _Book:
    """Holds what a workbook's sheets share, which comes before them."""

    def __init__(self, workbook: bytes) -> None:
        self._workbook = workbook
        self._codec = None if workbook[4:6] == _EXCEL_97 else "cp1252"
        self._strings: list[str] = []
        self.sheets: dict[int, str] = {}  # by where each starts
        codes, keys, from_1904 = dict(BUILT_IN), [], False
        for _, record in _records(workbook, 0):
            if record.kind == _CODE_PAGE and self._codec:
                number = record.number(2)
                self._codec = _CODE_PAGES.get(number, f"cp{number}")
            elif record.kind == _FROM_1904:
                from_1904 = bool(record.number(2))
            elif record.kind == _SHEET:
                offset, _ = record.number(4), record.take(2)
                self.sheets[offset] = self._string(record, 1)
            elif record.kind == _FORMAT:
                key = record.number(2)
                codes[key] = self._string(record, 1 if self._codec else 2)
            elif record.kind == _STYLE:
                keys.append(int.from_bytes(record.head[2:4], "little"))
            elif record.kind == _STRINGS:
                count = record.number(8) >> 32
                while len(self._strings) < count and record.has_more():
                    self._strings.append(self._string(record, 2))
        self._styles = [formatter(codes.get(key, ""), from_1904) for key in keys]
        if not self.sheets:
            raise ValueError("it lists no sheets")

    def show(self, cell: _Cell) -> tuple[str, str]:
        if isinstance(cell.content, str):
            return cell.content, ""
        is_styled = cell.style < len(self._styles)
        return (self._styles[cell.style] if is_styled else as_it_is)(cell.content)

    def cells(self, offset: int, notes: list[str], margins: list[str]) -> Iterator[_Cell]:
        """Yield a sheet's cells, and add its other text to the two lists."""
        place = (0, 0, 0)
        for depth, record in _records(self._workbook, offset):
            kind, head = record.kind, record.head
            if kind == _BOX and (length := int.from_bytes(head[10:12], "little")):
                record.next_part()
                notes.append(record.string(length, self._codec))
            elif kind == _CHART_TEXT:
                record.take(2)
                notes.append(self._string(record, 1))
            elif depth > 1:  # a chart keeps copies of the cells that it shows
                continue
            elif kind == _SHORT_NUMBERS:
                row, first = struct.unpack_from("<HH", head)
                for index, (style, packed) in enumerate(struct.iter_unpack("<Hi", head[4:-2])):
                    yield _Cell(row, first + index, style, _unpacked_number(packed))
            elif kind in (_NUMBER, _SHORT_NUMBER, _SHARED_LABEL, _FLAG, _FORMULA, *_LABELS):
                place = struct.unpack("<3H", record.take(6))
                yield _Cell(*place, self._content(record))
            elif kind == _FORMULA_TEXT:
                yield _Cell(*place, self._string(record, 2))
            elif kind == _NOTE and self._codec:
                notes.append(head[6:].decode(self._codec, "replace"))
            elif kind == _NOTE and len(head) > 10:
                record.take(8)
                notes.append(self._string(record, 2))  # the author
            elif kind in _MARGINS and head:
                margins.append(self._string(record, 1 if self._codec else 2))
            elif kind == _OTHER_MARGINS and len(head) > 38:
                lengths = struct.unpack("<30x4H", record.take(38))
                margins += (self._string(record, 2) for length in lengths if length)

    def _content(self, record: _Record) -> float | str:
        if record.kind == _SHARED_LABEL:
            return self._strings[record.number(4)]
        if record.kind in _LABELS:
            return self._string(record, 2)
        if record.kind == _SHORT_NUMBER:
            return _unpacked_number(int.from_bytes(record.take(4), "little", signed=True))
        if record.kind == _FLAG:
            return _flag(record.number(1), is_error=bool(record.number(1)))
        result = record.take(8)
        if record.kind == _FORMULA and result[6:] == b"\xff\xff":
            # A result that is text has a record of its own.
            return _flag(result[2], is_error=result[0] == 2) if result[0] in (1, 2) else ""
        return float(struct.unpack("<d", result)[0])

    def _string(self, record: _Record, size_of_length: int) -> str:
        return record.string(record.number(size_of_length), self._codec)


def _records(workbook: bytes, offset: int) -> Iterator[tuple[int, _Record]]:
    """Yield the records of the section that starts there, each with how deep it lies."""
    depth = 0
    while offset + 4 <= len(workbook):
        kind = struct.unpack_from("<H", workbook, offset)[0]
        parts: list[bytes] = []
        while not parts or workbook[offset : offset + 2] == _CONTINUE.to_bytes(2, "little"):
            size = struct.unpack_from("<H", workbook, offset + 2)[0]
            parts.append(workbook[offset + 4 : offset + 4 + size])
            offset += 4 + size
        if kind == _PASSWORD:
            raise LockedError
        depth += (kind == _BEGIN) - (kind == _END)
        if depth <= 0:
            if kind == _END and not depth:
                return
            raise ValueError("its records are out of order")
        yield depth, _Record(kind, parts)
    raise ValueError("cut short")


def _unpacked_number(packed: int) -> float:
    """Return a number whose two lowest bits say whether it is whole, and in hundredths."""
    number = packed >> 2 if packed & 2 else struct.unpack("<d", struct.pack("<4xi", packed & ~3))[0]
    return number / 100 if packed & 1 else float(number)


def _flag(code: int, *, is_error: bool) -> str:
    return _ERRORS.get(code, "#N/A") if is_error else "TRUE" if code else "FALSE"
