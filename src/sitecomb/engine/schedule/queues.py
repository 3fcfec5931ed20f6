"""What the scheduler keeps for each host and origin, and the errands that wait there."""

import heapq
import itertools
from collections import deque
from dataclasses import dataclass, field
from math import inf
from time import perf_counter
from typing import Any, NamedTuple, Protocol

from sitecomb.config.job import Job
from sitecomb.model import Capture, Need, Outcome, Problem, Task
from sitecomb.net.health import Health
from sitecomb.net.pacing import ASKED, Pacer
from sitecomb.net.robots import Robots
from sitecomb.store.frontier import Frontier
from sitecomb.store.state import Restraint

_order = itertools.count()


@dataclass(slots=True, eq=False)
class PendingRequest:
    """A request that is still to be made: for a task, a robots.txt, a canary or the browser."""

    url: str
    owner: "OriginQueue"  # a redirect can take an errand to another site's queue
    task: Task | None = None
    is_canary: bool = False
    caller: Any = None  # the browser's call or a probe, which starts it and takes its answer
    need: Need | None = None  # None until robots.txt has allowed it
    tries: int = 0
    restarts: int = 0
    redirects: int = 0
    first_failed: float = inf
    is_counted: bool = False  # against --max-pages
    is_redirected: bool = False  # sent on by a redirect without becoming a task of its own
    outlived_outage: bool = False
    remains: Capture | None = None  # of a failed try, for the archive if it proves the last
    outcome: Outcome | None = None  # a redirect that is not to be followed yet


class Permit(Protocol):
    """The right to send to a host, which the workers of a shared crawl hold in turn."""

    @property
    def until(self) -> float: ...


class _Fixed(NamedTuple):
    until: float


FOR_EVER, NO_PERMIT = _Fixed(inf), _Fixed(-inf)


@dataclass(slots=True, eq=False)
class Host:
    name: str
    pacer: Pacer
    # Sites to look at again when a request in flight moves on.
    blocked: list["OriginQueue"] = field(default_factory=list)
    queued: int = 0
    permit: Permit = FOR_EVER
    sites: list["OriginQueue"] = field(default_factory=list)
    is_set_aside: bool = False  # it starts on no further task

    def heed(self, past: Restraint, job: Job, last_used: float) -> None:
        """Another run or worker may have sent a request as late as `last_used`."""
        delay = 0.0 if job.ignore_robots else past.crawl_delay
        self.pacer.pause(last_used, max(self.pacer.memory, delay), "resuming in")
        if past.held_for > 0:
            self.pacer.pause(perf_counter(), past.held_for, ASKED)

    @property
    def has_tasks(self) -> bool:
        return any(site.uncommitted or site.has_unread for site in self.sites)

    @property
    def under_way(self) -> int:
        """Tasks that are started and not yet committed."""
        return sum(site.uncommitted - site.count_in_hand() for site in self.sites)


@dataclass(slots=True)
class _Lane:
    """The front of one rank's queue in the frontier."""

    requests: deque[PendingRequest] = field(default_factory=deque)
    last_turn: int = 0
    unread: int = 0


class OriginQueue:
    """One origin: its robots.txt, its health and its queues."""

    def __init__(self, origin: str, host: Host, health: Health) -> None:
        self.origin = origin
        self.host = host
        host.sites.append(self)
        self.health = health
        self.robots: Robots | None = None
        self.robots_expire = -inf
        self.awaits_robots = self.awaits_cookies = False
        self.robots_elsewhere: str | None = None  # where --external none forbade following it
        self.refuses_head = False
        self.given_up: Problem | None = None
        self.given_up_at = -inf
        # Errands out of tries, kept until the canary says whose fault that was.
        self.parked: list[tuple[PendingRequest, Problem]] | None = None
        self.redirected = 0
        self.uncommitted = 0  # tasks read from the frontier; only a shared crawl counts them down
        self.checks: deque[PendingRequest] = deque()
        self._again: list[tuple[float, int, PendingRequest]] = []
        self._lanes: dict[int, _Lane] = {}

    def announce(self, rank: int, count: int) -> None:
        """The frontier has that many more tasks for this site."""
        if rank not in self._lanes:
            self._lanes = dict(sorted({**self._lanes, rank: _Lane()}.items()))
        self._lanes[rank].unread += count

    def fresh(
        self, frontier: Frontier, read_ahead: int, highest_rank: float
    ) -> deque[PendingRequest] | None:
        """The queue whose first errand is the best one not yet tried."""
        for rank, lane in self._lanes.items():
            if rank > highest_rank or self.host.is_set_aside:
                break
            if lane.unread and not lane.requests:
                tasks = frontier.queued(self.origin, rank, lane.last_turn, read_ahead)
                lane.unread = max(1, lane.unread - read_ahead) if len(tasks) == read_ahead else 0
                self.uncommitted += len(tasks)
                lane.last_turn = tasks[-1][0] if tasks else lane.last_turn
                lane.requests.extend(PendingRequest(t.spelling, self, t) for _, t in tasks)
            if lane.requests:
                return lane.requests
        return None

    @property
    def has_unread(self) -> bool:
        return any(lane.unread for lane in self._lanes.values())

    def in_hand(self, rank: int) -> deque[PendingRequest]:
        return self._lanes.get(rank, _Lane()).requests

    def count_in_hand(self) -> int:
        return sum(len(lane.requests) for lane in self._lanes.values())

    def drop_queues(self) -> dict[int, int]:
        """Leave them to another worker. Returns about how many tasks each rank has."""
        self.uncommitted -= self.count_in_hand()
        lanes, self._lanes = self._lanes, {}
        return {rank: lane.unread + len(lane.requests) for rank, lane in lanes.items()}

    def try_again(self, pending: PendingRequest, when: float) -> None:
        heapq.heappush(self._again, (when, next(_order), pending))

    @property
    def next_try(self) -> float:
        return self._again[0][0] if self._again else inf

    @property
    def retry(self) -> PendingRequest:
        return self._again[0][2]

    def pop_retry(self) -> PendingRequest:
        return heapq.heappop(self._again)[2]
