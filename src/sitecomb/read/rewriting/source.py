"""A file's bytes as the scan sees them.

Decoding a whole file would lose the places of its bytes, and those that are not valid. All syntax
is ASCII, so the scan is given a view with one character for each code unit, in which nothing else
can pass for ASCII. Only references are decoded.
"""

import re

import turbohtml.detect  # noqa: F401  (it registers the whatwg-* codecs)

_WIDE = ("UTF-16LE", "UTF-16BE")
_FROM_81 = rb"[\x81-\xfe][\x40-\xfe]"
# Where these write a character with bytes that are also ASCII's, such as `\` or `"`.
_DISGUISES = {
    "SHIFT_JIS": rb"[\x81-\x9f\xe0-\xfc][\x40-\xfc]",
    "ISO-2022-JP": rb"(?s)\x1b(?:\$[@B]|\(I).*?(?:\x1b\([BJ]|\Z)",
    **dict.fromkeys(("BIG5", "EUC-KR", "GBK", "GB18030"), _FROM_81),
}
_ANY_BUT_ZERO = b"\0" + b"\x80" * 255


class Source:
    """`encoding` is a name in the Encoding standard. Every place is one in the `view`."""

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
