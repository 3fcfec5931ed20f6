"""What the scheduler keeps for each host and origin, and the errands that wait there."""

import heapq
import itertools
from collections import deque
from dataclasses import dataclass, field
from math import inf
from typing import TYPE_CHECKING

from sitecomb.model import Capture, Need, Problem, Task
from sitecomb.net.health import Health
from sitecomb.net.pacing import Pacer
from sitecomb.net.robots import Robots
from sitecomb.store.frontier import Frontier

if TYPE_CHECKING:
    from sitecomb.engine.render_call import Call

_order = itertools.count()


@dataclass(slots=True, eq=False)
class Errand:
    """A request that is still to be made: for a task, a robots.txt, a canary or the browser."""

    url: str
    owner: "Site"  # a redirect can take an errand to another site's queue
    task: Task | None = None
    is_canary: bool = False
    caller: "Call | None" = None  # the browser's request, if it is one
    need: Need | None = None  # None until robots.txt has allowed it
    tries: int = 0
    restarts: int = 0
    redirects: int = 0
    first_failed: float = inf
    is_counted: bool = False  # against --max-pages
    is_abroad: bool = False  # sent on by a redirect without becoming a task of its own
    outlived_outage: bool = False
    remains: Capture | None = None  # of a failed try, for the archive if it proves the last


@dataclass(slots=True, eq=False)
class Host:
    name: str
    pacer: Pacer
    # Sites to look at again when a request in flight moves on.
    blocked: list["Site"] = field(default_factory=list)
    queued: int = 0


@dataclass(slots=True)
class _Lane:
    """The front of one rank's queue in the frontier."""

    errands: deque[Errand] = field(default_factory=deque)
    last_turn: int = 0
    unread: int = 0


class Site:
    """One origin: its robots.txt, its health and its queues."""

    def __init__(self, origin: str, host: Host, health: Health) -> None:
        self.origin = origin
        self.host = host
        self.health = health
        self.robots: Robots | None = None
        self.robots_expire = -inf
        self.awaits_robots = False
        self.refuses_head = False
        self.given_up: Problem | None = None
        self.given_up_at = -inf
        # Errands out of tries, kept until the canary says whose fault that was.
        self.parked: list[tuple[Errand, Problem]] | None = None
        self.abroad = 0
        self.checks: deque[Errand] = deque()
        self._again: list[tuple[float, int, Errand]] = []
        self._lanes: dict[int, _Lane] = {}

    def announce(self, rank: int, count: int) -> None:
        """The frontier has that many more tasks for this site."""
        if rank not in self._lanes:
            self._lanes = dict(sorted({**self._lanes, rank: _Lane()}.items()))
        self._lanes[rank].unread += count

    def fresh(
        self, frontier: Frontier, read_ahead: int, highest_rank: float
    ) -> deque[Errand] | None:
        """The queue whose first errand is the best one not yet tried."""
        for rank, lane in self._lanes.items():
            if rank > highest_rank:
                break
            if lane.unread and not lane.errands:
                tasks = frontier.queued(self.origin, rank, lane.last_turn, read_ahead)
                lane.unread = lane.unread - len(tasks) if tasks else 0
                lane.last_turn = tasks[-1][0] if tasks else lane.last_turn
                lane.errands.extend(Errand(t.as_linked or t.url, self, t) for _, t in tasks)
            if lane.errands:
                return lane.errands
        return None

    def try_again(self, errand: Errand, when: float) -> None:
        heapq.heappush(self._again, (when, next(_order), errand))

    @property
    def next_try(self) -> float:
        return self._again[0][0] if self._again else inf

    @property
    def retry(self) -> Errand:
        return self._again[0][2]

    def pop_retry(self) -> Errand:
        return heapq.heappop(self._again)[2]
