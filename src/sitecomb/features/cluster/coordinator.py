"""Makes a run one worker of several, which shares out what it finds and agrees on the end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf
from time import perf_counter

from sitecomb.common.model import Outcome, Verdict
from sitecomb.common.units import show_count
from sitecomb.engine.coordinator import Coordinator
from sitecomb.features.cluster.hosts import HostAssigner, Permits
from sitecomb.features.cluster.ray_workers import RayWorkers
from sitecomb.features.cluster.recovery import Recovery, recover
from sitecomb.store import notes
from sitecomb.store.database import LeaseLost
from sitecomb.store.postgres.lease import Lease
from sitecomb.store.postgres.state import SharedState, Totals
from sitecomb.store.postgres.workers import Hosts, Stage, WorkerRegistry

_SYNC_EVERY = 0.2
_SOON = 0.01
# The workers commit in turn, and a turn has a fixed cost. So while there are requests to make
# in the meantime, a batch is left to grow: for so long for each worker, up to a bound. A larger
# one would hold up this worker's own requests for longer.
_GROWTH, _MOST_GROWTH = 0.08, 1.0
_PASSIVE = (Stage.WAITING, Stage.DONE, Stage.LEAVING)


@dataclass(eq=False, kw_only=True)
class ClusterCoordinator(Coordinator):
    """Coordinates one worker with the others, through the database alone."""

    state: SharedState = field(init=False)
    lease: Lease
    is_first: bool
    ray_workers: RayWorkers | None  # those that it leads, in which case it fetches nothing
    leader: str | None  # the token of its leader, if it runs on Ray

    def __post_init__(self) -> None:
        super().__post_init__()
        workspace, scheduler = self.workspace, self.scheduler
        state, self._me = self.state, self.lease.worker
        self._workers, self._hosts = WorkerRegistry(state.db), Hosts(state.db, self._me)
        self._assigner = HostAssigner(state, self._hosts, scheduler, workspace.storages.values())
        self._permits = Permits(state, self._hosts, scheduler, self.lease)
        self._recovery = Recovery(workspace.plan, state)
        self._stage = Stage.OPENING if self.is_first else Stage.CRAWLING
        self._synced_at = self._committed_at = self.due = -inf
        self._may_end = False
        self._shared = Totals(requests=self.stats.requests, bytes=self.stats.budget.bytes)
        self._shown, self._growth = Totals(), _GROWTH

    def begin(self) -> None:
        stats = self.stats
        if self.is_first:
            with self.state.transaction():
                self.current_pass.begin(self.workspace.config_hash)
                stats.count_earlier_runs()
                queued = self.current_pass.discovery.queued
                self._hosts.clear()
                self._hosts.post(queued)
                self.state.totals = Totals(stats.done, stats.failed, queued.total())
                queued.clear()
            self.stats.observer.note(f"sharing this crawl in {self.state.db.url}")
            self.current_pass.report_start(stats.done, self.state.totals.queued)
        else:
            self.current_pass.catch_up()
            others = len(self._fetching() - {self._me})
            stats.observer.note(f"joining {show_count(others, 'worker')} in {self.state.db.url}")
        self.current_pass.update_address_guard(ask=True)
        self._show(self.state.read_totals())
        stats.open_log(self.current_pass.roots, is_new_run=self.is_first)
        self._move(Stage.CRAWLING)

    @contextmanager
    def transaction(self, batch: Sequence[Outcome] = ()) -> Iterator[None]:
        state, discovery = self.state, self.current_pass.discovery
        queued, foreseen = discovery.queued, discovery.foresee(batch)
        self.current_pass.update_address_guard()
        with state.transaction():
            self.current_pass.catch_up()
            state.frontier.preload(foreseen)
            yield
            discovery.end_batch()
            own = self._assigner.post_foreign(queued)
            verdicts = [outcome.reason.verdict for outcome in batch]
            done, failed = verdicts.count(Verdict.DONE), verdicts.count(Verdict.FAILED)
            self._add_to_totals(Totals(done, failed, queued.total() - len(batch)))
        if len(own) < len(queued) and self.scheduler.is_idle:
            # It may itself be the one to claim what it has just posted.
            self.due = min(self.due, self._synced_at + _SOON)
        queued.clear()
        self._assigner.announce(own)
        self._assigner.committed(batch)
        self._committed_at = perf_counter()

    def may_commit(self, *, is_full: bool) -> bool:
        is_due = perf_counter() >= self._committed_at + self._growth
        return is_due or is_full or self.scheduler.is_starved

    def keep_in_touch(self, now: float) -> bool:
        if self._permits.has_new_needs:
            self.due = min(self.due, self._synced_at + _SOON)
        if now < self.due:
            return False
        self._synced_at, self.due, self._may_end = now, now + _SYNC_EVERY, True
        everyone = self._workers.everyone()
        if not any(worker.id == self._me and worker.is_alive for worker in everyone):
            raise LeaseLost.by_the_others()
        self._growth = min(_GROWTH * len(everyone), _MOST_GROWTH)
        # One is enough, and several would each copy the same files.
        if self._me == min((w.id for w in everyone if w.is_at_work), default=None):
            for worker in self._recovery.advance(everyone):
                self.stats.observer.note(f"taking over from worker {worker.id} on {worker.machine}")
        self.current_pass.update_address_guard(ask=True)
        if self.ray_workers:
            self.is_dismissed = self.ray_workers.has_gone() and self.state.frontier.has_queued()
            self.stats.budget.spent_elsewhere = self.ray_workers.budget
        else:
            self._work_with_the_others(now)
        before = self._shown
        self._show(self.state.read_totals())
        return self._shown != before

    def is_over(self) -> bool:
        if self.stats.budget.spent:
            # A URL that is paid for may have led to a host whose permit is still to come.
            return not self.scheduler.unpermitted
        may_end, self._may_end = self._may_end, False
        if not may_end or self.state.frontier.has_queued():
            return False
        if self.end_of_pass.is_due:
            self._end_the_pass()
            return False
        self._seal()
        with self.state.transaction():
            if self.ray_workers:
                self.ray_workers.check(self.state)
            if not (self.state.frontier.has_queued() or self.end_of_pass.is_due):
                is_finished = self.state.get(notes.IS_FINISHED)
                self._move(Stage.LEAVING if is_finished else self._next(_PASSIVE, Stage.DONE))
        return self._stage in (Stage.FINISHING, Stage.LEAVING)

    def claim_finish(self, error: str | None) -> bool:
        if self._stage in (Stage.CRAWLING, Stage.DONE):
            if self.ray_workers:
                self.ray_workers.dismiss(self.state)
            self._seal()
            with self.state.transaction():
                self._add_to_totals(Totals())
                if error and self.leader:
                    RayWorkers.halt(self.state, self.leader, error)
                stage = self._next((Stage.WAITING, Stage.LEAVING), Stage.LEAVING)
                stage = Stage.LEAVING if self.state.get(notes.IS_FINISHED) else stage
                self._move(stage)
                if stage is Stage.LEAVING:
                    # Those who go on must find its files in place.
                    recover(self.workspace.plan, self.state, self._me)
        self._show(self.state.read_totals())
        return self._stage is Stage.FINISHING

    def end(self, *, is_finished: bool) -> None:
        """Also release the others, who would have written the outputs had this worker died."""
        with self.state.transaction():
            self.current_pass.end(is_finished=is_finished and self.end_of_pass.is_walked)
            self._move(Stage.LEAVING)
        if self.ray_workers:
            self.ray_workers.dismiss(self.state)

    def _end_the_pass(self) -> None:
        """Have one worker take the steps that end the pass, while the others wait for it."""
        if self._me == min(self._fetching(), default=self._me):
            self._move(Stage.CRAWLING)
            self.end_of_pass.take_turn()
            self.due = min(self.due, self._synced_at + _SOON)

    def _work_with_the_others(self, now: float) -> None:
        if not self.stats.budget.spent:
            self._assigner.balance(now)
        if self._stage is Stage.DONE and self._assigner.has_work:
            self._move(Stage.CRAWLING)
        self._permits.renew(now)
        if self.leader:
            self.is_dismissed = RayWorkers.has_dismissed(self.state, self.leader)

    def _fetching(self) -> set[int]:
        return {w.id for w in self._workers.everyone() if w.is_at_work and w.fetches}

    def _next(self, passive: Sequence[Stage], otherwise: Stage) -> Stage:
        """Return the next stage: finishing, if no other worker has work or unrecovered files."""
        others = [worker for worker in self._workers.everyone() if worker.id != self._me]
        is_last = all(worker.is_alive and worker.stage in passive for worker in others)
        return Stage.FINISHING if is_last and not self.leader else otherwise

    def _move(self, stage: Stage) -> None:
        if stage is not self._stage:
            self._workers.move(self._me, stage)
            self._stage = stage

    def _seal(self) -> None:
        if self._stage is Stage.CRAWLING:
            self.workspace.seal()

    def _add_to_totals(self, change: Totals) -> None:
        own = Totals(requests=self.stats.requests, bytes=self.stats.budget.bytes)
        self.state.totals = self.state.totals.plus(change).plus(own).plus(self._shared, times=-1)
        self._shared = own

    def _show(self, totals: Totals) -> None:
        stats, self._shown = self.stats, totals
        stats.done, stats.failed, stats.queued = totals[:3]
        stats.requests_elsewhere = totals.requests - self._shared.requests
        stats.bytes_elsewhere = totals.bytes - self._shared.bytes
