"""The state that several workers share. A transaction is refused to one that was given up."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sitecomb.store.database import LeaseLost
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.postgres.frontier import SharedFrontier
from sitecomb.store.state import STREAK_OF, State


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
        """Without sending the droughts that are held back, a row at a time."""
        if family in self._streaks:
            return self._streaks[family]
        return tuple(self.db.execute_ahead(STREAK_OF, (family,)).fetchone() or ())

    def set_streak(self, family: str, streak: tuple[int, ...]) -> None:
        super().set_streak(family, streak)
        self._streaks[family] = streak

    def read_totals(self) -> Totals:
        self.totals = Totals(*self.db.execute(f"SELECT {_TOTALS} FROM crawl").fetchone())
        return self.totals
