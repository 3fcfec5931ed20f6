"""A run as one worker of several: sharing out what it finds, and agreeing on the end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from time import perf_counter
from typing import NamedTuple

from sitecomb.engine.cluster.fleet import Fleet
from sitecomb.engine.cluster.permits import Permits
from sitecomb.engine.cluster.repair import Repairs, recover
from sitecomb.engine.cluster.territory import Territory
from sitecomb.engine.crew import Crew, Parts
from sitecomb.model import Outcome, Verdict
from sitecomb.store.database import Severed
from sitecomb.store.postgres.hosts import Hosts
from sitecomb.store.postgres.lease import Lease
from sitecomb.store.postgres.roster import Roster, Stage
from sitecomb.store.postgres.state import SharedState, Totals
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
    fleet: Fleet | None  # the workers that this one leads, fetching nothing itself
    leader: str | None  # the token of the fleet that this one is in


class Member(Crew):
    state: SharedState

    def __init__(self, parts: Parts, seat: Seat) -> None:
        super().__init__(parts)
        self._seat, self._me = seat, seat.lease.worker
        self._roster, self._hosts = Roster(seat.state.db), Hosts(seat.state.db, self._me)
        publisher = parts.space.shelf.publisher if parts.space.shelf else None
        self._territory = Territory(seat.state, self._hosts, parts.scheduler, publisher)
        self._permits = Permits(
            parts.plan.job, seat.state, self._hosts, parts.scheduler, seat.lease
        )
        self._repairs = Repairs(parts.plan, seat.state)
        self._stage = Stage.OPENING if seat.is_first else Stage.CRAWLING
        self._synced_at = self._committed_at = self.due = -inf
        self._may_end = False
        self._shared = Totals(requests=parts.meter.requests, bytes=parts.budget.bytes)
        self._shown, self._growth = Totals(), _GROWTH

    def begin(self) -> None:
        parts, meter = self.parts, self.parts.meter
        if self._seat.is_first:
            with self.state.transaction():
                self.current_pass.begin(parts.space.shape)
                meter.count_earlier_runs()
                queued = parts.discovery.queued
                self._hosts.clear()
                self._hosts.post(queued)
                self.state.totals = Totals(meter.done, meter.failed, queued.total())
                queued.clear()
            parts.observer.note(f"sharing this crawl in {self.state.db.url}")
            self.current_pass.introduce(parts.observer, meter.done, self.state.totals.queued)
        else:
            self.current_pass.catch_up()
            others = sum(
                w.is_at_work and w.fetches for w in self._roster.everyone() if w.id != self._me
            )
            parts.observer.note(f"joining {show_count(others, 'worker')} in {self.state.db.url}")
        self.share_the_guard(ask=True)
        self._show(self.state.read_totals())
        is_new_run = self._seat.is_first
        meter.open_logbook(self.state, parts.plan, parts.scope.roots, is_new_run=is_new_run)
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
            own = self._territory.post_foreign(queued)
            verdicts = [outcome.reason.verdict for outcome in batch]
            done, failed = verdicts.count(Verdict.DONE), verdicts.count(Verdict.FAILED)
            self._add_to_totals(Totals(done, failed, queued.total() - len(batch)))
        if len(own) < len(queued):
            self._hurry_if_idle()
        queued.clear()
        self._territory.announce(own)
        self._territory.committed(batch)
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
        everyone = self._roster.everyone()
        if not any(worker.id == self._me and worker.is_alive for worker in everyone):
            raise Severed.by_the_others()
        self._growth = min(_GROWTH * len(everyone), _MOST_GROWTH)
        # One is enough, and several would each copy the same files.
        if self._me == min((w.id for w in everyone if w.is_at_work), default=None):
            for worker in self._repairs.advance(everyone):
                self.parts.observer.note(f"taking over from worker {worker.id} on {worker.machine}")
        self.share_the_guard(ask=True)
        if self._seat.fleet:
            self.is_called_off = self._seat.fleet.has_gone() and self.state.frontier.has_queued()
            self.parts.budget.spent_elsewhere = self._seat.fleet.budget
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
            if self._seat.fleet:
                self._seat.fleet.check(self.state)
            state = self.state
            if not (
                state.frontier.has_queued() or self.current_pass.must_replay or state.quarantine
            ):
                is_finished = self.state.recall("finished")
                self._move(Stage.LEAVING if is_finished else self._next(_PASSIVE, Stage.DONE))
        return self._stage in (Stage.FINISHING, Stage.LEAVING)

    def has_last_word(self, error: str | None) -> bool:
        if self._stage in (Stage.CRAWLING, Stage.DONE):
            if self._seat.fleet:
                self._seat.fleet.dismiss(self.state)
            self._seal()
            with self.state.transaction():
                self._add_to_totals(Totals())
                if error and self._seat.leader:
                    Fleet.halt(self.state, self._seat.leader, error)
                stage = self._next((Stage.WAITING, Stage.LEAVING), Stage.LEAVING)
                stage = Stage.LEAVING if self.state.recall("finished") else stage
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
        if self._seat.fleet:
            self._seat.fleet.dismiss(self.state)

    def _review(self) -> None:
        """One worker reviews the quarantine, and the others wait for it."""
        able = (w.id for w in self._roster.everyone() if w.is_at_work and w.fetches)
        if self._me == min(able, default=None):
            self._move(Stage.CRAWLING)
            self.parts.review.step(self.transaction)
            self.due = min(self.due, self._synced_at + _SOON)

    def _work_with_the_others(self, now: float) -> None:
        if not self.parts.budget.spent:
            self._territory.balance(now)
        if self._stage is Stage.DONE and self._territory.has_work:
            self._move(Stage.CRAWLING)
        self._permits.settle(now)
        if self._seat.leader:
            self.is_called_off = Fleet.has_dismissed(self.state, self._seat.leader)

    def _hurry_if_idle(self) -> None:
        """It may itself be the one to claim what it has just posted."""
        if self.parts.scheduler.is_idle:
            self.due = min(self.due, self._synced_at + _SOON)

    def _next(self, passive: Sequence[Stage], otherwise: Stage) -> Stage:
        """It finishes the crawl if nobody else has work or unrepaired files."""
        others = [worker for worker in self._roster.everyone() if worker.id != self._me]
        is_last = all(worker.is_alive and worker.stage in passive for worker in others)
        return Stage.FINISHING if is_last and not self._seat.leader else otherwise

    def _move(self, stage: Stage) -> None:
        if stage is not self._stage:
            self._roster.move(self._me, stage)
            self._stage = stage

    def _seal(self) -> None:
        if self.parts.space.segments and self._stage is Stage.CRAWLING:
            self.parts.space.segments.seal_all()

    def _add_to_totals(self, change: Totals) -> None:
        own = Totals(requests=self.parts.meter.requests, bytes=self.parts.budget.bytes)
        self.state.totals = self.state.totals.plus(change).plus(own).plus(self._shared, times=-1)
        self._shared = own

    def _show(self, totals: Totals) -> None:
        meter, self._shown = self.parts.meter, totals
        meter.done, meter.failed, meter.queued = totals[:3]
        meter.requests_elsewhere = totals.requests - self._shared.requests
        meter.bytes_elsewhere = totals.bytes - self._shared.bytes
