"""The records of a WARC or WET file, as streams.

warcio parses the headers. Its iterator is not used: it takes a file that is cut short for one that
has ended, prints what it finds damaged, and refuses a file that was gzipped as a whole.
"""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any

from warcio.limitreader import LimitReader
from warcio.statusandheaders import StatusAndHeadersParser

from sitecomb.common.model import Head
from sitecomb.net.headers import content_range

_PIECE = 1 << 20
_HEADER_BYTES = 1 << 20
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\r\n]*)?\r?\n")
_HEADERS = StatusAndHeadersParser([], verify=False)
_CUT_SHORT = "the file is cut short"


class DamageError(Exception):
    """Nothing more can be read of the file."""


class _Source:
    """The file, unpacked. Only so much of it is read as lines, so headers cannot fill memory."""

    def __init__(self, file: IO[bytes]) -> None:
        start = file.tell()
        is_packed = file.read(2) == b"\x1f\x8b"
        file.seek(start)
        self._stream = gzip.GzipFile(fileobj=file) if is_packed else file
        self.allowance = _HEADER_BYTES

    def read(self, size: int) -> bytes:
        # `read` would lose the bytes that come before a cut.
        return self._attempt(self._stream.read1, size)  # type: ignore[union-attr]

    def readline(self, size: int = _HEADER_BYTES) -> bytes:
        line = self._attempt(self._stream.readline, min(size, _HEADER_BYTES))
        self.allowance -= len(line)
        if self.allowance < 0:
            raise DamageError("a record's headers have no end")
        return line

    def _attempt(self, read: Any, size: int) -> bytes:
        try:
            return bytes(read(size))
        except EOFError:
            raise DamageError(_CUT_SHORT) from None
        except (gzip.BadGzipFile, zlib.error):
            raise DamageError("damaged gzip data") from None


class Record:
    def __init__(self, fields: Any, length: int, source: _Source) -> None:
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
        """Reads the HTTP headers, or makes some up for a bare payload. None if they are no such."""
        content_type = self.field("Content-Type")
        is_http = content_type.lower().startswith("application/http")
        if self.type != "response" or not (is_http or self.url.lower().startswith("http")):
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
        """Without its chunk framing, and with its Content-Encoding."""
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
        """The next bytes of the block, or all that are left."""
        end = 0 if size is None else max(0, self.unread - size)
        while self.unread > end:
            if not (piece := self._block.read(min(_PIECE, self.unread - end))):
                raise DamageError(_CUT_SHORT)
            yield piece

    def finish(self) -> None:
        """Read on past the record's end, which has gzip test the record's checksum."""
        for _ in self.pieces():
            pass
        self._source.allowance = _HEADER_BYTES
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


def records(file: IO[bytes]) -> Iterator[Record]:
    """Yield the records from the file's present position on, or raise `DamageError`.

    Each must be read to its end before the next is asked for.
    """
    source = _Source(file)
    while True:
        source.allowance = _HEADER_BYTES
        while (line := source.readline()).isspace():
            pass
        if not line:
            return
        if not line.startswith(b"WARC/"):
            raise DamageError("a record does not start where it should")
        fields = _HEADERS.parse(source, line)
        if not re.fullmatch("[0-9]{1,18}", length := fields.get_header("Content-Length") or ""):
            raise DamageError("a record has no length")
        yield Record(fields, int(length), source)
        source.allowance = _HEADER_BYTES
        if not (end := source.readline()).isspace():
            raise DamageError("a record does not end where it should" if end else _CUT_SHORT)


def _is_whole_range(head: Head) -> bool:
    first, last, total = content_range(head) or (0, 0, None)
    return first == 0 and last + 1 == total
