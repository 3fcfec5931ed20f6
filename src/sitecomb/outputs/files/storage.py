"""Giving results their files, inside the commit's transaction. The shelf knows what is taken."""

import os

from sitecomb import urls
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.pulse import Pulse
from sitecomb.engine.workspace import Workspace
from sitecomb.model import Document, Outcome, Place, Reason, SavedFile
from sitecomb.observer import Observer
from sitecomb.outputs.files.publisher import BadNameError
from sitecomb.outputs.mirror.templates import stage_sidecar
from sitecomb.store.frontier import Record


class Filing:
    def __init__(
        self, space: Workspace, discovery: Discovery, observer: Observer, pulse: Pulse
    ) -> None:
        self._state, self._frontier = space.state, space.state.frontier
        self._store, self._staging = space.store, space.staging
        self._discovery = discovery
        self._observer = observer
        self._pulse = pulse
        self._later: list[tuple[Record, Outcome, Document, Place]] = []

    def take(
        self, record: Record, outcome: Outcome, document: Document, place: Place | None
    ) -> None:
        """A folder's page and its index.html are settled now, as each looks for the other."""
        pair = urls.index_pair(record.url) if record.reason is Reason.RESULT else None
        twin = pair and self._equal_twin(record, outcome, *pair)
        if place:
            assert outcome.staged
            is_shared = twin and self._can_share(record.url, twin, document)
            if is_shared or self._has_better_copy(record, place):
                os.unlink(outcome.staged)
            elif pair:
                self._place(record, outcome, document, place)
            else:
                self._later.append((record, outcome, document, place))
        if pair and twin and self._store:
            self._store.merge(*pair)

    def finish(self) -> None:
        """The last step of the transaction."""
        later, self._later = self._later, []
        for each in self._pulse.through(later):
            self._place(*each)
        if self._store:
            self._store.publisher.note()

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
        if had_no_body and self._store and self._store.saved(index_url) is None:
            # They shared a file in an earlier pass, and have drifted apart since.
            self._discovery.queue(index)
            self._frontier.save(index)
        return None

    def _has_better_copy(self, record: Record, place: Place) -> bool:
        """A mirror's page is saved as rendered, and a refresh that fails at that must keep it."""
        if not (record.reason is Reason.UNRENDERED and place.source and self._store):
            return False
        saved = self._store.saved(record.url)
        return saved is not None and self._store.is_there(saved)

    def _can_share(self, url: str, twin: str, document: Document) -> bool:
        """Whether the twin's file has these bytes, and the URL has none of its own to update."""
        assert self._store
        theirs = self._store.saved(twin)
        is_equal = theirs and self._store.conversions.fetched(theirs) == document.sha256
        return bool(is_equal and not self._store.saved(url))

    def _place(self, record: Record, outcome: Outcome, document: Document, place: Place) -> None:
        assert self._store
        assert outcome.staged
        assert document.sha256
        if "." not in place.name and self._frontier.has_any_below(record.url):
            # `/main` yields its name to the folder of `/main/logo.png`, and only one is renamed.
            place = place._replace(name=place.spare_name)
        size = document.facts.size or 0
        file = SavedFile(record.url, "", size, document.sha256, document.type.mime)
        outcome.staged = self._staging.seal(outcome.staged)
        try:
            path, in_the_way = self._store.place(file, place, outcome.staged)
            if place.sidecar and self._store.sidecars:
                outcome.staged = staged = self._staging.new_path()
                sidecar = stage_sidecar(place.sidecar, path, record, self._frontier, staged)
                self._store.sidecars.place(*sidecar, staged)
        except BadNameError as error:
            os.unlink(outcome.staged)
            outcome.reason, outcome.detail = Reason.UNSAVABLE, str(error)
            record.reason, record.detail = outcome.reason, outcome.detail
            self._frontier.settle(record)
            return
        if in_the_way:
            self._observer.note(f"kept your {in_the_way}; the server's version is {path}")
