"""Holds what the scheduler keeps for each host and each origin."""

import heapq
import itertools
from collections import deque
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from math import inf
from typing import Protocol

from sitecomb.common.model import Problem, Task
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.net.health import Health
from sitecomb.net.pacing import Pacer
from sitecomb.net.robots import Robots
from sitecomb.store.frontier import Frontier

_order = itertools.count()


class Permit(Protocol):
    """Lets a worker send to a host. The workers of a shared crawl hold it in turn."""

    @property
    def until(self) -> float:
        """This is when it ends."""


@dataclass(slots=True, eq=False)
class Host:
    """Holds one host name's pace, and the origins that share it."""

    name: str
    pacer: Pacer
    needs_permit: bool
    permit: Permit | None = None
    origins: list["OriginQueue"] = field(default_factory=list)
    # Origins to look at again when a request in flight moves on.
    blocked: list["OriginQueue"] = field(default_factory=list)
    queued: int = 0
    is_set_aside: bool = False  # it starts on no further task

    def is_permitted(self, now: float) -> bool:
        """Whether this worker may send to it."""
        return not self.needs_permit or (self.permit is not None and now < self.permit.until)

    @property
    def has_tasks(self) -> bool:
        """Whether any of its tasks is not yet committed."""
        return any(origin.uncommitted or origin.has_unread for origin in self.origins)

    @property
    def under_way(self) -> int:
        """This many of its tasks are started and not yet committed."""
        return sum(origin.uncommitted - origin.count_untried() for origin in self.origins)


@dataclass(slots=True)
class _Lane:
    """Holds the front of one rank's queue in the frontier."""

    requests: deque[PendingRequest] = field(default_factory=deque)
    last_turn: int = 0
    unread: int = 0
    deferred: deque[PendingRequest] = field(default_factory=deque)  # read, and to go after all else


class OriginQueue:
    """Holds one origin's robots.txt, its health and the requests that wait for it."""

    def __init__(self, name: str, host: Host, health: Health) -> None:
        self.name, self.host, self.health = name, host, health
        host.origins.append(self)
        self.robots: Robots | None = None
        self.robots_expire = -inf
        self.robots_elsewhere: str | None = None  # where --external none forbade following it
        self.awaits_robots = self.is_paused = False
        self.given_up: Problem | None = None
        self.given_up_at = -inf
        # Requests out of tries, kept until the canary says whose fault that was.
        self.parked: list[tuple[PendingRequest, Problem]] | None = None
        self.redirected = 0  # its tasks that wait in other origins' queues
        self.uncommitted = 0  # tasks read from the frontier; only a shared crawl counts them down
        self.urgent: deque[PendingRequest] = deque()
        self._retries: list[tuple[float, int, PendingRequest]] = []
        self._lanes: dict[int, _Lane] = {}

    def announce(self, rank: int, count: int) -> None:
        """Note that the frontier has that many more tasks for this origin."""
        if rank not in self._lanes:
            self._lanes = dict(sorted({**self._lanes, rank: _Lane()}.items()))
        self._lanes[rank].unread += count

    def fresh(
        self,
        frontier: Frontier,
        read_ahead: int,
        highest_rank: float,
        request_for: Callable[[Task, str], PendingRequest],
        last: Container[str],
    ) -> deque[PendingRequest] | None:
        """Return the queue whose first request is the best one not yet tried.

        Requests for the URLs in `last` are left to `deferred`.
        """
        for rank, lane in self._lanes.items():
            if rank > highest_rank or self.host.is_set_aside:
                break
            while lane.unread and not lane.requests:
                tasks = frontier.queued(self.name, rank, lane.last_turn, read_ahead)
                lane.unread = max(1, lane.unread - read_ahead) if len(tasks) == read_ahead else 0
                self.uncommitted += len(tasks)
                lane.last_turn = tasks[-1][0] if tasks else lane.last_turn
                for _, task in tasks:
                    into = lane.deferred if task.url in last else lane.requests
                    into.append(request_for(task, self.name))
            if lane.requests:
                return lane.requests
        return None

    def deferred(self, highest_rank: float) -> deque[PendingRequest] | None:
        """Return the best queue of requests that go after all others."""
        lanes = (lane for rank, lane in self._lanes.items() if rank <= highest_rank)
        waiting = (lane.deferred for lane in lanes if lane.deferred)
        return None if self.host.is_set_aside else next(waiting, None)

    @property
    def has_unread(self) -> bool:
        """Whether the frontier has tasks that are not in memory yet."""
        return any(lane.unread for lane in self._lanes.values())

    def count_untried(self) -> int:
        """Count the tasks that are in memory and not yet tried."""
        return sum(len(lane.requests) + len(lane.deferred) for lane in self._lanes.values())

    def drop_lanes(self) -> dict[int, int]:
        """Leave its tasks to another worker, and return about how many each rank has."""
        self.uncommitted -= self.count_untried()
        lanes, self._lanes = self._lanes, {}
        return {
            rank: lane.unread + len(lane.requests) + len(lane.deferred)
            for rank, lane in lanes.items()
        }

    def add(self, pending: PendingRequest, when: float) -> None:
        """Queue a request ahead of the tasks, for that time."""
        if pending.handler.is_urgent:
            self.urgent.append(pending)
        else:
            heapq.heappush(self._retries, (when, next(_order), pending))

    @property
    def next_try(self) -> float:
        """This is when the first retry is due."""
        return self._retries[0][0] if self._retries else inf

    @property
    def retry(self) -> PendingRequest:
        """This is the retry that is due first."""
        return self._retries[0][2]

    def pop_retry(self) -> PendingRequest:
        """Take the retry that is due first off the queue."""
        return heapq.heappop(self._retries)[2]
