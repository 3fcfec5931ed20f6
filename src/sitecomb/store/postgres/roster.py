"""Who is at work on a shared crawl, and at what stage."""

from enum import StrEnum
from typing import NamedTuple

from sitecomb.store.database import Database


class Stage(StrEnum):
    WAITING = "waiting"  # to be let in
    OPENING = "opening"  # the first to arrive, which begins or resumes the pass
    CRAWLING = "crawling"
    DONE = "done"  # it has found the frontier empty, and sealed its files
    FINISHING = "finishing"  # the last, which writes indexes and manifests
    LEAVING = "leaving"  # it only reads its results


class Worker(NamedTuple):
    id: int
    machine: str
    fetches: bool
    stage: Stage
    is_alive: bool  # if not, what it left is still to be repaired
    busy_hosts: int

    @property
    def is_at_work(self) -> bool:
        return self.is_alive and self.stage in (Stage.CRAWLING, Stage.DONE)


class Roster:
    def __init__(self, db: Database) -> None:
        self._db = db

    def everyone(self) -> list[Worker]:
        rows = self._db.execute(
            "SELECT id, machine, fetches = 1, stage, worker IS NOT NULL, busy "
            "FROM workers LEFT JOIN leases ON worker = id ORDER BY id"
        )
        return [Worker(*row)._replace(stage=Stage(row[3])) for row in rows]

    def has_lapsed(self, worker: int) -> bool:
        """Whether its lease has run out, even if no other worker is there to take it away."""
        query = "SELECT 1 FROM leases WHERE worker = ? AND until > now()"
        return self._db.execute(query, (worker,)).fetchone() is None

    def move(self, worker: int, stage: Stage) -> None:
        self._db.execute("UPDATE workers SET stage = ? WHERE id = ?", (stage.value, worker))

    def declare(self, worker: int, busy_hosts: int) -> None:
        self._db.execute("UPDATE workers SET busy = ? WHERE id = ?", (busy_hosts, worker))

    def strike(self, worker: int) -> None:
        self._db.execute("DELETE FROM leases WHERE worker = ?", (worker,))
        self._db.execute("DELETE FROM workers WHERE id = ?", (worker,))
