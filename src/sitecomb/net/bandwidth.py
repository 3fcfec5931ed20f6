"""The limit on bytes a second over all transfers."""

from math import inf

# How much unused allowance may be caught up, in seconds.
_CREDIT = 0.05


class Bandwidth:
    def __init__(self, bytes_a_second: int) -> None:
        self._rate = bytes_a_second
        self.opens_at = -inf

    def spend(self, count: int, now: float) -> None:
        self.opens_at = max(self.opens_at, now - _CREDIT) + count / self._rate
