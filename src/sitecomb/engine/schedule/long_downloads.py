"""Keeps a download that cannot be resumed from using up the budget of every run.

One that --max-time cuts off would start from nothing each night, and its pass would never end. So
it fails, with that cause, and later passes fetch it after all else. So they do with one that is
larger than --max-total, which is finished but leaves nothing for the URLs behind it.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from math import inf
from time import perf_counter

from sitecomb.common.model import Problem, Reason
from sitecomb.common.units import show_duration
from sitecomb.config.job import Job
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.store import notes
from sitecomb.store.state import State

LOOK_EVERY = 0.25  # seconds between looks at whether the rest is done
_CAUSE = "it cannot be resumed, and does not finish within --max-time"
_MOST = 200
# The end of a pass makes requests of its own, for which this much of --max-time is kept.
_RESERVE, _LONGEST_RESERVE = 0.25, 600.0


def too_slow(state: State) -> dict[str, str]:
    """Return the URLs that have failed in this pass as too slow, each with its failure."""
    timed_out = state.frontier.ended_as(Reason.TIMEOUT)
    return {each.url: each.detail for each in timed_out if each.detail.startswith(_CAUSE)}


def has_found_more(state: State) -> bool:
    """Whether this pass has lost a run to a download that a new pass would leave until last."""
    return bool(too_slow(state).keys() - state.get(notes.TOO_SLOW_BEFORE).keys())


class LongDownloads:
    """Says which tasks go last, and which downloads fail for want of time."""

    def __init__(self, job: Job, state: State, budget: Budget) -> None:
        self._job, self._state, self._budget = job, state, budget
        self._time = job.max_time or 0.0
        self._problem = Problem(Reason.TIMEOUT, f"{_CAUSE} of {show_duration(self._time)}")
        self._under_way: dict[Exchange, bool] = {}  # and whether it was among the run's first
        self._has_ended_one = False
        self._waiting = 1

    @cached_property
    def last(self) -> set[str]:
        """These URLs wait until no other is queued."""
        most = self._job.max_total
        return {*self._slow, *(self._state.frontier.unvalidated_from(most, _MOST) if most else ())}

    def is_time_for_last(self, active: Iterable[Exchange]) -> bool:
        """Whether one of `last` may start. They go one at a time, so each has all the bandwidth."""
        if any(each.pending.task and each.pending.task.url in self.last for each in active):
            return False
        queued = self._state.frontier.some_queued(len(self.last) + 1)
        self._waiting = max(1, len(queued))
        return self.last.issuperset(queued)

    def started(self, exchange: Exchange) -> None:
        """Watch a request. One that was too slow last time gets its share of the time left."""
        if self._time and (task := exchange.pending.task):
            self._under_way[exchange] = not self._has_ended_one
            if self._slow.get(task.url) == self._problem.detail:
                now, reserve = perf_counter(), min(self._time * _RESERVE, _LONGEST_RESERVE)
                until = now + (self._budget.deadline - reserve - now) / self._waiting
                exchange.cut_off = partial(self._cut_off, exchange, until)

    def ended(self, exchange: Exchange) -> None:
        """Stop watching a request."""
        self._has_ended_one |= self._under_way.pop(exchange, None) is not None

    def dropped(self, now: float) -> Iterator[tuple[Exchange, Problem]]:
        """Yield the downloads that the deadline has cut off, and that no run would finish."""
        dropped, self._under_way = self._under_way, {}
        for exchange, was_first in dropped.items() if now >= self._budget.deadline else ():
            share, took = exchange.unresumable_share, now - exchange.started_at
            if share is None or took < self._time / 10:
                continue
            # One that only began late is left queued, and starts the next run.
            is_hopeless = took / share > self._time if share else took > self._time / 2
            if is_hopeless or was_first or exchange.cut_off:
                yield exchange, self._problem

    @cached_property
    def _slow(self) -> dict[str, str]:
        return (self._state.get(notes.TOO_SLOW_BEFORE)) if self._time else {}

    def _cut_off(self, exchange: Exchange, until: float) -> Problem | None:
        now, share = perf_counter(), exchange.unresumable_share
        if now < until or share is None:
            return None
        ends = exchange.started_at + (now - exchange.started_at) / share if share else inf
        return self._problem if ends > self._budget.deadline else None
