"""Gives the responses in WARC and WACZ files as versions of their URLs."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import chain
from math import inf
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import limits, media, urls
from sitecomb.common.model import NO_CONTENT, REDIRECTS, Capture, Head
from sitecomb.net import coding, headers
from sitecomb.saved import representation
from sitecomb.saved.archive import copies, locations, warc
from sitecomb.saved.archive.locations import DAMAGE, REVISIT, Location
from sitecomb.saved.archive.packages import FilePart
from sitecomb.saved.base import (
    Collection,
    Description,
    KeptVersion,
    Response,
    RestoredFile,
    StoredBody,
    Unavailable,
    Version,
    or_unavailable,
)
from sitecomb.saved.dating import Passes
from sitecomb.saved.unfinished import open_archives_in
from sitecomb.store.files import manifest, names

_UNREADABLE = (*DAMAGE, coding.CodingError, Unavailable)
_DECODED_FOR_ITS_SIZE = 1_000_000


class ArchivedError(NamedTuple):
    """Holds the status with which a URL last answered, and since when it has."""

    status: int
    since: float


class ArchiveReader(Collection):
    """Holds the responses at some locations. `damage` says what could not be read."""

    def __init__(self, found: Sequence[Location], passes: Passes) -> None:
        self.damage: list[str] = []
        self._growing: list[Path] = []
        self._passes, self._newest_first = passes, _responses(found)

    @classmethod
    def of(cls, paths: Sequence[Path], passes: Passes) -> "ArchiveReader":
        """Find all the responses in these files."""
        damage: list[str] = []
        reader = cls(locations.find(paths, damage.append), passes)
        folders = {path.parent for path in paths}
        reader._growing = [path for folder in folders for path in open_archives_in(folder)]
        reader.damage = damage
        return reader

    def latest(self, moment: float = inf) -> list["_Archived"]:
        whole = [each for each in self._newest_first if each.payload]
        if moment < inf:
            whole = [each for each in whole if each.was_fetched_by(moment)]
        return sorted(whole, key=lambda each: each.status >= 400)

    def locations(self) -> list[Location]:
        """Return where each response is, the oldest first."""
        return [each.location for each in reversed(self._newest_first)]

    def error_of(self, url: str, moment: float) -> ArchivedError | None:
        """Return the URL's last answer by that moment, if it was an error."""
        found = None
        for each in self._by_url.get(urls.identity(url), ()):
            if not each.was_fetched_by(moment):
                continue
            if each.status < 400 or (found and found.status != each.status):
                break
            found = found if each.is_post else ArchivedError(each.status, each.second)
        return found

    def at(self, moment: float) -> Iterator[Version]:
        for url in sorted(self._by_url):
            found = _answer_at(self._by_url[url], moment)
            if found and not self._passes.is_gone(url, found.second, moment):
                yield found

    def gaps(self, moment: float) -> list[str]:
        advice = "is still being written, and was not read; let the crawl end, or run it again"
        growing = (path for path in self._growing if _was_begun_by(path, moment))
        return [*self.damage, *(f"{path} {advice}" for path in growing)]

    def versions(self, url: str) -> list[KeptVersion]:
        bodies = [each for each in reversed(self._bodies(url)) if each.fingerprint[1]]
        times = [*(each.fetched_at for each in bodies), inf]
        return [
            KeptVersion(times[number], times[number + 1], *each.fingerprint)
            for number, each in enumerate(bodies)
        ]

    def body(self, url: str, sha256: str) -> bytes | None:
        for each in self._bodies(url):
            if (each.location.sha256 or each.fingerprint[1]) == sha256:
                with suppress(*_UNREADABLE):
                    return b"".join(each.response()[1])
        return None

    def _bodies(self, url: str) -> list["_Archived"]:
        """List the URL's answers that brought a body, the newest first."""
        answers = self._by_url.get(url, ())
        return [each for each in answers if each.has_body and each.payload and not each.is_post]

    @cached_property
    def _by_url(self) -> dict[str, list["_Archived"]]:
        by_url = dict[str, list[_Archived]]()
        for each in self._newest_first:
            by_url.setdefault(each.location.name or urls.identity(each.url), []).append(each)
        return by_url


def _was_begun_by(path: Path, moment: float) -> bool:
    with suppress(*DAMAGE), FilePart(path).record_at(0) as first:
        return datetime.fromisoformat(first.field("WARC-Date")).timestamp() <= moment
    return True


def _answer_at(newest_first: list["_Archived"], moment: float) -> "_Archived | None":
    """Return a URL's last body by then, unless it has since answered that it is gone or moved.

    An error or a download that broke off says nothing of what the URL held.
    """
    cut_short = None
    for each in newest_first:
        is_gone = each.status in (404, 410, *REDIRECTS)
        if not ((is_gone or each.has_body) and each.was_fetched_by(moment)) or each.is_post:
            continue
        if is_gone:
            break
        if not each.is_cut_short:
            return each
        cut_short = cut_short or each
    return cut_short


def _responses(found: Sequence[Location]) -> list["_Archived"]:
    """Give each revisit its payload, and return all the responses, the newest first."""
    # A revisit's original is best one of the same URL, whose headers fit it too.
    stored = [each for each in found if each.mime != REVISIT and each.digest]
    of_url = {(each.url, each.digest): each for each in stored if each.status < 300}
    of_any = {each.digest: each for each in of_url.values()}

    def payload_of(location: Location) -> Location | None:
        if location.mime != REVISIT:
            return location
        original = of_url.get((location.url, location.digest)) or of_any.get(location.digest)
        return original if location.status < 300 or location.status == 304 else None

    # Of two in one second, the later in the archive is the newer. An index has them in any order.
    newest_first = sorted(
        found, key=lambda each: (each.date, each.file[:2], each.offset), reverse=True
    )
    return [_Archived(each, payload_of(each)) for each in newest_first]


class _Archived(Version):
    """Stands for a response, or for a revisit and the response that has its payload."""

    def __init__(self, location: Location, payload: Location | None) -> None:
        self.location, self.payload = location, payload
        self.url, self.status = location.url, location.status
        self.mime = (payload.mime or "unk") if payload and payload.status < 300 else None
        self.stored_size = payload.length if payload else 0
        self.saved_at = self.second if self.second > -inf else None

    @property
    def has_body(self) -> bool:
        return self.status == 304 or (self.status < 300 and self.status not in NO_CONTENT)

    @cached_property
    def second(self) -> float:
        """This is when it was fetched, rounded down as in an index."""
        with suppress(ValueError):
            digits = self.location.date.ljust(14, "0")
            return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}Z").timestamp()
        return -inf

    @property
    def fetched_at(self) -> float:
        """This has the fraction of a second too, which only the record itself gives."""
        with suppress(*DAMAGE), self.location.file.record_at(self.location.offset) as record:
            moment = datetime.fromisoformat(record.field("WARC-Date"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return self.second

    def was_fetched_by(self, moment: float) -> bool:
        """Compare its date, and read the record only if the second does not decide."""
        is_close = self.second <= moment < self.second + 1
        return (self.fetched_at if is_close else self.second) <= moment

    @cached_property
    def fingerprint(self) -> tuple[int | None, str]:
        """This is the size and digest of its body as a file, each empty if it cannot be had."""
        assert self.payload
        known, digest, size = self.payload.sha256, hashlib.sha256(), 0
        with suppress(*_UNREADABLE):
            with self.payload.file.record_at(self.payload.offset) as record:
                head = record.head()
                if known and head and not (coding.declared(head) or head.get("transfer-encoding")):
                    return record.unread, known
            for piece in self.response()[1]:
                digest.update(piece)
                size += len(piece)
            return size, digest.hexdigest()
        return None, known or ""

    def describe(self) -> Description:
        return self._description

    @cached_property
    def _description(self) -> Description:
        assert self.payload
        with suppress(*DAMAGE), self.payload.file.record_at(self.payload.offset) as record:
            if head := record.head():
                size, is_coded = (
                    record.unread,
                    coding.declared(head) or head.get("transfer-encoding"),
                )
                if is_coded and size <= _DECODED_FOR_ITS_SIZE:
                    size = self.fingerprint[0] or size
                return Description(size, headers.timestamp(head.get("last-modified")))
        return Description(self.stored_size)

    @property
    def is_post(self) -> bool:
        with suppress(OSError):
            return self._posted() is not None
        return False

    @property
    def is_cut_short(self) -> bool:
        """Whether its record says that it has only a part of the body."""
        if (payload := self.payload) is not None:
            with suppress(*DAMAGE), payload.file.record_at(payload.offset) as record:
                return bool(record.gap) or payload.status == 206
        return False

    def response(self) -> tuple[Head, Iterator[bytes]]:
        """Return its headers, and its body as `get` would save it."""
        if self.payload is None:
            raise Unavailable("its body is in an archive file that is not here")
        try:
            return copies.response_at(self.payload.file, self.payload.offset, self.payload.url)
        except DAMAGE:
            raise Unavailable("its record is damaged") from None

    def as_file(self, moment: float) -> RestoredFile:
        head, pieces = self.response()
        pieces = or_unavailable(pieces, coding.CodingError, *DAMAGE)
        start, suggested = next(pieces, b""), headers.file_name(head)
        name, content_type = suggested or urls.name(self.url), head.get("content-type")
        kind = media.identify(content_type, name, start[: coding.PEEK]) or media.UNKNOWN
        modified = headers.timestamp(head.fields.pop("last-modified"))
        place = names.in_tree(urls.identity(self.url), kind, suggested)
        packed = representation.pack(head.fields, kind.mime)
        return RestoredFile(place, "tree", kind.mime, modified, chain([start], pieces), packed)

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
        body = StoredBody(size, partial(_read, self.payload))
        if not coding.declared(head):
            return Response(
                head.status, representation.headers_of(Capture(self.url, head, b"", 0)), body
            )
        return self._decoded(head, body) or Response(head.status, _as_sent(head), body)

    def _posted(self) -> bytes | None:
        """Return the body of the request that follows the record, if that is its own and a POST."""
        file, offset = self.location.file, self.location.offset
        with suppress(warc.DamageError), file.record_at(offset + self.location.length) as request:
            sent = next(request.pieces(), b"") if request.type == "request" else b""
            if sent.startswith(b"POST ") and request.url == self.url:
                return (sent + b"".join(request.pieces())).partition(b"\r\n\r\n")[2]
        return None

    def _decoded(self, head: Head, body: StoredBody) -> Response | None:
        """Return the answer without its content coding, unless it is too large to hold."""
        if body.size > limits.PAGE_BYTES:
            return None
        capture, content = Capture(self.url, head, body.read(), body.size), bytearray()
        for piece in representation.decoded(capture):
            content += piece
            if len(content) > limits.PAGE_BYTES:
                return None
        fields = representation.headers_of(capture)
        return Response(head.status, fields, StoredBody.of(bytes(content)))


def _as_sent(head: Head) -> dict[str, str]:
    return {name: head.get(name) for name in manifest.HEADERS if head.get(name)}


def _read(location: Location, start: int) -> Iterator[bytes]:
    with location.file.record_at(location.offset) as record:
        head = record.head()
        for piece in record.payload(head) if head else ():
            if start < len(piece):
                yield piece[max(start, 0) :]
            start -= len(piece)
