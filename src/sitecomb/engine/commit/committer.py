"""Makes outcomes permanent: verdicts, links, rows and writes, in one transaction a batch.

A batch is committed at once, since a timer would add its delay to every level of a narrow site.
Only while the parsers have a backlog or the queue is long, and waiting costs nothing, do batches
grow.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from math import inf
from time import perf_counter

from sitecomb.common import urls
from sitecomb.common.model import (
    UNCHANGED,
    Capture,
    Outcome,
    Reason,
    Row,
    Task,
    Verdict,
    Write,
)
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.commit.held_outcomes import HeldOutcomes
from sitecomb.engine.output.base import Storage
from sitecomb.engine.parse import redaction
from sitecomb.engine.parse.pool import Parsers
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Stop
from sitecomb.store.frontier import Record
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

# After these, part of a download is still worth keeping.
_MAY_RESUME = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HOST_DOWN, Reason.HTTP_ERROR)
_BUSY = 16
_FULL_BATCH = 96
_LONGEST_WAIT = 0.03
# A kill costs these, and the commit under way.
_MOST_UNCOMMITTED = 384
_MOST_UNPUBLISHED = 10_000


class Committer:
    """Gathers outcomes into batches, and commits them to the state and the outputs' storages."""

    def __init__(
        self, state: State, staging: Staging, storages: Mapping[str, Storage], discovery: Discovery
    ) -> None:
        self._state, self._frontier = state, state.frontier
        self._staging, self._storages, self._discovery = staging, storages, discovery
        self._waiting: list[Outcome] = []
        self._writes: list[tuple[Write, Task | None]] = []
        self.held = HeldOutcomes(staging)
        self.on_record: list[Callable[[Outcome], None]] = []  # called in its transaction
        # Until when the batch may grow, if there are other requests to make in the meantime.
        self.due = inf
        self.has_redirect = False  # whose target goes ahead of all that is queued

    def __len__(self) -> int:
        return len(self._waiting) + len(self._writes)

    def is_ready(self, backlog: int) -> bool:
        """Whether to commit now, with that many captures still to be parsed."""
        return bool(self) and (backlog < _BUSY or self.is_full)

    @property
    def is_full(self) -> bool:
        """Whether the batch should grow no further."""
        return len(self._waiting) >= _FULL_BATCH

    def add(self, outcome: Outcome) -> None:
        """Put an outcome in the next batch."""
        self._waiting.append(outcome)
        self.has_redirect |= outcome.reason is Reason.REDIRECT
        if self.is_full:
            self.due = -inf
        elif self.due == inf:
            self.due = perf_counter() + _LONGEST_WAIT

    def add_write(self, write: Write, task: Task | None) -> None:
        """Put a write that belongs to no outcome, such as a robots.txt's record, in the batch."""
        self._writes.append((write, task))
        self.due = min(self.due, perf_counter() + _LONGEST_WAIT)

    def commit(
        self, transaction: Callable[[list[Outcome]], AbstractContextManager[None]]
    ) -> list[Outcome]:
        """Commit the batch, and return it."""
        batch, self._waiting = self._waiting, []
        self.due, self.has_redirect = inf, False
        self.commit_these(batch, transaction(batch))
        return batch

    def commit_these(self, batch: list[Outcome], transaction: AbstractContextManager[None]) -> None:
        """Commit these outcomes. Those that come with a change go into quarantine."""
        held = [(o, self.held.pack(o) if o.document else None) for o in batch if o.change]
        writes, self._writes = self._writes, []
        writes += [(e, o.task) for o in batch for e in o.effects if isinstance(e, Write)]
        for name, storage in self._storages.items():
            storage.prepare([each for each in writes if each[0].output == name])
        with transaction:
            for write, _ in writes:
                redaction.note_write(self._state, write)
            for outcome, packed in held:
                self._hold(outcome, packed)
            # Each kind of work is quicker in a row than in turn with the others.
            for outcome in batch:
                is_news = not (outcome.is_unchanged or outcome.change)
                if (document := outcome.document) and document.sha256 and is_news:
                    self._state.remember(outcome.task.url, document)
                for text in outcome.texts:
                    self._state.versions.add_text(outcome.task.url, text)
            for record, outcome in [each for each in map(self._record, batch) if each]:
                self._store(record, outcome, None)
            for storage in self._storages.values():
                storage.end_batch()
        for outcome in batch:
            if outcome.reason not in _MAY_RESUME:
                self._staging.drop_partial(outcome.task.url)

    def _hold(self, outcome: Outcome, packed: str | None) -> None:
        assert outcome.change
        # Removed pages are often sent on to one that the site has always had.
        is_redirect = outcome.reason is Reason.REDIRECT
        if not (is_redirect and self._state.document(urls.identity(outcome.detail))):
            self._state.quarantine.add(outcome.task.id, outcome.reason, outcome.change, packed)

    def _record(self, outcome: Outcome) -> tuple[Record, Outcome] | None:
        """Store the verdict, links and rows, and return what the storages are still to be given."""
        for hook in self.on_record:
            hook(outcome)
        record = self._frontier.current(outcome.task)
        record.reason, record.detail = outcome.reason, outcome.detail
        if outcome.is_unchanged and outcome.reason is Reason.RESULT:
            record.detail = outcome.detail or UNCHANGED
        self._discovery.take_in(record, outcome)
        if not outcome.document:
            return None
        for effect in outcome.effects:
            if isinstance(effect, Row):
                self._state.add_result(record.id, effect)
        if record.reason is Reason.RESULT and (pair := urls.index_pair(record.url)):
            # A folder's page and its index.html are stored now, as each looks for the other.
            self._store(record, outcome, self._equal_twin(record, outcome, *pair))
            return None
        return record, outcome

    def _store(self, record: Record, outcome: Outcome, twin: str | None) -> None:
        reason = outcome.reason
        for storage in self._storages.values():
            storage.commit(record, outcome, twin)
        if outcome.reason is not reason:
            record.reason, record.detail = outcome.reason, outcome.detail
            self._frontier.save_ending(record)

    def _equal_twin(
        self, record: Record, outcome: Outcome, folder_url: str, index_url: str
    ) -> str | None:
        """Make one result of `/a/` and `/a/index.html` if they are equal, and return the other."""
        folder, index = self._frontier.find(folder_url), self._frontier.find(index_url)
        if not (folder and index and folder.reason is index.reason is Reason.RESULT):
            return None
        first, second = self._state.document(folder_url), self._state.document(index_url)
        if not (first and second):
            return None
        if first.sha256 == second.sha256:
            index.reason = Reason.DUPLICATE
            self._frontier.save_ending(index)
            return folder_url if record.id == index.id else index_url
        had_no_body = record.id == folder.id or outcome.is_unchanged
        if had_no_body and any(storage.lacks(index_url) for storage in self._storages.values()):
            # They shared a file in an earlier pass, and have drifted apart since.
            self._discovery.queue_again(index)
        return None


@dataclass(eq=False)
class Backlog:
    """Counts what is fetched and not yet saved, and says whether there is room for more."""

    plan: Plan
    parsers: Parsers
    committer: Committer
    storages: Collection[Storage]
    stop: Stop
    # Features add to these: each may add to a response, or to an outcome before it is committed.
    before_parsing: list[Callable[[Task, Capture], Capture]] = field(default_factory=list)
    on_outcome: list[Callable[[Outcome], None]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.uncommitted) or any(storage.unpublished for storage in self.storages)

    @property
    def uncommitted(self) -> int:
        """This many URLs are fetched and not yet committed."""
        return len(self.parsers) + len(self.committer)

    def has_room(self) -> bool:
        """Whether another request may start."""
        for storage in self.storages:
            if storage.unpublished >= _MOST_UNPUBLISHED:
                return False
        is_long = self.uncommitted >= _MOST_UNCOMMITTED
        return not (is_long or self.parsers.is_full or self.stop.error)

    def submit(self, task: Task, capture: Capture) -> None:
        """Give a response to the parsers."""
        for hook in self.before_parsing:
            capture = hook(task, capture)
        self.parsers.submit(task, capture)

    def deliver(self, outcome: Outcome) -> None:
        """Give an outcome to the committer."""
        outcome = self.plan.policies[outcome.task.kind].amend(outcome)
        for hook in self.on_outcome:
            hook(outcome)
        self.committer.add(outcome)
        if self.plan.job.halt_on_error and outcome.reason.verdict is Verdict.FAILED:
            cause = outcome.detail or outcome.reason.phrase
            error = f"--halt-on-error: {outcome.task.url} failed ({cause})"
            self.stop.error = self.stop.error or error
