"""Names the few parameters that make most of a growing queue, for the display and the summary."""

from math import inf

from sitecomb.rules import parameters
from sitecomb.store.variations import Variations

_LONG = 50  # URLs
_SAMPLED = 1_000
_LOOK_EVERY = 1.0
# A queue grows by fits, so it counts as growing while it is this near to its longest.
_NEAR_THE_PEAK = 0.9


class QueueGrowth:
    """Watches how many URLs are queued or deferred, and which parameters the latest have."""

    def __init__(self, table: Variations) -> None:
        self._table = table
        self._peak, self._looked_at = 0, -inf
        self._names: tuple[str, ...] = ()

    def lately(self, queued: int, now: float) -> tuple[str, ...]:
        """Return the parameters as they were at most a second ago."""
        if now - self._looked_at >= _LOOK_EVERY:
            self._looked_at, self._names = now, self.parameters(queued)
        return self._names

    def parameters(self, queued: int) -> tuple[str, ...]:
        """Return the parameters, or none if the queue is short, shrinking or made of other URLs."""
        pending = queued + self._table.count_deferred() if queued else 0
        self._peak = max(self._peak, pending)
        if pending < max(_LONG, _NEAR_THE_PEAK * self._peak):
            return ()
        return tuple(parameters.behind_most(self._table.latest_pending(_SAMPLED)))
