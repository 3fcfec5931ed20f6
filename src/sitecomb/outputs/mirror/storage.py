"""Keeps the folder of `get`: its files, those that it adopts, their sidecars and their links."""

import os
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from sitecomb import links
from sitecomb.common import media, urls
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import Capture, Document, Outcome, Place, Reason, SavedFile, Task, Write
from sitecomb.config.secrets import Secrets
from sitecomb.engine.output.base import Ending
from sitecomb.outputs.files import folders
from sitecomb.outputs.files.storage import FileStorage
from sitecomb.outputs.mirror import naming, templates
from sitecomb.outputs.mirror.checksums.storage import CheckedStorage
from sitecomb.outputs.mirror.retention import Retention
from sitecomb.store.frontier import Record

ADOPTED = b""  # the content of a write whose file is already in place


class MirrorStorage(CheckedStorage):
    """Saves the files of `get`, and deletes and converts them when the crawl has stopped."""

    secrets: Secrets
    retention: Retention
    names: str | None
    cut_dirs: int | None
    # Where another program would have saved a URL, if the layout lets such files be adopted.
    plain_place: Callable[[str], Place] | None

    def unclaimed(self, task: Task) -> tuple[str, os.stat_result] | None:
        """Return the path and status of another program's file that stands in the URL's place."""
        if not (self.plain_place and self._had_files):
            return None
        # A page's request would cost as much as the question, and wget may have rewritten it.
        if urls.query(task.url) or media.names_page(urls.name(task.url)):
            return None
        status = self.store.unclaimed(task.url, path := self._plain_path(task))
        return status and (self.store.folder.on_disk(path), status)

    def _plain_path(self, task: Task) -> str:
        assert self.plain_place
        place = self._naming.place_of(task, self.plain_place(task.url))
        return "/".join((*place.folders, place.name))

    def _place(
        self, record: Record, outcome: Outcome, file: SavedFile, place: Place, staged: str
    ) -> None:
        super()._place(record, outcome, file, self._naming.place_of(record, place, file), staged)

    def takes_over(self, outcome: Outcome, file: SavedFile, place: Place, staged: str) -> bool:
        is_dated = outcome.document and outcome.document.facts.modified
        # Sorted by type, a file of the same name may well be another URL's.
        if not (self._had_files and is_dated and self.store.layout.name.startswith("tree")):
            return False
        if self.store.sidecars or not self.store.take_over(file, place, staged):
            return False
        path = "/".join((*place.folders, place.name))
        outcome.remark = f"replaced {path}, an older download; it is kept as a version"
        return True

    @cached_property
    def _naming(self) -> naming.Naming:
        may_be_wgets = self.plain_place and self.store.layout.name == "tree" and self._had_files
        hosts = naming.wget_folders(self._home) if may_be_wgets else {}
        return naming.Naming(self.store, self._state, self.names, self.cut_dirs, hosts)

    @cached_property
    def _had_files(self) -> bool:
        """Whether the folder was in use before. A first run need not look for each file in it."""
        return self._home.is_dir() and any(each.name != OWN_FOLDER for each in self._home.iterdir())

    def take_up(self, dead: Sequence[FileStorage], *, was_used_by_another: bool) -> list[str]:
        self.retention.make_room()
        return super().take_up(dead, was_used_by_another=was_used_by_another)

    def prepare(self, writes: Sequence[tuple[Write, Task | None]]) -> None:
        self.retention.make_room()

    def commit(self, record: Record, outcome: Outcome, twin: str | None) -> None:
        document = outcome.document
        if document and document.is_listing and record.reason in (Reason.LISTING, Reason.RESULT):
            is_empty = not (document.links and links.unpack(document.links))
            self._naming.note_listing(record.url, is_empty=is_empty)
        for write in outcome.effects:
            if isinstance(write, Write) and (write.output, write.content) == (self._name, ADOPTED):
                path = self._plain_path(outcome.task)
                if not self.store.claim(SavedFile(record.url, path, *write.details)):
                    outcome.reason, outcome.detail = Reason.UNSAVABLE, f"{path} is another URL's"
                return
        super().commit(record, outcome, twin)

    def copy_of(self, url: str, sha256: str) -> Callable[[], Capture | None] | None:
        from sitecomb.saved.mirror import copies

        if (file := self.store.version_of(url, sha256)) is None:
            return None
        row = self.store.conversions.of(file)
        return partial(copies.read, self.store.folder, file, row, self.secrets if row else None)

    def can_reuse(self, task: Task, url: str, document: Document) -> bool:
        return self.holds(task, document.sha256)

    def is_needless(self, record: Record, file: SavedFile, place: Place, twin: str | None) -> bool:
        # A page is saved as rendered, and a refresh that fails at that must keep it.
        saved = record.reason is Reason.UNRENDERED and place.source and self.store.saved(file.url)
        if saved and self.store.is_there(saved):
            return True
        return super().is_needless(record, file, place, twin)

    def place_beside(self, record: Record, place: Place, path: str) -> None:
        if place.sidecar and self.store.sidecars:
            staged, frontier = self.staging.new_path(), self._state.frontier
            sidecar = templates.stage_sidecar(place.sidecar, path, record, frontier, staged)
            self.store.sidecars.place(*sidecar, staged)

    def finish(self, ending: Ending) -> bool:
        try:
            self.retention.make_room()
            is_deleted = self.deletion is None or self.deletion.run(ending)
            folders.make_empty(self.store, self._state, ending.observer)
            is_converted = self.store.conversions.is_empty or self._convert(ending)
        finally:
            is_listed = super().finish(ending)
            self.retention.trim(self._state, time.time())
        return is_deleted and is_converted and is_listed

    def _convert(self, ending: Ending) -> bool:
        from sitecomb.outputs.mirror.converter import Converter

        parts = self.store, self._state, self.staging, self.secrets, ending
        return not ending.must_stop() and Converter(*parts).run()
