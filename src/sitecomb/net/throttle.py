"""Finding a limit that the server never stated, and staying just under it.

What a server accepted just before it refused, spread over the time it then made us wait, is a
rate it can sustain, whatever kind of limiter it runs. The pace restarts a little below that and
grows along a cubic curve: flat near the known limit, steep once the limit has plainly gone. Fixed
halving with linear growth either wastes half the allowance or is refused every few requests.

A server that refuses at random would drive any such rule to a standstill. It gives itself away
by refusing however far the pace falls, and then the pace is restored.

An outage looks like a limiter with a long window, until it fails to come back. So a long run of
502s or 503s leaves the pace as it was, unless it follows another as a limiter's would.
"""

from collections import deque
from dataclasses import dataclass
from math import inf

_BELOW_THE_LIMIT = 0.85
# The curve is back at the refused pace after both of these.
_PLATEAU_SECONDS, _PLATEAU_SUCCESSES = 20, 40
# Fewer successes than this before a first refusal say nothing about the limit.
_FAIR_SAMPLE = 5
_SEARCH_GROWTH = 1.25
_UNLIMITED = 10_000.0
_SLOWEST = {429: 1 / 60, 503: 1 / 10, 502: 1 / 2}
# How many slowdowns in a row must fail to help. A 429 is nearly always a limiter, a 502 rarely.
_FUTILE = {429: 4, 503: 3, 502: 2}
# Refusals that last longer than this many seconds are no accident.
_BRIEF = 12.0
_FIRST_EXCUSES = 10
# A limiter that was not heeded shuts again after as many requests as before, within this factor.
_RECURRENCE = 2


@dataclass(slots=True)
class _Run:
    """Refusals with no success between them."""

    began: float
    status: int
    rate: float  # the pace that was refused
    waited: float = 0.0
    length: int = 0


class Throttle:
    def __init__(self) -> None:
        self.interval = 0.0
        self._accepted: deque[float] = deque(maxlen=1_000)
        self._base = inf
        self._searching = False
        self._since = 0.0
        self._successes = 0
        self._run: _Run | None = None
        self._slowdowns = self._futile = 0
        # Successes since the last long run of refusals, and those before it.
        self._served = 0
        self._served_before: int | None = None
        self._has_long_window = False
        self._outage = 0.0  # how long that run took, if it was taken for an outage
        # Runs of refusals still to be put down to chance, and how many the next such verdict buys.
        self._excuses = 0
        self._next_excuses = _FIRST_EXCUSES

    @property
    def server_is_flaky(self) -> bool:
        return self._excuses > 0

    @property
    def least_pause(self) -> float:
        """If what seemed an outage is back, it is known how long it lasts."""
        if self._run:
            return self._outage - self._run.waited if self._has_recurred else 0.0
        # One refusal may be chance, unless it comes at the very same count.
        return self._outage if _FAIR_SAMPLE <= self._served == self._served_before else 0.0

    @property
    def _has_recurred(self) -> bool:
        if self._served_before is None:
            return False
        fewer, more = sorted((self._served, self._served_before))
        return more <= _RECURRENCE * max(fewer, _FAIR_SAMPLE)

    def refused(self, now: float, status: int, pause: float, interval: float) -> None:
        self._run = self._run or _Run(now, status, 1 / interval if interval else inf)
        self._run.waited += pause if self._excuses else max(pause, interval)
        self._run.length += 1

    def accepted(self, now: float) -> None:
        if self._run:
            self._learn(self._run, now)
            self._run = None
        self._accepted.append(now)
        self._served += 1
        if self._base == inf:
            return
        if self._searching:
            rate = self._base * _SEARCH_GROWTH**self._successes
        else:
            progress = min(
                (now - self._since) / _PLATEAU_SECONDS, self._successes / _PLATEAU_SUCCESSES
            )
            rate = self._base * (1 + (1 / _BELOW_THE_LIMIT - 1) * progress**3)
        self._successes += 1
        self._base, self.interval = (self._base, 1 / rate) if rate < _UNLIMITED else (inf, 0.0)

    def _learn(self, run: _Run, now: float) -> None:
        if self._excuses and run.waited <= _BRIEF:
            self._excuses -= 1
            return
        if run.waited > _BRIEF and self._was_an_outage(run):
            self._since += now - run.began
            return
        self._excuses = 0
        was_slowed = self._base < inf and run.rate < self._base / _BELOW_THE_LIMIT * 0.97
        self._futile = self._futile + 1 if was_slowed else max(0, self._futile - 1)
        if self._futile < _FUTILE[run.status]:
            self._slow_down(run)
        else:
            self._excuses, self._next_excuses = self._next_excuses, 2 * self._next_excuses
            self._base, self._futile, self.interval = inf, 0, 0.0
        self._since, self._successes = now, 0

    def _was_an_outage(self, run: _Run) -> bool:
        """Judge a long run of refusals, and remember it for judging the next."""
        is_at_its_limit = self._has_long_window and self.interval * run.rate > 0.99
        self._has_long_window = run.status == 429 or self._has_recurred or is_at_its_limit
        self._served, self._served_before = 0, self._served
        self._outage = 0.0 if self._has_long_window else run.waited
        return not self._has_long_window

    def _slow_down(self, run: _Run) -> None:
        if self._base == inf:
            self._slowdowns = 0
        span = max(1.0, run.waited)
        recent = [moment for moment in self._accepted if moment > run.began - span]
        if len(recent) == self._accepted.maxlen:
            span = max(run.began - recent[0], 0.001)
        sustained = max(len(recent), 1) / span
        if self._searching and run.length == 1:
            # The pace was climbing too fast for an average to say much; the step before was fine.
            limit = run.rate / _SEARCH_GROWTH**0.5
        elif self._slowdowns > 1 and self._futile <= 1 and run.length == 1:
            # Near a limit that is known by now, jitter can bring a refusal just after a pause,
            # and the average would be mostly that pause.
            limit = min(run.rate, max(sustained, run.rate * _BELOW_THE_LIMIT))
        else:
            limit = min(run.rate, sustained)
        self._slowdowns += 1
        self._searching = (
            self._base == inf and len(recent) < _FAIR_SAMPLE and run.rate > 2 * sustained
        )
        self._base = max(_SLOWEST[run.status], limit * _BELOW_THE_LIMIT ** (1 + self._futile))
