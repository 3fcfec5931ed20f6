"""Keeps the `records` table: what an archive's files hold, from this pass and every earlier one."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Problem, Reason, Verdict
from sitecomb.store import notes
from sitecomb.store.database import marks
from sitecomb.store.state import State


class RecordFacts(NamedTuple):
    """Describes a record in the archive."""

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


class FiledRecord(NamedTuple):
    """Says in which of the archive's files a record is, and where."""

    entry: RecordFacts
    file: str
    offset: int
    length: int


class WrittenRecord(NamedTuple):
    """Says where a record has just been appended."""

    entry: RecordFacts
    segment: int
    start: int
    length: int  # of the record itself
    stop: int  # after its request too
    task: int | None


_ENTRY = ", ".join(RecordFacts._fields)
_WIDTH = len(RecordFacts._fields)
_THIS_PASS = notes.PASS.sql
_INSERT = (
    f"INSERT INTO records ({_ENTRY}, segment, start, length, stop, task, pass) "
    f"VALUES ({marks(_WIDTH + 6)})"
)


class WarcIndex:
    """Reads and writes the table."""

    def __init__(self, state: State) -> None:
        self._db = state.db
        self._state = state
        self._had_no_rows = self._db.execute("SELECT 1 FROM records LIMIT 1").fetchone() is None

    @cached_property
    def _was_empty(self) -> bool:
        """Whether no earlier pass has written a record. Ask only once the pass has begun."""
        return self._had_no_rows or self._state.is_in_first_pass

    def add(self, records: Iterable[WrittenRecord]) -> None:
        (this_pass,) = self._db.execute(f"SELECT {_THIS_PASS}").fetchone()
        self._db.write_all(_INSERT, ((*r.entry, *r[1:], this_pass) for r in records))

    def in_this_pass(self, wanted: Iterable[str]) -> set[tuple[str, str]]:
        """Return each of these URLs with each kind of record that this pass has of it."""
        query = f"SELECT url, kind FROM records WHERE url {self._db.dialect.one_of}"
        return set(self._db.execute(f"{query} AND pass = {_THIS_PASS}", (json.dumps([*wanted]),)))

    def has_text(self, entry: RecordFacts) -> bool:
        """Whether it is a text, or a rendered page, that the archive has already."""
        if entry.kind == "rendered" and (last := self._last(entry.url, entry.kind)):
            return (last.source, last.digest) == (entry.source, entry.digest)
        if entry.kind != "text" or (self._was_empty and not urls.index_pair(entry.url)):
            return False
        return any(text.digest == entry.digest for text in self.texts(entry.url, entry.source))

    def original(self, url: str) -> RecordFacts | None:
        """Return the last response that an earlier run stored whole, for a revisit to refer to."""
        return None if self._was_empty else self._last(url, "whole")

    def texts(self, url: str, source: str | None) -> list[RecordFacts]:
        """Return the WET records of that version of a page, or of its equal `index.html`."""
        found = (self._last(each, "text") for each in urls.index_pair(url) or [url])
        return [entry for entry in found if entry and entry.source == source]

    def bodies_of(self, url: str) -> list[FiledRecord]:
        """List the records that hold a version of the URL, from the oldest on."""
        rows = self._db.execute(
            f"SELECT {_ENTRY}, name, start, length FROM records JOIN segments ON segment = number "
            "WHERE url = ? AND kind = 'whole' AND revisits IS NULL AND source IS NOT NULL "
            "ORDER BY records.rowid",
            (url,),
        )
        return [FiledRecord(RecordFacts(*row[:_WIDTH]), *row[_WIDTH:]) for row in rows.fetchall()]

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

    def by_key(self) -> Iterator[FiledRecord]:
        """Yield the records in the order of a CDXJ index, less revisits whose original is gone."""
        filed = (
            f"SELECT {_ENTRY}, name, start, length FROM records JOIN segments ON segment = number "
            "WHERE key != '' AND revisits"
        )
        # Given an OR, PostgreSQL would scan a large table once for each revisit.
        rows = self._db.stream(
            f"{filed} IS NULL UNION ALL {filed} IN (SELECT id FROM records) ORDER BY key, date"
        )
        return (FiledRecord(RecordFacts(*row[:_WIDTH]), *row[_WIDTH:]) for row in rows)

    def pages(self) -> Iterator[RecordFacts]:
        query = f"SELECT {_ENTRY} FROM records WHERE title IS NOT NULL ORDER BY rowid"
        return (RecordFacts(*row) for row in self._db.stream(query))

    def failures(self) -> Iterator[tuple[str, Problem]]:
        query = "SELECT url, reason, detail FROM urls WHERE verdict = ? ORDER BY url || ''"
        for url, reason, detail in self._db.stream(query, (Verdict.FAILED.value,)):
            # A sitemap's row has a mark in the place of a fragment.
            yield url.partition("#")[0], Problem(Reason[reason], detail)

    def _last(self, url: str, kind: str) -> RecordFacts | None:
        row = self._db.execute(
            f"SELECT {_ENTRY} FROM records WHERE url = ? AND kind = ? AND revisits IS NULL "
            "ORDER BY rowid DESC LIMIT 1",
            (url, kind),
        ).fetchone()
        return RecordFacts(*row) if row else None
