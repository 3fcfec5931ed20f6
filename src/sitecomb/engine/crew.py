"""What a run does differently when it has the crawl to itself and when it shares it.

`Crew` is the run alone. `engine.cluster.member` has the other.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

from sitecomb.engine.budget import Budget
from sitecomb.engine.commit import Committer
from sitecomb.engine.discovery import Discovery
from sitecomb.engine.fetching.scheduler import Scheduler
from sitecomb.engine.meter import Meter
from sitecomb.engine.observer import Observer
from sitecomb.engine.passes import Pass
from sitecomb.engine.plan import Plan
from sitecomb.engine.quarantine.review import Review
from sitecomb.engine.workspace import Workspace
from sitecomb.model import Outcome
from sitecomb.net.guard import AddressGuard
from sitecomb.scope import Scope


class Parts(NamedTuple):
    plan: Plan
    space: Workspace
    observer: Observer
    scope: Scope
    guard: AddressGuard
    budget: Budget
    meter: Meter
    discovery: Discovery
    scheduler: Scheduler
    committer: Committer
    review: Review


class Crew:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.state = parts.space.state
        self.current_pass = Pass(parts.plan, self.state, parts.scope, parts.discovery)
        # When `keep_in_touch` or `is_over` next has something to do.
        self.due = inf
        self.is_called_off = False
        self._knows_private = parts.guard.is_open

    def begin(self) -> None:
        parts, meter = self.parts, self.parts.meter
        with self.transaction():
            self.current_pass.begin(parts.space.shape)
            meter.count_earlier_runs()
        self.share_the_guard(ask=True)
        self.current_pass.introduce(parts.observer, meter.done, meter.queued)
        meter.open_logbook(self.state, parts.plan, parts.scope.roots, is_new_run=True)

    @contextmanager
    def transaction(self, batch: Sequence[Outcome] = ()) -> Iterator[None]:
        """One that may queue URLs, and records that batch."""
        queued = self.parts.discovery.queued
        with self.state.transaction(), self.state.frontier.hiding_what_is_queued():
            yield
        for (origin, rank), count in queued.items():
            self.parts.scheduler.announce(origin, rank, count)
        self.parts.meter.queued += queued.total()
        queued.clear()

    def can_commit(self, backlog: int) -> bool:
        return self.parts.committer.is_ready(backlog)

    def keep_in_touch(self, now: float) -> bool:
        """True if others have committed something."""
        self.due = inf
        return False

    def is_over(self) -> bool:
        """Asked when this run has nothing in hand."""
        if self.current_pass.must_replay:
            with self.transaction():
                self.current_pass.replay_some()
        elif not self.parts.review.step(self.transaction):
            return True
        self.due = -inf
        return False

    def has_last_word(self, error: str | None) -> bool:
        """Whether this run, which has stopped crawling, is the one to finish the outputs."""
        return True

    def end(self, *, is_finished: bool) -> None:
        """Only by the one that has the last word."""
        with self.state.transaction():
            self.current_pass.end(is_finished=is_finished)

    def share_the_guard(self, *, ask: bool = False) -> None:
        """A seed that proves to be on a private address opens the guard for the whole pass."""
        guard = self.parts.guard
        if guard.is_open and not self._knows_private:
            self.state.note("seed_is_private", True)
        elif ask and not guard.is_open:
            guard.is_open = bool(self.state.recall("seed_is_private"))
        self._knows_private = guard.is_open
