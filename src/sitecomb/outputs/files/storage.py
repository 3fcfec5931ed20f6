"""Stores the results of an output that saves a file for each URL."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.errors import StorageError
from sitecomb.common.layout import OWN_FOLDER, Layout
from sitecomb.common.model import RENDERED, Document, Outcome, Place, Reason, SavedFile, Task, Write
from sitecomb.engine.output.base import Ending, Storage
from sitecomb.engine.output.content import Content
from sitecomb.outputs.files.deletion import Deletion
from sitecomb.outputs.files.store import FileStore
from sitecomb.saved import representation
from sitecomb.store import notes
from sitecomb.store.files import manifest
from sitecomb.store.files.publisher import BadNameError
from sitecomb.store.frontier import Record
from sitecomb.store.staging import Staging, mark_of
from sitecomb.store.state import State

_SCANNED = 1_000_000  # bytes


def save(
    output: str, content: Content, place: Place, data: bytes | None, mime: str | None
) -> Write:
    """Return the effect that saves a file for this result. With no `data`, it is the body."""
    document = content.document
    size, sha256 = document.facts.size or 0, document.sha256
    if data is not None:
        size, sha256 = len(data), hashlib.sha256(data).hexdigest()
    headers = headers_for(content, data, size, mime)
    return Write(output, content.stage(data), (place, size, sha256, mime, headers))


def headers_for(content: Content, data: bytes | None, size: int, mime: str | None) -> str:
    """Return the headers that a reader of the file will need, packed."""
    if data is None and content.capture and representation.says_nothing(content.capture.head):
        return ""
    return representation.pack(_headers_for(content, data, size), mime)


def _headers_for(content: Content, data: bytes | None, size: int) -> dict[str, str]:
    capture = content.capture
    if capture is None or data is not None:
        return {"content-type": RENDERED} if capture and data is capture.rendered else {}
    fields = representation.headers_of(capture)
    is_utf8 = fields.get("content-type", "").lower().endswith("charset=utf-8")
    # ASCII reads the same without it.
    if is_utf8 and size <= _SCANNED and content.body().isascii():
        del fields["content-type"]
    return {name: content.hide(value) for name, value in fields.items()}


class FileStorage(Storage):
    """Gives the files that `save` has staged their names in the output's folder."""

    deletion: Deletion | None = None

    def __init__(
        self,
        output: str,
        home: Path,
        state: State,
        worker: int,
        staging: Staging,
        layout: Layout | None = None,
    ) -> None:
        self._name, self._home, self._state = output, home, state
        # A rename cannot cross file systems, so each folder has a staging folder of its own.
        folder = home / OWN_FOLDER / staging.folder.name
        self._is_first = folder == staging.folder
        self.staging = staging if self._is_first else Staging(folder)
        self._seal = staging.seal
        self.store = FileStore(state, worker, output, home, layout or Layout(output), folder)

    def delete_gone(self, most: int | None) -> None:
        """Have `deletion` made, which removes the files of up to `most` URLs that are gone."""
        self.removes_gone = True
        self.deletion = Deletion(self._name, self.store, self._state, self.staging, most)

    def take_up(self, dead: Sequence["FileStorage"], *, was_used_by_another: bool) -> list[str]:
        store, marks = self.store, self._state.get(notes.OUTPUT_MARKS)
        if store.manifest.is_foreign():
            raise StorageError(
                f"{self._home / manifest.NAME} was not written by sitecomb; "
                "move it or choose another --output"
            )
        if marks.get(self._name) != (mark := mark_of(self._home / OWN_FOLDER)):
            store.take_stock()
            self._state.set(notes.OUTPUT_MARKS, marks | {self._name: mark})
        lost = [url for each in (*dead, self) for url in each.recover()]
        if was_used_by_another:
            store.learn_from_manifest()
        return lost

    def recover(self) -> list[str]:
        return self.store.recover()

    def open(self) -> None:
        if not self._is_first:
            self.staging.open()

    def can_reuse(self, task: Task, url: str, document: Document) -> bool:
        # A file made from the body has another digest. `keeps_rows` vouches for its version.
        return self.holds(task, None)

    def holds(self, task: Task, sha256: str | None) -> bool:
        """Whether the URL's file is there, with that digest if one is given."""
        if self.store.holds(task.url, sha256):
            return True
        pair = urls.index_pair(task.url)
        return bool(pair and pair[0] != task.url and self.store.holds(pair[0], sha256))

    def lacks(self, url: str) -> bool:
        return self.store.saved(url) is None

    def commit(self, record: Record, outcome: Outcome, twin: str | None) -> None:
        for write in outcome.effects:
            if isinstance(write, Write) and write.output == self._name:
                assert isinstance(write.content, str)
                place, *facts = write.details
                file = SavedFile(record.url, "", *facts)
                if self.is_needless(record, file, place := Place(*place), twin):
                    os.unlink(write.content)
                else:
                    self._place(record, outcome, file, place, write.content)
        if twin and (pair := urls.index_pair(record.url)):
            self.store.merge(*pair)

    def is_needless(self, record: Record, file: SavedFile, place: Place, twin: str | None) -> bool:
        """Whether the twin's file has these bytes, and the URL has none of its own to update."""
        theirs = twin and self.store.saved(twin)
        is_equal = theirs and self.store.conversions.fetched(theirs) == file.sha256
        return bool(is_equal and not self.store.saved(record.url))

    def takes_over(self, outcome: Outcome, file: SavedFile, place: Place, staged: str) -> bool:
        """Put the file in the place of another program's download of it, if there is one."""
        return False

    def place_beside(self, record: Record, place: Place, path: str) -> None:
        """Save whatever goes with the file that has just been given this path."""

    def mismatched(self) -> set[str]:
        """Return the paths of the files that are not as their publisher's checksums say."""
        return set()

    def withdraw(self, url: str) -> None:
        self.store.remove(url, is_a_version=False)

    def end_batch(self) -> None:
        self.store.publisher.note()

    def publish(self, wake: Callable[[], None], *, hurry: bool) -> None:
        self.store.publisher.step(wake, hurry=hurry)

    @property
    def committed(self) -> int:
        return self.store.publisher.count_noted

    @property
    def unpublished(self) -> int:
        return len(self.store.publisher)

    def finish(self, ending: Ending) -> bool:
        self.store.publisher.history.forget_old_notes(time.time())
        if self.store.manifest.write(
            ending.is_interrupted, is_crawled=ending.is_crawled, mismatched=self.mismatched()
        ):
            return True
        ending.observer.note(f"{manifest.NAME} is too long to update now; the next run will")
        return False

    def _place(
        self, record: Record, outcome: Outcome, file: SavedFile, place: Place, staged: str
    ) -> None:
        if "." not in place.name and self._state.frontier.has_any_below(record.url):
            # `/main` yields its name to the folder of `/main/logo.png`, and only one is renamed.
            place = place._replace(name=place.spare_name)
        staged = self._seal(staged)
        if not self._is_first:
            staged = shutil.move(staged, self.staging.new_path())
        try:
            if self.takes_over(outcome, file, place, staged):
                return
            path, in_the_way = self.store.place(file, place, staged)
            staged = ""
            self.place_beside(record, place, path)
        except BadNameError as error:
            if staged:
                os.unlink(staged)
            outcome.reason, outcome.detail = Reason.UNSAVABLE, str(error)
            return
        if in_the_way:
            outcome.remark = f"kept your {in_the_way}; the server's version is {path}"
