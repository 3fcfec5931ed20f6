"""Gives a folder the name of the deleted file that it has replaced on the server, and the reverse.

Until the end of the pass the old one has the name, so the new one is saved as `data~1/` or
`data~<hash>`. The renames are noted with the deletion, and so outlast a kill.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator

from sitecomb.common import urls
from sitecomb.common.model import SavedFile
from sitecomb.common.patterns import lazy_regex
from sitecomb.outputs.files.store import FileStore
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

_AT_ONCE = 200
_HASH = lazy_regex(r"~[0-9a-f]{8}(?=[^/~]*\Z)")


class Renaming:
    """Plans and makes those renames."""

    def __init__(self, store: FileStore, state: State, staging: Staging) -> None:
        self._store, self._state, self._staging = store, state, staging

    def plan(self, deleted: list[SavedFile]) -> None:
        """Note which files these have kept from their names, within a transaction."""
        if self._store.sidecars:
            return
        deleted = [file for file in deleted if urls.is_web(file.url)]
        wanted = [pair for file in deleted for pair in self.displaced_by(file)]
        for url, path in {pair for file in deleted for pair in _folders_above(file)}:
            file = self._store.saved(url)
            if file and file.path != path and _HASH.sub("", file.path) in (path, f"{path}.html"):
                wanted.append((url, path))
        self._state.db.write_all("INSERT INTO renames VALUES (?, ?)", wanted)

    def displaced_by(self, file: SavedFile) -> Iterator[tuple[str, str]]:
        """Yield the URL and proper path of each file whose folder has had to avoid this one."""
        numbered = re.compile(re.escape(file.path) + r"~\d+(/.*)", re.DOTALL)
        for each in self._store.below(file.url + "/"):
            if match := numbered.fullmatch(each.path):
                yield each.url, file.path + match[1]

    def run(self, must_stop: Callable[[], bool]) -> bool:
        """Rename the files whose names are now free. False if it had to stop."""
        db, store = self._state.db, self._store
        query = "SELECT DISTINCT url, path FROM renames LIMIT ?"
        while some := db.execute(query, (_AT_ONCE,)).fetchall():
            with self._state.transaction():
                for url, path in some:
                    if (file := store.saved(url)) and store.can_rename(file, path):
                        store.rename(file, path, self._stage(file))
                    db.execute("DELETE FROM renames WHERE url = ? AND path = ?", (url, path))
                store.publisher.note()
            if not store.publisher.wait(0, must_stop):
                return False
        return True

    def _stage(self, file: SavedFile) -> str:
        source, staged = self._store.folder.on_disk(file.path), self._staging.new_path()
        try:
            os.link(source, staged)
        except OSError:
            shutil.copy2(source, staged)
        return staged


def _folders_above(file: SavedFile) -> Iterator[tuple[str, str]]:
    """Yield the path of each folder above the file, with the URL that a file there would have."""
    url, path = urls.folder(file.url)[:-1], file.path.rpartition("/")[0]
    while path and url != urls.origin(file.url):
        yield url, path
        url, path = url.rpartition("/")[0], path.rpartition("/")[0]
