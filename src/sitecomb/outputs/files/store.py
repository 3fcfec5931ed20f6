"""The output folder: which URL owns which file.

Only a file whose bytes are still the ones we wrote is ever replaced or deleted.
"""

import copy
import itertools
import os
import stat
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sitecomb import urls
from sitecomb.layout import CONVERTIBLE, OWN_FOLDER, Layout, missing_ending, numbered
from sitecomb.model import Place, SavedFile
from sitecomb.outputs.files import manifest
from sitecomb.outputs.files.conversions import Conversions
from sitecomb.outputs.files.manifest import Manifest
from sitecomb.outputs.files.publisher import BadNameError, Folder, Move, Publisher, Version
from sitecomb.store.state import State
from sitecomb.store.versions import GONE

_AT_PATH = "WHERE folded_path = ? AND store = ?"
_COLUMNS = ", ".join(SavedFile._fields)


class FileStore:
    def __init__(
        self, state: State, worker: int, output: str, root: Path, layout: Layout, staging: Path
    ) -> None:
        self._db, self._output = state.db, output
        self.layout = layout
        self.folder = Folder(root)
        listed = self.folder.status(manifest.NAME)
        self._listed_at = listed.st_mtime_ns if listed else 0
        self._real_folders: set[str] = set()
        self._checked_at = time.monotonic()
        self.publisher = Publisher(state.db, worker, output, self.folder, Folder(staging))
        self.manifest = Manifest(state.db, output, root, staging, layout.name, self.publisher)
        self.conversions = Conversions(state, layout)
        self.sidecars: FileStore | None = None
        if style := self.layout.of_sidecars:
            self.sidecars = copy.copy(self)
            self.sidecars.layout = style

    def saved(self, url: str) -> SavedFile | None:
        query = f"SELECT {_COLUMNS} FROM files WHERE url = ? AND layout = ? AND store = ?"
        row = self._db.execute(query, (url, self.layout.name, self._output)).fetchone()
        return SavedFile(*row) if row else None

    def gone(self) -> list[SavedFile]:
        """List the files whose URLs are gone from the site."""
        query = f"SELECT {_COLUMNS} FROM files WHERE url IN ({GONE}) AND layout = ? AND store = ?"
        return sorted(
            map(SavedFile._make, self._db.stream(query, (self.layout.name, self._output)))
        )

    def version_of(self, url: str, sha256: str | None) -> SavedFile | None:
        """Return the file that stands for that version of the URL, which may be its twin's."""
        files = filter(None, map(self.saved, urls.index_pair(url) or [url]))
        return next((file for file in files if self.conversions.fetched(file) == sha256), None)

    def holds(self, url: str, sha256: str | None) -> bool:
        """Whether that version of the URL, or any if None, was saved and is still there."""
        saved = self.saved(url)
        if not (saved and sha256 in (None, self.conversions.fetched(saved))):
            return False
        if self.layout.converts_links and (
            missing_ending(saved.path, saved.type)
            or (saved.type in CONVERTIBLE and not self.conversions.of(saved))
        ):
            return False
        sidecar = self.sidecars and self.sidecars.saved(url)
        has_sidecar = not self.sidecars or bool(sidecar and self.folder.exists(sidecar.path))
        return has_sidecar and self._is_intact(saved)

    def _is_intact(self, file: SavedFile) -> bool:
        """Whether it still has our bytes. It is read only if it is newer than the manifest."""
        status = self.folder.status(file.path)
        if status and status.st_size == file.size and status.st_mtime_ns < self._listed_at:
            return True
        is_pending = status is not None and self.publisher.is_pending(file.path)
        return is_pending or self.folder.has_bytes(file.path, file.size, file.sha256)

    def is_there(self, file: SavedFile) -> bool:
        """And behind no symbolic link, so that it may be replaced."""
        return self.folder.exists(file.path) and self._is_reachable(file.path)

    def replace(self, file: SavedFile, new: Version, staged: str) -> None:
        """Put another version of our own file in its place."""
        old = Version(file.size, file.sha256)
        self._record(file._replace(size=new.size, sha256=new.sha256), file.path, staged, old)

    def place(self, file: SavedFile, place: Place, staged: str) -> tuple[str, str | None]:
        """The path given, and the path of the user's file that it had to go beside, if any."""
        old = self.saved(file.url)
        if old and self.layout.converts_links and missing_ending(old.path, file.type):
            # The one case in which a name changes: under this one no browser would open it.
            self._remove(old)
            old = None
        path, in_the_way = self._place(file, old, place, staged)
        if place.source or not self.conversions.is_empty:
            self.conversions.note_fetch(self.saved(file.url), file.sha256, place.source)
        return path, in_the_way

    def _place(
        self, file: SavedFile, old: SavedFile | None, place: Place, staged: str
    ) -> tuple[str, str | None]:
        if time.monotonic() - self._checked_at > 1:
            # The user may change the folders while we run.
            self._real_folders.clear()
            self._checked_at = time.monotonic()
        folder = self.folder
        in_the_way = old.path if old else None
        if old and self._is_reachable(old.path):
            exists = folder.status(old.path) is not None
            if exists and self.conversions.fetched(old) == file.sha256 and self._is_intact(old):
                os.unlink(staged)
                return old.path, None
            if not exists or folder.has_bytes(old.path, old.size, old.sha256):
                self._record(file, old.path, staged, Version(old.size, old.sha256))
                return old.path, None
            if self._adopt(file, old.path, staged):
                return old.path, None
        if old and self.sidecars and (sidecar := self.sidecars.saved(file.url)):
            # It stays with the file that it describes, which is now the user's.
            self._forget(sidecar.path)
        for path in self._candidates(place):
            if self._is_taken(path):
                continue
            if not folder.status(path):
                self._record(file, path, staged, None)
                break
            if self._adopt(file, path, staged):
                break
            in_the_way = in_the_way or path
        return path, in_the_way

    def unclaimed(self, url: str, path: str) -> os.stat_result | None:
        """Return the status of a plain file at the path, if it is no URL's and the URL has none."""
        try:
            status = self.folder.status(path)
        except BadNameError:
            return None
        if not (status and stat.S_ISREG(status.st_mode)) or self.saved(url) or self._is_taken(path):
            return None
        return status if self._is_reachable(path) else None

    def claim(self, file: SavedFile) -> bool:
        """Take over a file that is in place, and say whether it was still unclaimed."""
        if is_free := self.unclaimed(file.url, file.path) is not None:
            self._own(file, file.path, self.layout.name)
        return is_free

    def reserve(self, url: str, place: Place) -> None:
        """Give the URL a free path ahead of its file, so that other files can link to it."""
        free = (
            p for p in self._candidates(place) if not (self._is_taken(p) or self.folder.status(p))
        )
        self._own(SavedFile(url, "", 0, "", None), next(free), self.layout.name)

    def remove(self, url: str) -> None:
        """Delete the URL's file, if it has one that the user has not edited."""
        if saved := self.saved(url):
            self._remove(saved)

    def merge(self, keep: str, drop: str) -> None:
        """Two URLs are one result: leave one file, under the plainer name, which `keep` owns."""
        own, other = self.saved(keep), self.saved(drop)
        if other is None:
            return
        if own:
            fetched = self.conversions.fetched
            is_better = fetched(other) == fetched(own) and len(other.path) < len(own.path)
            extra = own if is_better else other
            self._remove(extra)
        query = "UPDATE files SET url = ? WHERE url = ? AND layout = ? AND store = ?"
        self._db.execute(query, (keep, drop, self.layout.name, self._output))
        if self.sidecars:
            self.sidecars.merge(keep, drop)

    def take_stock(self) -> None:
        """Start afresh from the manifest, when the state is new to this folder."""
        self._db.execute("DELETE FROM files WHERE store = ?", (self._output,))
        self.publisher.strike_all()
        self.learn_from_manifest()

    def learn_from_manifest(self) -> None:
        for file, layout in manifest.read(self.manifest.path):
            self._own(file, file.path, layout)

    def recover(self) -> list[str]:
        """Finish the moves of a run that was cut off. Returns the URLs to fetch again."""
        lost = []
        for move in self.publisher.unfinished():
            owners = self._owners(move.path)
            try:
                if move.new is None:
                    if not owners and self._is_reachable(move.path):
                        self.publisher.apply(move)
                elif not self._finish(move):
                    lost += owners
            except BadNameError:
                self._forget(move.path)
                lost += owners
        self.publisher.strike_all()
        return lost

    def _finish(self, move: Move) -> bool:
        """False if the file must be fetched again."""
        there, is_staged = self.folder.status(move.path), self.publisher.is_staged(move)
        if there and not is_staged and move.old in (None, move.new):
            return True
        is_old = bool(there and move.old and self.folder.has_bytes(move.path, *move.old))
        is_free = self._is_reachable(move.path) and (is_old or not there)
        if is_free and self.publisher.is_intact(move):
            self.publisher.apply(move)
            return True
        if is_old and move.old:
            query = f"UPDATE files SET size = ?, sha256 = ? {_AT_PATH}"
            self._db.execute(query, (*move.old, _fold(move.path), self._output))
            return False
        if there and not is_staged:
            return True
        self._forget(move.path)
        return False

    def _adopt(self, file: SavedFile, path: str, staged: str) -> bool:
        """Take over a file with the same bytes, so that a lost state does not double the mirror."""
        if not self.folder.has_bytes(path, file.size, file.sha256):
            return False
        self._own(file, path, self.layout.name)
        os.unlink(staged)
        return True

    def _record(self, file: SavedFile, path: str, staged: str, old: Version | None) -> None:
        self._own(file, path, self.layout.name)
        new = Version(file.size, file.sha256)
        self.publisher.add(Move(path, os.path.basename(staged), new, old))

    def _own(self, file: SavedFile, path: str, layout: str) -> None:
        row = file.url, path, *file[2:], layout, _fold(path), self._output, None
        self._db.replace("files", row)

    def _remove(self, file: SavedFile) -> None:
        self._forget(file.path)
        self.publisher.add(Move(file.path, None, None, Version(file.size, file.sha256)))
        self.conversions.forget(file.path)
        if self.sidecars and (sidecar := self.sidecars.saved(file.url)):
            self.sidecars._remove(sidecar)

    def _forget(self, path: str) -> None:
        self._db.execute(f"DELETE FROM files {_AT_PATH}", (_fold(path), self._output))

    def _owners(self, path: str) -> list[str]:
        rows = self._db.execute(f"SELECT url FROM files {_AT_PATH}", (_fold(path), self._output))
        return [url for (url,) in rows]

    def _candidates(self, place: Place) -> Iterator[str]:
        folder = "/".join((*place.folders, ""))
        if not self._is_reachable(folder):
            folder = ""
            for name in place.folders:
                names = numbered(name, name.encode()[:240].decode(errors="ignore"))
                folder += next(n for n in names if self._can_be_folder(folder + n)) + "/"
        yield folder + place.name
        yield folder + place.spare_name
        yield from (f"{folder}{n}~{place.spare_name}" for n in itertools.count(2))

    def _is_reachable(self, path: str) -> bool:
        """Whether no file or symbolic link stands where one of the path's folders must be."""
        folder = path.rpartition("/")[0]
        if not folder or folder in self._real_folders:
            return True
        return self._is_reachable(folder) and self._can_be_folder(folder)

    def _can_be_folder(self, path: str) -> bool:
        if _fold(path) in (OWN_FOLDER, manifest.NAME) or self._owners(path):
            return False
        status = self.folder.status(path)
        if status and not stat.S_ISDIR(status.st_mode):
            return False
        self._real_folders.add(path)
        return True

    def _is_taken(self, path: str) -> bool:
        """By another URL's file or folder, on a system that ignores case too."""
        folded = _fold(path)
        if folded in (OWN_FOLDER, manifest.NAME):
            return True
        query = (
            f"SELECT 1 FROM files {_AT_PATH} UNION ALL "
            "SELECT 1 FROM files WHERE folded_path > ? AND folded_path < ? AND store = ? LIMIT 1"
        )
        values = folded, self._output, folded + "/", folded + "0", self._output
        return self._db.execute(query, values).fetchone() is not None


def _fold(path: str) -> str:
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path.upper().casefold())
