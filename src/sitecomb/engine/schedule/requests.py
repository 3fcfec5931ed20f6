"""Defines a request that waits, the handler of its kind, and the exchange that carries it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from time import perf_counter
from typing import Any

from sitecomb.common import limits, urls
from sitecomb.common.model import Capture, Head, Need, Outcome, Problem, Reason, Task
from sitecomb.common.units import show_duration
from sitecomb.engine.observer import RequestLog
from sitecomb.links.referrer_policy import Referrer
from sitecomb.net.pacing import Pacer
from sitecomb.net.request import Request

# Reading a short unwanted body is cheaper for both sides than a new connection.
SHORT_BODY = 32_000


@dataclass(slots=True, eq=False)
class PendingRequest:
    """Holds a request that is still to be made, with what has happened to it so far."""

    url: str
    handler: "Handler"
    task: Task | None = None  # if it is for a URL of the frontier
    subject: Any = None  # what else its handler needs to know
    owner: str = ""  # the origin that it began on; a redirect can take it to another's queue
    is_admitted: bool = False  # by robots.txt, at its present URL
    referrer: Referrer | None = None  # the page that led to its task
    need: Need = Need.BODY
    use_head: bool = False
    tries: int = 0
    restarts: int = 0
    redirects: int = 0
    challenges: int = 0  # 401s in a row that it was repeated for
    first_failed: float = inf
    is_started: bool = False
    is_redirected: bool = False  # sent on by a redirect without becoming a task of its own
    outlived_outage: bool = False
    remains: Capture | None = None  # of a failed try, should it prove the last
    # Either of these ends it with no further request, once it is due.
    outcome: Outcome | None = None
    capture: Capture | None = None

    def __post_init__(self) -> None:
        self.owner = self.owner or urls.origin(self.url)


class Handler(ABC):
    """Makes one kind of request, and says what its answer means."""

    # Whether it goes before all else on its origin, and without asking robots.txt.
    is_urgent = False
    goes_alone = False  # it waits for the origin's other answers, whose cookies could undo its own
    counts_as_page = False  # against --max-pages

    def is_wanted(self, pending: PendingRequest) -> bool:
        """Whether anything still waits for the answer."""
        return True

    def needs_request(self, pending: PendingRequest) -> bool:
        """Whether it must go to the network. If not, `end_unsent` is called in its place."""
        return True

    def end_unsent(self, pending: PendingRequest) -> None:
        """End a request that needs no network."""
        raise NotImplementedError

    @abstractmethod
    def start(self, pending: PendingRequest) -> "Exchange":
        """Return the exchange that sends it."""

    @abstractmethod
    def take(self, exchange: "Exchange", now: float) -> None:
        """Act on an exchange that has ended."""

    @abstractmethod
    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        """End a request that will not be made, or not be made again."""


class Interceptor(ABC):
    """Stands between the scheduler and the handlers, to mend what fails requests of every kind."""

    @abstractmethod
    def admits(self, pending: PendingRequest) -> bool:
        """Whether a request that is not urgent may go.

        If not, its origin waits for `Scheduler.ask_interceptors_again`.
        """

    @abstractmethod
    def intercepts(self, exchange: "Exchange", now: float) -> bool:
        """Whether it takes the answer. It must then queue the request again, or hand it on."""

    def on_idle(self, origin: str) -> None:  # noqa: B027
        """Act on an origin having no request to make now."""


class RequestGuard(ABC):
    """Has the last word on each request."""

    @abstractmethod
    def refusal(self, pending: PendingRequest) -> Problem | None:
        """Say why a request that is about to be sent may not be."""

    @abstractmethod
    def must_wait(self, pending: PendingRequest, under_way: Iterable["Exchange"]) -> bool:
        """Whether an origin's next task must wait for other answers. It is soon asked again."""


class Exchange:
    """Carries one request and its answer in step with the pacer, and keeps the body's start."""

    def __init__(
        self, pending: PendingRequest, request: Request, timeout: float, keep: int = SHORT_BODY
    ) -> None:
        self.pending, self.request = pending, request
        self.started_at = perf_counter()
        self.head: Head | None = None
        self.problem: Problem | None = None
        self.excerpt = bytearray()
        self.received = 0
        self.has_ended = self.must_restart = self.was_held_back = False
        self.cut_off: Callable[[], Problem | None] | None = None  # asked as a wanted body arrives
        self._keep = keep
        self._patience = limits.PAGE_TIMEOUTS * timeout

    def begin(
        self,
        origin: str,
        pacer: Pacer,
        is_permitted: Callable[[float], bool],
        moved_on: Callable[["Exchange"], None],
    ) -> None:
        """Take a place at the pacer. The scheduler calls this, and hears of each step."""
        self.origin, self.pacer = origin, pacer
        self._is_permitted, self._moved_on = is_permitted, moved_on
        self._ticket = pacer.start()

    @property
    def sent_at(self) -> float:
        """This is when the request went out, or when it began if it has not."""
        return self._ticket.sent_at or self.started_at

    @property
    def unresumable_share(self) -> float | None:
        """This much has arrived of a wanted body that a later run would have to fetch anew.

        It is 0 if the body's length is unknown, and None if there is no such body.
        """
        return None

    def log(self, now: float) -> RequestLog:
        """Describe it for --verbose."""
        status, error = self.head and self.head.status, self.problem.detail if self.problem else ""
        request, seconds = self.request, now - self.started_at
        return RequestLog(request.verb, request.url, status, error, self.received, seconds)

    def remains(self) -> Capture | None:
        """Return as much of the response as arrived."""
        if self.head is None:
            return None
        body = bytes(self.excerpt)
        is_over = len(body) > self._keep and len(body) != self.head.length
        cut = truncation(self.problem) if self.problem else "length" if is_over else None
        return Capture(self.request.url, self.head, body, len(body), truncated=cut)

    def start_of_body(self, size: int) -> bytes:
        """Return about that much of the body as it was sent, if so much was kept."""
        return bytes(self.excerpt[:size])

    def checkpoint(self) -> None:
        """Put what has arrived where a later run can go on from it, if one could."""

    def abandon(self) -> None:
        """Let go of the body."""

    def on_send(self, now: float) -> bool:
        """Ask the pacer once more, now that the connection is ready. False stops the transfer."""
        if self._ticket.sent_at is not None and self.pacer.is_paced:
            # libcurl is repeating a request whose connection died. It must wait its turn.
            self.must_restart = True
            return False
        if not (self._is_permitted(now) and self.pacer.send(self._ticket, now)):
            # While this one was connecting, the host refused another, or passed to someone else.
            self.was_held_back = True
            return False
        self._moved_on(self)
        return True

    def on_head(self, head: Head, now: float) -> bool:
        """Take the status and headers. False stops the transfer."""
        self.head = head
        self.pacer.answered(self._ticket, now)
        self._moved_on(self)
        return True

    def on_data(self, data: bytes) -> bool:
        """Take a piece of the body. False stops the transfer."""
        self.received += len(data)
        self.excerpt += data
        if perf_counter() - self.sent_at > self._patience:
            took = show_duration(self._patience)
            self.problem = Problem(Reason.TIMEOUT, f"the answer had not ended after {took}")
        return len(self.excerpt) <= self._keep and not self.problem

    def on_end(self, problem: Problem | None, now: float) -> None:
        """Take the end of the transfer, and what broke it if anything did."""
        self.problem = self.problem or problem
        self.has_ended = True
        self.pacer.ended(self._ticket, now)
        self._moved_on(self)


def truncation(problem: Problem) -> str:
    """Say why a body is not whole, in the words of WARC-Truncated."""
    return {Reason.TIMEOUT: "time", Reason.NETWORK: "disconnect"}.get(problem.reason, "length")
