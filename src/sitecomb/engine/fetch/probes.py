"""Gets a site's own cookies back when a run takes up a pass, since no cookie is ever stored."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Capture, Head, Problem
from sitecomb.config.job import Job
from sitecomb.engine.fetch.request_headers import accept, referer
from sitecomb.engine.schedule.requests import Exchange, Handler, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.net.request import Request
from sitecomb.store import notes
from sitecomb.store.state import State

_MOST_COOKIE_URLS = 5  # for one domain


class _Probe(NamedTuple):
    """Says what a probe sends, how much of the answer it keeps, and who gets that."""

    then: Callable[[Capture | None], None]
    headers: Sequence[bytes]
    keep: int


class ProbeHandler(Handler):
    """Sends probes. Each obeys robots.txt and its host's pace, and is tried once."""

    def __init__(self, job: Job, scheduler: Scheduler) -> None:
        self._timeout, self._scheduler = job.timeout, scheduler

    def send(
        self,
        url: str,
        then: Callable[[Capture | None], None],
        headers: Sequence[bytes] = (),
        keep: int = 0,
    ) -> None:
        """Queue a probe. `then` gets about `keep` bytes of its answer, or None if there is none."""
        self._scheduler.add(PendingRequest(url, self, subject=_Probe(then, headers, keep)))

    def start(self, pending: PendingRequest) -> Exchange:
        # It must get the answer that the URL's task would.
        url, (task, page) = pending.url, self._scheduler.task_and_referrer(pending.url)
        lines = [b"Accept-Encoding: identity", *accept(url, task), *referer(url, page)]
        request = Request(url, [*lines, *pending.subject.headers])
        return Exchange(pending, request, self._timeout, pending.subject.keep)

    def take(self, exchange: Exchange, now: float) -> None:
        pending = exchange.pending
        if exchange.must_restart and not pending.restarts:
            pending.restarts += 1
            self._scheduler.add(pending)
        else:
            self._scheduler.heed(exchange, now)
            pending.subject.then(None if exchange.problem else exchange.remains())

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        pending.subject.then(None)


class CookieRestorer:
    """Gets a site's own cookies back when a run takes up a pass, since no cookie is ever stored.

    The state notes which URL first set each cookie. A later run, or another worker, asks for those
    URLs again before anything else on that domain.
    """

    def __init__(self, state: State, scheduler: Scheduler, probes: ProbeHandler) -> None:
        self._state, self._scheduler, self._probes = state, scheduler, probes
        # By domain: the URL that first set each cookie, and the origins that wait for them.
        self._sources: dict[str, dict[str, str]] = {}
        self._waiting: dict[str, list[str]] = {}

    def note(self, url: str, head: Head) -> bool:
        """Remember the URL if it is the first to set one of its cookies, and say whether it is."""
        sources = self._sources.setdefault(domain := urls.registrable_domain(urls.host(url)), {})
        names = {line.partition("=")[0].strip() for line in head.fields["set-cookie"].split("\n")}
        if names <= sources.keys() or len(set(sources.values())) >= _MOST_COOKIE_URLS:
            return url in sources.values()
        sources |= dict.fromkeys(names - sources.keys(), url)
        self._state.set(notes.HAS_COOKIES, True)
        self._state.set(notes.COOKIE_SOURCES.of(domain), list(dict.fromkeys(sources.values())))
        return True

    def prepare(self, origin: str) -> None:
        """Hold an origin that is new to this run until its domain's cookies are back."""
        if not self._state.get(notes.HAS_COOKIES):
            return
        domain = urls.registrable_domain(urls.host(origin + "/"))
        known = domain not in self._sources and self._state.get(notes.COOKIE_SOURCES.of(domain))
        if known or domain in self._waiting:
            self._waiting.setdefault(domain, []).append(origin)
            self._scheduler.set_paused(True, origin)
        if known:
            self._sources[domain] = {url: url for url in known}
            self._fetch(domain, known)

    def _fetch(self, domain: str, left: list[str], _answer: object = None) -> None:
        if left:
            self._probes.send(left[0], partial(self._fetch, domain, left[1:]))
        for origin in () if left else self._waiting.pop(domain):
            self._scheduler.set_paused(False, origin)
