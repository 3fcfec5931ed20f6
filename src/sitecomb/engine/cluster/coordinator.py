"""A run as one worker of several: sharing out what it finds, and agreeing on the end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from time import perf_counter
from typing import NamedTuple

from sitecomb.engine.cluster.hosts import HostAssigner, Permits
from sitecomb.engine.cluster.ray_workers import RayWorkers
from sitecomb.engine.cluster.recovery import Recovery, recover
from sitecomb.engine.coordinator import Coordinator, Parts
from sitecomb.model import Outcome, Verdict
from sitecomb.store.database import LeaseLost
from sitecomb.store.postgres.lease import Lease
from sitecomb.store.postgres.state import SharedState, Totals
from sitecomb.store.postgres.workers import Hosts, Stage, WorkerRegistry
from sitecomb.units import show_count

_SYNC_EVERY = 0.2
_SOON = 0.01
# The workers commit in turn, and a turn has a fixed cost. So while there are requests to make
# in the meantime, a batch is left to grow: for so long for each worker, up to a bound. A larger
# one would hold up this worker's own requests for longer.
_GROWTH, _MOST_GROWTH = 0.08, 1.0
_PASSIVE = (Stage.WAITING, Stage.DONE, Stage.LEAVING)


class Seat(NamedTuple):
    """On what terms a worker was let in."""

    state: SharedState
    lease: Lease
    is_first: bool
    ray_workers: RayWorkers | None  # the workers that this one leads, fetching nothing itself
    leader: str | None  # the token of the fleet that this one is in


class ClusterCoordinator(Coordinator):
    state: SharedState

    def __init__(self, parts: Parts, seat: Seat) -> None:
        super().__init__(parts)
        self._seat, self._me = seat, seat.lease.worker
        self._workers, self._hosts = WorkerRegistry(seat.state.db), Hosts(seat.state.db, self._me)
        publisher = parts.space.store.publisher if parts.space.store else None
        self._assigner = HostAssigner(seat.state, self._hosts, parts.scheduler, publisher)
        self._permits = Permits(
            parts.plan.job, seat.state, self._hosts, parts.scheduler, seat.lease
        )
        self._recovery = Recovery(parts.plan, seat.state)
        self._stage = Stage.OPENING if seat.is_first else Stage.CRAWLING
        self._synced_at = self._committed_at = self.due = -inf
        self._may_end = False
        self._shared = Totals(requests=parts.stats.requests, bytes=parts.budget.bytes)
        self._shown, self._growth = Totals(), _GROWTH

    def begin(self) -> None:
        parts, stats = self.parts, self.parts.stats
        if self._seat.is_first:
            with self.state.transaction():
                self.current_pass.begin(parts.space.shape)
                stats.count_earlier_runs()
                queued = parts.discovery.queued
                self._hosts.clear()
                self._hosts.post(queued)
                self.state.totals = Totals(stats.done, stats.failed, queued.total())
                queued.clear()
            parts.observer.note(f"sharing this crawl in {self.state.db.url}")
            self.current_pass.introduce(parts.observer, stats.done, self.state.totals.queued)
        else:
            self.current_pass.catch_up()
            others = sum(
                w.is_at_work and w.fetches for w in self._workers.everyone() if w.id != self._me
            )
            parts.observer.note(f"joining {show_count(others, 'worker')} in {self.state.db.url}")
        self.share_the_guard(ask=True)
        self._show(self.state.read_totals())
        is_new_run = self._seat.is_first
        stats.open_logbook(self.state, parts.plan, parts.scope.roots, is_new_run=is_new_run)
        self._move(Stage.CRAWLING)

    @contextmanager
    def transaction(self, batch: Sequence[Outcome] = ()) -> Iterator[None]:
        parts, state = self.parts, self.state
        queued, foreseen = parts.discovery.queued, parts.discovery.foresee(batch)
        self.share_the_guard()
        with state.transaction():
            self.current_pass.catch_up()
            state.frontier.preload(foreseen)
            yield
            own = self._assigner.post_foreign(queued)
            verdicts = [outcome.reason.verdict for outcome in batch]
            done, failed = verdicts.count(Verdict.DONE), verdicts.count(Verdict.FAILED)
            self._add_to_totals(Totals(done, failed, queued.total() - len(batch)))
        if len(own) < len(queued):
            self._hurry_if_idle()
        queued.clear()
        self._assigner.announce(own)
        self._assigner.committed(batch)
        self._committed_at = perf_counter()

    def can_commit(self, backlog: int) -> bool:
        committer = self.parts.committer
        if not committer.is_ready(backlog):
            return False
        is_due = perf_counter() >= self._committed_at + self._growth
        return is_due or committer.is_full or self.parts.scheduler.is_starved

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
                self.parts.observer.note(f"taking over from worker {worker.id} on {worker.machine}")
        self.share_the_guard(ask=True)
        if self._seat.ray_workers:
            self.is_called_off = (
                self._seat.ray_workers.has_gone() and self.state.frontier.has_queued()
            )
            self.parts.budget.spent_elsewhere = self._seat.ray_workers.budget
        else:
            self._work_with_the_others(now)
        before = self._shown
        self._show(self.state.read_totals())
        return self._shown != before

    def is_over(self) -> bool:
        if self.parts.budget.spent:
            # A URL that is paid for may have led to a host whose permit is still to come.
            return not self.parts.scheduler.unpermitted
        may_end, self._may_end = self._may_end, False
        if not may_end or self.state.frontier.has_queued():
            return False
        if self.current_pass.must_replay:
            with self.transaction():
                self.current_pass.replay_some()
            self.due = -inf
            return False
        if self.state.quarantine:
            self._review()
            return False
        self._seal()
        with self.state.transaction():
            if self._seat.ray_workers:
                self._seat.ray_workers.check(self.state)
            state = self.state
            if not (
                state.frontier.has_queued() or self.current_pass.must_replay or state.quarantine
            ):
                is_finished = self.state.get("finished")
                self._move(Stage.LEAVING if is_finished else self._next(_PASSIVE, Stage.DONE))
        return self._stage in (Stage.FINISHING, Stage.LEAVING)

    def claim_finish(self, error: str | None) -> bool:
        if self._stage in (Stage.CRAWLING, Stage.DONE):
            if self._seat.ray_workers:
                self._seat.ray_workers.dismiss(self.state)
            self._seal()
            with self.state.transaction():
                self._add_to_totals(Totals())
                if error and self._seat.leader:
                    RayWorkers.halt(self.state, self._seat.leader, error)
                stage = self._next((Stage.WAITING, Stage.LEAVING), Stage.LEAVING)
                stage = Stage.LEAVING if self.state.get("finished") else stage
                self._move(stage)
                if stage is Stage.LEAVING:
                    # Those who go on must find its files in place.
                    recover(self.parts.plan, self.state, self._me)
        self._show(self.state.read_totals())
        return self._stage is Stage.FINISHING

    def end(self, *, is_finished: bool) -> None:
        """The others have waited for this: had it died over the outputs, they would write them."""
        with self.state.transaction():
            self.current_pass.end(is_finished=is_finished)
            self._move(Stage.LEAVING)
        if self._seat.ray_workers:
            self._seat.ray_workers.dismiss(self.state)

    def _review(self) -> None:
        """One worker reviews the quarantine, and the others wait for it."""
        able = (w.id for w in self._workers.everyone() if w.is_at_work and w.fetches)
        if self._me == min(able, default=None):
            self._move(Stage.CRAWLING)
            self.parts.review.step(self.transaction)
            self.due = min(self.due, self._synced_at + _SOON)

    def _work_with_the_others(self, now: float) -> None:
        if not self.parts.budget.spent:
            self._assigner.balance(now)
        if self._stage is Stage.DONE and self._assigner.has_work:
            self._move(Stage.CRAWLING)
        self._permits.settle(now)
        if self._seat.leader:
            self.is_called_off = RayWorkers.has_dismissed(self.state, self._seat.leader)

    def _hurry_if_idle(self) -> None:
        """It may itself be the one to claim what it has just posted."""
        if self.parts.scheduler.is_idle:
            self.due = min(self.due, self._synced_at + _SOON)

    def _next(self, passive: Sequence[Stage], otherwise: Stage) -> Stage:
        """It finishes the crawl if nobody else has work or unrepaired files."""
        others = [worker for worker in self._workers.everyone() if worker.id != self._me]
        is_last = all(worker.is_alive and worker.stage in passive for worker in others)
        return Stage.FINISHING if is_last and not self._seat.leader else otherwise

    def _move(self, stage: Stage) -> None:
        if stage is not self._stage:
            self._workers.move(self._me, stage)
            self._stage = stage

    def _seal(self) -> None:
        if self.parts.space.segments and self._stage is Stage.CRAWLING:
            self.parts.space.segments.seal_all()

    def _add_to_totals(self, change: Totals) -> None:
        own = Totals(requests=self.parts.stats.requests, bytes=self.parts.budget.bytes)
        self.state.totals = self.state.totals.plus(change).plus(own).plus(self._shared, times=-1)
        self._shared = own

    def _show(self, totals: Totals) -> None:
        stats, self._shown = self.parts.stats, totals
        stats.done, stats.failed, stats.queued = totals[:3]
        stats.requests_elsewhere = totals.requests - self._shared.requests
        stats.bytes_elsewhere = totals.bytes - self._shared.bytes
