"""Syncing, renaming and deleting files, where macOS or Windows does it differently."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

# Windows renames no file that is open, and a virus scanner or an indexer opens each new one.
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0) if sys.platform == "win32" else ()


def sync(file: IO[Any], *, is_last: bool = True) -> None:
    """Put it on the disk itself. Of several files synced in a row, the last waits for them all."""
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin" and is_last:
        import fcntl

        # There, fsync leaves it in the drive's cache. A network share refuses this.
        with suppress(OSError):
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def replace(source: str | Path, target: str | Path) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


def discard(leftover: Path) -> None:
    """On Windows, one that a killed run's parser still has open must wait for the next run."""
    with suppress(FileNotFoundError, PermissionError):
        leftover.unlink()


def long_windows_path(root: str, path: str) -> str:
    """The spelling that may pass 260 characters. `root` is absolute, and `path` has slashes."""
    whole = root.rstrip("\\") + "\\" + path.replace("/", "\\")
    if whole.startswith(("\\\\?\\", "\\\\.\\")):
        return whole
    return "\\\\?\\UNC" + whole[1:] if whole.startswith("\\\\") else "\\\\?\\" + whole
