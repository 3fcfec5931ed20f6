"""The `records` table: what the archive's files hold, from this pass and every earlier one."""

import json
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from sitecomb.common import urls
from sitecomb.common.model import Problem, Reason, Verdict
from sitecomb.store import notes
from sitecomb.store.database import marks
from sitecomb.store.state import State


class Entry(NamedTuple):
    """What is remembered of a record in the archive."""

    url: str  # the identity of `target`
    target: str
    kind: str  # whole, redirect, failure, text, rendered or a script's data; one a URL and pass
    id: str
    date: str
    digest: str  # of the payload
    key: str = ""  # in the index
    status: int = 0
    mime: str = ""
    source: str | None = None  # the `sha256` of the document
    title: str | None = None  # of a page that the WACZ lists
    revisits: str | None = None  # the id of the record that has the payload


class Filed(NamedTuple):
    entry: Entry
    file: str
    offset: int
    length: int


class Series(StrEnum):
    """A kind of file in the archive. The value ends its name."""

    WARC = "warc.gz"
    WET = "warc.wet.gz"


class Append(NamedTuple):
    """Records to add to the archive."""

    series: Series
    members: bytes | str  # gzipped: in memory, or the path of a staging file
    length: int  # of the first, which the entry describes
    entry: Entry


_ENTRY = ", ".join(Entry._fields)
_WIDTH = len(Entry._fields)
_THIS_PASS = notes.PASS.sql
_INSERT = (
    f"INSERT INTO records ({_ENTRY}, segment, start, length, stop, task, pass) "
    f"VALUES ({marks(_WIDTH + 6)})"
)
_DATE_MARKS = str.maketrans("", "", "-T:")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_WWW = re.compile(r"^www\d*\.")
_PLAIN = re.compile(r"[!\"$&-~]*")
_SAFE = bytes(set(range(0x21, 0x7F)) - set(b"#%"))
_SESSION_IN_PATH = re.compile(
    r"(?<=/)\((?:(?:[a-z]\([0-9a-z]{24}\))+|[0-9a-z]{24})\)/(?=[^?]+\.aspx)"
)
_SESSION_IN_QUERY = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}"
    r"|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


class Written(NamedTuple):
    entry: Entry
    segment: int
    start: int
    length: int  # of the record itself
    stop: int  # after its request too
    task: int | None


class WarcIndex:
    def __init__(self, state: State) -> None:
        self._db = state.db
        self._state = state
        self._had_no_rows = self._db.execute("SELECT 1 FROM records LIMIT 1").fetchone() is None

    @cached_property
    def _was_empty(self) -> bool:
        """First asked once the pass has begun."""
        return self._had_no_rows or self._state.is_in_first_pass

    def add(self, records: Iterable[Written]) -> None:
        (this_pass,) = self._db.execute(f"SELECT {_THIS_PASS}").fetchone()
        self._db.write_all(_INSERT, ((*r.entry, *r[1:], this_pass) for r in records))

    def in_this_pass(self, wanted: Iterable[str]) -> set[tuple[str, str]]:
        """Each of these URLs with each kind of record that this pass has of it."""
        query = f"SELECT url, kind FROM records WHERE url {self._db.dialect.one_of}"
        return set(self._db.execute(f"{query} AND pass = {_THIS_PASS}", (json.dumps([*wanted]),)))

    def has_text(self, entry: Entry) -> bool:
        """Whether it is a text, or a rendered page, that the archive has already."""
        if entry.kind == "rendered" and (last := self._last(entry.url, entry.kind)):
            return (last.source, last.digest) == (entry.source, entry.digest)
        if entry.kind != "text" or (self._was_empty and not urls.index_pair(entry.url)):
            return False
        return any(text.digest == entry.digest for text in self.texts(entry.url, entry.source))

    def original(self, url: str) -> Entry | None:
        """The last response that an earlier run stored whole, to which a revisit can refer."""
        return None if self._was_empty else self._last(url, "whole")

    def texts(self, url: str, source: str | None) -> list[Entry]:
        """WET records of that version of a page. `/a/` and an equal `/a/index.html` share one."""
        found = (self._last(each, "text") for each in urls.index_pair(url) or [url])
        return [entry for entry in found if entry and entry.source == source]

    def copy_of(self, url: str, source: str) -> Filed | None:
        """Return the record that has that version of the URL."""
        row = self._db.execute(
            f"SELECT {_ENTRY}, name, start, length FROM records JOIN segments ON segment = number "
            "WHERE url = ? AND source = ? AND kind = 'whole' AND revisits IS NULL "
            "ORDER BY records.rowid DESC LIMIT 1",
            (url, source),
        ).fetchone()
        return Filed(Entry(*row[:_WIDTH]), *row[_WIDTH:]) if row else None

    def spans(self, segment: int, after: int) -> list[range]:
        query = "SELECT start, stop FROM records WHERE segment = ? AND stop > ? ORDER BY start"
        return [range(*row) for row in self._db.execute(query, (segment, after))]

    def forget(self, segment: int, start: int) -> list[str]:
        """Drop a file's records from there on. Returns the URLs that this pass must fetch again."""
        where = "WHERE segment = ? AND start >= ?"
        query = f"SELECT task FROM records {where} AND pass = {_THIS_PASS}"
        lost = self._db.execute(f"SELECT url FROM urls WHERE id IN ({query})", (segment, start))
        again = [url for (url,) in lost]
        self._db.execute(f"DELETE FROM records {where}", (segment, start))
        return again

    def by_key(self) -> Iterator[Filed]:
        """The database sorts on disk. A revisit whose original is gone could not be replayed."""
        filed = (
            f"SELECT {_ENTRY}, name, start, length FROM records JOIN segments ON segment = number "
            "WHERE key != '' AND revisits"
        )
        # Given an OR, PostgreSQL would scan a large table once for each revisit.
        rows = self._db.stream(
            f"{filed} IS NULL UNION ALL {filed} IN (SELECT id FROM records) ORDER BY key, date"
        )
        return (Filed(Entry(*row[:_WIDTH]), *row[_WIDTH:]) for row in rows)

    def pages(self) -> Iterator[Entry]:
        query = f"SELECT {_ENTRY} FROM records WHERE title IS NOT NULL ORDER BY rowid"
        return (Entry(*row) for row in self._db.stream(query))

    def failures(self) -> Iterator[tuple[str, Problem]]:
        query = "SELECT url, reason, detail FROM urls WHERE verdict = ? ORDER BY url || ''"
        for url, reason, detail in self._db.stream(query, (Verdict.FAILED.value,)):
            # A sitemap's row has a mark in the place of a fragment.
            yield url.partition("#")[0], Problem(Reason[reason], detail)

    def _last(self, url: str, kind: str) -> Entry | None:
        row = self._db.execute(
            f"SELECT {_ENTRY} FROM records WHERE url = ? AND kind = ? AND revisits IS NULL "
            "ORDER BY rowid DESC LIMIT 1",
            (url, kind),
        ).fetchone()
        return Entry(*row) if row else None


def cdxj(records: Iterable[Filed]) -> Iterator[bytes]:
    """The records come sorted by key and date. Those of one second are put in byte order here."""
    group: list[bytes] = []
    last = None
    for entry, name, offset, length in records:
        start = f"{entry.key} {entry.date[:19].translate(_DATE_MARKS)} "
        if start != last:
            yield from sorted(group)
            group, last = [], start
        # pywb needs the numbers as strings.
        fields = {
            "url": entry.target,
            "mime": entry.mime,
            "status": str(entry.status),
            "digest": entry.digest,
            "length": str(length),
            "offset": str(offset),
            "filename": name,
        }
        group.append(f"{start}{json.dumps(fields)}\n".encode())
    yield from sorted(group)


def failures(problems: Iterable[tuple[str, Problem]]) -> Iterator[bytes]:
    for url, problem in problems:
        yield f"{url}\t{_CONTROL.sub(' ', problem.describe())}\n".encode(errors="replace")


def search_key(url: str) -> str:
    """Return the key under which an index lists a URL.

    CDXJ leaves much of it open, and a key that the replay tool would not make is never found. So
    these are pywb's rules. Its `surt` package looks up names in the DNS, and so is not used.
    """
    address, _, query = url.partition("?")
    _, _, authority, path = address.split("/", 3)
    host, _, port = authority.rpartition(":")
    if not port.isdecimal():
        host, port = authority, ""
    host = ",".join(reversed(_WWW.sub("", host.strip(".[]")).split(".")))
    segments: list[str] = []
    for segment in _escaped_once(path).split("/"):
        if segment == ".." and segments:
            segments.pop()
        elif segment not in ("", "."):
            segments.append(segment)
    key = f"{host}{port and ':'}{port})" + _SESSION_IN_PATH.sub("", "/" + "/".join(segments))
    if query := query and _SESSION_IN_QUERY.sub("", _escaped_once(query)):
        key += "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.split("=", 1)))
    return key


def _escaped_once(part: str) -> str:
    if _PLAIN.fullmatch(part):
        return part.lower()
    raw = part.encode()
    while raw != (bare := unquote_to_bytes(raw)):
        raw = bare
    return quote_from_bytes(raw, _SAFE).lower()
