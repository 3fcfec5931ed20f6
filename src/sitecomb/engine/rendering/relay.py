"""The browser's requests: making them, and what their answers mean.

Each waits in its site's queue like any other, ahead of the pages not yet fetched. A redirect is
handed to the browser, whose next request comes here in turn.
"""

from collections.abc import Callable
from math import inf

from sitecomb import urls
from sitecomb.engine.fetching.exchange import Exchange
from sitecomb.engine.fetching.sites import Errand
from sitecomb.engine.fetching.trouble import REFUSALS
from sitecomb.engine.parsing.parsers import Engine
from sitecomb.engine.rendering import headers
from sitecomb.engine.rendering.cache import Cache, Key, Response
from sitecomb.engine.rendering.call import MOST_BYTES, Call, decoded
from sitecomb.engine.rendering.refusals import Refusals, shown
from sitecomb.engine.rendering.visit import MOST_REQUESTS, Visit
from sitecomb.model import Capture, Problem, Reason
from sitecomb.net.browser.messages import Answer, Ask, Reply
from sitecomb.net.pacing import backoff
from sitecomb.read import coding
from sitecomb.read.challenge import is_challenge

_WORTH_A_RETRY = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HTTP_ERROR)


class Relay:
    def __init__(self, engine: Engine, refusals: Refusals, send: Callable[[Answer], None]) -> None:
        self._supplies, self._refusals = engine.supplies, refusals
        self._scheduler, self._troubles = engine.scheduler, engine.troubles
        self._observer, self._recorder = engine.observer, engine.recorder
        self._job = self._supplies.plan.job
        self._send = send
        self._cache = Cache()
        self._calls: dict[Key, Call] = {}
        self.timeout = self._job.timeout
        self.most_bytes = min(MOST_BYTES, self._job.max_bytes or MOST_BYTES)

    def ask(self, visit: Visit, ask: Ask) -> None:
        url = urls.resolve(visit.capture.url, ask.url)
        url = url and self._job.logins.secrets.hide_in_url(url, visit.capture.url)
        if url is None or self._refusals.refuses(visit, ask, url):
            self._send(Answer(visit.tab, ask.id, None))
            return
        lines = headers.request_lines(url, ask.fields, self._job)
        telling = tuple(line for line in lines if not line.startswith(b"referer:"))
        key = Key(url, ask.method, () if ask.is_code else telling, ask.body)
        if known := self._cache.get(key) or visit.answers.get(key):
            self._answer(visit, ask.id, url, known.reply)
            return
        visit.requests += 1
        if visit.is_greedy:
            visit.blame(f"it made over {MOST_REQUESTS} requests")
            self._send(Answer(visit.tab, ask.id, None))
            return
        call = self._calls.get(key)
        if call is None:
            call = self._calls[key] = Call(key, lines, self)
            site = self._scheduler.site(urls.origin(url))
            self._troubles.repeat(Errand(url, site, caller=call), site, -inf)
        call.waiting.append((visit, ask.id))
        visit.awaits.add(call)

    def forget(self, visit: Visit) -> None:
        """The page is closed, so what it alone was waiting for is not asked for."""
        visit.is_over = True
        for call in visit.awaits:
            if not call.is_wanted and self._calls.get(call.key) is call:
                del self._calls[call.key]

    def code_at(self, url: str) -> Capture | None:
        """A script or stylesheet that the browser has had, as it was sent."""
        known = self._cache.get(Key(url))
        return known.capture if known and known.reply.status == 200 else None

    def take(self, call: Call, exchange: Exchange, now: float) -> None:
        errand, site, head = exchange.errand, exchange.site, exchange.head
        if exchange.was_held_back:
            self._repeat(call, errand, -inf)
            return
        self._observer.request(exchange.log(now))
        self._supplies.budget.bytes += exchange.received
        self._scheduler.wake(site, now)
        if head and head.wants_password:
            self._repeat(call, errand, -inf)
            return
        if head and head.status >= 300:
            self._troubles.heed(exchange, head, now)
        problem, capture = _trouble(exchange), exchange.remains()
        if problem and problem.reason in _WORTH_A_RETRY and errand.tries < self._job.retries:
            errand.tries += 1
            self._repeat(call, errand, now + backoff(0.5, errand.tries))
            return
        if capture and not (problem and problem.reason is Reason.CHALLENGE):
            capture = self._record(call, capture)
        if problem or capture is None:
            self.fail(call, problem or Problem(Reason.NETWORK, "no answer"))
            return
        site.host.pacer.accepted(exchange.sent_at, now)
        site.health.answered(now, None)
        self._succeed(call, capture)

    def fail(self, call: Call, problem: Problem) -> None:
        cause = problem.reason.phrase if problem.reason is Reason.PRIVATE else problem.describe()
        for visit, _ in call.waiting:
            if problem.reason is Reason.ROBOTS:
                self._refusals.note(visit, call.key.url, problem.reason.phrase)
            else:
                visit.blame(f"{shown(call.key.url)}: {cause}")
        self._end(call, None)

    def _repeat(self, call: Call, errand: Errand, when: float) -> None:
        call.is_queued = True
        self._troubles.repeat(errand, errand.owner, when if call.is_wanted else -inf)

    def _record(self, call: Call, capture: Capture) -> Capture:
        if wire := capture.head.wire:
            wire = wire._replace(request=headers.redacted(wire.request, call.lines))
            original = self._supplies.original(urls.identity(capture.url))
            capture = capture._replace(head=capture.head._replace(wire=wire), original=original)
        if self._recorder and call.key.method != "HEAD":
            self._recorder.relayed(capture, call.waiting[0][0].task, is_code=call.is_code)
        return capture

    def _succeed(self, call: Call, capture: Capture) -> None:
        head, body = capture.head, decoded(capture, self.most_bytes)
        if isinstance(body, Problem):
            self.fail(call, body)
            return
        reply = Reply(head.status, headers.shown_to_browser(head, self._job), body)
        if call.is_code or headers.may_be_shared(head):
            self._cache.put(call.key, Response(capture, reply))
        elif head.status < 300:
            for visit, _ in call.waiting:
                visit.answers.put(call.key, Response(capture, reply))
        self._end(call, reply)

    def _end(self, call: Call, reply: Reply | None) -> None:
        if self._calls.get(call.key) is call:
            del self._calls[call.key]
        for visit, request in call.waiting:
            visit.awaits.discard(call)
            if not visit.is_over:
                self._answer(visit, request, call.key.url, reply)

    def _answer(self, visit: Visit, request: str, url: str, reply: Reply | None) -> None:
        if reply and reply.status >= 400:
            self._refusals.note(visit, url, f"HTTP {reply.status}")
        self._send(Answer(visit.tab, request, reply))


def _trouble(exchange: Exchange) -> Problem | None:
    head = exchange.head
    if head is None or exchange.problem:
        return exchange.problem or Problem(Reason.NETWORK, "connection lost")
    detail = f"HTTP {head.status}"
    if head.status >= 400 and is_challenge(head, coding.peek(bytes(exchange.excerpt), head)):
        return Problem(Reason.CHALLENGE, detail)
    if head.status in REFUSALS:
        return Problem(Reason.REFUSED, detail)
    return Problem(Reason.HTTP_ERROR, detail) if head.status >= 500 or head.status == 408 else None
