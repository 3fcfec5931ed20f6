"""Finding a limit that the server never stated, and staying just under it.

What a server accepted just before it refused, spread over the time it then made us wait, is a
rate it can sustain, whatever kind of limiter it runs. The pace restarts a little below that and
grows along a cubic curve: flat near the known limit, steep once the limit has plainly gone. Fixed
halving with linear growth either wastes half the allowance or is refused every few requests.
"""

from collections import deque
from math import inf

_BELOW_THE_LIMIT = 0.85
# The curve is back at the refused pace after this many seconds and as many successes.
_PLATEAU = 40
# Fewer successes than this before a first refusal say nothing about the limit.
_FAIR_SAMPLE = 5
_SEARCH_GROWTH = 1.1
_UNLIMITED = 10_000.0
# A 502 is rarely a limiter, and a server that is merely flaky must not stall the crawl.
_SLOWEST = {429: 1 / 60, 503: 1 / 10, 502: 1 / 2}


class Throttle:
    def __init__(self) -> None:
        self.interval = 0.0
        self._accepted: deque[float] = deque(maxlen=1_000)
        self._base = inf
        self._searching = False
        self._since = 0.0
        self._successes = 0
        # The run of refusals in progress.
        self._refused_at: float | None = None
        self._refused_rate: float | None = None
        self._waited = 0.0
        self._slowest = 0.0

    def refused(self, now: float, status: int, pause: float, interval: float | None) -> None:
        """`interval` is the pace that was refused, or None if the pace is not to blame."""
        if self._refused_at is None:
            self._refused_at, self._refused_rate, self._waited = now, None, 0.0
        if interval is not None:
            self._refused_rate = 1 / interval if interval else inf
        self._waited += pause
        self._slowest = _SLOWEST[status]

    def accepted(self, now: float) -> None:
        if self._refused_at is not None and self._refused_rate is not None:
            self._restart(now, self._refused_at, self._refused_rate)
        self._refused_at = None
        self._accepted.append(now)
        if self._base == inf:
            return
        if self._searching:
            rate = self._base * _SEARCH_GROWTH**self._successes
        else:
            progress = min(now - self._since, self._successes) / _PLATEAU
            rate = self._base * (1 + (1 / _BELOW_THE_LIMIT - 1) * progress**3)
        self._successes += 1
        self._base, self.interval = (self._base, 1 / rate) if rate < _UNLIMITED else (inf, 0.0)

    def _restart(self, now: float, refused_at: float, refused_rate: float) -> None:
        span = max(1.0, self._waited)
        recent = [moment for moment in self._accepted if moment > refused_at - span]
        if len(recent) == self._accepted.maxlen:
            span = max(refused_at - recent[0], 0.001)
        sustained = max(len(recent), 1) / span
        self._searching = (
            self._base == inf and len(recent) < _FAIR_SAMPLE and refused_rate > 2 * sustained
        )
        self._base = max(self._slowest, _BELOW_THE_LIMIT * min(refused_rate, sustained))
        self._since, self._successes = now, 0
