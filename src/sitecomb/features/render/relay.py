"""Makes the browser's requests, and says what their answers mean.

Each waits in its origin's queue like any other, ahead of the pages not yet fetched. A redirect is
handed to the browser, whose next request comes here in turn.
"""

from collections.abc import Callable
from math import inf

from sitecomb.common import urls
from sitecomb.common.model import Capture, Problem, Reason
from sitecomb.common.units import show_size
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.requests import Exchange, Handler, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.features.render import rules
from sitecomb.features.render.browser.messages import Ask, Reply, Respond
from sitecomb.features.render.rules import Refusals, shown
from sitecomb.features.render.tabs import MOST_REQUESTS, Cache, CachedResponse, Call, Key, Visit
from sitecomb.net import coding
from sitecomb.net.request import Request

MOST_BYTES = 30_000_000
# Given a URL and a limit on size, it returns the answer if that needs no request.
LocalAnswers = Callable[[str, int], tuple[int, list[tuple[str, str]], bytes] | None]
_WORTH_A_RETRY = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HTTP_ERROR)


class _Relayed(Exchange):
    """Carries a browser's request, and stops when it is too large or no longer wanted."""

    def on_data(self, data: bytes) -> bool:
        if self.received + len(data) > self._keep:
            self.problem = _too_large(self._keep)
        elif not self.pending.subject.is_wanted:
            self.problem = Problem(Reason.TIMEOUT, "no page waits for it any more")
        return super().on_data(data)


def decoded(capture: Capture, most: int) -> bytes | Problem:
    """Return the body as the browser is to get it, or why it cannot."""
    try:
        body = coding.start_of(capture, most + 1)
    except coding.CodingError as error:
        return Problem(Reason.UNREADABLE, str(error))
    return _too_large(most) if len(body) > most else body


def _too_large(most: int) -> Problem:
    return Problem(Reason.TOO_LARGE, f"over {show_size(most)}")


class Relay(Handler):
    """Makes the browser's requests, from a cache if it can, and hands the answers back."""

    def __init__(
        self,
        plan: Plan,
        scheduler: Scheduler,
        recorder: Recorder,
        budget: Budget,
        refusals: Refusals,
        send: Callable[[Respond], None],
        local: LocalAnswers | None,
    ) -> None:
        self._job, self._scheduler, self._recorder = plan.job, scheduler, recorder
        self._saves_data = any(each.saves_files and each.takes_assets for each in plan.outputs)
        self._budget, self._refusals = budget, refusals
        self._send, self._local = send, local
        self._cache = Cache()
        self._calls: dict[Key, Call] = {}
        self._most_bytes = min(MOST_BYTES, self._job.max_bytes or MOST_BYTES)

    def ask(self, visit: Visit, ask: Ask) -> None:
        """Refuse a page's request, answer it from a cache, or queue it."""
        url = urls.resolve(visit.capture.url, ask.url)
        url = url and self._job.logins.secrets.hide_in_url(url, visit.capture.url)
        if url and self._local and (found := self._local(url, self._most_bytes)):
            self._answer(visit, ask.id, url, Reply(*found))
            return
        if url is None or self._refusals.refuses(visit, ask, url):
            self._send(Respond(visit.tab, ask.id, None))
            return
        lines = rules.request_lines(url, ask.fields, self._job)
        telling = tuple(line for line in lines if not line.startswith(b"referer:"))
        key = Key(url, ask.method, () if ask.is_code else telling, ask.body)
        if known := self._cache.get(key) or visit.answers.get(key):
            self._keep_data(visit, key, known)
            self._answer(visit, ask.id, url, known.reply)
            return
        visit.requests += 1
        if visit.is_over_limit:
            visit.blame(f"it made over {MOST_REQUESTS} requests")
            self._send(Respond(visit.tab, ask.id, None))
            return
        call = self._calls.get(key)
        if call is None:
            call = self._calls[key] = Call(key, lines)
            self._scheduler.add(PendingRequest(url, self, subject=call))
        call.waiting.append((visit, ask.id))
        visit.awaits.add(call)

    def forget(self, visit: Visit) -> None:
        """Drop the requests that only this page, which is now closed, was waiting for."""
        visit.is_over = True
        for call in visit.awaits:
            if not call.is_wanted and self._calls.get(call.key) is call:
                del self._calls[call.key]

    def capture_of(self, url: str) -> Capture | None:
        """Return a script, a stylesheet or data to be saved that the browser has had, as sent."""
        known = self._cache.get(Key(url))
        return known.capture if known and known.reply.status == 200 else None

    def is_wanted(self, pending: PendingRequest) -> bool:
        return bool(pending.subject.is_wanted)

    def start(self, pending: PendingRequest) -> Exchange:
        call: Call = pending.subject
        call.is_queued, method, body = False, call.key.method, call.key.body or None
        request = Request(pending.url, list(call.lines), method == "HEAD", method, body)
        return _Relayed(pending, request, self._job.timeout, self._most_bytes)

    def take(self, exchange: Exchange, now: float) -> None:
        pending, call, capture = exchange.pending, exchange.pending.subject, exchange.remains()
        self._budget.bytes += exchange.received
        problem = exchange.problem or retries.failure_of(exchange)
        if capture and capture.head.status >= 400 and retries.is_challenged(exchange):
            problem = Problem(Reason.CHALLENGE, f"HTTP {capture.head.status}")
        elif not problem:
            self._scheduler.succeeded(exchange, now)
        if problem:
            self._scheduler.heed(exchange, now)
            if problem.reason in _WORTH_A_RETRY and pending.tries < self._job.retries:
                pending.tries, call.is_queued = pending.tries + 1, True
                wait = retries.wait_before(pending.tries) if call.is_wanted else -inf
                self._scheduler.add(pending, now + wait)
                return
        if capture and not (problem and problem.reason is Reason.CHALLENGE):
            capture = self._record(call, capture)
        body = problem or (capture and decoded(capture, self._most_bytes))
        if isinstance(body, Problem):
            self.fail(pending, body)
        else:
            assert capture
            self._succeed(call, capture, body or b"")

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        call = pending.subject
        cause = problem.reason.phrase if problem.reason is Reason.PRIVATE else problem.describe()
        for visit, _ in call.waiting:
            if problem.reason in (Reason.ROBOTS, Reason.UNSAFE):
                self._refusals.note(visit, call.key.url, problem.reason.phrase)
            else:
                visit.blame(f"{shown(call.key.url)}: {cause}")
        self._end(call, None)

    def _record(self, call: Call, capture: Capture) -> Capture:
        if wire := capture.head.wire:
            wire = wire._replace(request=rules.redacted(wire.request, call.lines))
            original = self._recorder.original(urls.identity(capture.url))
            capture = capture._replace(head=capture.head._replace(wire=wire), original=original)
        page = call.waiting[0][0].task
        has_body = call.key.method != "HEAD"
        if self._recorder and has_body and self._recorder.takes_asset(capture, page):
            is_asset = call.is_code or self._is_saved(call.key, capture)
            self._recorder.record(capture, page, is_data=not is_asset)
        return capture

    def _is_saved(self, key: Key, capture: Capture) -> bool:
        """Whether this is data that a mirror needs, and that can be the file at its URL."""
        return self._saves_data and bool(key.lines) and rules.stands_for_its_url(key, capture.head)

    def _keep_data(self, visit: Visit, key: Key, response: CachedResponse) -> None:
        """Make such data an asset of the page, and keep it so that it is not fetched again."""
        if key.url != visit.capture.url and self._is_saved(key, response.capture):
            visit.data.add(key.url)
            self._cache.put(Key(key.url), response)

    def _succeed(self, call: Call, capture: Capture, body: bytes) -> None:
        head = capture.head
        reply = Reply(head.status, rules.shown_to_browser(head, self._job), body)
        if call.is_code or rules.may_be_shared(head):
            self._cache.put(call.key, CachedResponse(capture, reply))
        elif head.status < 300:
            for visit, _ in call.waiting:
                visit.answers.put(call.key, CachedResponse(capture, reply))
        for visit, _ in call.waiting:
            self._keep_data(visit, call.key, CachedResponse(capture, reply))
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
        self._send(Respond(visit.tab, request, reply))
