"""Looking at files under the output folder, by their paths as the manifest gives them."""

import errno
import hashlib
import os
import stat
import sys
from pathlib import Path

from sitecomb.store import disk

_BAD_NAME = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)


class BadNameError(OSError):
    """This file system refuses a name that most would take."""


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = os.path.abspath(root) if sys.platform == "win32" else os.fspath(root)

    def on_disk(self, path: str) -> str:
        if sys.platform == "win32":
            return disk.long_windows_path(self._root, path)
        # Names are UTF-8 on disk whatever the locale says.
        return f"{self._root}/{path if path.isascii() else os.fsdecode(path.encode())}"

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.on_disk(path))

    def status(self, path: str) -> os.stat_result | None:
        """Of a symbolic link itself, never of its target."""
        try:
            return os.lstat(self.on_disk(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if error.errno in _BAD_NAME:
                raise BadNameError(f"{path}: {error.strerror}") from None
            raise

    def has_bytes(self, path: str, size: int, sha256: str) -> bool:
        status = self.status(path)
        if not status or not stat.S_ISREG(status.st_mode) or status.st_size != size:
            return False
        try:
            with open(self.on_disk(path), "rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == sha256
        except PermissionError:
            return False
