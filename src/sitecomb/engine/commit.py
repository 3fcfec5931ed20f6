"""Making outcomes permanent: sync their files, record them in one transaction, then publish.

A batch starts whenever the committer is free. A timer would add its delay to every level of a
narrow site. Only the sync runs in a thread, since it is the one step that can take seconds.
"""

import threading
from collections.abc import Callable
from pathlib import Path

from sitecomb import urls
from sitecomb.engine.discovery import Discovery
from sitecomb.engine.observer import Observer
from sitecomb.model import Document, Outcome, Place, Reason, Row, SavedFile
from sitecomb.store import staging
from sitecomb.store.frontier import Record
from sitecomb.store.shelf import BadNameError, Shelf
from sitecomb.store.state import State

# After these, part of a download is still worth keeping.
_MAY_RESUME = (Reason.NETWORK, Reason.TIMEOUT, Reason.REFUSED, Reason.HOST_DOWN, Reason.HTTP_ERROR)


class Committer:
    def __init__(
        self,
        state: State,
        discovery: Discovery,
        shelf: Shelf | None,
        stage: staging.Staging,
        observer: Observer,
        wake: Callable[[], None],
    ) -> None:
        self._state = state
        self._frontier = state.frontier
        self._discovery = discovery
        self._shelf = shelf
        self._staging = stage
        self._observer = observer
        self._wake = wake
        self._waiting: list[Outcome] = []
        self._syncing: list[Outcome] = []
        self._synced = threading.Event()
        self._sync_error: OSError | None = None
        self._has_walked = False

    def __len__(self) -> int:
        return len(self._waiting) + len(self._syncing)

    @property
    def is_ready(self) -> bool:
        """Whether `step` has something to do now."""
        return self._synced.is_set() if self._syncing else bool(self._waiting)

    def add(self, outcome: Outcome) -> None:
        self._waiting.append(outcome)

    def step(self) -> list[Outcome]:
        """Do what can be done without waiting. Returns what it committed."""
        batch: list[Outcome] = []
        if self._syncing and self._synced.is_set():
            if self._sync_error:
                raise self._sync_error
            batch, self._syncing = self._syncing, []
        if self._waiting and not self._syncing:
            following, self._waiting = self._waiting, []
            if staged := [outcome.staged for outcome in following if outcome.staged]:
                self._syncing = following
                self._synced.clear()
                threading.Thread(target=self._sync, args=(staged,), daemon=True).start()
            else:
                batch += following
        if batch:
            self._commit(batch)
        return batch

    def _sync(self, paths: list[Path]) -> None:
        try:
            staging.sync(paths)
        except OSError as error:
            self._sync_error = error
        self._synced.set()
        self._wake()

    def _commit(self, batch: list[Outcome]) -> None:
        with self._state.transaction():
            for outcome in batch:
                self._record(outcome)
            if self._shelf:
                self._shelf.note_moves()
        if self._shelf:
            self._shelf.publish()
        for outcome in batch:
            if outcome.reason not in _MAY_RESUME:
                self._staging.drop_partial(outcome.task.url)

    def _record(self, outcome: Outcome) -> None:
        record, document = self._frontier.get(outcome.task.id), outcome.document
        traps = self._discovery.traps
        record.reason, record.detail = outcome.reason, outcome.detail
        record.has_links = bool(document and document.links)
        if outcome.reason is Reason.REDIRECT:
            record.detail, record.has_links = urls.identity(outcome.detail), True
        elif document and traps and (ancestor := traps.repeated_listing(record.url, document)):
            record.reason, record.detail = Reason.TRAP, f"it repeats {ancestor}"
            record.has_links = False
        if self._discovery.must_be_opened(record, outcome.task.role):
            self._discovery.queue(record)
        self._frontier.save(record)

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
        if pair and self._merge_index(record, outcome, *pair):
            if outcome.staged:
                outcome.staged.unlink()
            return
        for effect in outcome.effects:
            if isinstance(effect, Row):
                self._state.add_result(record.id, effect)
            else:
                self._place(record, outcome, document, effect)

    def _merge_index(
        self, record: Record, outcome: Outcome, folder_url: str, index_url: str
    ) -> bool:
        """`/a/` and `/a/index.html` are one result when equal. True if `record` is the extra."""
        folder, index = self._frontier.find(folder_url), self._frontier.find(index_url)
        if not (folder and index and folder.reason is index.reason is Reason.RESULT):
            return False
        first, second = self._state.document(folder_url), self._state.document(index_url)
        if not (first and second):
            return False
        if first.sha256 == second.sha256:
            index.reason = Reason.DUPLICATE
            self._frontier.save(index)
            if self._shelf:
                self._shelf.merge(folder_url, index_url)
            return record.id == index.id
        had_no_body = record.id == folder.id or outcome.is_unchanged
        if had_no_body and self._shelf and self._shelf.saved(index_url) is None:
            # They shared a file in an earlier pass, and have drifted apart since.
            self._discovery.queue(index)
            self._frontier.save(index)
        return False

    def _place(self, record: Record, outcome: Outcome, document: Document, place: Place) -> None:
        assert self._shelf
        assert outcome.staged
        assert document.sha256
        if "." not in place.name and self._frontier.has_any_below(record.url):
            # `/main` yields its name to the folder of `/main/logo.png`, and only one is renamed.
            place = place._replace(name=place.spare_name)
        size = document.facts.size or 0
        file = SavedFile(record.url, "", size, document.sha256, document.type.mime)
        try:
            path, edited = self._shelf.place(file, place, outcome.staged)
        except BadNameError as error:
            outcome.staged.unlink()
            outcome.reason, outcome.detail = Reason.UNSAVABLE, str(error)
            record = self._frontier.get(record.id)
            record.reason, record.detail = outcome.reason, outcome.detail
            self._frontier.save(record)
            return
        if edited:
            self._observer.note(f"kept your changed {edited}; the server's new version is {path}")
