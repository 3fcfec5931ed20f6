"""Which request goes next. A host that must wait holds no slot, so the others run at full pace.

Each site with work is either due at some time, or blocked on a request in flight to its host.
What an answer means is for `engine.fetch.pages` to say.
"""

import heapq
import itertools
from collections.abc import Callable
from functools import lru_cache
from math import inf
from time import perf_counter
from typing import Protocol

from sitecomb import limits, media, urls
from sitecomb.engine.fetch.download import Download, Supplies
from sitecomb.engine.policy.plan import NO_REQUEST
from sitecomb.engine.policy.scope import Boundary
from sitecomb.engine.policy.session_ids import is_probe
from sitecomb.engine.schedule.queues import NO_PERMIT, Host, OriginQueue, PendingRequest, Permit
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.model import OUTAGES, Capture, Document, Facts, Need, Outcome, Problem, Reason
from sitecomb.net.fetcher import Fetcher, most_transfers
from sitecomb.net.health import Health
from sitecomb.net.paces import Pacers
from sitecomb.net.request import Request
from sitecomb.store.state import Restraint, State
from sitecomb.units import show_duration

# Tasks held in memory over all sites; the rest wait in the frontier.
_READ_AHEAD = 20_000
# A site that was given up gets a new chance if links to it turn up this much later.
_FORGIVEN_AFTER = 600.0
_OUTAGES_NOTED = 200
# Tasks that need no request can keep `dispatch` busy, and the loop must see a stop in time.
_LONGEST_DISPATCH = 0.1


class Downstream(Protocol):
    @property
    def has_room(self) -> bool: ...
    def deliver(self, outcome: Outcome) -> None: ...
    def deliver_with(self, outcome: Outcome, remains: Capture) -> None: ...


class Scheduler:
    def __init__(
        self,
        supplies: Supplies,
        state: State,
        fetcher: Fetcher,
        downstream: Downstream,
        boundary: Boundary,
        *,
        resumed: bool,
    ) -> None:
        self._supplies = supplies
        self._plan, self._budget = supplies.plan, supplies.budget
        self._job = supplies.plan.job
        self._concurrency = min(self._job.concurrency, most_transfers())
        self._frontier = state.frontier
        self._fetcher = fetcher
        self.boundary = boundary
        self._downstream = downstream
        self._started_at = perf_counter()
        self._resumed = resumed
        self._state = state
        self._pacers = Pacers(self._job)
        self._sites: dict[str, OriginQueue] = {}
        self._due: dict[OriginQueue, float] = {}
        self._agenda: list[tuple[float, int, OriginQueue]] = []
        self._order = itertools.count()
        self._ended: list[Exchange] = []
        self.hosts: dict[str, Host] = {}
        self.active: dict[Exchange, None] = {}
        # Hosts that have a request ready, and wait for a permit.
        self.unpermitted: set[str] = set()
        self._is_held = False
        self.on_new_site: Callable[[OriginQueue], None] = lambda _site: None
        # Answers a task without a request, if it can.
        self.spare: Callable[[PendingRequest], bool] | None = None

    @property
    def is_idle(self) -> bool:
        return not self._due and not self.active

    @property
    def is_starved(self) -> bool:
        """Whether it has room for requests, and none to make."""
        return not self._due and len(self.active) < self._concurrency

    def leave_hosts(self) -> None:
        """Give up this crawl's share of each host's pace, once it has ended."""
        self._pacers.close(perf_counter())

    def has_requests(self, host: Host) -> bool:
        return bool(host.blocked) or any(site in self._due for site in host.sites)

    def permit(self, host: Host, permit: Permit) -> None:
        host.permit = permit
        self.unpermitted.discard(host.name)
        self._unblock(host)

    def set_aside(self, host: Host, is_set_aside: bool) -> None:
        host.is_set_aside = is_set_aside
        for site in host.sites:
            self.wake(site)

    def announce(self, origin: str, rank: int, count: int) -> None:
        """The frontier has more tasks for this origin."""
        site = self.site(origin)
        if site.given_up and perf_counter() - site.given_up_at > _FORGIVEN_AFTER:
            site.given_up, site.health = None, Health(self._job.retries)
        site.announce(rank, count)
        site.host.queued += count if rank != NO_REQUEST else 0
        self.wake(site)

    def site(self, origin: str) -> OriginQueue:
        if origin not in self._sites:
            host = self._host(urls.host(origin + "/"))
            self._sites[origin] = OriginQueue(origin, host, Health(self._job.retries))
            self.on_new_site(self._sites[origin])
        return self._sites[origin]

    def wake(self, site: OriginQueue, when: float = -inf) -> None:
        if when < self._due.get(site, inf):
            self._due[site] = when
            heapq.heappush(self._agenda, (when, next(self._order), site))

    def hold(self, is_held: bool) -> None:
        """Start on no further task while a later stage is behind, or go on again."""
        for site in self._sites.values() if self._is_held and not is_held else ():
            self.wake(site)
        self._is_held = is_held

    def dispatch(self) -> float:
        """Start all that may start. Returns when to be called again, if nothing else happens."""
        began = self._pacers.heartbeat.at = perf_counter()
        while self._agenda and self._has_room():
            when, _, site = self._agenda[0]
            if self._due.get(site) != when:
                heapq.heappop(self._agenda)
                continue
            now = perf_counter()
            if when > now or now - began > _LONGEST_DISPATCH:
                return max(when, now)
            heapq.heappop(self._agenda)
            del self._due[site]
            self._serve(site, now)
        return inf

    def ended(self) -> list[Exchange]:
        ended, self._ended = self._ended, []
        return ended

    def settle(self, pending: PendingRequest, outcome: Outcome) -> None:
        self.close(pending, outcome.reason)
        if pending.remains:
            self._downstream.deliver_with(outcome, pending.remains)
        else:
            self._downstream.deliver(outcome)

    def close(self, pending: PendingRequest, reason: Reason | None = None) -> None:
        """A task's errand needs no further request."""
        if pending.is_redirected:
            pending.owner.redirected -= 1
            self.wake(pending.owner)
        if reason is Reason.REDIRECT and pending.is_counted and self._is_budgeted(pending):
            # Only the page at the end of a redirect counts against --max-pages.
            was_spent = self._budget.spent
            self._budget.pages -= 1
            for site in self._sites.values() if was_spent else ():
                self.wake(site)

    def give_up(self, site: OriginQueue, problem: Problem) -> None:
        """Every URL still waiting for this site fails without a request."""
        site.given_up, site.given_up_at = problem, perf_counter()
        site.awaits_robots = False
        if problem.reason in OUTAGES:
            down = self._state.get("down") or []
            self._state.set("down", [*down[-_OUTAGES_NOTED:], site.origin])
        for pending, _ in site.parked or ():
            site.try_again(pending, -inf)
        site.parked = None
        self.wake(site)

    def obey_crawl_delay(self, site: OriginQueue, delay: float) -> None:
        if delay > limits.LONGEST_RETRY_AFTER:
            detail = f"robots.txt asks for {show_duration(delay)} between requests"
            self.give_up(site, Problem(Reason.HOST_DOWN, detail + "; see --ignore-robots"))
            # Should the site get a new chance, it starts with this same question.
            site.robots_expire = -inf
        elif site.host.pacer.obey(delay):
            # The next run, or the next worker, must wait before it asks for robots.txt.
            self._state.note_crawl_delay(site.host.name, delay)

    def _has_room(self) -> bool:
        return len(self.active) < self._concurrency and self._downstream.has_room

    def _host(self, name: str) -> Host:
        if name not in self.hosts:
            host = self.hosts[name] = Host(name, self._pacers.open(name, perf_counter()))
            if self._state.is_shared:
                host.permit = NO_PERMIT
            else:
                past = self._state.restraints([name]).get(name, Restraint())
                host.heed(past, self._job, self._started_at if self._resumed else -inf)
        return self.hosts[name]

    def _serve(self, site: OriginQueue, now: float) -> None:
        """Take one step for a site, and put it back on the agenda if there is more to do."""
        asked = site.host.pacer.paused_until - now
        if asked > limits.LONGEST_RETRY_AFTER and not site.given_up:
            detail = f"the server asked to be left alone for {show_duration(asked)}"
            self.give_up(site, Problem(Reason.HOST_DOWN, detail))
        pending, take = self._next(site, now)
        if pending is None:
            return
        if pending.caller and not pending.caller.is_wanted:
            take()
            self.wake(site, now)
            return
        is_unjudged = (pending.task or pending.caller) and pending.need is None
        if is_unjudged and not self._clear(site, pending, take, now):
            if pending.need is Need.NOTHING:
                self._clear_the_rest(site, now)
            self.wake(site, now)
            return
        if site.given_up:
            take()
            self._fail(pending, site.given_up)
            self.wake(site, now)
            return
        if pending.outcome:
            take()
            self.settle(pending, pending.outcome)
            self.wake(site, now)
            return
        opens = max(site.host.pacer.take_turn(now), site.health.paused_until)
        if site.host.permit.until <= now:
            self.unpermitted.add(site.host.name)
            opens = inf
        if opens == inf:
            if site not in site.host.blocked:
                site.host.blocked.append(site)
            return
        if opens <= now:
            take()
            self._start(site, pending)
        self.wake(site, max(opens, now))

    def _next(
        self, site: OriginQueue, now: float
    ) -> tuple[PendingRequest | None, Callable[[], object]]:
        """The site's best errand, and how to take it off its queue."""
        if site.checks:
            return site.checks[0], site.checks.popleft
        if site.awaits_robots or site.parked is not None:
            return None, tuple
        retry_is_due = site.next_try <= now or (site.given_up and site.next_try < inf)
        # While a site is failing, another URL tells more than the same one again.
        if retry_is_due and not site.health.failures:
            return site.retry, site.pop_retry
        # Errands abroad hold their site's connections, or signed links would expire in a queue.
        held = self._is_held or self._budget.spent or site.redirected >= self._job.connections
        held = held or site.awaits_cookies
        read_ahead = max(8, min(256, _READ_AHEAD // len(self._sites)))
        if queue := site.fresh(self._frontier, read_ahead, NO_REQUEST if held else inf):
            return queue[0], queue.popleft
        if retry_is_due:
            return site.retry, site.pop_retry
        self.wake(site, site.next_try)
        return None, tuple

    def _clear(
        self, site: OriginQueue, pending: PendingRequest, take: Callable[[], object], now: float
    ) -> bool:
        """Whether a task goes on to a request. If not, it is settled or waits for robots.txt."""
        if site.robots_elsewhere and self.boundary.allows(site.robots_elsewhere):
            # A seed has redirected there since.
            site.robots_elsewhere, site.robots_expire = None, -inf
        if refusal := self.boundary.refusal(pending.task, pending.url, site.robots_elsewhere):
            take()
            self._fail(pending, refusal)
            return False
        if not self._job.ignore_robots:
            if site.robots_expire < now and not site.given_up:
                site.awaits_robots = True
                site.checks.append(PendingRequest(site.origin + "/robots.txt", site))
                return False
            if site.robots is None:
                return True
            if not site.robots.allows(pending.url):
                take()
                self._fail(pending, Problem(Reason.ROBOTS))
                return False
        if not pending.task:
            return True
        pending.need = self._plan.need(pending.task)
        if (
            self.spare
            and pending.need is Need.BODY
            and not pending.is_counted
            and self.spare(pending)
        ):
            take()
            self._count(pending)
            return False
        if pending.need is Need.NOTHING:
            take()
            document = _unfetched(media.by_name(urls.name(pending.task.url)))
            self.settle(pending, self._plan.conclude(pending.task, document, None))
        return pending.need is not Need.NOTHING

    def _clear_the_rest(self, site: OriginQueue, now: float) -> None:
        """A listing's files come by the thousand, and need not each take a turn."""
        queue = site.in_hand(NO_REQUEST)
        for pending in list(queue):
            if pending.need is not None or self._clear(site, pending, queue.popleft, now):
                return
            if perf_counter() - now > _LONGEST_DISPATCH:
                return

    def _fail(self, pending: PendingRequest, problem: Problem) -> None:
        if pending.task:
            self._count(pending)
            self.settle(pending, Outcome(pending.task, *problem))
        elif pending.caller:
            pending.caller.fail(problem)
        elif not pending.is_canary and pending.owner.awaits_robots:
            self.give_up(pending.owner, problem)

    def _count(self, pending: PendingRequest) -> None:
        if not pending.is_counted:
            pending.owner.host.queued = max(0, pending.owner.host.queued - 1)

    def _is_budgeted(self, pending: PendingRequest) -> bool:
        """A small --max-pages would otherwise be spent on sitemaps alone."""
        url = pending.task.url if pending.task else ""
        return not (self._plan.is_sitemap(url) or is_probe(url))

    def _start(self, site: OriginQueue, pending: PendingRequest) -> None:
        exchange: Exchange
        if pending.task:
            self._count(pending)
            self._budget.pages += not pending.is_counted and self._is_budgeted(pending)
            pending.is_counted = True
            exchange = Download(pending, pending.task, site, self._supplies, self._moved_on)
        elif pending.caller:
            exchange = pending.caller.start(pending, site, self._moved_on)
        else:
            request = Request(pending.url, [b"Accept-Encoding: identity"])
            keep = 0 if pending.is_canary else limits.ROBOTS_BYTES
            exchange = Exchange(pending, site, request, self._moved_on, self._job.timeout, keep)
        self.active[exchange] = None
        self._fetcher.start(exchange.request, exchange)

    def _moved_on(self, exchange: Exchange) -> None:
        if exchange.has_ended:
            del self.active[exchange]
            self._ended.append(exchange)
        host = exchange.site.host
        if host.blocked and (exchange.has_ended or host.pacer.opens_at() < inf):
            self._unblock(host)

    def _unblock(self, host: Host) -> None:
        while host.blocked:
            self.wake(host.blocked.pop(0), perf_counter())


@lru_cache(maxsize=64)
def _unfetched(kind: media.FileType) -> Document:
    return Document(kind, Facts())
