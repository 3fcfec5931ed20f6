"""Making outcomes permanent: verdicts, links, rows and file names, in one transaction a batch.

A batch is committed at once, since a timer would add its delay to every level of a narrow site.
Only while the parsers have a backlog or the queue is long, and waiting costs nothing, do batches
grow.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from math import inf
from time import perf_counter

from sitecomb import urls
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.commit.holding import Holding
from sitecomb.engine.parse import redaction
from sitecomb.engine.policy.plan import known_as
from sitecomb.engine.pulse import Pulse
from sitecomb.engine.workspace import Workspace
from sitecomb.model import UNCHANGED, Append, Outcome, Place, Reason, Row
from sitecomb.observer import Observer
from sitecomb.outputs.archive.segments import Segments
from sitecomb.outputs.files.storage import Filing

# After these, part of a download is still worth keeping.
_MAY_RESUME = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HOST_DOWN, Reason.HTTP_ERROR)
_BUSY = 16
_FULL_BATCH = 96
_LONGEST_WAIT = 0.03


class Committer:
    def __init__(
        self, space: Workspace, discovery: Discovery, observer: Observer, pulse: Pulse
    ) -> None:
        self._state = space.state
        self._frontier = space.state.frontier
        self._discovery = discovery
        self._filing = Filing(space, discovery, observer, pulse)
        self._pulse = pulse
        self._staging = space.staging
        self._waiting: list[Outcome] = []
        self._segments = space.segments
        self._appends: list[tuple[Append, int | None]] = []
        self._has_walked = False
        self.holding = Holding(space.staging)
        # Until when the batch may grow, if there are other requests to make in the meantime.
        self.due = inf
        # Its target goes ahead of all that is queued.
        self.has_redirect = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._appends)

    def is_ready(self, backlog: int) -> bool:
        """Whether to commit now, with that many captures still to be parsed."""
        return bool(self) and (backlog < _BUSY or self.is_full)

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= _FULL_BATCH

    def add(self, outcome: Outcome) -> None:
        self._waiting.append(outcome)
        self.has_redirect |= outcome.reason is Reason.REDIRECT
        if self.is_full:
            self.due = -inf
        elif self.due == inf:
            self.due = perf_counter() + _LONGEST_WAIT

    def append(self, append: Append, task: int | None) -> None:
        """Records that belong to no outcome, such as those of a robots.txt."""
        self._appends.append((append, task))
        self.due = min(self.due, perf_counter() + _LONGEST_WAIT)

    def commit(
        self, transaction: Callable[[list[Outcome]], AbstractContextManager[None]]
    ) -> list[Outcome]:
        batch, self._waiting = self._waiting, []
        self.due, self.has_redirect = inf, False
        self.release(batch, transaction(batch))
        return batch

    def release(self, batch: list[Outcome], transaction: AbstractContextManager[None]) -> None:
        """Commit these outcomes now. Those that come with a change go into quarantine."""
        held = [(o, self.holding.pack(o) if o.document else None) for o in batch if o.change]
        if self._segments:
            self._archive(self._segments, batch)
        with transaction:
            for outcome, packed in held:
                self._hold(outcome, packed)
            # Each kind of work is quicker in a row than in turn with the others.
            for outcome in self._pulse.through(batch):
                is_news = not (outcome.is_unchanged or outcome.change)
                if (document := outcome.document) and document.sha256 and is_news:
                    self._state.remember(outcome.task.url, document)
            for outcome in self._pulse.through(batch):
                self._record(outcome)
            self._filing.finish()
            if self._segments:
                self._segments.note()
        if self._segments:
            self._segments.roll()
        for outcome in batch:
            if outcome.reason not in _MAY_RESUME:
                self._staging.drop_partial(outcome.task.url)

    def _hold(self, outcome: Outcome, packed: str | None) -> None:
        assert outcome.change
        # Removed pages are often sent on to one that the site has always had.
        is_redirect = outcome.reason is Reason.REDIRECT
        if not (is_redirect and self._state.document(urls.identity(outcome.detail))):
            self._state.quarantine.add(outcome.task.id, outcome.reason, outcome.change, packed)

    def _archive(self, segments: Segments, batch: list[Outcome]) -> None:
        appends, self._appends = self._appends, []
        for o in batch:
            for e in (effect for effect in o.effects if isinstance(effect, Append)):
                entry = e.entry._replace(url=known_as(o.task, e.entry.target))
                appends.append((e._replace(entry=entry), o.task.id))
        segments.write(appends)
        for append, _ in appends:
            redaction.note_record(self._state, append)

    def _record(self, outcome: Outcome) -> None:
        record, document = self._frontier.current(outcome.task), outcome.document
        traps = self._discovery.traps
        record.reason, record.detail = outcome.reason, outcome.detail
        if outcome.is_unchanged and outcome.reason is Reason.RESULT:
            record.detail = UNCHANGED
        record.has_links = bool(document and document.links)
        if outcome.reason is Reason.REDIRECT:
            record.detail, record.has_links = urls.identity(outcome.detail), True
        elif document and traps and (ancestor := traps.repeated_listing(record.url, document)):
            record.reason, record.detail = Reason.TRAP, f"it repeats {ancestor}"
            record.has_links = False
        if self._discovery.must_be_opened(record, outcome.task):
            self._discovery.queue(record)
            self._frontier.save(record)
        else:
            self._frontier.settle(record)
        self._discovery.learn(record, outcome)

        if outcome.reason is Reason.REDIRECT:
            self._discovery.follow_redirect(record, outcome.detail)
        elif document:
            if record.has_links:
                self._discovery.follow(record, document)
                if not self._has_walked:
                    self._has_walked = True
                    self._state.set("has_walked", True)
            place = None
            for effect in outcome.effects:
                if isinstance(effect, Row):
                    self._state.add_result(record.id, effect)
                elif isinstance(effect, Place):
                    place = effect
            self._filing.take(record, outcome, document, place)
