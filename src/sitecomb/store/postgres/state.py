"""The state that several workers share. A transaction is refused to one that was given up."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Role, Task
from sitecomb.store.database import LeaseLost, marks
from sitecomb.store.frontier import COLUMNS, Frontier, Record, record_of, values_of
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.state import STREAK_OF, State

_NAMES = f"{COLUMNS}, verdict, origin, id".split(", ")
_INSERT = f"INSERT INTO urls ({', '.join(_NAMES)}) VALUES ({marks(len(_NAMES))})"
_UPSERT = f"{_INSERT} ON CONFLICT (id) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in _NAMES[1:-2]
)
_MOST_HELD = 20_000


class SharedFrontier(Frontier):
    """The frontier, for a database that is a round trip away and has other writers.

    Within a transaction nobody else writes, so each record is read at most once and written once.
    """

    def __init__(self, db: Connection) -> None:
        self._db = self._connection = db
        # What this transaction knows of each URL; None outside one.
        self._held: dict[str, Record | None] | None = None

    def begin(self, next_number: int) -> None:
        """Ids and turns come from one count, which the workers pass on to each other."""
        self._turns = itertools.count(next_number)
        self._held = {}

    def go_on_after_restoring(self) -> None:
        """That count never starts again."""

    def next_number(self) -> int:
        return next(self._turns)

    def end(self) -> None:
        self._held = None

    def preload(self, wanted: Iterable[str]) -> None:
        assert self._held is not None
        if len(self._held) > _MOST_HELD:
            self._connection.flush()
            self._held.clear()
        if missing := [url for url in wanted if url not in self._held]:
            self._held.update(dict.fromkeys(missing))
            # No write is held back for a URL that is not held.
            for record in map(record_of, self._connection.execute_ahead(*self._lookup(missing))):
                self._held[record.url] = record

    def add(self, records: Iterable[Record], origin: str | None = None) -> None:
        for record in records:
            record.id = self.next_number()
            self.save(record)

    def save(self, record: Record) -> None:
        assert self._held is not None
        self._held[record.url] = copy(record)
        row = (*values_of(record), urls.origin(record.url), record.id)
        self._connection.write(_UPSERT, row, key=record.id)

    def save_ending(self, record: Record) -> None:
        stored = self.find(record.url)
        assert stored
        stored.reason, stored.detail = record.reason, record.detail
        stored.has_links = record.has_links
        self.save(stored)

    def current(self, task: Task) -> Record:
        """Another worker may have found a better way to it."""
        record = self.find(task.url)
        assert record
        return record

    def find(self, url: str) -> Record | None:
        return next(self.find_all([url]), None)

    def pages_among(self, wanted: Sequence[str]) -> set[str]:
        return {record.url for record in self.find_all(wanted) if record.role >= Role.PAGE}

    def find_all(self, wanted: Sequence[str]) -> Iterator[Record]:
        if self._held is None:
            return super().find_all(wanted)
        self.preload(wanted)
        return iter([copy(record) for url in wanted if (record := self._held.get(url))])


class Totals(NamedTuple):
    """Running counts of the whole crawl, so that showing its progress costs no scan."""

    done: int = 0
    failed: int = 0
    queued: int = 0
    requests: int = 0
    bytes: int = 0

    def plus(self, other: "Totals", times: int = 1) -> "Totals":
        return Totals(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))


_TOTALS = ", ".join(Totals._fields)
_FENCE = f"SELECT next_number, {_TOTALS} FROM crawl, leases WHERE worker = ?"
_PASS_ON = f"UPDATE crawl SET (next_number, {_TOTALS}) = (?, ?, ?, ?, ?, ?)"


class SharedState(State):
    is_shared = True
    db: Connection
    frontier: SharedFrontier

    def __init__(self, db: Connection, scratch: Path = Path()) -> None:
        """`scratch` is a folder on this machine, for a crawl that has no output folder."""
        super().__init__(db, SharedFrontier(db))
        self.scratch = scratch
        # As last read. A transaction stores what it makes of them.
        self.totals = Totals()
        self._streaks: dict[str, tuple[int, ...]] = {}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.db.transaction():
            row = self.db.execute(_FENCE, (self.worker,)).fetchone()
            if row is None:
                raise LeaseLost.by_the_others()
            self.totals = Totals(*row[1:])
            self.frontier.begin(row[0])
            try:
                yield
                self.db.execute(_PASS_ON, (self.frontier.next_number(), *self.totals))
            finally:
                self.frontier.end()
                self._streaks.clear()

    def streak(self, family: str) -> tuple[int, ...]:
        """Read it without sending the streaks that are held back, a row at a time."""
        if family in self._streaks:
            return self._streaks[family]
        return tuple(self.db.execute_ahead(STREAK_OF, (family,)).fetchone() or ())

    def set_streak(self, family: str, streak: tuple[int, ...]) -> None:
        super().set_streak(family, streak)
        self._streaks[family] = streak

    def read_totals(self) -> Totals:
        self.totals = Totals(*self.db.execute(f"SELECT {_TOTALS} FROM crawl").fetchone())
        return self.totals
