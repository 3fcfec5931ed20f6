"""What a crawl notes about itself, for those who look into it: its job, its runs and its traffic.

Time here is the pass's own: seconds spent running, over all its runs. A night between two runs
leaves no gap in it, and setting the system's clock does not disturb it.
"""

import time
from dataclasses import asdict, dataclass, field
from math import inf
from typing import Any

from sitecomb.store import migrations, notes
from sitecomb.store.state import State

_RESTARTS_KEPT = 50
_ADD_TRAFFIC = (
    "INSERT INTO traffic (host, second, requests, refusals, bytes, allowed_rate) "
    "VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (second, host) DO UPDATE SET "
    "requests = traffic.requests + excluded.requests, bytes = traffic.bytes + excluded.bytes, "
    "refusals = traffic.refusals + excluded.refusals, allowed_rate = CASE "
    "WHEN traffic.allowed_rate >= excluded.allowed_rate THEN traffic.allowed_rate "
    "WHEN traffic.allowed_rate < excluded.allowed_rate THEN excluded.allowed_rate END"
)


@dataclass(frozen=True, slots=True)
class JobInfo:
    """The job, less all that could be secret."""

    seeds: list[str] = field(default_factory=list)  # the first few
    seed_count: int = 0
    roots: list[str] = field(default_factory=list)  # the first few
    root_count: int = 0
    outputs: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    # Each output's folder, as seen from the state's.
    folders: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, state: State) -> "JobInfo":
        return cls(**migrations.job_info(state.get(notes.JOB)))


@dataclass(slots=True)
class RunHistory:
    started: float | None = None  # by the system's clock, as `updated` is
    updated: float | None = None
    seconds: float = 0.0
    runs: int = 0
    restarts: list[float] = field(default_factory=list)  # when the latest runs began
    ending: str | None = None  # None while the last run goes on, and if it was killed

    @classmethod
    def of(cls, state: State) -> "RunHistory":
        return cls(**state.get(notes.RUNS))


@dataclass(slots=True)
class _Second:
    requests: int = 0
    refusals: int = 0
    bytes: int = 0
    gap: float = inf  # the least time between requests that was allowed during it


class RunLog:
    """Counts in memory, so that a request costs no statement."""

    def __init__(self, state: State, now: float) -> None:
        self._state = state
        self._history = RunHistory.of(state)
        self._zero = now - self._history.seconds
        self._unwritten: dict[tuple[str, int], _Second] = {}
        self.written_at = now

    def begin_run(self, job_info: JobInfo, now: float) -> None:
        """A worker that joins others is part of their run."""
        history = self._history
        if history.runs:
            history.restarts = [*history.restarts, history.seconds][-_RESTARTS_KEPT:]
        history.started = history.started or time.time()
        history.runs += 1
        self._state.set(notes.JOB, asdict(job_info))
        self.write(now)

    def count(self, host: str, sent_at: float, gap: float, size: int, is_refusal: bool) -> None:
        key = (host, int(sent_at - self._zero))
        second = self._unwritten.get(key)
        if second is None:
            second = self._unwritten[key] = _Second()
        second.requests += 1
        second.refusals += is_refusal
        second.bytes += size
        if gap < second.gap:
            second.gap = gap

    def write(self, now: float, ending: str | None = None) -> None:
        history = self._history
        history.updated, history.seconds, history.ending = time.time(), now - self._zero, ending
        rows = [
            (*key, s.requests, s.refusals, s.bytes, 1 / s.gap if s.gap else None)
            for key, s in self._unwritten.items()
        ]
        with self._state.transaction():
            self._state.db.write_all(_ADD_TRAFFIC, rows)
            self._state.set(notes.RUNS, asdict(history))
        self._unwritten.clear()
        self.written_at = now
