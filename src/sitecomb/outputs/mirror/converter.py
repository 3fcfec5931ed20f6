"""Makes each saved page point at the saved files as a run ends, for `--convert-links`.

It waits for the end because only then is it known what was saved, and under which name. Each new
version is staged, noted and published as a download is, so a kill costs nothing. A file is read
again only when one of its targets has come, gone or moved.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from sitecomb import links
from sitecomb.common import limits, media, urls
from sitecomb.common.model import SavedFile, Verdict
from sitecomb.common.units import printable, show_count, show_size
from sitecomb.config.secrets import Secrets
from sitecomb.engine.output.base import Ending
from sitecomb.outputs.files.store import FileStore
from sitecomb.outputs.mirror.entry_pages import EntryPages
from sitecomb.saved.mirror import copies
from sitecomb.saved.mirror.link_converter import LinkConverter
from sitecomb.store import staging
from sitecomb.store.files.conversions import Conversion
from sitecomb.store.files.publisher import FileDigest
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

_UNPUBLISHED = 500
_WORTH_A_NOTE = 20_000_000  # bytes


class Converter:
    """Converts a folder's files or, with the option off, gives them their fetched bytes back."""

    def __init__(
        self, store: FileStore, state: State, staging: Staging, secrets: Secrets, ending: Ending
    ) -> None:
        self._store, self._state, self._staging = store, state, staging
        self._conversions = store.conversions
        self._secrets, self._linker = secrets, _StoredFiles(store, secrets, ending)
        self._observer, self._must_stop = ending.observer, ending.must_stop
        self._bytes_read = 0
        self._edited = 0

    def run(self) -> bool:
        """Convert the files. False if it had to stop, and the next run finishes the moves."""
        if self._store.layout.converts_links:
            with self._state.transaction():
                self._state.learn_redirects()
        origins = self._state.frontier.origins()
        for file in self._files():
            if self._is_of_this_crawl(file, origins) and (conversion := self._conversions.of(file)):
                self._update(file, conversion)
            if not self._store.publisher.wait(_UNPUBLISHED, self._must_stop):
                return False
        EntryPages(self._store, self._state, self._staging, self._linker.file_of).update(
            self._must_stop
        )
        if self._edited:
            self._observer.note(f"left the links in {show_count(self._edited, 'edited file')}")
        return self._store.publisher.wait(0, self._must_stop)

    def _files(self) -> Iterator[SavedFile]:
        """Yield the SVG files last, so that none changes while pages copy icons from it."""
        drawings = []
        for file in self._conversions.files(self._store.layout.name):
            if file.type == media.SVG:
                drawings.append(file)
            else:
                yield file
        yield from drawings

    def _is_of_this_crawl(self, file: SavedFile, origins: set[str]) -> bool:
        """Whether it is no file of another crawl in this folder, which has options of its own."""
        if self._store.layout.converts_links:
            return urls.origin(file.url) in origins
        record = self._state.frontier.find(file.url)
        return record is not None and record.verdict is not Verdict.SKIPPED

    def _update(self, file: SavedFile, old: Conversion) -> None:
        converts = self._store.layout.converts_links
        if (converts and self._is_current(file, old)) or (on_disk := self._read(file)) is None:
            return
        body = copies.unconverted(on_disk, file, old, self._secrets, self._must_stop)
        if body is None:
            return
        result = self._linker.convert(file, old, body) if converts else (body, None)
        if result is None:
            return
        body, new = result
        staged = self._stage(file, body) if body != on_disk else None
        with self._state.transaction():
            if new:
                self._conversions.save(new)
            else:
                self._conversions.forget(file.path)
            if staged:
                version = FileDigest(len(body), (new and new.written) or _sha256(body))
                self._store.replace(file, version, staged)
                self._store.publisher.note()

    def _is_current(self, file: SavedFile, old: Conversion) -> bool:
        if file.sha256 != old.written or old.targets is None:
            return False
        return old.answers == self._linker.answers(links.unpack(old.targets))

    def _read(self, file: SavedFile) -> bytes | None:
        """Return a file's bytes, if it is still ours to change."""
        if not self._store.is_there(file):
            return None
        if file.size > limits.PAGE_BYTES:
            limit = show_size(limits.PAGE_BYTES)
            self._observer.note(f"links are not converted in {printable(file.path)}: over {limit}")
            return None
        if not self._store.folder.has_bytes(file.path, file.size, file.sha256):
            self._edited += 1
            return None
        if self._bytes_read <= _WORTH_A_NOTE < self._bytes_read + file.size:
            verb = "converting" if self._store.layout.converts_links else "restoring"
            self._observer.note(f"{verb} links")
        self._bytes_read += file.size
        return Path(self._store.folder.on_disk(file.path)).read_bytes()

    def _stage(self, file: SavedFile, body: bytes) -> str:
        staged, status = self._staging.new_path(), os.stat(self._store.folder.on_disk(file.path))
        staging.write(staged, body)
        os.utime(staged, ns=(status.st_atime_ns, status.st_mtime_ns))
        return staged


class _StoredFiles(LinkConverter):
    """Finds the targets of links among the files that the folder has now."""

    def __init__(self, store: FileStore, secrets: Secrets, ending: Ending) -> None:
        super().__init__(store.layout.name, ending.name_of, secrets, ending.must_stop)
        self._store, self._conversions = store, store.conversions

    def saved(self, url: str) -> SavedFile | None:
        file = self._store.saved(url)
        return file if file and self._store.folder.exists(file.path) else None

    def redirect(self, url: str) -> str | None:
        return self._conversions.redirect(url)

    def first_below(self, folder: str) -> tuple[str, str] | None:
        return self._conversions.first_below(folder, self._store.layout.name)

    def fetched(self, file: SavedFile) -> str:
        return self._conversions.fetched(file)

    def body(self, file: SavedFile) -> bytes | None:
        capture = copies.read(self._store.folder, file, self._conversions.of(file), self._secrets)
        return capture.body if capture and isinstance(capture.body, bytes) else None


def _sha256(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()
