"""The main loop moves each URL through these stages.

frontier ─▶ scheduler ─▶ fetcher ─▶ handler ─▶ parsers ─▶ committer ─▶ frontier
"""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from time import perf_counter
from typing import Protocol

from sitecomb.engine.commit.committer import Backlog, Committer
from sitecomb.engine.coordinator import Coordinator
from sitecomb.engine.schedule.budget import Budget, Stop
from sitecomb.net.fetcher import Fetcher

# With this many URLs still to fetch, no request waits for a page's links.
_LONG_QUEUE = 100
_TICK = 0.2
# A loop that waits for less than this in a tick is held up by the CPU, and not by the network.
_LEAST_WAIT = _TICK / 5
_WIND_DOWN = 1.0


class Feeder(Protocol):
    """Gives the parsers bodies that need no request, such as files on disk."""

    has_more: bool

    def feed(self, budget: Budget) -> int:
        """Pass on a few more, and return how many."""


class Loop:
    """Moves URLs from stage to stage, on one thread, until the crawl is over or must stop."""

    def __init__(
        self,
        coordinator: Coordinator,
        fetcher: Fetcher,
        backlog: Backlog,
        committer: Committer,
        feeder: Feeder | None,
        stop: Stop,
        connections: int,
    ) -> None:
        self._coordinator, self._fetcher, self._stop = coordinator, fetcher, stop
        self._backlog, self._parsers, self._committer = backlog, backlog.parsers, committer
        self._scheduler, self._stats = coordinator.scheduler, coordinator.stats
        self._state, self._storages = coordinator.state, coordinator.workspace.storages.values()
        self._feeder, self._connections = feeder, connections
        self._is_stopping = False
        self._waited, self._has_time_to_spare = -inf, True

    def run(self) -> Iterator[None]:
        """Crawl, yielding after each commit so that the caller can read results."""
        yield from self._work()
        yield from self._wind_down()
        if self._state.quarantine and not (self._stop or self._state.is_shared):
            self._coordinator.end_of_pass.run_offline()
            yield from self._wind_down()

    @property
    def has_work_left(self) -> bool:
        """Whether any URL is still to be fetched or committed, or any step to be taken."""
        state, is_unread = self._state, self._feeder and self._feeder.has_more
        if is_unread or self._backlog or state.frontier.has_queued():
            return True
        return self._coordinator.end_of_pass.is_due

    def wake(self) -> None:
        """End a wait for the network. It is safe in a signal handler."""
        self._fetcher.wake()

    def close(self) -> None:
        """Drop the requests that are under way, keeping what can be resumed."""
        self._fetcher.drop_all()
        self._parsers.leave()
        while self._scheduler.active:
            # On a full disk, the part that did fit is still good.
            with suppress(OSError):
                self._scheduler.active.popitem()[0].abandon()

    def _work(self) -> Iterator[None]:
        coordinator, scheduler, backlog = self._coordinator, self._scheduler, self._backlog
        budget, next_tick = self._stats.budget, 0.0
        while not (self._must_stop or coordinator.is_dismissed):
            if (now := perf_counter()) >= next_tick:
                next_tick = now + _TICK
                self._tick(now)
            has_news = coordinator.keep_in_touch(now)
            if scheduler.hand_out_answers(self._stats.count_request) and self._has_long_queue:
                # The servers can work on these while we commit.
                scheduler.dispatch(backlog.has_room)
                self._fetcher.send()
            if self._advance() or has_news:
                yield
            if self._must_stop:
                return
            due = scheduler.dispatch(backlog.has_room)
            is_due = self._feeder and self._feeder.has_more and not scheduler.is_paused
            if self._feeder and is_due and backlog.has_room() and not budget.spent:
                self._stats.queued += self._feeder.feed(budget)
            elif scheduler.is_idle and not backlog and coordinator.is_over():
                return
            else:
                self._wait(min(due, next_tick, coordinator.due))

    def _advance(self) -> bool:
        """Move what has been fetched one stage on, and say whether anything was committed."""
        for outcome in self._parsers.collect():
            self._backlog.deliver(outcome)
        batch = self._committer.commit(self._coordinator.transaction) if self._can_commit else []
        is_last = (self._scheduler.is_idle or self._is_stopping) and not self._backlog.uncommitted
        for storage in self._storages:
            storage.publish(self._fetcher.wake, hurry=is_last)
        self._stats.committed(batch)
        return bool(batch)

    def _wait(self, until: float) -> None:
        self._parsers.hand_over()
        if self._batch_may_grow:
            until = min(until, self._committer.due)
        # While the loop and the parsers keep up, it is the network that sets the pace.
        is_prompt = self._has_time_to_spare and len(self._parsers) < self._connections
        self._fetcher.poll(0.0 if self._can_commit else until, singly=is_prompt)

    def _wind_down(self) -> Iterator[None]:
        """Give what has been fetched a moment to be committed."""
        deadline, self._is_stopping = perf_counter() + _WIND_DOWN, True
        self.close()
        while True:
            self._scheduler.hand_out_answers(self._stats.count_request)
            if self._advance():
                yield
            is_pressed = self._stop.is_interrupted or self._coordinator.is_dismissed
            if (is_pressed and perf_counter() > deadline) or not self._backlog:
                return
            self._fetcher.poll(perf_counter() + 0.01)

    def _tick(self, now: float) -> None:
        self._has_time_to_spare = self._fetcher.waited - self._waited > _LEAST_WAIT
        self._waited = self._fetcher.waited
        for exchange in self._scheduler.active:
            if now - exchange.started_at > _TICK:
                exchange.checkpoint()
        self._coordinator.current_pass.update_address_guard()
        self._stats.report(self._scheduler, now)

    @property
    def _must_stop(self) -> bool:
        return bool(self._stop) or perf_counter() >= self._stats.budget.deadline

    @property
    def _has_long_queue(self) -> bool:
        ahead = self._stats.queued - self._backlog.uncommitted
        return ahead >= _LONG_QUEUE and not self._committer.has_redirect

    @property
    def _batch_may_grow(self) -> bool:
        return self._has_long_queue and perf_counter() < self._committer.due

    @property
    def _can_commit(self) -> bool:
        committer = self._committer
        if self._is_stopping or not committer:
            return bool(committer)
        is_ready = not self._batch_may_grow and committer.is_ready(len(self._parsers))
        return is_ready and self._coordinator.may_commit(is_full=committer.is_full)
