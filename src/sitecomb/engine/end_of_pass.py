"""Runs the steps that end a pass, when its queue is empty. Features bring all but one of them.

Any step may queue URLs, and then waits for their answers. Those may give an earlier step work
again, which comes first.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import IntEnum, auto
from time import perf_counter
from typing import ClassVar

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
_REPLAYS_A_TURN = 100

# A step yields often, outside any transaction: None, or the seconds for which it has to wait.
Work = Iterator[float | None]


class Phase(IntEnum):
    """Orders the steps. Each phase relies on those before it."""

    WALK = auto()  # find the URLs that the walk itself has left out
    REVIEW = auto()  # decide on the answers that are held
    FOLLOW_UP = auto()  # ask what the results call for
    CONFIRM = auto()  # make sure of what seems to be gone
    VERIFY = auto()  # check the files
    COMPARE = auto()  # find what has changed


@dataclass(eq=False)
class StepContext:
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
        self.state.frontier.save_ending(record)


class EndStep(ABC):
    """Does one thing at the end of a pass. After a kill it starts again from what is stored."""

    phase: ClassVar[Phase]

    def __init__(self, context: StepContext) -> None:
        self.context, self.plan, self.state = context, context.plan, context.state
        self.frontier = context.state.frontier

    @property
    @abstractmethod
    def is_due(self) -> bool:
        """Whether it has work, now that no URL is queued."""

    @abstractmethod
    def run(self) -> Work:
        """Do that work. After each yield, every URL that it has queued has had its answer."""

    def run_offline(self) -> None:  # noqa: B027
        """Do what needs no request, when a budget has ended the run before the pass."""

    @property
    def is_done(self) -> bool:
        """Whether `note_done` has been called in this run, by any worker."""
        return type(self).__name__ in self.state.get(notes.STEPS_DONE)

    def note_done(self) -> None:
        """Remember, within a transaction, that this run needs the step no more."""
        self.state.set(notes.STEPS_DONE, [*self.state.get(notes.STEPS_DONE), type(self).__name__])


class _Replay(EndStep):
    """Follows every page's stored links again, if a seed's redirect has widened the scope late."""

    phase = Phase.WALK

    @property
    def is_due(self) -> bool:
        return self.state.get(notes.REPLAY_AFTER) is not None

    def run(self) -> Work:
        with self.context.transaction():
            if (after := self.state.get(notes.REPLAY_AFTER)) is not None:
                pages = self.frontier.with_links(after, _REPLAYS_A_TURN)
                # First, as the replay itself may widen the scope and call for another.
                self.state.set(notes.REPLAY_AFTER, pages[-1].id if pages else None)
                self.context.current_pass.discovery.replay(pages)
        yield None


class EndOfPass:
    """Gives each turn to the first step that has work, as later ones rely on it."""

    def __init__(self, context: StepContext) -> None:
        self.context, self._state, self._storages = context, context.state, context.storages
        self._steps: list[EndStep] = [_Replay(context)]
        self._under_way: dict[EndStep, Work] = {}

    def add(self, *steps: EndStep) -> None:
        """Add steps, each after the others of its phase."""
        self._steps = sorted([*self._steps, *steps], key=lambda step: step.phase)

    def end_before(self, phase: Phase) -> None:
        """Drop the steps of this phase and of later ones."""
        self._steps = [step for step in self._steps if step.phase < phase]

    @property
    def is_walked(self) -> bool:
        """Whether the walk has left out no URL. Another worker's commit can change that."""
        return not any(step.is_due for step in self._steps if step.phase is Phase.WALK)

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

    def run_offline(self) -> None:
        """Have each step do what needs no request."""
        for step in self._steps:
            step.run_offline()

    @property
    def _must_wait(self) -> bool:
        is_unpublished = any(storage.unpublished for storage in self._storages.values())
        return is_unpublished or self._state.frontier.has_queued()

    def _first_due(self) -> EndStep | None:
        return next((step for step in self._steps if step in self._under_way or step.is_due), None)
