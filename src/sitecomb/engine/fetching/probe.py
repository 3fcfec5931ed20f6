"""A request that is made to learn something about a site, and that is no task of the frontier."""

from collections.abc import Callable, Sequence
from math import inf

from sitecomb import urls
from sitecomb.engine.fetching.exchange import Exchange
from sitecomb.engine.fetching.scheduler import Scheduler
from sitecomb.engine.fetching.sites import Errand, Site
from sitecomb.engine.fetching.trouble import Troubles
from sitecomb.engine.observer import Observer
from sitecomb.job import Job
from sitecomb.model import Capture, Problem
from sitecomb.net.request import Request


class Prober:
    """Sends probes. Each obeys robots.txt and its host's pace, and is tried once."""

    def __init__(
        self, job: Job, scheduler: Scheduler, troubles: Troubles, observer: Observer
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
        self._troubles.repeat(Errand(url, site, caller=probe), site, -inf)

    def take(self, exchange: Exchange, then: Callable[[Capture | None], None], now: float) -> None:
        errand, site = exchange.errand, exchange.site
        if exchange.was_held_back or (exchange.must_restart and not errand.restarts):
            errand.restarts += exchange.must_restart
            self._troubles.repeat(errand, site, -inf)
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

    def start(self, errand: Errand, site: Site, moved_on: Callable[[Exchange], None]) -> Exchange:
        request = Request(errand.url, self._headers)
        return Exchange(errand, site, request, moved_on, self._prober.timeout, self._keep)

    def take(self, exchange: Exchange, now: float) -> None:
        self._prober.take(exchange, self._then, now)

    def fail(self, problem: Problem) -> None:
        self._then(None)
