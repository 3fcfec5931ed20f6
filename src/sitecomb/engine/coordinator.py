"""Holds what a run does differently when it has the crawl to itself and when it shares it.

These are the classes for a run alone. `features.cluster` has their subclasses.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from math import inf

from sitecomb.common.errors import CrawlError
from sitecomb.common.model import Outcome
from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.end_of_pass import EndOfPass, StepContext
from sitecomb.engine.passes import Pass
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.engine.workspace import Workspace, open_workspace


@dataclass(eq=False)
class Coordinator:
    """Begins the pass, opens its transactions, and decides when the crawl is over."""

    workspace: Workspace
    current_pass: Pass
    scheduler: Scheduler
    committer: Committer
    stats: RunStats

    def __post_init__(self) -> None:
        self.state = self.workspace.state
        self.due = inf  # when `keep_in_touch` or `is_over` next has something to do
        self.is_dismissed = False
        parts = self.workspace.storages, self.current_pass, self.committer, self.stats
        context = StepContext(self.workspace.plan, self.state, *parts, self.transaction)
        self.end_of_pass: EndOfPass = EndOfPass(context)

    def begin(self) -> None:
        """Resume the pass, or start a new one."""
        with self.transaction():
            self.current_pass.begin(self.workspace.config_hash)
            self.stats.count_earlier_runs()
        self.current_pass.update_address_guard(ask=True)
        self.current_pass.report_start(self.stats.done, self.stats.queued)
        self.stats.open_log(self.current_pass.roots, is_new_run=True)

    @contextmanager
    def transaction(self, batch: Sequence[Outcome] = ()) -> Iterator[None]:
        """Open a transaction that records this batch, and tell the scheduler what it queues."""
        queued = self.current_pass.discovery.queued
        with self.state.transaction():
            yield
            self.current_pass.discovery.end_batch()
        for (origin, rank), count in queued.items():
            self.scheduler.announce(origin, rank, count)
        self.stats.queued += queued.total()
        queued.clear()

    def may_commit(self, *, is_full: bool) -> bool:
        """Whether a batch that is ready may be committed now."""
        return True

    def keep_in_touch(self, now: float) -> bool:
        """Keep in touch with the other workers, and say whether they have committed anything."""
        self.due = inf
        return False

    def is_over(self) -> bool:
        """Do what is left when no request is under way, and say whether that was nothing."""
        due = None if self.state.frontier.has_queued() else self.end_of_pass.take_turn()
        self.due = inf if due is None else due
        return due is None

    def claim_finish(self, error: str | None) -> bool:
        """Say whether this run, which has stopped crawling, is the one to finish the outputs."""
        return True

    def end(self, *, is_finished: bool) -> None:
        """Record how the pass stands. Only the run that has finished the outputs does."""
        with self.state.transaction():
            self.current_pass.end(is_finished=is_finished and self.end_of_pass.is_walked)


class Backend:
    """Opens the state of a run. This one is on this machine, and the run has it to itself."""

    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        self._workspace = stack.enter_context(open_workspace(plan))
        self.state = self._workspace.state

    @contextmanager
    def join(self) -> Iterator[Workspace]:
        """Become one of the crawl's workers."""
        yield self._workspace

    def coordinator(
        self, current_pass: Pass, scheduler: Scheduler, committer: Committer, stats: RunStats
    ) -> Coordinator:
        """Make the coordinator of the worker that has just joined."""
        return Coordinator(self._workspace, current_pass, scheduler, committer, stats)

    def has_begun(self) -> None:
        """Act on the pass having begun."""

    def has_lost_lease(self, error: CrawlError) -> bool:
        """Whether the error only means that the run must join again."""
        return False
