"""Gives staged files their final names, once they are committed and on the disk itself.

Each move is noted in the transaction that records its file, and struck out when it is done, so a
later run can finish it. The sync comes after that transaction and runs in a thread: before it, a
slow disk would hold up the links, and with them the whole crawl.
"""

import errno
import hashlib
import json
import os
import stat
import sys
import threading
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.errors import StorageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.store import disk, staging
from sitecomb.store.database import NO_LIMIT, Database
from sitecomb.store.files import raw_bytes
from sitecomb.store.files.history import VersionHistory, VersionNote
from sitecomb.store.files.listed_folders import ListedFolders

_BAD_NAME = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)
# A sync costs about the same for one file as for hundreds.
_SYNC_EVERY = 0.25


class BadNameError(OSError):
    """This file system refuses a name that most would take."""


class Folder:
    """Finds files on disk by their paths in a manifest."""

    def __init__(self, root: Path) -> None:
        self._root = os.path.abspath(root) if sys.platform == "win32" else os.fspath(root)

    def on_disk(self, path: str) -> str:
        if sys.platform == "win32":
            return disk.long_windows_path(self._root, path)
        return f"{self._root}/{raw_bytes.for_system(path)}"

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.on_disk(path))

    def status(self, path: str) -> os.stat_result | None:
        """Return a file's status. A symbolic link gives its own, and never its target's."""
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

    def prune(self, path: str, kept: Container[str]) -> None:
        """Remove the folders above a path that are empty, up to the first that is to be kept."""
        while (path := path.rpartition("/")[0]) and path not in kept:
            try:
                os.rmdir(self.on_disk(path))
            except FileNotFoundError:
                continue
            except OSError:
                return

    def read(self, path: str, size: int, sha256: str) -> bytes | None:
        """Return the file's bytes, if they are still these."""
        return Path(self.on_disk(path)).read_bytes() if self.has_bytes(path, size, sha256) else None


class FileDigest(NamedTuple):
    """Identifies the bytes of a file."""

    size: int
    sha256: str


class Move(NamedTuple):
    """Describes one change to the folder: a file is added, replaced or deleted."""

    path: str
    staged: str | None  # a name in the staging folder; None deletes `path`
    new: FileDigest | None
    old: FileDigest | None  # our own file that is at `path` now
    earlier: VersionNote | None = None  # the version that ends with this move


def moves_in(batch: str) -> Iterator[Move]:
    """Yield the moves in a row of the table. The last field of each may be missing."""
    for path, staged, new, old, *notes in json.loads(batch):
        earlier = VersionNote(*notes[0]) if any(notes) else None
        yield Move(path, staged, new and FileDigest(*new), old and FileDigest(*old), earlier)


class Publisher:
    """Notes one worker's moves in the state, and makes them once their files are synced."""

    def __init__(
        self, db: Database, worker: int, output: str, folder: Folder, staged: Folder
    ) -> None:
        self._db = db
        self._owner = worker, output
        self._folder = folder
        self._staged = staged
        self.listed_folders = ListedFolders(db, output)
        self.history = VersionHistory(Path(folder.on_disk(OWN_FOLDER)))
        self._now: float | None = None
        self._unnoted: list[Move] = []
        self._waiting: list[Move] = []
        self._syncing: list[Move] = []
        self.count_noted = self._last_syncing = 0
        self._synced = threading.Event()
        self._sync_error: OSError | None = None
        self._next_sync = 0.0

    def __len__(self) -> int:
        return len(self._waiting) + len(self._syncing)

    @property
    def now(self) -> float:
        """The time of this transaction's moves, to the microsecond that a date can name."""
        self._now = self._now or round(time.time(), 6)
        return self._now

    def add(self, move: Move) -> None:
        self._unnoted.append(move)

    def note(self) -> None:
        """Write the added moves to the state, as the last step of a transaction."""
        self._now = None
        if self._unnoted:
            self.count_noted += len(self._unnoted)
            row = (*self._owner, self.count_noted, json.dumps(self._unnoted))
            self._db.write(
                "INSERT INTO moves (worker, store, number, batch) VALUES (?, ?, ?, ?)", row
            )
            self._waiting += self._unnoted
            self._unnoted = []

    def step(self, wake: Callable[[], None], *, hurry: bool) -> None:
        """Do what can be done without waiting. `wake` is called when there is more."""
        if self._syncing and self._synced.is_set():
            if self._sync_error:
                raise self._sync_error
            self._syncing.reverse()
            while self._syncing:
                self.apply(self._syncing[-1])
                self._syncing.pop()
            self._strike(self._last_syncing)
        if self._waiting and not self._syncing and (hurry or time.monotonic() >= self._next_sync):
            self._syncing, self._waiting, self._last_syncing = self._waiting, [], self.count_noted
            self._next_sync = time.monotonic() + _SYNC_EVERY
            self._synced.clear()
            paths = [self._staged.on_disk(move.staged) for move in self._syncing if move.staged]
            threading.Thread(target=self._sync, args=(paths, wake), daemon=True).start()

    def wait(self, most_waiting: int, must_stop: Callable[[], bool] = lambda: False) -> bool:
        """Publish until at most that many moves wait. False if it had to stop first."""
        while not must_stop():
            self.step(lambda: None, hurry=len(self) > most_waiting)
            if len(self) <= most_waiting:
                return True
            self._synced.wait(0.1)
        return False

    def unfinished(self) -> Iterator[Move]:
        """Yield each noted move that has not been struck out, this run's or an earlier one's."""
        query = "SELECT batch FROM moves WHERE worker = ? AND store = ? ORDER BY number"
        for (batch,) in self._db.execute(query, self._owner).fetchall():
            yield from moves_in(batch)

    def is_pending(self, path: str) -> bool:
        """Whether this run has yet to put a new file there."""
        return any(move.path == path for move in (*self._unnoted, *self._waiting, *self._syncing))

    def is_staged(self, move: Move) -> bool:
        return bool(move.staged and self._staged.status(move.staged))

    def is_intact(self, move: Move) -> bool:
        """Whether the staged file has its bytes. A power cut can spoil one that is not synced."""
        return bool(move.staged and move.new and self._staged.has_bytes(move.staged, *move.new))

    def strike_all(self) -> None:
        self._strike(NO_LIMIT)

    def apply(self, move: Move) -> None:
        if move.staged:
            self._put(move, self._staged.on_disk(move.staged))
        elif move.old:
            self._delete(move, move.old)
        self.history.record(move.earlier)

    def _put(self, move: Move, staged: str) -> None:
        target = self._folder.on_disk(move.path)
        if os.path.lexists(target):
            # A slow sync leaves the user time to take the name, or to edit our file.
            if not (move.old and self._folder.has_bytes(move.path, *move.old)):
                raise StorageError(
                    f"{target} changed just as it was to be saved, and is left as it is"
                )
            self.history.keep(move.earlier, target, is_deleted=False)
        try:
            disk.replace(staged, target)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            disk.replace(staged, target)

    def _delete(self, move: Move, old: FileDigest) -> None:
        if self._folder.has_bytes(move.path, *old):
            target = self._folder.on_disk(move.path)
            self.history.keep(move.earlier, target, is_deleted=True)
            with suppress(FileNotFoundError):
                os.unlink(target)
        self._folder.prune(move.path, self.listed_folders)

    def _strike(self, up_to: int) -> None:
        query = "DELETE FROM moves WHERE worker = ? AND store = ? AND number <= ?"
        self._db.execute(query, (*self._owner, up_to))

    def _sync(self, paths: list[str], wake: Callable[[], None]) -> None:
        try:
            staging.sync(paths)
        except OSError as error:
            self._sync_error = error
        self._synced.set()
        wake()
