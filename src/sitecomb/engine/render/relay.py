"""The browser's requests: making them, and what their answers mean.

Each waits in its site's queue like any other, ahead of the pages not yet fetched. A redirect is
handed to the browser, whose next request comes here in turn.
"""

from collections.abc import Callable
from math import inf
from typing import Protocol

from sitecomb import urls
from sitecomb.engine.parsing.parsers import Engine
from sitecomb.engine.render import rules
from sitecomb.engine.render.rules import Refusals, shown
from sitecomb.engine.render.tabs import MOST_REQUESTS, Cache, Key, Response, Visit
from sitecomb.engine.schedule.queues import OriginQueue, PendingRequest
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.engine.schedule.retries import REFUSALS
from sitecomb.model import Capture, Problem, Reason
from sitecomb.net.browser.messages import Answer, Ask, Reply
from sitecomb.net.pacing import backoff
from sitecomb.net.request import Request
from sitecomb.read import coding
from sitecomb.read.challenge import is_challenge
from sitecomb.units import show_size

MOST_BYTES = 30_000_000
_WORTH_A_RETRY = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HTTP_ERROR)


class Relaying(Protocol):
    timeout: float
    most_bytes: int

    def take(self, call: "Call", exchange: Exchange, now: float) -> None: ...
    def fail(self, call: "Call", problem: Problem) -> None: ...


class Call:
    """Pages that want the same thing at the same time wait for one call."""

    def __init__(self, key: Key, lines: tuple[bytes, ...], relay: Relaying) -> None:
        self.key = key
        self.lines = lines
        self.waiting: list[tuple[Visit, str]] = []
        self.is_queued = True
        self._relay = relay

    @property
    def is_code(self) -> bool:
        return not self.key.lines

    @property
    def is_wanted(self) -> bool:
        return any(not visit.is_over for visit, _ in self.waiting)

    def start(
        self, pending: PendingRequest, site: OriginQueue, moved_on: Callable[[Exchange], None]
    ) -> Exchange:
        self.is_queued = False
        method, body = self.key.method, self.key.body or None
        request = Request(pending.url, list(self.lines), method == "HEAD", method, body)
        relay = self._relay
        return _Relayed(pending, site, request, moved_on, relay.timeout, relay.most_bytes)

    def take(self, exchange: Exchange, now: float) -> None:
        self._relay.take(self, exchange, now)

    def fail(self, problem: Problem) -> None:
        self._relay.fail(self, problem)


class _Relayed(Exchange):
    def on_data(self, data: bytes) -> bool:
        assert self.pending.caller
        if self.received + len(data) > self._keep:
            self.problem = _too_large(self._keep)
        elif not self.pending.caller.is_wanted:
            self.problem = Problem(Reason.TIMEOUT, "no page waits for it any more")
        return super().on_data(data)


def decoded(capture: Capture, most: int) -> bytes | Problem:
    body = bytearray()
    try:
        for piece in coding.pieces(capture.body, coding.as_sent(capture)):
            body += piece
            if len(body) > most:
                return _too_large(most)
    except coding.CodingError as error:
        return Problem(Reason.UNREADABLE, str(error))
    return bytes(body)


def _too_large(most: int) -> Problem:
    return Problem(Reason.TOO_LARGE, f"over {show_size(most)}")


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
        lines = rules.request_lines(url, ask.fields, self._job)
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
            self._troubles.repeat(PendingRequest(url, site, caller=call), site, -inf)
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
        pending, site, head = exchange.pending, exchange.site, exchange.head
        if exchange.was_held_back:
            self._repeat(call, pending, -inf)
            return
        self._observer.request(exchange.log(now))
        self._supplies.budget.bytes += exchange.received
        self._scheduler.wake(site, now)
        if head and head.wants_password:
            self._repeat(call, pending, -inf)
            return
        if head and head.status >= 300:
            self._troubles.heed(exchange, head, now)
        problem, capture = _trouble(exchange), exchange.remains()
        if problem and problem.reason in _WORTH_A_RETRY and pending.tries < self._job.retries:
            pending.tries += 1
            self._repeat(call, pending, now + backoff(0.5, pending.tries))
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

    def _repeat(self, call: Call, pending: PendingRequest, when: float) -> None:
        call.is_queued = True
        self._troubles.repeat(pending, pending.owner, when if call.is_wanted else -inf)

    def _record(self, call: Call, capture: Capture) -> Capture:
        if wire := capture.head.wire:
            wire = wire._replace(request=rules.redacted(wire.request, call.lines))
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
        reply = Reply(head.status, rules.shown_to_browser(head, self._job), body)
        if call.is_code or rules.may_be_shared(head):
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
