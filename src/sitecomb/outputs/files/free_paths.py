"""Finds the paths in an output folder that a new file may have."""

import itertools
import os
import stat
import time
import unicodedata
from collections.abc import Iterable, Iterator

from sitecomb.common.layout import DRAFT, OWN_FOLDER, numbered
from sitecomb.common.model import Place
from sitecomb.store.database import Database
from sitecomb.store.files import manifest
from sitecomb.store.files.file_system import FileSystem
from sitecomb.store.files.publisher import Folder

_RESERVED = (OWN_FOLDER, manifest.NAME, DRAFT)


class FreePaths:
    """Judges a path by the output's rows in the `files` table, and by what is on the disk."""

    def __init__(self, db: Database, output: str, folder: Folder, file_system: FileSystem) -> None:
        self._db, self._output, self._folder, self._file_system = db, output, folder, file_system
        self._real_folders: set[tuple[str, bool]] = set()
        self._checked_at = time.monotonic()

    def forget_folders(self, older_than: float = 0) -> None:
        """Look at each folder on the disk again, as the user may change them while we run."""
        if time.monotonic() - self._checked_at >= older_than:
            self._real_folders.clear()
            self._checked_at = time.monotonic()

    def candidates(self, place: Place) -> Iterator[str]:
        """Yield the paths that a file may get, the best first, without end."""
        folder = "/".join((*place.folders, ""))
        if not self.is_reachable(folder, place.is_exact):
            folder = ""
            for name in place.folders:
                names = numbered(name, name.encode()[:240].decode(errors="ignore"))
                free = (n for n in names if self._can_be_folder(folder + n, place.is_exact))
                folder += next(free) + "/"
        yield folder + place.name
        yield folder + place.spare_name
        yield from (f"{folder}{n}~{place.spare_name}" for n in itertools.count(2))

    def is_reachable(self, path: str, is_exact: bool = True) -> bool:
        """Whether no file or symbolic link stands where one of the path's folders must be."""
        folder = path.rpartition("/")[0]
        if not folder or (folder, is_exact) in self._real_folders:
            return True
        return self.is_reachable(folder, is_exact) and self._can_be_folder(folder, is_exact)

    def _can_be_folder(self, path: str, is_exact: bool) -> bool:
        if fold(path) in _RESERVED or self.has_file_at(path, is_exact):
            return False
        status = self._folder.status(path)
        if status and not stat.S_ISDIR(status.st_mode):
            return False
        # A file system may know our own folder by further names, such as `SITECO~1`.
        own = self._folder.status(OWN_FOLDER) if status and "/" not in path else None
        if status and own and own.st_ino and os.path.samestat(status, own):
            return False
        self._real_folders.add((path, is_exact))
        return True

    def has_file_at(self, path: str, is_exact: bool) -> bool:
        """Whether a URL's file has the path."""
        query = "SELECT path FROM files WHERE folded_path = ? AND store = ?"
        return self._clashes(path, self._db.execute(query, (fold(path), self._output)), is_exact)

    def is_taken(self, path: str, is_exact: bool = True) -> bool:
        """Whether another URL's file or folder has the path."""
        folded = fold(path)
        if folded in _RESERVED:
            return True
        query = (
            "SELECT path FROM files WHERE folded_path = ? AND store = ? UNION ALL "
            "SELECT path FROM files WHERE folded_path > ? AND folded_path < ? AND store = ?"
        )
        values = folded, self._output, folded + "/", folded + "0", self._output
        return self._clashes(path, self._db.execute(query, values), is_exact)

    def _clashes(self, path: str, alike: Iterable[tuple[str]], is_exact: bool) -> bool:
        """Whether a path is one of these: on this file system if it is exact, and else on any."""
        return not all(
            is_exact and self._file_system.tells_apart(path, other) for (other,) in alike
        )


def fold(path: str) -> str:
    """Return a spelling that is the same for all paths which some file system takes for one."""
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path.upper().casefold())
