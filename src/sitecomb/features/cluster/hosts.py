"""Shares out the hosts among the workers, and the permits to send to them.

No worker directs the others. Each knows how many busy hosts every worker has, and works out the
same even share.
"""

import operator
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from time import perf_counter

from sitecomb.common import urls
from sitecomb.common.model import Outcome
from sitecomb.engine.output.base import Storage
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.store.postgres.lease import Lease
from sitecomb.store.postgres.state import SharedState
from sitecomb.store.postgres.workers import Hosts, Lane, WorkerRegistry
from sitecomb.store.state import Restraint

_MOST_AT_ONCE = 2_000
# A move costs the host a pause and a robots.txt, so shares may differ by this much.
_TOLERANCE = 1.15
# A host that is still busy with a long download by then stays, and another is chosen.
_LONGEST_HANDOVER = 3.0
# Each change of hands costs a pause, so a worker with requests to make keeps a permit this long.
_TERM = 3.0
_TERM_IN_WINDOWS = 4


def correction(mine: int, others: Sequence[int], unowned: int) -> int:
    """Return how many busy hosts to claim, or if it is negative, to give up."""
    share = ceil((mine + sum(others) + unowned) / (len(others) + 1))
    if unowned and mine < share:
        return min(share - mine, unowned, _MOST_AT_ONCE)
    least = min(others, default=mine)
    is_uneven = not unowned and mine > max(least + 1, least * _TOLERANCE)
    if mine > share * _TOLERANCE or (is_uneven and mine >= max(others)):
        return -min(max(mine - share, 1), _MOST_AT_ONCE)
    return 0


@dataclass(slots=True)
class _Handover:
    """Tracks a host that this worker is giving up."""

    deadline: float
    committed: list[int] | None = None  # by the time that its last task was committed


class HostAssigner:
    """Claims this worker's share of the hosts, and releases what exceeds it."""

    def __init__(
        self, state: SharedState, hosts: Hosts, scheduler: Scheduler, storages: Collection[Storage]
    ) -> None:
        self._state = state
        self._hosts = hosts
        self._scheduler = scheduler
        self._storages = storages
        self._owned: set[str] = set()
        self._lanes: set[Lane] = set()  # those of its hosts that the database has
        self._busy: set[str] = set()
        self._leaving: dict[str, _Handover] = {}
        self._workers = WorkerRegistry(state.db)
        self._declared = 0

    @property
    def has_work(self) -> bool:
        """Whether any of this worker's hosts has tasks left."""
        return bool(self._busy)

    def post_foreign(self, queued: Mapping[Lane, int]) -> dict[Lane, int]:
        """Post other workers' tasks in the transaction that queued them, and return the rest."""
        own = {lane: n for lane, n in queued.items() if lane in self._lanes or self._owns(lane)}
        # A new lane of its own needs a row too, for whoever takes the host over.
        self._hosts.post(
            {lane: 0 if lane in own else n for lane, n in queued.items() if lane not in self._lanes}
        )
        return own

    def announce(self, queued: Mapping[Lane, int]) -> None:
        """Tell the scheduler of new tasks for this worker's hosts."""
        self._lanes.update(queued)
        for (origin, rank), count in queued.items():
            self._scheduler.announce(origin, rank, count)
            self._busy.add(name := urls.host(origin + "/"))
            self._owned.add(name)

    def committed(self, outcomes: Iterable[Outcome]) -> None:
        """Tell the scheduler that these tasks are committed."""
        for outcome in outcomes:
            self._scheduler.committed(outcome.task)

    def balance(self, now: float) -> None:
        """Claim or release hosts, to come nearer to an even share."""
        hosts, me = self._scheduler.hosts, self._state.worker
        self._busy = {name for name in self._busy if hosts[name].has_tasks}
        # In this order, or hosts that were claimed in between would be counted nowhere.
        unowned, everyone = self._hosts.count_unowned(), self._workers.everyone()
        others = [w.busy_hosts for w in everyone if w.is_at_work and w.fetches and w.id != me]
        change = correction(len(self._busy), others, unowned)
        if change > 0 or self._hosts.has_news():
            with self._state.transaction():
                self._declare(len(self._busy) + self._hosts.claim(max(change, 0)))
                news = self._hosts.take_news()
            self.announce(news)
        elif change < 0 and not self._leaving:
            for name in sorted(self._busy, key=lambda name: hosts[name].under_way)[:-change]:
                self._scheduler.set_aside(name, True)
                self._leaving[name] = _Handover(now + _LONGEST_HANDOVER)
        self._release([name for name in list(self._leaving) if self._is_drained(name, now)])
        self._declare(len(self._busy))

    def _owns(self, lane: Lane) -> bool:
        return urls.host(lane[0] + "/") in self._owned

    def _declare(self, busy_hosts: int) -> None:
        if busy_hosts != self._declared:
            self._workers.declare(self._state.worker, busy_hosts)
            self._declared = busy_hosts

    def _is_drained(self, name: str, now: float) -> bool:
        """Whether its next owner would repeat nothing, and would find its files in place."""
        host, handover = self._scheduler.hosts[name], self._leaving[name]
        if host.under_way:
            if now > handover.deadline:
                del self._leaving[name]
                self._scheduler.set_aside(name, False)
            return False
        handover.committed = handover.committed or [each.committed for each in self._storages]
        published = (each.committed - each.unpublished for each in self._storages)
        return all(map(operator.ge, published, handover.committed))

    def _release(self, names: list[str]) -> None:
        if not names:
            return
        queued = Counter[Lane]()
        for name in names:
            queued.update(self._scheduler.drop(name))
            del self._leaving[name]
        self._lanes.difference_update(queued)
        self._owned.difference_update(names)
        self._busy.difference_update(names)
        with self._state.transaction():
            self._hosts.release(names, +queued)


class Permits:
    """Takes turns with the other workers at each host, so that only one sends to it at a time."""

    def __init__(
        self, state: SharedState, hosts: Hosts, scheduler: Scheduler, lease: Lease
    ) -> None:
        self._state = state
        self._hosts = hosts
        self._scheduler = scheduler
        self._lease = lease
        self._in_line: set[str] = set()
        self._terms: dict[str, float] = {}  # when each may be taken away
        self._returning: set[str] = set()

    @property
    def has_new_needs(self) -> bool:
        """Whether a request waits for a permit that has not been asked for."""
        return any(map(self._is_new, self._scheduler.unpermitted))

    def renew(self, now: float) -> None:
        """Return the permits that others wait for, ask for new ones, and use those granted."""
        scheduler, hosts = self._scheduler, self._scheduler.hosts
        for name in self._terms.keys() & self._hosts.awaited():
            if now > self._terms[name] or not scheduler.has_requests(name):
                scheduler.permit(name, None)
                del self._terms[name]
                self._returning.add(name)
        # An answer that is still to come may be a refusal, which the next worker must hear of.
        returned = [name for name in self._returning if not hosts[name].pacer.awaits_an_answer]
        self._returning.difference_update(returned)
        needed = sorted(filter(self._is_new, scheduler.unpermitted))
        if returned or needed or (self._in_line and self._hosts.is_any_granted()):
            self._take_up(self._exchange_permits(returned, needed, now))
        if self._lease.until > now:
            # These were only held up by a lease that was late in being renewed.
            for name in scheduler.unpermitted & self._terms.keys():
                scheduler.permit(name, self._lease)

    def _is_new(self, name: str) -> bool:
        return not (name in self._in_line or name in self._terms or name in self._returning)

    def _exchange_permits(self, returned: list[str], needed: list[str], now: float) -> list[str]:
        """Return and ask for permits in one transaction, and list the hosts that are granted."""
        self._in_line.update(needed)
        with self._state.transaction():
            for name in returned:
                pacer = self._scheduler.hosts[name].pacer
                if silence := max(pacer.paused_until - now, pacer.memory):
                    self._state.note_wait(name, silence)
            self._hosts.step_out(returned)
            self._hosts.line_up(needed)
            return self._hosts.take_granted()

    def _take_up(self, granted: list[str]) -> None:
        self._in_line.difference_update(granted)
        pasts = self._state.restraints(granted) if granted else {}
        for name in granted:
            host, now = self._scheduler.hosts[name], perf_counter()
            self._scheduler.restrain(name, pasts.get(name, Restraint()), last_used=now)
            term = max(_TERM, _TERM_IN_WINDOWS * host.pacer.memory)
            self._terms[name] = max(now, host.pacer.paused_until) + term
