"""Reads single responses out of WARC and WACZ files.

A CDXJ index says where they are. A file that no index covers is read through once.
"""

import gzip
import json
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import chain
from math import inf
from pathlib import Path
from typing import IO, NamedTuple

from warcio.archiveiterator import WARCIterator
from warcio.exceptions import ArchiveLoadFailed

from sitecomb.common import limits, media, urls
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import NO_CONTENT, REDIRECTS, Capture, Head
from sitecomb.net import coding, headers
from sitecomb.outputs.archive import copies
from sitecomb.outputs.files import names
from sitecomb.saved import warc
from sitecomb.saved.base import (
    Body,
    Collection,
    File,
    Response,
    Unavailable,
    Version,
    or_unavailable,
)
from sitecomb.saved.dating import Passes

NAME = re.compile(r".*\.(?:warc(?:\.gz)?|wacz)", re.IGNORECASE | re.DOTALL)
_INDEX = re.compile(r".*\.cdxj?(?:\.gz)?", re.IGNORECASE | re.DOTALL)
_REVISIT = "warc/revisit"
# The others describe the connection, or would make the browser act on the live site's behalf.
_REPLAYED = ("content-type", "content-disposition", "content-language", "refresh")
_ZIP_HEADER = struct.Struct("<26xHH")
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, AttributeError),
    *(zlib.error, struct.error, zipfile.BadZipFile, ArchiveLoadFailed, warc.DamageError),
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


class Archive(Collection):
    """Holds the responses in some WARC and WACZ files. `damage` says what could not be read."""

    def __init__(self, paths: Sequence[Path], passes: Passes) -> None:
        self.damage: list[str] = []
        folders = {path.parent / OWN_FOLDER for path in paths}
        self._growing = [path for folder in folders for path in folder.glob("*.warc.gz.open")]
        self._passes, self._newest_first = passes, _responses(paths, self.damage.append)

    def latest(self) -> list["_Archived"]:
        whole = (each for each in self._newest_first if each.payload)
        return sorted(whole, key=lambda each: each.status >= 400)

    def at(self, moment: float) -> Iterator[Version]:
        by_url = dict[str, list[_Archived]]()
        for each in self._newest_first:
            by_url.setdefault(urls.identity(each.url), []).append(each)
        for url in sorted(by_url):
            found = _answer_at(by_url[url], moment)
            if found and not self._passes.is_gone(url, found.second, moment):
                yield found

    def gaps(self, moment: float) -> list[str]:
        advice = "is still being written, and was not read; let the crawl end, or run it again"
        growing = (path for path in self._growing if _was_begun_by(path, moment))
        return [*self.damage, *(f"{path} {advice}" for path in growing)]


def _was_begun_by(path: Path, moment: float) -> bool:
    with suppress(*_DAMAGE), _Warc(path).record_at(0) as first:
        return datetime.fromisoformat(first.field("WARC-Date")).timestamp() <= moment
    return True


def _answer_at(newest_first: list["_Archived"], moment: float) -> "_Archived | None":
    """Return a URL's last body by then, unless it has since answered that it is gone or moved.

    An error or a download that broke off says nothing of what the URL held.
    """
    cut_short = None
    for each in newest_first:
        is_gone = each.status in (404, 410, *REDIRECTS)
        has_body = each.status == 304 or (each.status < 300 and each.status not in NO_CONTENT)
        if not ((is_gone or has_body) and each.was_fetched_by(moment)) or each.is_post:
            continue
        if is_gone:
            break
        if not each.is_cut_short:
            return each
        cut_short = cut_short or each
    return cut_short


def _responses(paths: Sequence[Path], note: Callable[[str], None]) -> list["_Archived"]:
    """Return the responses in these files, the newest first."""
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
    entries.sort(key=lambda entry: entry.date, reverse=True)
    return [_Archived(entry, payload_of(entry)) for entry in entries]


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
    records, last = WARCIterator(stream), 0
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
        last = records.get_record_offset()
    # That iterator takes a file that is cut short for one that has ended.
    stream.seek(last)
    for own in warc.records(stream):
        for _ in own.pieces():
            pass


class _Archived(Version):
    """Stands for a response, or for a revisit and the response that has its payload."""

    def __init__(self, entry: _Entry, payload: _Entry | None) -> None:
        self._entry, self.payload = entry, payload
        self.url, self.status = entry.url, entry.status
        self.mime = (payload.mime or "unk") if payload and payload.status < 300 else None

    @cached_property
    def second(self) -> float:
        """This is when it was fetched, rounded down as in an index."""
        with suppress(ValueError):
            moment = datetime.strptime(self._entry.date.ljust(14, "0"), "%Y%m%d%H%M%S")
            return moment.replace(tzinfo=UTC).timestamp()
        return -inf

    def was_fetched_by(self, moment: float) -> bool:
        """Compare its date, of which only the record itself has the fraction of a second."""
        if self.second <= moment < self.second + 1:
            with suppress(*_DAMAGE), self._entry.file.record_at(self._entry.offset) as record:
                return datetime.fromisoformat(record.field("WARC-Date")).timestamp() <= moment
        return self.second <= moment

    @property
    def is_post(self) -> bool:
        with suppress(OSError):
            return self._posted() is not None
        return False

    @property
    def is_cut_short(self) -> bool:
        """Whether its record says that it has only a part of the body."""
        if (payload := self.payload) is not None:
            with suppress(*_DAMAGE), payload.file.record_at(payload.offset) as record:
                return bool(record.gap) or payload.status == 206
        return False

    def as_file(self, moment: float) -> File:
        if self.payload is None:
            raise Unavailable("its body is in an archive file that is not here")
        head = None
        with suppress(*_DAMAGE), self.payload.file.record_at(self.payload.offset) as record:
            head = (
                record.head() if urls.resolve(record.url, record.url) == self.payload.url else None
            )
        if head is None:
            raise Unavailable("its record is damaged")
        pieces = or_unavailable(_content(self.payload), coding.CodingError, *_DAMAGE)
        start, suggested = next(pieces, b""), headers.file_name(head)
        name, content_type = suggested or urls.name(self.url), head.get("content-type")
        kind = media.identify(content_type, name, start[: coding.PEEK]) or media.UNKNOWN
        modified = headers.timestamp(head.get("last-modified"))
        place = names.in_tree(urls.identity(self.url), kind, suggested)
        return File(place, "tree", kind.mime, modified, chain([start], pieces))

    def open(self, posted: bytes | None) -> Response | None:
        if self.payload is None or self._posted() != posted:
            return None
        with self.payload.file.record_at(self.payload.offset) as record:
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
        body = Body(size, partial(_read, self.payload))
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


def _content(entry: _Entry) -> Iterator[bytes]:
    """Yield a record's body without its content coding, or raise if it is not whole."""
    with entry.file.record_at(entry.offset) as record:
        head = record.head()
        assert head
        if coding.declared(head):
            # Undoing a coding takes more than one look at the body, which may be large.
            with tempfile.TemporaryDirectory(prefix="sitecomb") as folder:
                with open(path := f"{folder}/body", "wb") as file:
                    file.writelines(record.payload(head))
                    size = file.tell()
                yield from copies.decoded(Capture(entry.url, head, path, size))
        else:
            yield from record.payload(head)
        if record.gap:
            raise Unavailable(f"not archived whole: {record.gap}")
        record.finish()


def _read(entry: _Entry, start: int) -> Iterator[bytes]:
    with entry.file.record_at(entry.offset) as record:
        head = record.head()
        for piece in record.payload(head) if head else ():
            if start < len(piece):
                yield piece[max(start, 0) :]
            start -= len(piece)
