"""One request and its answer, kept in step with the host's pacer."""

from collections.abc import Callable
from time import perf_counter

from sitecomb import limits
from sitecomb.engine.schedule.queues import OriginQueue, PendingRequest
from sitecomb.model import Capture, Head, Problem, Reason
from sitecomb.net.request import Request
from sitecomb.observer import RequestLog
from sitecomb.units import show_duration

# Reading a short unwanted body is cheaper for both sides than a new connection.
SHORT_BODY = 32_000


class Exchange:
    """Keeps the start of the body. That is all there is to a robots.txt or a canary."""

    def __init__(
        self,
        pending: PendingRequest,
        site: OriginQueue,
        request: Request,
        moved_on: Callable[["Exchange"], None],
        timeout: float,
        keep: int = SHORT_BODY,
    ) -> None:
        self.pending = pending
        self.site = site
        self.request = request
        self.started_at = perf_counter()
        self.head: Head | None = None
        self.problem: Problem | None = None
        self.excerpt = bytearray()
        self.received = 0
        self.has_ended = False
        self.must_restart = False
        self.was_held_back = False
        self._keep = keep
        self._patience = limits.PAGE_TIMEOUTS * timeout
        self._moved_on = moved_on
        self._pacer = site.host.pacer
        self._ticket = self._pacer.start()

    @property
    def sent_at(self) -> float:
        return self._ticket.sent_at or self.started_at

    def log(self, now: float) -> RequestLog:
        return RequestLog(
            self.request.verb,
            self.request.url,
            self.head.status if self.head else None,
            self.problem.detail if self.problem else "",
            self.received,
            now - self.started_at,
        )

    def remains(self) -> Capture | None:
        """As much of the response as arrived."""
        if self.head is None:
            return None
        body = bytes(self.excerpt)
        is_over = len(body) > self._keep and len(body) != self.head.length
        cut = truncation(self.problem) if self.problem else "length" if is_over else None
        return Capture(self.request.url, self.head, body, len(body), truncated=cut)

    def on_send(self, now: float) -> bool:
        if self._ticket.sent_at is not None and self._pacer.is_paced:
            # libcurl is repeating a request whose connection died. It must wait its turn.
            self.must_restart = True
            return False
        if self.site.host.permit.until <= now or not self._pacer.send(self._ticket, now):
            # While this one was connecting, the host refused another, or passed to someone else.
            self.was_held_back = True
            return False
        self._moved_on(self)
        return True

    def on_head(self, head: Head, now: float) -> bool:
        self.head = head
        self._pacer.answered(self._ticket, now)
        self._moved_on(self)
        return True

    def on_data(self, data: bytes) -> bool:
        self.received += len(data)
        self.excerpt += data
        if perf_counter() - self.sent_at > self._patience:
            took = show_duration(self._patience)
            self.problem = Problem(Reason.TIMEOUT, f"the answer had not ended after {took}")
        return len(self.excerpt) <= self._keep and not self.problem

    def on_end(self, problem: Problem | None, now: float) -> None:
        self.problem = self.problem or problem
        self.has_ended = True
        self._pacer.ended(self._ticket, now)
        self._moved_on(self)


def truncation(problem: Problem) -> str:
    return {Reason.TIMEOUT: "time", Reason.NETWORK: "disconnect"}.get(problem.reason, "length")
