"""Reads the captures in WARC, WET and WACZ files, and passes each on once."""

import hashlib
import itertools
import math
import os
import re
import shutil
import tempfile
import time
import weakref
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from typing import IO, TYPE_CHECKING, NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Capture, Head, Problem, Reason
from sitecomb.common.units import printable
from sitecomb.net import coding
from sitecomb.store.captures import CaptureDates, CapturesMet
from sitecomb.store.staging import Spool

if TYPE_CHECKING:
    from sitecomb.saved.warc import Record

_START = re.compile(rb"\s*WARC/\d\.\d+\r?\n")
_NAME = re.compile(r".*\.(?:warc|wet)(?:\.gz|\.zst)?|.*\.wacz", re.IGNORECASE | re.DOTALL)
_COMPANION = re.compile(r".*\.cdxj?(?:\.gz)?|failed\.log", re.IGNORECASE | re.DOTALL)
# What crawlers record of their own work.
_NOT_CONTENT = ("metadata:", "dns:", "urn:pageinfo:", "urn:text:", "urn:textfinal:")
_AS_A_PAGE = Head(200, {"content-type": "text/html; charset=utf-8"})
_IN_MEMORY = 4 << 20
_MOST_ON_DISK = 4
_SEARCHED = "searched"
_RENDERED = "rendered "


class Archived(NamedTuple):
    url: str
    date: str
    content: Capture | Problem
    is_outdated: bool = False

    @property
    def size(self) -> int:
        return self.content.size if isinstance(self.content, Capture) else 0

    def names(self) -> Iterator[str]:
        """Yield the URL if this is its newest capture, then what tells it from the others."""
        if not self.is_outdated:
            yield self.url
        if self.date:
            yield f"{self.url}#{self.date}"
        yield from (f"{self.url}#{self.date}~{number}" for number in itertools.count(2))


# None is a pause in a long stretch of reading.
_Stream = Iterator[Archived | None]
# Says why a capture is not wanted, by its URL, head, first bytes and size.
_Refuses = Callable[[str, Head, bytes, int], Problem | None]


def is_archive(path: str) -> bool:
    """Whether its bytes show an archive. One that only has the name counts too, as damaged."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                start = file.read(coding.PEEK)
            start = coding.peek(start, Head(200, {"content-encoding": "gzip"}))
            is_text = len(start) > len("WARC/1.0\r\n") and b"\0" not in start
            return bool(_START.match(start) or (not is_text and _NAME.fullmatch(path)))
    return False


def companions(names: Sequence[str]) -> list[str]:
    """List the indexes and logs in a folder of archives, which only repeat their URLs."""
    return list(filter(_COMPANION.fullmatch, names)) if any(map(_NAME.fullmatch, names)) else []


class _Pass(ABC):
    """One reading of the archives, which picks the records that are captures."""

    def __init__(self, dates: CaptureDates) -> None:
        self._dates = dates
        self._met = CapturesMet()
        self._put_off: list[str] = []
        self._is_last_round = False
        weakref.finalize(self, self._met.close)

    def read(self, paths: Sequence[str]) -> _Stream:
        """WET files go last, as a page's text is wanted only if no WARC holds the page."""
        for path in paths:
            yield from self._read_file(path)
        self._is_last_round = True
        for path in self._put_off:
            yield from self._read_file(path)

    @abstractmethod
    def _take_payload(self, record: "Record", place: str, url: str, head: Head) -> _Stream:
        """Deal with a capture. `place` names its record alike in every pass."""

    def _take_revisit(self, record: "Record", url: str) -> None:  # noqa: B027
        """Note that the URL had another record's content. That is searched where it is stored."""

    def _read_file(self, path: str) -> _Stream:
        try:
            with open(path, "rb") as file:
                is_zip = file.read(2) == b"PK"
                file.seek(0)
                if is_zip:
                    yield from self._read_wacz(path, file)
                elif not (yield from self._read_warc(path, file, may_wait=not self._is_last_round)):
                    self._put_off.append(path)
        except OSError as error:
            yield _unreadable(path, error.strerror or str(error))

    def _read_wacz(self, path: str, file: IO[bytes]) -> _Stream:
        import zipfile

        try:
            with zipfile.ZipFile(file) as package:
                members = [m for m in package.infolist() if _NAME.fullmatch(m.filename)]
                if not members:
                    yield _unreadable(path, "it holds no WARC file")
                for member in members:
                    twin = os.path.join(os.path.dirname(path), member.filename.rpartition("/")[2])
                    if self._met.has(printable(os.path.abspath(twin)), str(member.file_size)):
                        continue
                    with package.open(member) as stream:
                        yield from self._read_warc(f"{path}/{member.filename}", stream)
        except (zipfile.BadZipFile, RuntimeError, ValueError, EOFError, zlib.error) as error:
            yield _unreadable(path, f"not a sound WACZ file ({error})")

    def _read_warc(
        self, path: str, file: IO[bytes], *, may_wait: bool = False
    ) -> Generator[Archived | None, None, bool]:
        """False if it proves to be a WET file, and may wait."""
        from sitecomb.saved import warc

        count = 0
        try:
            for record in warc.records(file):
                if may_wait and record.type == "conversion" and not _is_rendering(record):
                    return False
                may_wait &= record.type in ("warcinfo", "metadata")
                yield from self._take(record, f"{printable(path)} {count}")
                yield from (None for _ in record.pieces())
                count += 1
            if not count:
                raise warc.DamageError("it holds no record")
        except warc.DamageError as error:
            yield _unreadable(path, f"{error}; not searched beyond record {count:,}")
        else:
            self._met.add(printable(os.path.abspath(path)), str(file.tell()))
        return True

    def _take(self, record: "Record", place: str) -> _Stream:
        url, date = printable(record.url), printable(record.field("WARC-Date"))
        own_id = record.field("WARC-Record-ID")
        if record.type == "revisit":
            self._take_revisit(record, url)
            if self._met.has(url, _SEARCHED):
                self._met.add(url, own_id)
        if record.type not in ("response", "resource", "conversion"):
            return
        if url.lower().startswith(_NOT_CONTENT):
            return
        is_conversion, source = record.type == "conversion", record.field("WARC-Refers-To") or date
        if _is_rendering(record):
            # It stands for the page as sent, which comes next, and for that page's text.
            self._met.add(url, source)
            self._met.add(url, _RENDERED + source)
            is_conversion = False
        elif self._met.has(url, source if is_conversion else _RENDERED + own_id):
            return
        url = url or printable(own_id) or "a record with no URL"
        head = record.head()
        if head is None:
            problem = Problem(Reason.UNREADABLE, "its record is no HTTP response")
            yield Archived(url, date, problem, self._dates.is_outdated(url, place))
        elif 200 <= head.status < 300 and head.status not in (204, 205):
            for mark in () if is_conversion else (own_id, date, _SEARCHED):
                self._met.add(url, mark)
            yield from self._take_payload(record, place, url, head)


class _Dating(_Pass):
    """The first pass, which learns what each URL held last."""

    def _take_payload(self, record: "Record", place: str, url: str, head: Head) -> _Stream:
        digest = hashlib.sha256()
        for piece in record.payload(head):
            digest.update(piece)
            yield None
        names = _fields(record, "WARC-Record-ID", "WARC-Payload-Digest", "WARC-Date")
        self._dates.add(url, place, _time(record), digest.hexdigest(), names)

    def _take_revisit(self, record: "Record", url: str) -> None:
        names = _fields(record, "WARC-Refers-To-Date", "WARC-Payload-Digest", "WARC-Refers-To")
        self._dates.add_revisit(url, _time(record), names)


class Archives(_Pass):
    """The captures to search, each marked if a newer one differs from it."""

    def __init__(self, refuses: _Refuses, too_big: Callable[[int], Problem | None]) -> None:
        super().__init__(CaptureDates())
        self._refuses, self._too_big = refuses, too_big
        self._folder = tempfile.mkdtemp(prefix="sitecomb-")
        self._numbers = itertools.count()
        self._on_disk: list[str] = []
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        weakref.finalize(self, self._dates.close)

    def read(self, paths: Sequence[str]) -> _Stream:
        # A match is printed as it is found, so its name must be settled by then.
        yield from (None for _ in _Dating(self._dates).read(paths))
        yield from super().read(paths)

    def _take_payload(self, record: "Record", place: str, url: str, head: Head) -> _Stream:
        from sitecomb.saved import warc

        date, is_old = printable(record.field("WARC-Date")), self._dates.is_outdated(url, place)
        size, pieces = record.unread, record.payload(head)
        if _is_conversion_to("text/plain", record):
            head, pieces = _AS_A_PAGE, _as_a_page(pieces)
        enough = coding.peek_size(head)
        digest, refusal, damage = hashlib.sha256(), None, None
        with closing(Spool()) as spool:
            try:
                for piece in pieces:
                    was_unsure = spool.size < enough
                    spool.write(piece)
                    digest.update(piece)
                    if was_unsure and spool.size >= enough:
                        refusal = self._refuses(url, head, spool.start(enough), size)
                    if refusal := refusal or self._too_big(spool.size):
                        break
                    if spool.size > _IN_MEMORY and not spool.path:
                        yield from self._wait_for_room()
                        spool.move_to(os.path.join(self._folder, str(next(self._numbers))))
                    if len(piece) > coding.PEEK:
                        yield None
            except warc.DamageError as error:
                damage, record.gap = error, "its record is incomplete"
            if spool.size < enough:
                refusal = refusal or self._refuses(url, head, spool.start(enough), size)
        mark = f"{refusal} {size}" if refusal else f"{digest.hexdigest()} {bool(record.gap)}"
        # `/a/` and an equal `/a/index.html` are one capture.
        is_new = self._met.add((urls.index_pair(url) or [url])[0], f"{mark} {is_old}")
        if spool.path and (refusal or not is_new):
            os.unlink(spool.path)
        elif spool.path:
            self._on_disk.append(spool.path)
        if is_new and (refusal or spool.size or not record.gap):
            content = refusal or Capture(url, head, spool.close(), spool.size, date=date)
            yield Archived(url, date, content, is_old)
        if is_new and record.gap and not refusal:
            name = f"the rest of {url}" if spool.size else url
            yield Archived(name, date, Problem(Reason.UNREADABLE, printable(record.gap)), is_old)
        if damage:
            raise damage

    def _wait_for_room(self) -> _Stream:
        """Unpacking outruns the parsers, which delete each file when they have read it."""
        while len(self._on_disk) >= _MOST_ON_DISK:
            time.sleep(0.002)
            self._on_disk = list(filter(os.path.exists, self._on_disk))
            yield None


def _fields(record: "Record", *names: str) -> list[str]:
    return [printable(record.field(name)) for name in names]


def _time(record: "Record") -> float:
    """Return when it was captured. A record with no valid date is older than all others."""
    try:
        date = datetime.fromisoformat(record.field("WARC-Date"))
    except ValueError:
        return -math.inf
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _is_rendering(record: "Record") -> bool:
    return _is_conversion_to("text/html", record)


def _is_conversion_to(mime: str, record: "Record") -> bool:
    return record.type == "conversion" and record.field("Content-Type").lower().startswith(mime)


def _as_a_page(text: Iterator[bytes]) -> Iterator[bytes]:
    """A WET record is a page, for --language and --type, whatever its URL ends in."""
    yield b"<pre>\n"
    yield from (piece.replace(b"&", b"&amp;").replace(b"<", b"&lt;") for piece in text)


def _unreadable(path: str, why: str) -> Archived:
    return Archived(printable(path), "", Problem(Reason.UNREADABLE, printable(why)))
