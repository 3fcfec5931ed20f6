"""Has the storages check what they hold, once a pass has nothing else to fetch."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from sitecomb.common.model import Outcome
from sitecomb.engine.end_of_pass import EndStep, Work
from sitecomb.store import notes
from sitecomb.store.frontier import Record


class Audit(EndStep):
    """Runs the storages' audits, and is the `Auditor` that they are given.

    An audit may queue URLs again, and is then repeated when they have had their answers.
    """

    _has_queued = False

    @property
    def is_due(self) -> bool:
        storages = () if self.is_done else self.context.storages.values()
        return any(storage.needs_audit() for storage in storages)

    def run(self) -> Work:
        self._has_queued, checked = False, 0
        for storage in self.context.storages.values():
            checked += yield from storage.audit(self)
        with self.transaction():
            self.state.set(notes.CHECKSUMMED, checked)
            if not self._has_queued:
                self.note_done()

    @property
    def transaction(self) -> Callable[[], AbstractContextManager[None]]:
        """This opens a transaction."""
        return self.context.transaction

    def queue_again(self, record: Record) -> None:
        """Have a URL fetched again, within a transaction."""
        self._has_queued = True
        self.context.queue_again(record)

    def revise(self, record: Record, outcome: Outcome) -> None:
        """Give a URL that has ended this outcome instead, within a transaction."""
        if outcome.remark:
            self.context.stats.observer.note(outcome.remark)
        if outcome.reason is not record.reason:
            self.context.revise(record, outcome.reason, outcome.detail)
