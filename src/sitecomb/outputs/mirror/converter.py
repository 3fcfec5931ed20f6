"""`--convert-links`: at the end of a run, making each saved page point at the saved files.

It waits for the end because only then is it known what was saved, and under which name. Each new
version is staged, noted and published as a download is, so a kill costs nothing. A file is read
again only when one of its targets has come, gone or moved.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from sitecomb import limits, media, urls
from sitecomb.config.secrets import Secrets
from sitecomb.model import SavedFile, Verdict
from sitecomb.outputs.base import Ending
from sitecomb.outputs.files import copies, names
from sitecomb.outputs.files.conversions import Conversion
from sitecomb.outputs.files.publisher import Version
from sitecomb.outputs.files.store import FileStore
from sitecomb.outputs.mirror.entry_pages import EntryPages
from sitecomb.read import links, rewriting
from sitecomb.read.rewriting.edits import reworded
from sitecomb.store.staging import Staging
from sitecomb.store.state import State
from sitecomb.units import printable, show_count, show_size

_REMEMBERED = 20_000
_UNPUBLISHED = 500
_WORTH_A_NOTE = 20_000_000  # bytes
# A target that is not just a URL's path starts with one of these.
_FOLDER, _CONTENT = "folder ", "content "


class Converter:
    """With the option off, it gives converted files their fetched bytes back."""

    def __init__(
        self, store: FileStore, state: State, staging: Staging, secrets: Secrets, ending: Ending
    ) -> None:
        self._store, self._state, self._staging = store, state, staging
        self._conversions = store.conversions
        self._secrets, self._name_of = secrets, ending.name_of
        self._observer, self._must_stop = ending.observer, ending.must_stop
        self._file_of = lru_cache(maxsize=_REMEMBERED)(self._find)
        self._svg_of = lru_cache(maxsize=8)(self._read_svg)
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
        EntryPages(self._store, self._state, self._staging, self._file_of).update(self._must_stop)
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
        """The folder may hold the files of other crawls, which have options of their own."""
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
        result = self._convert(file, old, body) if converts else (body, None)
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
                version = Version(len(body), (new and new.written) or _sha256(body))
                self._store.replace(file, version, staged)
                self._store.publisher.note()

    def _is_current(self, file: SavedFile, old: Conversion) -> bool:
        if file.sha256 != old.written or old.targets is None:
            return False
        return old.answers == self._answers(links.unpack(old.targets))

    def _read(self, file: SavedFile) -> bytes | None:
        """None unless it is still ours to change."""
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

    def _convert(
        self, file: SavedFile, row: Conversion, body: bytes
    ) -> tuple[bytes, Conversion] | None:
        found: dict[str, str | None] = {}

        def locate(url: str, kind: str = "") -> str | None:
            target = kind + self._secrets.hide_in_url(url, row.base)
            if target not in found:
                path = self._answer(target)
                found[target] = path and names.reference(file.path, path)
            return found[target]

        def folder(url: str) -> str | None:
            reference = locate(url, _FOLDER)
            return reference and (reference.removesuffix("-") or "./")

        def svg(url: str) -> bytes | None:
            is_saved = locate(url, _CONTENT)
            return self._svg_of(self._secrets.hide_in_url(url, row.base)) if is_saved else None

        parts = body, file.path, file.type, (row.base, row.charset), locate, self._must_stop
        result = rewriting.rewrite(*parts, folder=folder, svg=svg)
        if result is None:
            return None
        # The patch quotes the links as they were sent.
        undo = reworded(result[1], self._secrets.hide_reversibly) if self._secrets else result[1]
        return result[0], row._replace(
            written=_sha256(result[0]),
            undo=undo,
            targets=links.pack(found),
            answers=self._answers(found),
        )

    def _stage(self, file: SavedFile, body: bytes) -> str:
        staged, status = self._staging.new_path(), os.stat(self._store.folder.on_disk(file.path))
        Path(staged).write_bytes(body)
        os.utime(staged, ns=(status.st_atime_ns, status.st_mtime_ns))
        return staged

    def _answers(self, targets: Iterable[str]) -> str:
        digest = hashlib.sha256(b"%d" % links.VERSION)
        for target in targets:
            if self._must_stop():
                # No file has this answer, so the next run looks again.
                return ""
            digest.update(f"{self._answer(target) or ''}\n".encode())
        return digest.hexdigest()

    def _answer(self, target: str) -> str | None:
        """Return a file's path, its digest, or the path that a file `-` would have in a folder."""
        if target.startswith(_FOLDER):
            return self._folder_of(target.removeprefix(_FOLDER))
        file = self._file_of(target.removeprefix(_CONTENT))
        return file and (
            self._conversions.fetched(file) if target.startswith(_CONTENT) else file.path
        )

    def _folder_of(self, url: str) -> str | None:
        layout = self._store.layout.name
        found = self._conversions.first_below(url, layout) if layout == "tree" else None
        if found is None:
            return None
        steps = urls.path(found[0]).count("/") - urls.path(url).count("/") + 1
        return "/".join([*found[1].split("/")[:-steps], "-"])

    def _read_svg(self, url: str) -> bytes | None:
        file = self._file_of(url)
        if not (file and file.type == media.SVG and file.size <= limits.SPRITE_BYTES):
            return None
        capture = copies.read(self._store.folder, file, self._conversions.of(file), self._secrets)
        return capture.body if capture and isinstance(capture.body, bytes) else None

    def _find(self, url: str) -> SavedFile | None:
        """The file at the end of the URL's redirects, or else the last one along them."""
        chain = list(dict.fromkeys([url, self._name_of(url) or url]))
        while len(chain) <= limits.REDIRECTS and (target := self._conversions.redirect(chain[-1])):
            chain.append(target)
        # `/a/` and `/a/index.html` stand in for each other.
        twins = (twin for step in reversed(chain) for twin in urls.index_pair(step) or ())
        saved = filter(None, map(self._store.saved, (*reversed(chain), *twins)))
        return next((file for file in saved if self._store.folder.exists(file.path)), None)


def _sha256(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()
