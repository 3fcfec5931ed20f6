"""A request that is made to learn something about a site, and that is no task of the frontier.

Gets a site's own cookies back when a run takes up a pass, since no cookie is ever stored.

The state notes which URL first set each cookie. A later run, or another worker, asks for those
URLs again before anything else on that domain.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf

from sitecomb import urls
from sitecomb.config.job import Job
from sitecomb.engine.schedule.queues import OriginQueue, PendingRequest
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.engine.schedule.retries import RetryPolicy
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.model import Capture, Head, Problem
from sitecomb.net.request import Request
from sitecomb.observer import Observer
from sitecomb.scope import registrable_domain
from sitecomb.store.state import State

_MOST_URLS = 5  # for one domain


class Prober:
    """Sends probes. Each obeys robots.txt and its host's pace, and is tried once."""

    def __init__(
        self, job: Job, scheduler: Scheduler, troubles: RetryPolicy, observer: Observer
    ) -> None:
        self.timeout = job.timeout
        self._scheduler, self._troubles, self._observer = scheduler, troubles, observer

    def send(
        self,
        url: str,
        then: Callable[[Capture | None], None],
        *,
        headers: Sequence[bytes] = (),
        keep: int = 0,
    ) -> None:
        """`then` gets the answer with about `keep` bytes of its body, or None if there is none."""
        site = self._scheduler.site(urls.origin(url))
        probe = _Probe(self, [b"Accept-Encoding: identity", *headers], keep, then)
        self._troubles.repeat(PendingRequest(url, site, caller=probe), site, -inf)

    def take(self, exchange: Exchange, then: Callable[[Capture | None], None], now: float) -> None:
        pending, site = exchange.pending, exchange.site
        if exchange.was_held_back or (exchange.must_restart and not pending.restarts):
            pending.restarts += exchange.must_restart
            self._troubles.repeat(pending, site, -inf)
            return
        self._observer.request(exchange.log(now))
        self._scheduler.wake(site, now)
        if exchange.head:
            self._troubles.heed(exchange, exchange.head, now)
        then(None if exchange.problem else exchange.remains())


class _Probe:
    is_wanted = True

    def __init__(
        self,
        prober: Prober,
        headers: list[bytes],
        keep: int,
        then: Callable[[Capture | None], None],
    ) -> None:
        self._prober, self._headers, self._keep, self._then = prober, headers, keep, then

    def start(
        self, pending: PendingRequest, site: OriginQueue, moved_on: Callable[[Exchange], None]
    ) -> Exchange:
        request = Request(pending.url, self._headers)
        return Exchange(pending, site, request, moved_on, self._prober.timeout, self._keep)

    def take(self, exchange: Exchange, now: float) -> None:
        self._prober.take(exchange, self._then, now)

    def fail(self, problem: Problem) -> None:
        self._then(None)


class CookieRestorer:
    """Notes where cookies come from, and fetches them again."""

    def __init__(self, state: State, scheduler: Scheduler, prober: Prober) -> None:
        self._state, self._scheduler, self._prober = state, scheduler, prober
        # By domain: the URL that first set each cookie, and the sites that wait for them.
        self._sources: dict[str, dict[str, str]] = {}
        self._waiting: dict[str, list[OriginQueue]] = {}
        self._has_any = state.is_shared or bool(state.get("has_cookies"))

    def note(self, url: str, head: Head) -> bool:
        """Remember the URL if it is the first to set one of its cookies, and say whether it is."""
        sources = self._sources.setdefault(domain := registrable_domain(urls.host(url)), {})
        names = {line.partition("=")[0].strip() for line in head.fields["set-cookie"].split("\n")}
        if names <= sources.keys() or len(set(sources.values())) >= _MOST_URLS:
            return url in sources.values()
        sources |= dict.fromkeys(names - sources.keys(), url)
        self._state.set("has_cookies", True)
        self._state.set(f"cookies of {domain}", list(dict.fromkeys(sources.values())))
        return True

    def prepare(self, site: OriginQueue) -> None:
        """Hold a site that is new to this run until its domain's cookies are back."""
        if not self._has_any:
            return
        domain = registrable_domain(site.host.name)
        if domain not in self._sources and (known := self._state.get(f"cookies of {domain}")):
            self._sources[domain], self._waiting[domain] = {url: url for url in known}, [site]
            site.awaits_cookies = True
            self._fetch(domain, known)
        elif domain in self._waiting:
            self._waiting[domain].append(site)
            site.awaits_cookies = True

    def _fetch(self, domain: str, left: list[str], _answer: object = None) -> None:
        if left:
            self._prober.send(left[0], partial(self._fetch, domain, left[1:]))
            return
        for site in self._waiting.pop(domain):
            site.awaits_cookies = False
            self._scheduler.wake(site)
