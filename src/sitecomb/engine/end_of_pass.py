"""Runs the steps that end a pass. Any of them may queue URLs, and then waits for their answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from time import perf_counter

from sitecomb.common.model import Reason
from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.output.base import Storage
from sitecomb.engine.passes import Pass
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.stats import RunStats
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# The loop shows progress, and looks for a reason to stop, between turns of about this long.
_TURN = 0.1

# A step yields often, outside any transaction: None, or the seconds for which it has to wait.
Work = Iterator[float | None]


@dataclass(eq=False)
class Context:
    """Holds the parts of a run that the steps work with."""

    plan: Plan
    state: State
    storages: Mapping[str, Storage]
    current_pass: Pass
    committer: Committer
    stats: RunStats
    transaction: Callable[[], AbstractContextManager[None]]

    def queue_again(self, record: Record) -> None:
        """Have a URL that has ended fetched again, within a transaction."""
        self.stats.revise(record, None)
        self.current_pass.discovery.queue_again(record)

    def revise(self, record: Record, reason: Reason, detail: str) -> None:
        """Give a URL that has ended another reason, within a transaction."""
        record.detail = detail
        self.stats.revise(record, reason)
        record.reason = reason
        self.state.frontier.settle(record)


class EndStep(ABC):
    """Does one thing at the end of a pass. After a kill it starts again from what is stored."""

    def __init__(self, context: Context) -> None:
        self.context, self.plan, self.state = context, context.plan, context.state
        self.frontier = context.state.frontier

    @property
    @abstractmethod
    def is_due(self) -> bool:
        """Whether it has work, now that no URL is queued."""

    @abstractmethod
    def run(self) -> Work:
        """Do that work. After each yield, every URL that it has queued has had its answer."""

    def settle_what_is_clear(self) -> None:  # noqa: B027
        """Do what needs no request, when a budget has ended the run before the pass."""

    @property
    def is_done(self) -> bool:
        """Whether `note_done` has been called in this run, by any worker."""
        return type(self).__name__ in self.state.get(notes.STEPS_DONE)

    def note_done(self) -> None:
        """Remember, within a transaction, that this run needs the step no more."""
        self.state.set(notes.STEPS_DONE, [*self.state.get(notes.STEPS_DONE), type(self).__name__])


class FollowUp(EndStep):
    """Queues what the walk itself still calls for."""

    @property
    def is_due(self) -> bool:
        return self.context.current_pass.has_follow_up

    def run(self) -> Work:
        with self.context.transaction():
            self.context.current_pass.follow_up()
        yield None


class EndOfPass:
    """Gives each turn to the first step that has work, as later ones rely on it."""

    def __init__(self, context: Context, steps: Sequence[EndStep]) -> None:
        self._state, self._storages, self._steps = context.state, context.storages, steps
        self._under_way: dict[EndStep, Work] = {}

    @property
    def is_due(self) -> bool:
        """Whether any step has work."""
        return self._first_due() is not None

    def take_turn(self) -> float | None:
        """Go on for a moment, while nothing is queued or unpublished.

        Return when the next turn is due, or None if no step has work.
        """
        if (step := self._first_due()) is None:
            return None
        until = (now := perf_counter()) + _TURN
        if self._state.is_shared and any(map(self._state.has_moves, self._storages)):
            # They are another worker's.
            return until
        for seconds in self._under_way.setdefault(step, step.run()):
            if seconds or perf_counter() > until or self._must_wait:
                return now + (seconds or 0)
        del self._under_way[step]
        return now

    def settle_what_is_clear(self) -> None:
        """Have each step do what needs no request."""
        for step in self._steps:
            step.settle_what_is_clear()

    @property
    def _must_wait(self) -> bool:
        is_unpublished = any(storage.unpublished for storage in self._storages.values())
        return is_unpublished or self._state.frontier.has_queued()

    def _first_due(self) -> EndStep | None:
        return next((step for step in self._steps if step in self._under_way or step.is_due), None)
