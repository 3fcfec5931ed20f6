"""Reads single responses out of WARC and WACZ files.

A CDXJ index says where they are. A file that no index covers is read through once.
"""

import gzip
import json
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed

from sitecomb import limits, urls
from sitecomb.model import REDIRECTS, Capture, Head
from sitecomb.read import coding, headers, warc
from sitecomb.replay.catalog import Body, Response, Saved

NAME = re.compile(r".*\.(?:warc(?:\.gz)?|wacz)", re.IGNORECASE | re.DOTALL)
_INDEX = re.compile(r".*\.cdxj?(?:\.gz)?", re.IGNORECASE | re.DOTALL)
_REVISIT = "warc/revisit"
# The others describe the connection, or would make the browser act on the live site's behalf.
_REPLAYED = ("content-type", "content-disposition", "content-language", "refresh")
_ZIP_HEADER = struct.Struct("<26xHH")
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, AttributeError),
    *(zlib.error, struct.error, zipfile.BadZipFile, ArchiveLoadFailed),
)


class _Warc(NamedTuple):
    """Says where a WARC file's bytes are, which may be inside a WACZ."""

    path: Path
    start: int = 0

    @contextmanager
    def record_at(self, offset: int) -> Iterator[warc.Record]:
        with self.path.open("rb") as file:
            file.seek(self.start + offset)
            record = next(warc.records(file), None)
            if record is None:
                raise warc.DamageError("the file is cut short")
            yield record


class _Entry(NamedTuple):
    """Holds what an index says of a record."""

    url: str
    date: str  # in digits, down to the second
    status: int
    mime: str
    digest: str
    file: _Warc
    offset: int
    length: int


def read(paths: Sequence[Path], note: Callable[[str], None]) -> list[Saved]:
    """Return the responses in these files, the newest first and errors last."""
    entries: list[_Entry] = []
    # A WACZ holds copies of the WARC files beside it.
    loose = {path.name: _Warc(path) for path in paths if not _is_zip(path)}
    for folder in {file.path.parent for file in loose.values()}:
        for index in sorted(path for path in folder.iterdir() if _INDEX.fullmatch(path.name)):
            with suppress(*_DAMAGE), index.open("rb") as lines:
                entries += list(_listed(index.name, lines, loose))
    covered = {entry.file for entry in entries}
    for path in paths:
        try:
            if path.name not in loose:
                entries += _in_package(path, loose)
            elif loose[path.name] not in covered:
                with path.open("rb") as stream:
                    entries += _scanned(stream, loose[path.name])
        except _DAMAGE as error:
            note(f"cannot read all of {path}: {_cause(error)}")
    # A revisit's original is best one of the same URL, whose headers fit it too.
    stored = [entry for entry in entries if entry.mime != _REVISIT and entry.digest]
    of_url = {(entry.url, entry.digest): entry for entry in stored if entry.status < 300}
    of_any = {entry.digest: entry for entry in of_url.values()}

    def payload_of(entry: _Entry) -> _Entry | None:
        if entry.mime != _REVISIT:
            return entry
        original = of_url.get((entry.url, entry.digest)) or of_any.get(entry.digest)
        return original if entry.status < 300 or entry.status == 304 else None

    # Of two in one second, the later in the archive is the newer.
    entries.reverse()
    entries.sort(key=lambda entry: (entry.status < 400, entry.date), reverse=True)
    return [_Archived(entry, payload) for entry in entries if (payload := payload_of(entry))]


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"PK"


def _cause(error: Exception) -> str:
    if "non-chunked gzip" in str(error):
        return "it is gzipped as a whole; unpack it first"
    return getattr(error, "strerror", None) or "it is damaged, or no WARC or WACZ file"


def _in_package(path: Path, known: dict[str, _Warc]) -> Iterator[_Entry]:
    with path.open("rb") as file, zipfile.ZipFile(file) as package:
        members: dict[_Warc, zipfile.ZipInfo] = {}
        files: dict[str, _Warc] = {}
        for member in package.infolist():
            name = member.filename.rpartition("/")[2]
            if NAME.fullmatch(name) and name not in known:
                if member.compress_type != zipfile.ZIP_STORED:
                    raise OSError(0, "its WARC files are compressed by ZIP; unpack it first")
                file.seek(member.header_offset)
                lengths = _ZIP_HEADER.unpack(file.read(_ZIP_HEADER.size))
                files[name] = _Warc(path, file.tell() + sum(lengths))
                members[files[name]] = member
        for name in filter(_INDEX.fullmatch, package.namelist() if files else ()):
            with package.open(name) as lines:
                for entry in _listed(name, lines, files):
                    members.pop(entry.file, None)
                    yield entry
        for unlisted, member in members.items():
            with package.open(member) as stream:
                yield from _scanned(stream, unlisted)


def _listed(name: str, index: IO[bytes], files: dict[str, _Warc]) -> Iterator[_Entry]:
    """Yield what a CDXJ index says of these files."""
    lines: Iterable[bytes] = gzip.GzipFile(fileobj=index) if name.endswith(".gz") else index
    for line in lines:
        with suppress(ValueError, KeyError, TypeError):
            _, date, rest = line.decode().split(" ", 2)
            said = json.loads(rest)
            if url := urls.resolve(said["url"], said["url"]):
                kind = int(said.get("status", 200)), said.get("mime", ""), said.get("digest", "")
                place = files[said["filename"]], int(said["offset"]), int(said["length"])
                yield _Entry(url, date[:14], *kind, *place)


def _scanned(stream: IO[bytes], file: _Warc) -> Iterator[_Entry]:
    records = WARCIterator(stream)
    for record in records:
        field, http = record.rec_headers.get_header, record.http_headers
        target = field("WARC-Target-URI", "")
        url = urls.resolve(target, target)
        if url and record.rec_type in ("response", "resource", "revisit"):
            status = http.get_statuscode() if http else ""
            kind = (http or record.rec_headers).get_header("Content-Type", "")
            yield _Entry(
                url,
                re.sub(r"\D", "", field("WARC-Date", ""))[:14],
                int(status) if status.isdecimal() else 200,
                _REVISIT if record.rec_type == "revisit" else kind.partition(";")[0].lower(),
                field("WARC-Payload-Digest", ""),
                *(file, records.get_record_offset(), records.get_record_length()),
            )


class _Archived(Saved):
    """Stands for a response, or for a revisit and the response that has its payload."""

    def __init__(self, entry: _Entry, payload: _Entry) -> None:
        self._entry, self._payload = entry, payload
        self.url = entry.url
        self.mime = (payload.mime or "unk") if payload.status < 300 else None

    def open(self, posted: bytes | None) -> Response | None:
        if self._posted() != posted:
            return None
        with self._payload.file.record_at(self._payload.offset) as record:
            head, size = record.head(), record.unread
            if head is None or head.status in (206, 304):
                return None
            if "chunked" in head.get("transfer-encoding").lower():
                size = sum(map(len, record.payload(head)))
            if record.gap:
                return None
        if head.status in REDIRECTS:
            target = headers.location(head, self.url)
            return Response(head.status, {"location": target}) if target else None
        fields = {name: head.get(name) for name in _REPLAYED if head.get(name)}
        body = Body(size, partial(_read, self._payload))
        if coding.declared(head):
            if (decoded := self._decoded(head, body)) is None:
                fields["content-encoding"] = head.get("content-encoding")
            body = decoded or body
        return Response(head.status, fields, body)

    def _posted(self) -> bytes | None:
        """Return the body of the request that follows the record, if that is its own and a POST."""
        file, offset = self._entry.file, self._entry.offset
        with suppress(warc.DamageError), file.record_at(offset + self._entry.length) as request:
            sent = next(request.pieces(), b"") if request.type == "request" else b""
            if sent.startswith(b"POST ") and request.url == self.url:
                return (sent + b"".join(request.pieces())).partition(b"\r\n\r\n")[2]
        return None

    def _decoded(self, head: Head, body: Body) -> Body | None:
        """Return the body without its content coding, unless it is too large to hold."""
        if body.size > limits.PAGE_BYTES:
            return None
        capture, content = Capture(self.url, head, body.read(), body.size), bytearray()
        for piece in coding.pieces(capture.body, coding.in_transit(capture, urls.name(self.url))):
            content += piece
            if len(content) > limits.PAGE_BYTES:
                return None
        return Body.of(bytes(content))


def _read(entry: _Entry, start: int) -> Iterator[bytes]:
    with entry.file.record_at(entry.offset) as record:
        head = record.head()
        for piece in record.payload(head) if head else ():
            if start < len(piece):
                yield piece[max(start, 0) :]
            start -= len(piece)
