"""Which request goes next. A host that must wait holds no slot, so the others run at full pace.

Each site with work is either due at some time, or blocked on a request in flight to its host.
What an answer means is for `engine.fetching.answers` to say.
"""

import heapq
import itertools
from collections.abc import Callable
from functools import lru_cache
from math import inf
from time import perf_counter
from typing import Protocol

from sitecomb import limits, media, urls
from sitecomb.engine.boundary import Boundary
from sitecomb.engine.fetching.download import Download, Supplies
from sitecomb.engine.fetching.exchange import Exchange
from sitecomb.engine.fetching.sites import NO_PERMIT, Errand, Host, Permit, Site
from sitecomb.engine.plan import NO_REQUEST
from sitecomb.engine.session_probes import is_probe
from sitecomb.model import OUTAGES, Capture, Document, Facts, Need, Outcome, Problem, Reason
from sitecomb.net.fetcher import Fetcher
from sitecomb.net.health import Health
from sitecomb.net.paces import Pacers
from sitecomb.net.poller import most_transfers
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
        self._sites: dict[str, Site] = {}
        self._due: dict[Site, float] = {}
        self._agenda: list[tuple[float, int, Site]] = []
        self._order = itertools.count()
        self._ended: list[Exchange] = []
        self.hosts: dict[str, Host] = {}
        self.active: dict[Exchange, None] = {}
        # Hosts that have a request ready, and wait for a permit.
        self.unpermitted: set[str] = set()
        self._is_held = False
        self.on_new_site: Callable[[Site], None] = lambda _site: None
        # Answers a task without a request, if it can.
        self.spare: Callable[[Errand], bool] | None = None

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

    def has_errands(self, host: Host) -> bool:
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

    def site(self, origin: str) -> Site:
        if origin not in self._sites:
            host = self._host(urls.host(origin + "/"))
            self._sites[origin] = Site(origin, host, Health(self._job.retries))
            self.on_new_site(self._sites[origin])
        return self._sites[origin]

    def wake(self, site: Site, when: float = -inf) -> None:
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

    def settle(self, errand: Errand, outcome: Outcome) -> None:
        self.close(errand, outcome.reason)
        if errand.remains:
            self._downstream.deliver_with(outcome, errand.remains)
        else:
            self._downstream.deliver(outcome)

    def close(self, errand: Errand, reason: Reason | None = None) -> None:
        """A task's errand needs no further request."""
        if errand.is_abroad:
            errand.owner.abroad -= 1
            self.wake(errand.owner)
        if reason is Reason.REDIRECT and errand.is_counted and self._is_budgeted(errand):
            # Only the page at the end of a redirect counts against --max-pages.
            was_spent = self._budget.spent
            self._budget.pages -= 1
            for site in self._sites.values() if was_spent else ():
                self.wake(site)

    def give_up(self, site: Site, problem: Problem) -> None:
        """Every URL still waiting for this site fails without a request."""
        site.given_up, site.given_up_at = problem, perf_counter()
        site.awaits_robots = False
        if problem.reason in OUTAGES:
            down = self._state.recall("down") or []
            self._state.note("down", [*down[-_OUTAGES_NOTED:], site.origin])
        for errand, _ in site.parked or ():
            site.try_again(errand, -inf)
        site.parked = None
        self.wake(site)

    def obey_crawl_delay(self, site: Site, delay: float) -> None:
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

    def _serve(self, site: Site, now: float) -> None:
        """Take one step for a site, and put it back on the agenda if there is more to do."""
        asked = site.host.pacer.paused_until - now
        if asked > limits.LONGEST_RETRY_AFTER and not site.given_up:
            detail = f"the server asked to be left alone for {show_duration(asked)}"
            self.give_up(site, Problem(Reason.HOST_DOWN, detail))
        errand, take = self._next(site, now)
        if errand is None:
            return
        if errand.caller and not errand.caller.is_wanted:
            take()
            self.wake(site, now)
            return
        is_unjudged = (errand.task or errand.caller) and errand.need is None
        if is_unjudged and not self._clear(site, errand, take, now):
            if errand.need is Need.NOTHING:
                self._clear_the_rest(site, now)
            self.wake(site, now)
            return
        if site.given_up:
            take()
            self._fail(errand, site.given_up)
            self.wake(site, now)
            return
        if errand.outcome:
            take()
            self.settle(errand, errand.outcome)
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
            self._start(site, errand)
        self.wake(site, max(opens, now))

    def _next(self, site: Site, now: float) -> tuple[Errand | None, Callable[[], object]]:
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
        held = self._is_held or self._budget.spent or site.abroad >= self._job.connections
        held = held or site.awaits_cookies
        read_ahead = max(8, min(256, _READ_AHEAD // len(self._sites)))
        if queue := site.fresh(self._frontier, read_ahead, NO_REQUEST if held else inf):
            return queue[0], queue.popleft
        if retry_is_due:
            return site.retry, site.pop_retry
        self.wake(site, site.next_try)
        return None, tuple

    def _clear(self, site: Site, errand: Errand, take: Callable[[], object], now: float) -> bool:
        """Whether a task goes on to a request. If not, it is settled or waits for robots.txt."""
        if site.robots_elsewhere and self.boundary.allows(site.robots_elsewhere):
            # A seed has redirected there since.
            site.robots_elsewhere, site.robots_expire = None, -inf
        if refusal := self.boundary.refusal(errand.task, errand.url, site.robots_elsewhere):
            take()
            self._fail(errand, refusal)
            return False
        if not self._job.ignore_robots:
            if site.robots_expire < now and not site.given_up:
                site.awaits_robots = True
                site.checks.append(Errand(site.origin + "/robots.txt", site))
                return False
            if site.robots is None:
                return True
            if not site.robots.allows(errand.url):
                take()
                self._fail(errand, Problem(Reason.ROBOTS))
                return False
        if not errand.task:
            return True
        errand.need = self._plan.need(errand.task)
        if self.spare and errand.need is Need.BODY and not errand.is_counted and self.spare(errand):
            take()
            self._count(errand)
            return False
        if errand.need is Need.NOTHING:
            take()
            document = _unfetched(media.by_name(urls.name(errand.task.url)))
            self.settle(errand, self._plan.conclude(errand.task, document, None))
        return errand.need is not Need.NOTHING

    def _clear_the_rest(self, site: Site, now: float) -> None:
        """A listing's files come by the thousand, and need not each take a turn."""
        queue = site.in_hand(NO_REQUEST)
        for errand in list(queue):
            if errand.need is not None or self._clear(site, errand, queue.popleft, now):
                return
            if perf_counter() - now > _LONGEST_DISPATCH:
                return

    def _fail(self, errand: Errand, problem: Problem) -> None:
        if errand.task:
            self._count(errand)
            self.settle(errand, Outcome(errand.task, *problem))
        elif errand.caller:
            errand.caller.fail(problem)
        elif not errand.is_canary and errand.owner.awaits_robots:
            self.give_up(errand.owner, problem)

    def _count(self, errand: Errand) -> None:
        if not errand.is_counted:
            errand.owner.host.queued = max(0, errand.owner.host.queued - 1)

    def _is_budgeted(self, errand: Errand) -> bool:
        """A small --max-pages would otherwise be spent on sitemaps alone."""
        url = errand.task.url if errand.task else ""
        return not (self._plan.is_sitemap(url) or is_probe(url))

    def _start(self, site: Site, errand: Errand) -> None:
        exchange: Exchange
        if errand.task:
            self._count(errand)
            self._budget.pages += not errand.is_counted and self._is_budgeted(errand)
            errand.is_counted = True
            exchange = Download(errand, errand.task, site, self._supplies, self._moved_on)
        elif errand.caller:
            exchange = errand.caller.start(errand, site, self._moved_on)
        else:
            request = Request(errand.url, [b"Accept-Encoding: identity"])
            keep = 0 if errand.is_canary else limits.ROBOTS_BYTES
            exchange = Exchange(errand, site, request, self._moved_on, self._job.timeout, keep)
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
