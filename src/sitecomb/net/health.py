"""Whether an origin is down, or only some of its URLs are. Pure policy, given the time.

A run of failures proves neither. The scheduler settles it by asking again for a URL that worked
before, the canary, and gives an origin up only when that keeps failing too.
"""

from math import inf

from sitecomb.net.pacing import backoff

_MOST_PATIENCE = 1_800.0
# Seconds of patience for each of --retries, however briefly the origin has been crawled.
_PATIENCE = 5.0
_PATIENCE_WHEN_REFUSED = 40.0


class Health:
    def __init__(self, retries: int) -> None:
        self._retries = retries
        self._first_answer = inf
        self._failing_since = self._last_failure = -inf
        self.last_answer = self.paused_until = -inf
        self.failures = 0
        self.canary: str | None = None

    def answered(self, now: float, url: str | None) -> None:
        self._first_answer = min(self._first_answer, now)
        self.last_answer, self.paused_until = now, -inf
        self.failures = 0
        self.canary = url or self.canary

    def failed(self, sent_at: float, now: float, *, pause: bool) -> None:
        # Requests that were in flight together are one failure.
        if sent_at <= self._last_failure and self.failures:
            return
        if not self.failures:
            self._failing_since = now
        self.failures += 1
        self._last_failure = now
        if pause and self.failures > 1:
            self.paused_until = now + backoff(1.0, self.failures - 1)

    @property
    def is_suspect(self) -> bool:
        return self.failures >= self._retries + 2

    def is_hopeless(self, now: float) -> bool:
        """The verdict on refusals when there is no canary to ask."""
        patience = min(self._retries * _PATIENCE_WHEN_REFUSED, _MOST_PATIENCE)
        return self.is_suspect and now - self._failing_since >= patience

    def is_out_of_patience(self, now: float, *, refused: bool) -> bool:
        """An origin that served us for hours is worth a longer wait than one just met."""
        if self._first_answer == inf or not self._retries:
            return True
        least = self._retries * (_PATIENCE_WHEN_REFUSED if refused else _PATIENCE)
        served = self._failing_since - self._first_answer
        return now - self._failing_since >= min(max(served, least), _MOST_PATIENCE)
