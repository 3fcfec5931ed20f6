"""What a run does differently when it has the crawl to itself and when it shares it.

`Coordinator` is the run alone. `engine.cluster.coordinator` has the other.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import inf
from typing import NamedTuple

from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.passes import Pass
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.review import Review
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.engine.workspace import Workspace, open_workspace
from sitecomb.errors import CrawlError
from sitecomb.model import Outcome
from sitecomb.net.guard import AddressGuard
from sitecomb.observer import Observer
from sitecomb.scope import Scope


class Parts(NamedTuple):
    plan: Plan
    space: Workspace
    observer: Observer
    scope: Scope
    guard: AddressGuard
    budget: Budget
    stats: RunStats
    discovery: Discovery
    scheduler: Scheduler
    committer: Committer
    review: Review


class Coordinator:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.state = parts.space.state
        self.current_pass = Pass(parts.plan, self.state, parts.scope, parts.discovery)
        # When `keep_in_touch` or `is_over` next has something to do.
        self.due = inf
        self.is_called_off = False
        self._knows_private = parts.guard.is_open

    def begin(self) -> None:
        parts, stats = self.parts, self.parts.stats
        with self.transaction():
            self.current_pass.begin(parts.space.shape)
            stats.count_earlier_runs()
        self.share_the_guard(ask=True)
        self.current_pass.introduce(parts.observer, stats.done, stats.queued)
        stats.open_logbook(self.state, parts.plan, parts.scope.roots, is_new_run=True)

    @contextmanager
    def transaction(self, batch: Sequence[Outcome] = ()) -> Iterator[None]:
        """One that may queue URLs, and records that batch."""
        queued = self.parts.discovery.queued
        with self.state.transaction(), self.state.frontier.hiding_what_is_queued():
            yield
        for (origin, rank), count in queued.items():
            self.parts.scheduler.announce(origin, rank, count)
        self.parts.stats.queued += queued.total()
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

    def claim_finish(self, error: str | None) -> bool:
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
            self.state.set("seed_is_private", True)
        elif ask and not guard.is_open:
            guard.is_open = bool(self.state.get("seed_is_private"))
        self._knows_private = guard.is_open


class Posting(NamedTuple):
    space: Workspace
    crew: Callable[[Parts], Coordinator]


class Backend:
    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        self._space = stack.enter_context(open_workspace(plan))
        self.state = self._space.state

    @contextmanager
    def enter(self) -> Iterator[Posting]:
        yield Posting(self._space, Coordinator)

    def has_begun(self) -> None:
        pass

    def has_lost_lease(self, error: CrawlError) -> bool:
        """Whether the run may enter again and carry on."""
        return False
