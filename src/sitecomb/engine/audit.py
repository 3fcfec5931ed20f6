"""Has the storages check what they hold, once a pass has nothing else to do.

An audit may queue URLs again, and is then repeated when they have had their answers.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from time import perf_counter

from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.stats import RunStats
from sitecomb.model import Outcome
from sitecomb.outputs.base import Storage
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# The loop shows progress, and looks for a reason to stop, between steps of about this long.
_STEP = 0.1


@dataclass(eq=False)
class Audit:
    """Runs the storages' audits a step at a time, and is the `Auditor` that they are given."""

    state: State
    storages: Mapping[str, Storage]
    discovery: Discovery
    stats: RunStats
    transaction: Callable[[], AbstractContextManager[None]]
    _under_way: Iterator[None] | None = field(default=None, init=False)
    _has_queued: bool = field(default=False, init=False)

    def reset(self) -> None:
        """Make it due again, within a transaction, as a run that begins may fetch more."""
        if self.state.get("audited"):
            self.state.set("audited", False)

    @property
    def is_due(self) -> bool:
        """Whether the pass still needs it."""
        if self._under_way:
            return True
        storages = () if self.state.get("audited") else self.storages.values()
        return any(storage.needs_audit() for storage in storages)

    def step(self) -> None:
        """Go on with an audit that is due, while no URL is queued and every file is published."""
        if self._under_way is None:
            if self.state.is_shared and any(map(self.state.has_moves, self.storages)):
                # They are another worker's.
                return
            self._under_way = self._run()
        until = perf_counter() + _STEP
        for _ in self._under_way:
            if perf_counter() > until or any(each.unpublished for each in self.storages.values()):
                return
        self._under_way = None

    def queue_again(self, record: Record) -> None:
        """Have a URL fetched again, within a transaction."""
        self._has_queued = True
        self.stats.revise(record, None)
        self.discovery.queue_again(record)

    def revise(self, record: Record, outcome: Outcome) -> None:
        """Give a URL that has ended this outcome instead, within a transaction."""
        if outcome.remark:
            self.stats.observer.note(outcome.remark)
        if outcome.reason is not record.reason:
            record.detail = outcome.detail
            self.stats.revise(record, outcome.reason)
            record.reason = outcome.reason
            self.state.frontier.settle(record)

    def _run(self) -> Iterator[None]:
        self._has_queued, checked = False, 0
        for storage in self.storages.values():
            checked += yield from storage.audit(self)
        with self.transaction():
            self.state.set("checksummed", checked)
            self.state.set("audited", not self._has_queued)
