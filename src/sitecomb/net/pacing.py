"""When one host may be asked next. Pure policy: every method is given the time.

The pace is measured where the server feels it. Gaps count from the moment a request is written
to its socket, and only one request at a time may be on its way there, since a slow handshake
followed by a quick one would otherwise arrive as a burst.

The server feels all the crawls of a process as one client. Each has a `Pacer` for its own limits
and requests, and they share the host's `Pace`. They take turns in the order in which they asked,
and the gap between two requests is the longer of those that their crawls keep.
"""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from sitecomb.common.units import show_duration
from sitecomb.config.job import Job
from sitecomb.net.throttle import Throttle

# Clocks and networks jitter, and a limiter set to exactly our rate would notice.
_MARGIN = 1.005
_LONGEST_BACKOFF = 60.0
# Each try while a limiter's window is shut is one more refusal, so these pauses grow steeply.
_REFUSAL_GROWTH = 3.0
_SUCCESSES_FOR_A_CONNECTION = 50
# Connections that were given up in an outage are used again this many seconds after it.
_RECOVERY = 20.0
# No thread wakes another. A crawl looks again after this long for each that is ahead of it.
_LOOK_AGAIN = 0.002
# A crawl that comes this late for its turn has lost it.
_LATE = 0.25
# A crawl that has stood still for this long may be waiting for another, in a user's callback.
_STALLED = 5.0
ASKED = "server asked for"
# How much unused allowance may be caught up, in seconds.
_CREDIT = 0.05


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


@dataclass(slots=True)
class Heartbeat:
    """When a crawl last attended to its requests."""

    at: float = inf


class Pace:
    """What one host has been sent and has answered, over all crawls. `lock` guards it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.pacers: set[Pacer] = set()
        self.line: dict[Pacer, float] = {}  # in order, each with the time when it is due back
        self.throttle = Throttle()
        self.answers: deque[float] = deque(maxlen=0)
        self.last_sent = self.refused_at = self.paused_until = -inf
        self.last_sender: Pacer | None = None
        self.gap = 0.0  # what the last sender keeps after a request
        self.memory = 0.0  # the longest for which a request bears on any crawl's next
        self.crawl_delay = 0.0
        self.pause_cause = ""
        self.allowance: _Allowance | None = None
        self.connections = self.connections_before = inf  # now, and before the latest refusals
        self.recovers_at = inf
        self.refusals = self.successes = 0
        self.successes_needed = _SUCCESSES_FOR_A_CONNECTION
        self.is_trying_a_connection = False

    @property
    def binds_until(self) -> float:
        """The time after which nothing that has happened holds a request back."""
        silence = max(self.gap, self.memory, self.throttle.interval)
        quota = self.allowance.expires if self.allowance else -inf
        return max(self.last_sent + silence, self.paused_until, quota)


class Pacer:
    """One crawl's limits on one host. Only that crawl's thread calls it."""

    def __init__(self, job: Job, pace: Pace, heartbeat: Heartbeat) -> None:
        self._interval = 1 / job.rate if job.rate else 0.0
        self._window = BurstWindow.of(job)
        self._most_connections = job.connections
        self._heartbeat = heartbeat
        self._in_flight = self._unsent = self._unanswered = 0
        # None until this crawl has read a robots.txt of the host itself.
        self._crawl_delay: float | None = 0.0 if job.ignore_robots else None
        self._pace = pace
        with pace.lock:
            pace.pacers.add(self)
            if self._window:
                pace.memory = max(pace.memory, self._window.span * _MARGIN)
                length = max(pace.answers.maxlen or 0, self._window.limit)
                pace.answers = deque(pace.answers, maxlen=length)

    def close(self, now: float) -> None:
        """Leave the host to other crawls. Requests that were dropped count as made just now."""
        pace = self._pace
        with pace.lock:
            pace.pacers.discard(self)
            pace.line.pop(self, None)
            pace.answers.extend([now] * self._unanswered)
            if pace.last_sender is self:
                pace.last_sender = None

    @property
    def paused_until(self) -> float:
        return self._pace.paused_until

    @property
    def crawl_delay(self) -> float:
        return self._pace.crawl_delay if self._crawl_delay is None else self._crawl_delay

    @property
    def interval(self) -> float:
        return max(self._interval, self.crawl_delay, self._pace.throttle.interval)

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

    def obey(self, crawl_delay: float) -> bool:
        """Take the Crawl-delay of a robots.txt. Returns whether it is this crawl's longest yet."""
        pace, before = self._pace, self._crawl_delay or 0.0
        with pace.lock:
            self._crawl_delay = max(before, crawl_delay)
            pace.crawl_delay = max((each._crawl_delay or 0.0 for each in pace.pacers), default=0.0)
            pace.gap = max(pace.gap, crawl_delay)
        return crawl_delay > before

    def opens_at(self) -> float:
        """The earliest start of the next request; infinite while it waits for one of our own."""
        with self._pace.lock:
            return self._opens_at(self._in_flight, self._unsent, self._unanswered)

    def take_turn(self, now: float) -> float:
        """Queue among the crawls. Returns when to ask again, or a past time if it may start."""
        pace = self._pace
        with pace.lock:
            opens = self._opens_at(self._in_flight, self._unsent, self._unanswered)
            if opens == inf:
                pace.line.pop(self, None)
                return inf
            if len(pace.pacers) > 1:
                opens = self._opens_among_others(now)
            pace.line[self] = max(opens, now)
            return opens

    def _opens_among_others(self, now: float) -> float:
        pace = self._pace
        pace.line[self] = now
        pace.line = {each: due for each, due in pace.line.items() if due > now - _LATE}
        ahead = list(pace.line).index(self)
        busy = [p for p in pace.pacers if p is self or p._heartbeat.at > now - _STALLED]
        opens = self._opens_at(
            sum(each._in_flight for each in busy),
            sum(each._unsent for each in busy),
            sum(each._unanswered for each in busy),
        )
        soon = now + _LOOK_AGAIN * (ahead + 1)
        return soon if opens == inf else max(opens, soon) if ahead else opens

    def _opens_at(self, in_flight: int, unsent: int, unanswered: int) -> float:
        pace = self._pace
        gap, allowance = max(self.interval, pace.gap), pace.allowance
        if (
            in_flight >= min(self._most_connections, pace.connections)
            or (gap and unsent)
            or (pace.refusals and unanswered)
            or (allowance and in_flight >= allowance.most_in_flight)
        ):
            return inf
        opens = max(pace.last_sent + gap * _MARGIN, pace.paused_until)
        if self._window:
            opens = max(opens, self._window.opens_at(pace.answers, unanswered))
        return max(opens, allowance.opens_at) if allowance else opens

    def start(self) -> Ticket:
        with self._pace.lock:
            self._pace.line.pop(self, None)
            # Or a crawl that keeps no gap would overtake this request while it connects.
            self._pace.gap = max(self._pace.gap, self._interval, self.crawl_delay)
            self._in_flight += 1
            self._unsent += 1
            self._unanswered += 1
        return Ticket()

    def send(self, ticket: Ticket, now: float) -> bool:
        """Note that a request goes out, unless the host was paused or asked while it connected."""
        pace = self._pace
        with pace.lock:
            gap = max(self.interval, pace.gap) if pace.last_sender is not self else 0.0
            if pace.paused_until > now or (gap and now < pace.last_sent + gap):
                return False
            self._sent(ticket, now)
            return True

    def _sent(self, ticket: Ticket, now: float) -> None:
        if ticket.sent_at is None:
            pace = self._pace
            ticket.sent_at = now
            self._unsent -= 1
            pace.last_sent, pace.last_sender = max(pace.last_sent, now), self
            pace.gap = max(self._interval, self.crawl_delay)

    def answered(self, ticket: Ticket, now: float) -> None:
        if not ticket.answered:
            with self._pace.lock:
                ticket.answered = True
                self._unanswered -= 1
                self._pace.answers.append(now)

    def ended(self, ticket: Ticket, now: float) -> None:
        with self._pace.lock:
            # A connection that failed counts as a request too.
            self._sent(ticket, now)
            self.answered(ticket, now)
            self._in_flight -= 1

    def allow(self, sent_at: float, now: float, requests: int, seconds: float) -> None:
        """The server will take only that many more requests for that long."""
        with self._pace.lock:
            known = self._pace.allowance
            # Answers to requests that overlapped arrive in any order, and the lowest is the latest.
            if known and sent_at <= known.heard_at and known.requests < requests:
                # That one had counted this request already.
                known.spent = max(0, known.spent - 1)
            else:
                self._pace.allowance = _Allowance(requests, now, now + seconds)

    def accepted(self, sent_at: float, now: float) -> None:
        pace = self._pace
        with pace.lock:
            if pace.allowance and sent_at > pace.allowance.expires:
                pace.allowance = None
            elif pace.allowance:
                pace.allowance.spent += 1
            if sent_at > pace.refused_at:
                pace.refusals = 0
                pace.throttle.accepted(now)
                pace.successes += 1
                if now >= pace.recovers_at:
                    pace.connections, pace.recovers_at = pace.connections_before, inf
                if pace.successes % pace.successes_needed == 0:
                    pace.is_trying_a_connection = pace.connections < self._most_connections
                    pace.connections += pace.is_trying_a_connection

    def refused(self, sent_at: float, now: float, status: int, retry_after: float | None) -> None:
        """Pause the host, and lower its pace or its connections."""
        pace = self._pace
        with pace.lock:
            in_flight = sum(each._in_flight for each in pace.pacers)
            is_news = sent_at > pace.refused_at
            if is_news:
                pace.refusals += 1
                pace.refused_at = now
                if pace.refusals == 1 and pace.recovers_at == inf:
                    pace.connections_before = pace.connections
            is_flaky = pace.throttle.server_is_flaky
            pause = backoff(0.25 if is_flaky else 1.0, pace.refusals, _REFUSAL_GROWTH)
            pause = max(pause, min(pace.throttle.least_pause, _LONGEST_BACKOFF))
            if retry_after is not None:
                # A server that keeps saying "at once" is still backed away from.
                pause = retry_after if retry_after >= 1 else max(retry_after, pause / 4)
            pause = max(pause, self._window.block if self._window else 0.0)
            if pace.is_trying_a_connection and in_flight >= pace.connections - 1:
                # One connection too many explains it, and the pace can stay.
                pace.successes_needed *= 2
            elif is_news:
                pace.throttle.refused(now, status, pause, self.interval)
            pace.is_trying_a_connection = False
            cause = ASKED if pause == retry_after else f"HTTP {status}, backing off for"
            self.pause(now, pause, cause)
            # The limit may be on connections, and then those still open are what it allows.
            if in_flight and not is_flaky:
                pace.connections = min(pace.connections, in_flight)
                pace.successes = 0
            elif is_news and pace.refusals > 1:
                # It refuses a lone request too, so their number was not the cause.
                pace.recovers_at = pace.paused_until + _RECOVERY

    def pause(self, now: float, seconds: float, cause: str) -> None:
        pace = self._pace
        with pace.lock:
            if now + seconds > pace.paused_until:
                pace.paused_until = now + seconds
                pace.pause_cause = f"{cause} {show_duration(seconds)}"

    def explain(self, now: float) -> str | None:
        """What this host's requests are waiting for, in the user's terms."""
        pace = self._pace
        if pace.paused_until > now:
            return pace.pause_cause
        if (allowance := pace.allowance) and allowance.opens_at > now:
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


class Bandwidth:
    def __init__(self, bytes_a_second: int) -> None:
        self._rate = bytes_a_second
        self.opens_at = -inf

    def spend(self, count: int, now: float) -> None:
        self.opens_at = max(self.opens_at, now - _CREDIT) + count / self._rate
