"""Reads the records of a WARC or WET file, as streams.

warcio parses the headers. Its iterator is not used: it takes a file that is cut short for one that
has ended, prints what it finds damaged, and refuses a file that was gzipped as a whole.
"""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

from isal import isal_zlib
from warcio.limitreader import LimitReader
from warcio.statusandheaders import StatusAndHeadersParser

from sitecomb.common.model import Head
from sitecomb.net.headers import content_range

_PIECE = 1 << 20
_PACKED_PIECE = 1 << 16
_HEADER_BYTES = 1 << 20
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\r\n]*)?\r?\n")
_HEADERS = StatusAndHeadersParser([], verify=False)
_GZIP_DAMAGE: Any = isal_zlib.error
_CUT_SHORT = "the file is cut short"


class DamageError(Exception):
    """Nothing more can be read of the file."""


class _Gunzip(io.RawIOBase):
    """Unpacks gzip members, and says where each starts, which `gzip.GzipFile` does not."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._packed, self._position = file, b"", 0
        self._inflater: Any = None
        self.member_start = 0, 0  # of the last one begun: in the unpacked data, and in the file
        self.ends_with_member = False

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        while (self._inflater and not self._inflater.eof) or self._begin_member():
            inflater, data = self._inflater, self._packed or self._file.read(_PACKED_PIECE)
            try:
                piece = inflater.decompress(data, len(buffer))
            except _GZIP_DAMAGE:
                raise DamageError("damaged gzip data") from None
            self._packed = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if piece:
                buffer[: len(piece)] = piece
                self._position += len(piece)
                return len(piece)
            if not (data or inflater.eof):
                raise DamageError(_CUT_SHORT)
        return 0

    def _begin_member(self) -> bool:
        if self.ends_with_member:
            return False
        # Tapes pad a file with zeros.
        while not (start := self._packed.lstrip(b"\0")):
            self._packed = self._file.read(_PACKED_PIECE)
            if not self._packed:
                return False
        self._packed, self._inflater = start, isal_zlib.decompressobj(isal_zlib.MAX_WBITS | 16)
        self.member_start = self._position, self._file.tell() - len(start)
        return True


class _Unpacked:
    """Gives the file's bytes. Only so many are read as lines, so headers cannot fill memory."""

    def __init__(self, file: IO[bytes]) -> None:
        start = file.tell()
        is_packed = file.read(2) == b"\x1f\x8b"
        file.seek(start)
        self.gzip = _Gunzip(file) if is_packed else None
        self._stream: Any = io.BufferedReader(self.gzip) if self.gzip else file
        self.allowance = _HEADER_BYTES

    def read(self, size: int) -> bytes:
        # `read` would lose the bytes that come before a cut.
        return bytes(self._stream.read1(size))

    def readline(self, size: int = _HEADER_BYTES) -> bytes:
        line: bytes = self._stream.readline(min(size, _HEADER_BYTES))
        self.allowance -= len(line)
        if self.allowance < 0:
            raise DamageError("a record's headers have no end")
        return line

    def next_record(self) -> tuple[bytes, int | None]:
        """Return a record's first line, and the offset from which the file gives it, if any."""
        self.allowance, before = _HEADER_BYTES, self._stream.tell()
        while (line := self.readline()).isspace():
            pass
        start = self._stream.tell() - len(line)
        if self.gzip is None:
            return line, start
        unpacked, packed = self.gzip.member_start
        return line, packed if before <= unpacked <= start else None


class WarcRecord:
    """Gives one record's fields, and then its block, which can be read once."""

    def __init__(self, fields: Any, length: int, source: _Unpacked, offset: int | None) -> None:
        self.offset = offset  # None if it does not start a gzip member
        self._fields, self._block, self._source = fields, LimitReader(source, length), source
        self.type = self.field("WARC-Type").lower()
        self.url = self.field("WARC-Target-URI").removeprefix("<").removesuffix(">")
        # Why the payload is not all of the document, as far as it has been read.
        self.gap: str | None = None
        if reason := self.field("WARC-Truncated"):
            self.gap = f"truncated when it was captured ({reason})"
        elif self.field("WARC-Segment-Number"):
            self.gap = "split into segments, of which only the first is read"

    @property
    def unread(self) -> int:
        return int(self._block.limit)

    def field(self, name: str) -> str:
        return str(self._fields.get_header(name) or "")

    def head(self) -> Head | None:
        """Read the HTTP headers, or make some up for a bare payload. Return None if damaged."""
        content_type = self.field("Content-Type")
        is_http = content_type.lower().startswith("application/http")
        is_response = self.type == "response" and (is_http or self.url.lower().startswith("http"))
        if not (is_response or (self.type == "revisit" and is_http and self.unread)):
            return Head(200, {"content-type": content_type})
        while self.unread:
            try:
                parsed = _HEADERS.parse(self._block)
            except EOFError:
                raise DamageError(_CUT_SHORT) from None
            status = parsed.get_statuscode()
            if not (parsed.protocol.startswith("HTTP") and re.fullmatch("[0-9]{3}", status)):
                break
            if int(status) >= 200 or not self.unread:
                fields = {k.lower(): v.encode().decode("latin-1") for k, v in parsed.headers}
                return Head(int(status), fields)
        return None

    def payload(self, head: Head) -> Iterator[bytes]:
        """Yield the body without its chunk framing, and with its Content-Encoding."""
        size = self.unread
        if head.status == 206 and not _is_whole_range(head):
            self.gap = self.gap or "only a range of it was captured"
        if "chunked" in head.get("transfer-encoding").lower():
            yield from self._unchunk()
            return
        # A body that was stored decoded, under its old headers, has no known length.
        if size < (head.length or 0) and not head.get("content-encoding"):
            self.gap = self.gap or "shorter than its Content-Length"
        yield from self.pieces()

    def pieces(self, size: int | None = None) -> Iterator[bytes]:
        """Yield so many more bytes of the block, or all that are left."""
        end = 0 if size is None else max(0, self.unread - size)
        while self.unread > end:
            if not (piece := self._block.read(min(_PIECE, self.unread - end))):
                raise DamageError(_CUT_SHORT)
            yield piece

    def finish(self) -> None:
        """Read on past the record's end, so that gzip tests its checksum. No other can follow."""
        for _ in self.pieces():
            pass
        self._source.allowance = _HEADER_BYTES
        if self._source.gzip:
            self._source.gzip.ends_with_member = True
        while self._source.readline(2).isspace():
            pass

    def _unchunk(self) -> Iterator[bytes]:
        line = self._line()
        if not _CHUNK_SIZE.fullmatch(line):
            # Some tools remove the framing and keep the header.
            yield line
            yield from self.pieces()
            return
        while framing := _CHUNK_SIZE.fullmatch(line):
            if not (size := int(framing[1], 16)):
                return
            yield from self.pieces(size)
            line = b"" if self._line().strip() else self._line()
        self.gap = self.gap or "its chunks break off"

    def _line(self) -> bytes:
        self._source.allowance = _HEADER_BYTES
        return bytes(self._block.readline(io.DEFAULT_BUFFER_SIZE))


def records(file: IO[bytes]) -> Iterator[WarcRecord]:
    """Yield the records from the file's present position on, or raise `DamageError`.

    Each must be read to its end before the next is asked for.
    """
    source = _Unpacked(file)
    while True:
        line, offset = source.next_record()
        if not line:
            return
        if not line.startswith(b"WARC/"):
            raise DamageError("a record does not start where it should")
        fields = _HEADERS.parse(source, line)
        if not re.fullmatch("[0-9]{1,18}", length := fields.get_header("Content-Length") or ""):
            raise DamageError("a record has no length")
        yield WarcRecord(fields, int(length), source, offset)
        source.allowance = _HEADER_BYTES
        if not (end := source.readline()).isspace():
            raise DamageError("a record does not end where it should" if end else _CUT_SHORT)


def _is_whole_range(head: Head) -> bool:
    first, last, total = content_range(head) or (0, 0, None)
    return first == 0 and last + 1 == total
