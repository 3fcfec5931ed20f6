"""Applying edits to a file, and taking them back. A page may need millions, so none is held."""

import codecs
import io
import re
from collections.abc import Callable
from typing import NamedTuple

import turbohtml.detect  # It registers the whatwg-* codecs.
from isal import isal_zlib

from sitecomb.links import html

_WIDE = ("UTF-16LE", "UTF-16BE")
_FROM_81 = rb"[\x81-\xfe][\x40-\xfe]"
# Where these write a character with bytes that are also ASCII's, such as `\` or `"`.
_DISGUISES = {
    "SHIFT_JIS": rb"[\x81-\x9f\xe0-\xfc][\x40-\xfc]",
    "ISO-2022-JP": rb"(?s)\x1b(?:\$[@B]|\(I).*?(?:\x1b\([BJ]|\Z)",
    **dict.fromkeys(("BIG5", "EUC-KR", "GBK", "GB18030"), _FROM_81),
}
_ANY_BUT_ZERO = b"\0" + b"\x80" * 255
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_ENOUGH = 1 << 20
_PRESCAN = 1024  # a browser need look no further for a meta tag
_CSS_RULE = re.compile(rb'@charset "([\w.:-]{1,40})";')
_XML_DECLARATION = re.compile(r"<\?xml\s[^>]*>")
_XML_ENCODING = re.compile(rb"""<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]{1,40})""")
_PREAMBLE = r"(?:\s|<!--.*?-->|<\?[^>]*>)*+"
_DOCTYPE = re.compile(rf"{_PREAMBLE}<!doctype[^>]*>", re.IGNORECASE | re.DOTALL | re.ASCII)
_TAG = r"""(?:\s(?:[^>"']|"[^"]*"|'[^']*')*+)?>"""
_HEAD = re.compile(rf"{_PREAMBLE}(?:<html{_TAG}{_PREAMBLE})?<head{_TAG}", _DOCTYPE.flags)


class ByteEdit(NamedTuple):
    start: int
    end: int
    text: str


class Splicer:
    """Takes edits in order. Its patch has a line for each reverse edit."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._result = io.BytesIO()
        self._patch = bytearray()
        self._done = 0

    def add(self, start: int, end: int, new: bytes) -> None:
        self._result.write(self._body[self._done : start])
        at, self._done = self._result.tell(), end
        self._result.write(new)
        self._patch += f"{at} {at + len(new)} {self._body[start:end].hex()}\n".encode()

    def finish(self) -> tuple[bytes, bytes]:
        """The result, and a patch for `undo`."""
        self._result.write(self._body[self._done :])
        return self._result.getvalue(), isal_zlib.compress(self._patch)


def undo(edited: bytes, patch: bytes, must_stop: Callable[[], bool]) -> bytes | None:
    """None if it had to stop."""
    splicer = Splicer(edited)
    for line in io.BytesIO(isal_zlib.decompress(patch)):
        if must_stop():
            return None
        start, end, old = line.decode().split(" ")
        splicer.add(int(start), int(end), bytes.fromhex(old))
    return splicer.finish()[0]


def reworded(patch: bytes, change: Callable[[str], str]) -> bytes:
    """Return the patch with each text that it puts back changed. The texts are read as Latin-1."""
    result = bytearray()
    for line in io.BytesIO(isal_zlib.decompress(patch)):
        start, end, old = line.decode().split(" ")
        new = change(bytes.fromhex(old).decode("latin-1")).encode("latin-1")
        result += f"{start} {end} {new.hex()}\n".encode()
    return isal_zlib.compress(result)


class ScannedFile:
    """A file's bytes as the scan sees them. `encoding` is a name in the Encoding standard.

    Decoding a whole file would lose the places of its bytes, and those that are not valid. All
    syntax is ASCII, so the `view` has one character for each code unit, and nothing else in it can
    pass for ASCII. Every place is one in the view, and only references are decoded.
    """

    def __init__(self, body: bytes, encoding: str) -> None:
        self._body, self._encoding = body, encoding.upper()
        self._width = 2 if self._encoding in _WIDE else 1
        self.view = self._units().decode("latin-1")

    def text(self, start: int, end: int) -> str:
        if (seen := self.view[start:end]).isascii():
            return seen
        piece = self._body[start * self._width : end * self._width]
        return piece.decode(f"whatwg-{self._encoding}")

    def in_bytes(self, start: int, end: int, text: str) -> tuple[int, int, bytes]:
        written = text.encode(self._encoding if self._encoding in _WIDE else "ascii")
        return start * self._width, end * self._width, written

    def _units(self) -> bytes:
        body = self._body
        if disguise := _DISGUISES.get(self._encoding):
            return re.sub(disguise, lambda found: b"\x80" * len(found[0]), body)
        if self._encoding not in _WIDE:
            return body
        low, high = body[:-1:2], body[1::2]
        if self._encoding == "UTF-16BE":
            low, high = high, low
        # As two long numbers, so that no step in Python is taken for each unit.
        marked = int.from_bytes(low) | int.from_bytes(high.translate(_ANY_BUT_ZERO))
        return marked.to_bytes(len(low))


def encoding_of(body: bytes, syntax: str, stated: str | None) -> str:
    """By its name in the Encoding standard. `stated` is the header's label."""
    if syntax == "html":
        return _sniff(body[:_ENOUGH], stated)
    own = (_CSS_RULE if syntax == "css" else _XML_ENCODING).match(body[:_PRESCAN])
    # A label that could be read as ASCII is not in UTF-16, whatever it says.
    label = own[1].decode() if own and not own[1].lower().startswith(b"utf-16") else "utf-8"
    return _sniff(body[:3], stated or label)


def declaration(body: bytes, source: str, syntax: str, encoding: str) -> ByteEdit | None:
    """What makes a browser read the file in that encoding with no header, if it would not."""
    if body.startswith(_MARKS):
        return None
    if encoding.startswith("UTF-16"):
        return ByteEdit(0, 0, "\ufeff")
    if syntax == "css":
        own = _CSS_RULE.match(body)
        if body.isascii() or (own and encoding_of(body, syntax, None) == encoding):
            return None
        return ByteEdit(0, own.end() if own else 0, f'@charset "{encoding}";')
    if syntax == "xml":
        if encoding_of(body, syntax, None) == encoding:
            return None
        old = _XML_DECLARATION.match(source)
        return ByteEdit(0, old.end() if old else 0, f'<?xml version="1.0" encoding="{encoding}"?>')
    alone = turbohtml.parse(body[:_PRESCAN], positions=False)
    if alone.encoding == encoding and alone.encoding_confidence == "certain":
        return None
    # The first declaration wins. Before the doctype, it would put the page in quirks mode.
    doctype = _DOCTYPE.match(source)
    at = doctype.end() if doctype else 0
    head = _HEAD.match(source, at, _PRESCAN - 50)
    at = head.end() if head else at
    return ByteEdit(at, at, f'<meta charset="{encoding}"/>')


def _sniff(start: bytes, stated: str | None) -> str:
    return html.parse(start, f"text/html; charset={stated or ''}").encoding or "UTF-8"
