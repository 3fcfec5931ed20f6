"""Finds out which names an output folder's file system can hold, by trying them.

The platform does not tell: Linux mounts FAT and SMB, and macOS may or may not heed case.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sitecomb.store.files import raw_bytes
from sitecomb.store.files.publisher import BadNameError, Folder

_REMEMBERED = 4_096


class FileSystem:
    """Makes trial folders beside a staging folder, and removes them again."""

    def __init__(self, root: Path, staging: Path) -> None:
        self.is_read_only = False  # then nothing is tried, and any name is taken to work
        self._root = Folder(Path(os.path.realpath(root)))
        self._scratch = f"{staging}-names"
        self.holds = lru_cache(_REMEMBERED)(self._holds)
        self._are_distinct = lru_cache(_REMEMBERED)(self._try_both)

    def tells_apart(self, path: str, other: str) -> bool:
        """Whether two paths that differ at most in case or Unicode form name two files."""
        pairs = zip(path.split("/"), other.split("/"), strict=False)
        return any(self._are_distinct(*pair) for pair in pairs if pair[0] != pair[1])

    def has_room_for(self, path: str) -> bool:
        """Whether the path is short enough, with that of the output folder before it."""
        try:
            self._root.status(path)
        except BadNameError:
            return False
        return True

    def _holds(self, name: str) -> bool:
        """Whether a file can have this very name."""
        if name in ("", ".", "..") or any(each in name for each in ("\0", "/", os.sep)):
            return False
        if self.is_read_only:
            return True
        try:
            with self._trial(name):
                # Some systems take a name and store another, without its last dot, say.
                return os.listdir(self._scratch) == [raw_bytes.for_system(name)]
        except (OSError, UnicodeError):
            return False

    def _try_both(self, name: str, other: str) -> bool:
        if not (self.holds(name) and self.holds(other)):
            return False
        if self.is_read_only:
            return True
        with self._trial(name):
            return not os.path.lexists(self._path_of(other))

    @contextmanager
    def _trial(self, name: str) -> Iterator[None]:
        # A killed run may have left one.
        shutil.rmtree(self._scratch, ignore_errors=True)
        os.makedirs(self._scratch)
        try:
            # On Windows, opening a file named `com1` would open the device.
            os.mkdir(self._path_of(name))
            yield
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _path_of(self, name: str) -> str:
        return self._scratch + os.sep + raw_bytes.for_system(name)
