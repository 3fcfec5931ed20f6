"""Fetches the intermediate certificates that a server leaves out, as browsers do.

A certificate names the address of its issuer's. What is fetched from there only helps OpenSSL to
build a chain, which must still end at a trusted root: see `Trust.add_intermediates`.
"""

from dataclasses import dataclass, field
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING

from sitecomb.common import limits, urls
from sitecomb.common.model import REDIRECTS, Problem, Reason
from sitecomb.config.job import Job
from sitecomb.engine.observer import RequestLog
from sitecomb.engine.policy.scope import Boundary
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.requests import Exchange, Handler, Interceptor, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.net import headers
from sitecomb.net.request import HANDSHAKE, Request
from sitecomb.net.trust import Trust

if TYPE_CHECKING:
    from sitecomb.net.certificates import Certificate

_MOST_FETCHES = 4  # for one origin, redirects included
_LARGEST = 100_000


@dataclass(eq=False)
class _Search:
    """Tracks the search for one origin's chain."""

    origin: str
    waiting: list[Exchange] = field(default_factory=list)
    top: "Certificate | None" = None  # the highest certificate so far, whose issuer is missing
    places: list[str] = field(default_factory=list)  # where that issuer has not been asked for
    fetches: int = 0
    extended_at: float = -inf
    is_over: bool = False
    fault: str = ""


class _Handshake(Exchange):
    """Carries a connection on which nothing is sent, made to see the server's certificates."""

    def log(self, now: float) -> RequestLog:
        log = super().log(now)
        return log if self.problem else log._replace(error="certificates read")


class IssuerHandler(Handler, Interceptor):
    """Holds the requests that failed for want of an issuer, until it is fetched or cannot be."""

    is_urgent = True

    def __init__(self, job: Job, scheduler: Scheduler, boundary: Boundary, trust: Trust) -> None:
        self._job, self._scheduler, self._boundary, self._trust = job, scheduler, boundary, trust
        self._searches: dict[str, _Search] = {}

    def admits(self, pending: PendingRequest) -> bool:
        search = self._searches.get(urls.origin(pending.url)) if self._searches else None
        return not (search and search.waiting)

    def intercepts(self, exchange: Exchange, now: float) -> bool:
        problem, origin = exchange.problem, exchange.origin
        if not (problem and self._trust.lacks_issuer(problem)) or exchange.pending.handler is self:
            return False
        search = self._searches.setdefault(origin, _Search(origin))
        if search.is_over:
            return False
        if exchange.started_at < search.extended_at:
            self._scheduler.add(exchange.pending)
            return True
        search.waiting.append(exchange)
        if len(search.waiting) == 1 and search.top:
            self._ask_for_issuer(search)
        elif len(search.waiting) == 1:
            self._scheduler.add(PendingRequest(origin + "/", self, subject=search))
        return True

    def start(self, pending: PendingRequest) -> Exchange:
        if pending.subject.top is None:
            request = Request(pending.url, [], method=HANDSHAKE)
            return _Handshake(pending, request, self._job.timeout, _LARGEST)
        request = Request(pending.url, [b"Accept-Encoding: identity"])
        return Exchange(pending, request, self._job.timeout, _LARGEST)

    def take(self, exchange: Exchange, now: float) -> None:
        # It is slow to import, and few crawls need it.
        from sitecomb.net import certificates

        pending, head, search = exchange.pending, exchange.head, exchange.pending.subject
        if problem := retries.failure_of(exchange) if search.top else exchange.problem:
            if problem.reason in retries.FINAL or pending.tries >= self._job.retries:
                self.fail(pending, problem)
            elif self._scheduler.failed(exchange, problem, now):
                self._scheduler.add(pending, now + retries.wait_before(pending.tries))
            return
        found = certificates.read(bytes(exchange.excerpt))
        if head is None:
            if found:
                self._go_on_from(search, certificates.chain_from(found[0], found[1:])[-1])
            self._ask_for_issuer(search)
            return
        self._scheduler.succeeded(exchange, now)
        if issuers := certificates.chain_from(search.top, found)[1:]:
            self._trust.add_intermediates(search.origin, [each.pem for each in issuers])
            self._go_on_from(search, issuers[-1])
            search.extended_at = perf_counter()
            for waiting in self._release(search):
                self._scheduler.add(waiting.pending)
            return
        target = headers.location(head, pending.url) if head.status in REDIRECTS else None
        search.places[:0] = [target] if target else []
        detail = f"HTTP {head.status}" if head.status >= 300 else "no intermediate certificate"
        self.fail(pending, Problem(Reason.CERTIFICATE, detail))

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        search = pending.subject
        if search.top:
            cause = problem.reason.phrase if problem.reason is Reason.PRIVATE else problem.detail
            search.fault = f"; for its issuer, {pending.url[:200]}: {cause}"
        self._ask_for_issuer(search)

    def _go_on_from(self, search: _Search, top: "Certificate") -> None:
        search.top, search.places, search.fault = top, list(top.issuer_urls), ""

    def _ask_for_issuer(self, search: _Search) -> None:
        """Try the next place, or give each waiting request the failure that it had."""
        while search.places and search.fetches < _MOST_FETCHES:
            url = search.places.pop(0)
            if not self._boundary.allows(url):
                search.fault = f"; its issuer is at {url[:200]}, and --external is none"
            elif not limits.is_too_long(url):
                search.fetches += 1
                self._scheduler.add(PendingRequest(url, self, subject=search))
                return
        search.is_over = True
        for exchange in self._release(search):
            assert exchange.problem
            exchange.problem = Problem(Reason.CERTIFICATE, exchange.problem.detail + search.fault)
            exchange.pending.handler.take(exchange, perf_counter())

    def _release(self, search: _Search) -> list[Exchange]:
        waiting, search.waiting = search.waiting, []
        self._scheduler.ask_interceptors_again()
        return waiting
