"""Who is at work on a shared crawl, which worker crawls each host, and which may send to it.

A host's *owner* reads its queues. Any worker may need a request to it, when a redirect leads
there, so those who want to send line up, and the first in line has the *permit*. Every change is
made in a transaction. The questions need none.
"""

import json
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.store.database import Database
from sitecomb.store.postgres.connection import Connection


class Stage(StrEnum):
    WAITING = "waiting"  # to be let in
    OPENING = "opening"  # the first to arrive, which begins or resumes the pass
    CRAWLING = "crawling"
    DONE = "done"  # it has found the frontier empty, and sealed its files
    FINISHING = "finishing"  # the last, which writes indexes and manifests
    LEAVING = "leaving"  # it only reads its results


class WorkerRow(NamedTuple):
    id: int
    machine: str
    fetches: bool
    stage: Stage
    is_alive: bool  # if not, what it left is still to be repaired
    busy_hosts: int

    @property
    def is_at_work(self) -> bool:
        return self.is_alive and self.stage in (Stage.CRAWLING, Stage.DONE)


class WorkerRegistry:
    def __init__(self, db: Database) -> None:
        self._db = db

    def everyone(self) -> list[WorkerRow]:
        rows = self._db.execute(
            "SELECT id, machine, fetches = 1, stage, worker IS NOT NULL, busy "
            "FROM workers LEFT JOIN leases ON worker = id ORDER BY id"
        )
        return [WorkerRow(*row)._replace(stage=Stage(row[3])) for row in rows]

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


Lane = tuple[str, int]  # an origin, and the rank of one of its queues

_UNOWNED = "FROM hosts WHERE owner IS NULL AND name IN (SELECT host FROM lanes WHERE news > 0)"
_NEWS = "news > 0 AND host IN (SELECT name FROM hosts WHERE owner = ?)"
_GRANTED = (
    "waits = 1 AND worker = ? "
    "AND NOT EXISTS (SELECT 1 FROM permits WHERE host = p.host AND place < p.place)"
)


class Hosts:
    def __init__(self, db: Connection, worker: int) -> None:
        self._db = db
        self._worker = worker
        self._one_of = db.dialect.one_of

    def clear(self) -> None:
        self._db.execute("DELETE FROM lanes")
        self._db.execute("DELETE FROM hosts")

    def post(self, queued: Mapping[Lane, int]) -> None:
        """Tell the owners of these lanes, present or to come, that they have grown."""
        for (origin, rank), count in queued.items():
            host = urls.host(origin + "/")
            self._db.write("INSERT INTO hosts (name) VALUES (?) ON CONFLICT DO NOTHING", (host,))
            self._db.write(
                "INSERT INTO lanes VALUES (?, ?, ?, ?) "
                "ON CONFLICT (origin, rank) DO UPDATE SET news = lanes.news + excluded.news",
                (origin, rank, host, count),
            )
        # Or a second post would update these rows within the same statement.
        self._db.flush("lanes")

    def has_news(self) -> bool:
        query = f"SELECT 1 FROM lanes WHERE {_NEWS} LIMIT 1"
        return self._db.execute(query, (self._worker,)).fetchone() is not None

    def take_news(self) -> dict[Lane, int]:
        query = f"SELECT origin, rank, news FROM lanes WHERE {_NEWS}"
        news = {(origin, rank): n for origin, rank, n in self._db.execute(query, (self._worker,))}
        self._db.execute(f"UPDATE lanes SET news = 0 WHERE {_NEWS}", (self._worker,))
        return news

    def count_unowned(self) -> int:
        return int(self._db.execute(f"SELECT count(*) {_UNOWNED}").fetchone()[0])

    def claim(self, most: int) -> int:
        """How many it got. Their lanes then come as news."""
        query = f"UPDATE hosts SET owner = ? WHERE name IN (SELECT name {_UNOWNED} LIMIT ?)"
        return self._db.execute(query, (self._worker, most)).rowcount

    def release(self, names: Collection[str], queued: Mapping[Lane, int]) -> None:
        query = f"UPDATE hosts SET owner = NULL WHERE name {self._one_of}"
        self._db.execute(query, (json.dumps(list(names)),))
        self.post(queued)

    def release_all(self) -> None:
        """How much each lane still holds is not known, so its next owner is told to look."""
        self._db.execute(
            "UPDATE lanes l SET news = news + 1 FROM hosts WHERE name = host AND owner = ? AND "
            "EXISTS (SELECT 1 FROM urls WHERE verdict = 0 AND origin = l.origin AND rank = l.rank)",
            (self._worker,),
        )
        self._db.execute("UPDATE hosts SET owner = NULL WHERE owner = ?", (self._worker,))
        self._db.execute("DELETE FROM permits WHERE worker = ?", (self._worker,))

    def line_up(self, names: Iterable[str]) -> None:
        query = "INSERT INTO permits (host, worker, waits) VALUES (?, ?, 1)"
        self._db.write_all(query, ((name, self._worker) for name in names))

    def step_out(self, names: Collection[str]) -> None:
        query = f"DELETE FROM permits WHERE worker = ? AND host {self._one_of}"
        self._db.execute(query, (self._worker, json.dumps(list(names))))

    def is_any_granted(self) -> bool:
        query = f"SELECT 1 FROM permits p WHERE {_GRANTED} LIMIT 1"
        return self._db.execute(query, (self._worker,)).fetchone() is not None

    def take_granted(self) -> list[str]:
        """The hosts for which this worker has come to be first in line."""
        query = f"UPDATE permits p SET waits = 0 WHERE {_GRANTED} RETURNING host"
        return [host for (host,) in self._db.execute(query, (self._worker,))]

    def awaited(self) -> list[str]:
        """Hosts for which another worker is in line."""
        query = "SELECT host FROM permits WHERE waits = 1 AND worker != ?"
        return [host for (host,) in self._db.execute(query, (self._worker,))]
