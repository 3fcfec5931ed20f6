"""Streams the captures in WARC, WET and WACZ files, each once, in memory that does not grow."""

import hashlib
import itertools
import math
import os
import shutil
import tempfile
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import IO

from sitecomb.common import urls
from sitecomb.common.model import Capture, Head, Problem, Reason
from sitecomb.common.units import printable
from sitecomb.net import coding
from sitecomb.saved.archive import warc
from sitecomb.saved.archive.packages import ZIP_DAMAGE, is_package, packages_in
from sitecomb.saved.archive.warc import WarcRecord
from sitecomb.saved.items import PAGE, Item, Items, Wishes, as_a_page
from sitecomb.store.captures import CaptureDates, CapturesMet
from sitecomb.store.staging import Spool

# What crawlers record of their own work.
_NOT_CONTENT = ("metadata:", "dns:", "urn:pageinfo:", "urn:text:", "urn:textfinal:")
_IN_MEMORY = 4 << 20
_MOST_ON_DISK = 4
_SEARCHED = "searched"
_RENDERED = "rendered "


class _Reading(ABC):
    """Reads the archives through once, and picks the records that are captures."""

    def __init__(self, dates: CaptureDates) -> None:
        self._dates = dates
        self._met = CapturesMet()
        self._put_off: list[str] = []
        self._is_last_round = False
        weakref.finalize(self, self._met.close)

    def read(self, paths: Sequence[str]) -> Items:
        """Read the files. WET files go last, as a text is wanted only if no WARC has its page."""
        for path in paths:
            yield from self._read_file(path)
        self._is_last_round = True
        for path in self._put_off:
            yield from self._read_file(path)

    @abstractmethod
    def _take_payload(self, record: WarcRecord, place: str, url: str, head: Head) -> Items:
        """Deal with a capture. `place` names its record alike in each reading."""

    def _take_revisit(self, record: WarcRecord, url: str) -> None:  # noqa: B027
        """Note that the URL had another record's content. That is searched where it is stored."""

    def _read_file(self, path: str) -> Items:
        try:
            if is_package(path):
                yield from self._read_wacz(path)
                return
            with open(path, "rb") as file:
                if not (yield from self._read_warc(path, file, may_wait=not self._is_last_round)):
                    self._put_off.append(path)
        except OSError as error:
            yield Item.unreadable(path, error.strerror or str(error))

    def _read_wacz(self, path: str) -> Items:
        for package in packages_in(path):
            if package.damage:
                yield Item.unreadable(package.path, package.damage)
            for member in package.warcs:
                twin = os.path.abspath(os.path.join(os.path.dirname(path), member.name))
                if self._met.has(printable(twin), str(member.size)):
                    continue
                try:
                    with member.open() as stream:
                        yield from self._read_warc(member.path, stream)
                except ZIP_DAMAGE as error:
                    yield Item.unreadable(package.path, f"not a sound WACZ file ({error})")

    def _read_warc(
        self, path: str, file: IO[bytes], *, may_wait: bool = False
    ) -> Generator[Item | None, None, bool]:
        """Read one file, or return False if it proves to be a WET file and may wait."""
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
            yield Item.unreadable(path, f"{error}; not searched beyond record {count:,}")
        else:
            self._met.add(printable(os.path.abspath(path)), str(file.tell()))
        return True

    def _take(self, record: WarcRecord, place: str) -> Items:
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
            yield Item(url, date, problem, self._dates.is_outdated(url, place))
        elif 200 <= head.status < 300 and head.status not in (204, 205):
            for mark in () if is_conversion else (own_id, date, _SEARCHED):
                self._met.add(url, mark)
            yield from self._take_payload(record, place, url, head)


class _Dating(_Reading):
    """Learns what each URL held last, before any capture is passed on."""

    def _take_payload(self, record: WarcRecord, place: str, url: str, head: Head) -> Items:
        digest = hashlib.sha256()
        for piece in record.payload(head):
            digest.update(piece)
            yield None
        names = _fields(record, "WARC-Record-ID", "WARC-Payload-Digest", "WARC-Date")
        self._dates.add(url, place, _time(record), digest.hexdigest(), names)

    def _take_revisit(self, record: WarcRecord, url: str) -> None:
        names = _fields(record, "WARC-Refers-To-Date", "WARC-Payload-Digest", "WARC-Refers-To")
        self._dates.add_revisit(url, _time(record), names)


class Captures(_Reading):
    """Yields the captures that are wanted, each marked if a newer one differs from it.

    A large body is a temporary file, which its taker must delete. Only a few exist at a time.
    """

    def __init__(self, wishes: Wishes) -> None:
        super().__init__(CaptureDates())
        self._refuses, self._too_big = wishes.refuses, wishes.too_big
        self._folder = tempfile.mkdtemp(prefix="sitecomb-")
        self._numbers = itertools.count()
        self._on_disk: list[str] = []
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        weakref.finalize(self, self._dates.close)

    def read(self, paths: Sequence[str]) -> Items:
        # A match is printed as it is found, so its name must be settled by then.
        yield from (None for _ in _Dating(self._dates).read(paths))
        yield from super().read(paths)

    def _take_payload(self, record: WarcRecord, place: str, url: str, head: Head) -> Items:
        date, is_old = printable(record.field("WARC-Date")), self._dates.is_outdated(url, place)
        size, pieces = record.unread, record.payload(head)
        if _is_conversion_to("text/plain", record):
            head, pieces = PAGE, as_a_page(pieces)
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
            yield Item(url, date, content, is_old)
        if is_new and record.gap and not refusal:
            name = f"the rest of {url}" if spool.size else url
            yield Item(name, date, Problem(Reason.UNREADABLE, printable(record.gap)), is_old)
        if damage:
            raise damage

    def _wait_for_room(self) -> Items:
        """Pause until some of the large bodies have been deleted."""
        while len(self._on_disk) >= _MOST_ON_DISK:
            time.sleep(0.002)
            self._on_disk = list(filter(os.path.exists, self._on_disk))
            yield None


def _fields(record: WarcRecord, *names: str) -> list[str]:
    return [printable(record.field(name)) for name in names]


def _time(record: WarcRecord) -> float:
    """Return when it was captured. A record with no valid date is older than all others."""
    try:
        date = datetime.fromisoformat(record.field("WARC-Date"))
    except ValueError:
        return -math.inf
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()


def _is_rendering(record: WarcRecord) -> bool:
    return _is_conversion_to("text/html", record)


def _is_conversion_to(mime: str, record: WarcRecord) -> bool:
    return record.type == "conversion" and record.field("Content-Type").lower().startswith(mime)
