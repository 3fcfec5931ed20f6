"""What office-oxide leaves out of an xls file: each sheet's headers, footers and text boxes."""

import re
import struct
from collections.abc import Iterator

from sitecomb.read.documents.passages import LockedError

_BEGIN, _PASSWORD, _CODE_PAGE, _SHEET = 0x809, 0x2F, 0x42, 0x85
_HEADER, _FOOTER, _OBJECT, _BOX, _CONTINUE = 0x14, 0x15, 0x5D, 0x1B6, 0x3C
_OTHER_HEADERS = 0x89C  # of even and first pages
_COMMENT = b"\x19\x00"
_EXCEL_97 = b"\x00\x06"
_CODE_PAGES = {367: "ascii", 10000: "mac-roman", 32768: "mac-roman", 32769: "cp1252"}
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|(.))', re.DOTALL)


def sheet_extras(workbook: bytes) -> dict[str, list[str]]:
    """Every sheet's name, in order, with its lines."""
    names: dict[int, str] = {}
    extras: dict[str, list[str]] = {}
    lines: list[str] = []
    # Before Excel 97, strings were in the workbook's code page.
    codec = None if workbook[4:6] == _EXCEL_97 else "cp1252"
    awaited, is_comment = 0, False
    for offset, kind, record in _records(workbook):
        if kind == _PASSWORD:
            raise LockedError
        if kind == _CODE_PAGE and codec:
            number = int.from_bytes(record, "little")
            codec = _CODE_PAGES.get(number, f"cp{number}")
        elif kind == _SHEET:
            name = _string(record[7:], record[6], codec)
            names[int.from_bytes(record[:4], "little")] = name
            extras[name] = []
        elif kind == _BEGIN and offset in names:
            lines = extras[names[offset]]
        elif kind in (_HEADER, _FOOTER) and record:
            lines.append(_without_codes(_string(record[1 if codec else 2 :], len(record), codec)))
        elif kind == _OTHER_HEADERS:
            lines += map(_without_codes, _other_headers(record))
        elif kind == _OBJECT:
            is_comment = record[4:6] == _COMMENT
        elif kind == _BOX and not is_comment:
            awaited = int.from_bytes(record[10:12], "little")
            lines.append("")
        elif kind == _CONTINUE and awaited > 0 and lines:
            piece = _string(record, awaited, codec)
            lines[-1] += piece
            awaited -= len(piece.encode("utf-16-le")) // 2
    return extras


def _records(workbook: bytes) -> Iterator[tuple[int, int, bytes]]:
    offset = 0
    while offset + 4 <= len(workbook):
        kind, size = struct.unpack_from("<HH", workbook, offset)
        yield offset, kind, workbook[offset + 4 : offset + 4 + size]
        offset += 4 + size


def _string(written: bytes, length: int, codec: str | None) -> str:
    if codec:
        return written[:length].decode(codec, "replace")
    if written[:1] == b"\x01":
        return written[1 : 1 + 2 * length].decode("utf-16-le", "replace")
    return written[1 : 1 + length].decode("latin-1")


def _other_headers(record: bytes) -> Iterator[str]:
    rest = record[38:]
    while len(rest) > 3:
        length, is_wide = struct.unpack_from("<H?", rest)
        yield _string(rest[2:], length, None)
        rest = rest[3 + length * (1 + is_wide) :]


def _without_codes(header: str) -> str:
    """`&L`, `&C` and `&R` start its left, centre and right parts; other codes set fonts."""
    meanings = {"&": "&", "L": "\t", "C": "\t", "R": "\t"}
    return _HEADER_CODE.sub(lambda code: meanings.get(code[1], ""), header).strip()
