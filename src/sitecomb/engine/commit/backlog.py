"""All that is fetched and not yet saved: with the parsers, the committer or a storage."""

from collections.abc import Collection
from dataclasses import dataclass

from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.parse.pool import Parsers
from sitecomb.engine.policy.plan import Plan
from sitecomb.model import Outcome, Verdict
from sitecomb.outputs.base import Storage

# A kill costs these, and the commit under way.
_MOST_UNCOMMITTED = 384
_MOST_UNPUBLISHED = 10_000


@dataclass(slots=True)
class Stop:
    """Why a run must stop early, if it must. It outlasts a worker's loop."""

    is_interrupted: bool = False
    error: str | None = None

    def __bool__(self) -> bool:
        return self.is_interrupted or bool(self.error)


class Backlog:
    """Takes outcomes on their way to the committer, and says whether there is room for more."""

    def __init__(
        self,
        plan: Plan,
        parsers: Parsers,
        committer: Committer,
        storages: Collection[Storage],
        stop: Stop,
    ) -> None:
        self.parsers = parsers
        self._plan, self._committer, self._storages, self._stop = plan, committer, storages, stop

    def __bool__(self) -> bool:
        return bool(self.uncommitted) or any(storage.unpublished for storage in self._storages)

    @property
    def uncommitted(self) -> int:
        """How many URLs are fetched and not yet committed."""
        return len(self.parsers) + len(self._committer)

    def has_room(self) -> bool:
        """Whether another request may start."""
        for storage in self._storages:
            if storage.unpublished >= _MOST_UNPUBLISHED:
                return False
        is_long = self.uncommitted >= _MOST_UNCOMMITTED
        return not (is_long or self.parsers.is_full or self._stop.error)

    def deliver(self, outcome: Outcome) -> None:
        """Give an outcome to the committer."""
        outcome = self._plan.policy(outcome.task.url).settle(outcome)
        self._committer.add(outcome)
        if self._plan.job.halt_on_error and outcome.reason.verdict is Verdict.FAILED:
            cause = outcome.detail or outcome.reason.phrase
            error = f"--halt-on-error: {outcome.task.url} failed ({cause})"
            self._stop.error = self._stop.error or error
