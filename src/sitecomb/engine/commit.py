"""Making outcomes permanent: verdicts, links, rows and file names, in one transaction a batch.

A batch is committed at once, since a timer would add its delay to every level of a narrow site.
Only while the parsers have a backlog or the queue is long, and waiting costs nothing, do batches
grow.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from math import inf
from time import perf_counter

from sitecomb import urls
from sitecomb.engine.discovery import Discovery
from sitecomb.engine.observer import Observer
from sitecomb.engine.sidecars import stage_sidecar
from sitecomb.engine.workspace import Workspace
from sitecomb.model import UNCHANGED, Append, Document, Outcome, Place, Reason, Row, SavedFile
from sitecomb.store.folder import BadNameError
from sitecomb.store.frontier import Record
from sitecomb.store.segments import Segments

# After these, part of a download is still worth keeping.
_MAY_RESUME = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HOST_DOWN, Reason.HTTP_ERROR)
_BUSY = 16
_FULL_BATCH = 96
_LONGEST_WAIT = 0.03


class Committer:
    def __init__(self, space: Workspace, discovery: Discovery, observer: Observer) -> None:
        self._state = space.state
        self._frontier = space.state.frontier
        self._discovery = discovery
        self._shelf = space.shelf
        self._staging = space.staging
        self._observer = observer
        self._waiting: list[Outcome] = []
        self._segments = space.segments
        self._appends: list[tuple[Append, int | None]] = []
        self._has_walked = False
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
        if self._segments:
            self._archive(self._segments, batch)
        with transaction(batch):
            for outcome in batch:
                self._record(outcome)
            if self._shelf:
                self._shelf.publisher.note()
            if self._segments:
                self._segments.note()
        if self._segments:
            self._segments.roll()
        for outcome in batch:
            if outcome.reason not in _MAY_RESUME:
                self._staging.drop_partial(outcome.task.url)
        return batch

    def _archive(self, segments: Segments, batch: list[Outcome]) -> None:
        appends, self._appends = self._appends, []
        appends += [(e, o.task.id) for o in batch for e in o.effects if isinstance(e, Append)]
        segments.write(appends)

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

        if outcome.reason is Reason.REDIRECT:
            self._discovery.follow_redirect(record, outcome.detail)
        elif document:
            if document.sha256 and not outcome.is_unchanged:
                self._state.remember(record.url, document)
            if record.has_links:
                self._discovery.follow(record, document)
                if not self._has_walked:
                    self._has_walked = True
                    self._state.note("has_walked", True)
            self._apply(record, outcome, document)

    def _apply(self, record: Record, outcome: Outcome, document: Document) -> None:
        pair = urls.index_pair(record.url) if record.reason is Reason.RESULT else None
        twin = pair and self._equal_twin(record, outcome, *pair)
        for effect in outcome.effects:
            if isinstance(effect, Row):
                self._state.add_result(record.id, effect)
            elif isinstance(effect, Append):
                continue
            elif outcome.staged and (
                (twin and self._can_share(record.url, twin, document))
                or self._has_better_copy(record, effect)
            ):
                os.unlink(outcome.staged)
            else:
                self._place(record, outcome, document, effect)
        if pair and twin and self._shelf:
            self._shelf.merge(*pair)

    def _equal_twin(
        self, record: Record, outcome: Outcome, folder_url: str, index_url: str
    ) -> str | None:
        """`/a/` and `/a/index.html` are one result when equal. Returns the other one, if so."""
        folder, index = self._frontier.find(folder_url), self._frontier.find(index_url)
        if not (folder and index and folder.reason is index.reason is Reason.RESULT):
            return None
        first, second = self._state.document(folder_url), self._state.document(index_url)
        if not (first and second):
            return None
        if first.sha256 == second.sha256:
            index.reason = Reason.DUPLICATE
            self._frontier.settle(index)
            return folder_url if record.id == index.id else index_url
        had_no_body = record.id == folder.id or outcome.is_unchanged
        if had_no_body and self._shelf and self._shelf.saved(index_url) is None:
            # They shared a file in an earlier pass, and have drifted apart since.
            self._discovery.queue(index)
            self._frontier.save(index)
        return None

    def _has_better_copy(self, record: Record, place: Place) -> bool:
        """A mirror's page is saved as rendered, and a refresh that fails at that must keep it."""
        if not (record.reason is Reason.UNRENDERED and place.source and self._shelf):
            return False
        saved = self._shelf.saved(record.url)
        return saved is not None and self._shelf.is_there(saved)

    def _can_share(self, url: str, twin: str, document: Document) -> bool:
        """Whether the twin's file has these bytes, and the URL has none of its own to update."""
        assert self._shelf
        theirs = self._shelf.saved(twin)
        is_equal = theirs and self._shelf.conversions.fetched(theirs) == document.sha256
        return bool(is_equal and not self._shelf.saved(url))

    def _place(self, record: Record, outcome: Outcome, document: Document, place: Place) -> None:
        assert self._shelf
        assert outcome.staged
        assert document.sha256
        if "." not in place.name and self._frontier.has_any_below(record.url):
            # `/main` yields its name to the folder of `/main/logo.png`, and only one is renamed.
            place = place._replace(name=place.spare_name)
        size = document.facts.size or 0
        file = SavedFile(record.url, "", size, document.sha256, document.type.mime)
        outcome.staged = self._staging.seal(outcome.staged)
        try:
            path, in_the_way = self._shelf.place(file, place, outcome.staged)
            if place.sidecar and self._shelf.sidecars:
                outcome.staged = staged = self._staging.new_path()
                sidecar = stage_sidecar(place.sidecar, path, record, self._frontier, staged)
                self._shelf.sidecars.place(*sidecar, staged)
        except BadNameError as error:
            os.unlink(outcome.staged)
            outcome.reason, outcome.detail = Reason.UNSAVABLE, str(error)
            record.reason, record.detail = outcome.reason, outcome.detail
            self._frontier.settle(record)
            return
        if in_the_way:
            self._observer.note(f"kept your {in_the_way}; the server's version is {path}")
