"""Lists a source's files with their sizes and times, which tells whether any has changed."""

import hashlib
import os
from collections.abc import Iterable
from importlib.util import find_spec

from sitecomb.common.layout import OWN_FOLDER

# For each path, a text that differs once the file does.
Stamps = dict[str, str]


def stamps_below(roots: Iterable[str]) -> Stamps:
    """Return the stamp of each file. Symbolic links are followed, but to no folder twice."""
    stamps: Stamps = {}
    seen: set[tuple[int, int]] = set()
    pending = list(roots)
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)
            if not os.path.isdir(path):
                stamps[path] = _stamp(status)
            elif (status.st_dev, status.st_ino) not in seen or not status.st_ino:
                seen.add((status.st_dev, status.st_ino))
                pending += _list(path, stamps)
        except OSError as error:
            stamps[path] = f"error {error.errno}"
    if not find_spec("pyarrow"):
        # So that a table is read once the user has installed it.
        stamps |= {path: f"{stamps[path]} unread" for path in stamps if path.endswith(".parquet")}
    return stamps


def digest_of(stamps: Stamps) -> str:
    """Return a digest of all the stamps."""
    listed = "\0".join(map(" ".join, sorted(stamps.items())))
    return hashlib.sha256(listed.encode(errors="surrogatepass")).hexdigest()


def _list(folder: str, stamps: Stamps) -> list[str]:
    """Add the stamps of a folder's plain files, and return its other entries."""
    others = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                try:
                    stamps[entry.path] = _stamp(entry.stat())
                except OSError:
                    others.append(entry.path)
            elif entry.name != OWN_FOLDER:
                others.append(entry.path)
    return sorted(others, reverse=True)


def _stamp(status: os.stat_result) -> str:
    # A mirror's file has the server's date, which a new version need not change.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
