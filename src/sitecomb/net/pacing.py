"""When one host may be asked next. Pure policy: every method is given the time.

The pace is measured where the server feels it. Gaps count from the moment a request is written
to its socket, and only one request at a time may be on its way there, since a slow handshake
followed by a quick one would otherwise arrive as a burst.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from sitecomb.job import Job
from sitecomb.net.throttle import Throttle
from sitecomb.units import show_duration

# Clocks and networks jitter, and a limiter set to exactly our rate would notice.
_MARGIN = 1.005
_LONGEST_BACKOFF = 60.0
# Each try while a limiter's window is shut is one more refusal, so these pauses grow steeply.
_REFUSAL_GROWTH = 3.0
_SUCCESSES_FOR_A_CONNECTION = 50
ASKED = "server asked for"


def backoff(first: float, failures: int, growth: float = 2.0) -> float:
    return min(_LONGEST_BACKOFF, first * growth ** min(failures - 1, 16))


@dataclass(frozen=True, slots=True)
class BurstWindow:
    """At most `limit` requests in any `span` seconds, and `block` seconds of silence if refused."""

    limit: int
    span: float
    block: float

    @classmethod
    def of(cls, job: Job) -> "BurstWindow | None":
        if job.special_rate or job.max_requests or job.time_window or job.block_duration:
            return cls(job.max_requests or 2, job.time_window or 5.0, job.block_duration or 10.0)
        return None

    def opens_at(self, answered: Sequence[float], unanswered: int) -> float:
        # The server counted each request at some time before we had its answer.
        room = self.limit - unanswered
        if room <= 0:
            return inf
        return answered[-room] + self.span * _MARGIN if len(answered) >= room else -inf


@dataclass(slots=True)
class _Allowance:
    """What the server said is left of its quota."""

    requests: int
    heard_at: float
    expires: float
    spent: int = 0  # by requests whose answers have not stated it anew

    @property
    def most_in_flight(self) -> int:
        # A quota need not be full again after its pause, so one request goes first to ask.
        return max(1, self.requests - self.spent)

    @property
    def opens_at(self) -> float:
        # A quota that was stated as spent has paused the host, unless a Retry-After outranked it.
        return self.expires if 0 < self.requests <= self.spent else -inf


@dataclass(slots=True)
class Ticket:
    """One request's progress through its host's pacer."""

    sent_at: float | None = None
    answered: bool = False


class Pacer:
    def __init__(self, job: Job) -> None:
        self._interval = 1 / job.rate if job.rate else 0.0
        self._window = BurstWindow.of(job)
        self._most_connections = self._connections = job.connections
        self._throttle = Throttle()
        self._answers: deque[float] = deque(maxlen=self._window.limit if self._window else 0)
        self._last_sent = self._refused_at = -inf
        self._in_flight = self._unsent = self._unanswered = 0
        self._refusals = self._successes = 0
        self._successes_needed = _SUCCESSES_FOR_A_CONNECTION
        self._is_trying_a_connection = False
        self._pause_cause = ""
        self._allowance: _Allowance | None = None
        self.paused_until = -inf
        self.crawl_delay = 0.0

    @property
    def interval(self) -> float:
        return max(self._interval, self.crawl_delay, self._throttle.interval)

    @property
    def seconds_a_request(self) -> float:
        return max(self.interval, self._window.span / self._window.limit if self._window else 0.0)

    @property
    def memory(self) -> float:
        """For how long a request bears on the ones after it."""
        return max(self.interval, self._window.span if self._window else 0.0) * _MARGIN

    @property
    def is_paced(self) -> bool:
        return self.seconds_a_request > 0

    @property
    def awaits_an_answer(self) -> bool:
        return self._unanswered > 0

    def opens_at(self) -> float:
        """The earliest start of the next request; infinite while that depends on one in flight."""
        interval = self.interval
        if (
            self._in_flight >= self._connections
            or (interval and self._unsent)
            or (self._refusals and self._unanswered)
            or (self._allowance and self._in_flight >= self._allowance.most_in_flight)
        ):
            return inf
        opens = max(self._last_sent + interval * _MARGIN, self.paused_until)
        if self._window:
            opens = max(opens, self._window.opens_at(self._answers, self._unanswered))
        return max(opens, self._allowance.opens_at) if self._allowance else opens

    def start(self) -> Ticket:
        self._in_flight += 1
        self._unsent += 1
        self._unanswered += 1
        return Ticket()

    def sent(self, ticket: Ticket, now: float) -> None:
        if ticket.sent_at is None:
            ticket.sent_at = self._last_sent = now
            self._unsent -= 1

    def answered(self, ticket: Ticket, now: float) -> None:
        if not ticket.answered:
            ticket.answered = True
            self._unanswered -= 1
            self._answers.append(now)

    def ended(self, ticket: Ticket, now: float) -> None:
        # A connection that failed counts as a request too.
        self.sent(ticket, now)
        self.answered(ticket, now)
        self._in_flight -= 1

    def allow(self, sent_at: float, now: float, requests: int, seconds: float) -> None:
        """The server will take only that many more requests for that long."""
        known = self._allowance
        # Answers to requests that overlapped can arrive in any order, and the lowest is the latest.
        if known and sent_at <= known.heard_at and known.requests < requests:
            # That one had counted this request already.
            known.spent = max(0, known.spent - 1)
        else:
            self._allowance = _Allowance(requests, now, now + seconds)

    def accepted(self, sent_at: float, now: float) -> None:
        if self._allowance and sent_at > self._allowance.expires:
            self._allowance = None
        elif self._allowance:
            self._allowance.spent += 1
        if sent_at > self._refused_at:
            self._refusals = 0
            self._throttle.accepted(now)
            self._successes += 1
            if self._successes % self._successes_needed == 0:
                self._is_trying_a_connection = self._connections < self._most_connections
                self._connections += self._is_trying_a_connection

    def refused(self, sent_at: float, now: float, status: int, retry_after: float | None) -> None:
        """Pause the host, and lower its pace or its connections."""
        is_news = sent_at > self._refused_at
        if is_news:
            self._refusals += 1
            self._refused_at = now
        is_flaky = self._throttle.server_is_flaky
        pause = backoff(0.25 if is_flaky else 1.0, self._refusals, _REFUSAL_GROWTH)
        if retry_after is not None:
            # A server that keeps saying "at once" is still backed away from.
            pause = retry_after if retry_after >= 1 else max(retry_after, pause / 4)
        pause = max(pause, self._window.block if self._window else 0.0)
        if self._is_trying_a_connection and self._in_flight >= self._connections - 1:
            # One connection too many explains it, and the pace can stay.
            self._successes_needed *= 2
        elif is_news:
            self._throttle.refused(now, status, pause, self.interval)
        self._is_trying_a_connection = False
        self.pause(now, pause, ASKED if pause == retry_after else f"HTTP {status}, backing off for")
        # The limit may be on connections, and then those still open are what it allows.
        if self._in_flight and not is_flaky:
            self._connections = min(self._connections, self._in_flight)
            self._successes = 0

    def pause(self, now: float, seconds: float, cause: str) -> None:
        if now + seconds > self.paused_until:
            self.paused_until = now + seconds
            self._pause_cause = f"{cause} {show_duration(seconds)}"

    def explain(self, now: float) -> str | None:
        """What this host's requests are waiting for, in the user's terms."""
        if self.paused_until > now:
            return self._pause_cause
        if self._allowance and self._allowance.opens_at > now:
            return "the server's quota is used up"
        interval = self.interval
        if self._window and self.seconds_a_request > interval:
            span = show_duration(self._window.span)
            return f"at most {self._window.limit} requests in {span}, see --max-requests"
        if not interval:
            return None
        if interval == self._interval:
            return f"paced at {1 / interval:g}/s, see --rate"
        if interval == self.crawl_delay:
            return f"robots.txt asks for {show_duration(interval)} between requests"
        return f"slowed to {1 / interval:.3g}/s after refusals"
