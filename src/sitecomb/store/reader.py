"""Reads a state without changing it: a crawl may be writing to it, or the folder may be read-only.

SQLite's plain read-only mode creates the write-ahead log and its index when they are missing, and
rebuilds the index after a crash. So the way in depends on which of the two files are there.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from sitecomb.common.errors import StorageError, UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.store import migrations, notes, sqlite
from sitecomb.store.run_log import RunHistory
from sitecomb.store.state import State

T = TypeVar("T")
_NAME = "state.db"
_RETRY_SECONDS = 3.0


class WorkerInfo(NamedTuple):
    """Describes a worker of a shared crawl."""

    id: int
    machine: str
    stage: str
    busy_hosts: int


class Snapshot(NamedTuple):
    """Holds a state as it is at one moment."""

    state: State
    folder: Path
    is_running: bool
    workers: Sequence[WorkerInfo] = ()

    @property
    def condition(self) -> str:
        if self.is_running or self.state.get(notes.IS_FINISHED):
            return "running" if self.is_running else "finished"
        return "stopped" if RunHistory.of(self.state).ending else "killed"


def read(given: Path, query: Callable[[Snapshot], T]) -> T:
    """Return what `query` finds in a snapshot of the state in an output or state folder.

    `query` may be called again, and must not wait on anything: while it runs, a crawl cannot
    recycle its log.
    """
    deadline = time.monotonic() + _RETRY_SECONDS
    try:
        folder = _find(given)
        while True:
            before = _stamp(folder)
            try:
                with _opened(folder) as (db, is_isolated):
                    seen = query(_snapshot(db, folder))
                if is_isolated or _stamp(folder) == before:
                    return seen
            except (sqlite3.DatabaseError, FileNotFoundError) as error:
                is_transient = isinstance(error, sqlite3.OperationalError | FileNotFoundError)
                if _stamp(folder) == before and (not is_transient or time.monotonic() > deadline):
                    raise
            # A crawl began or ended just then, so other files may be there now.
            time.sleep(0.05)
    except OSError as error:
        raise UsageError(f"cannot read {given}: {error.strerror or error}") from None
    except sqlite3.DatabaseError as error:
        raise UsageError(f"cannot read the crawl state in {given}: {error}") from None


def is_part_of_a_state(path: Path) -> bool:
    real = Path(os.path.realpath(path))
    is_own_name = real.name == "lock" or real.name.startswith(_NAME)
    return is_own_name and os.path.isfile(real.with_name(_NAME))


def _find(given: Path) -> Path:
    for folder in (given / OWN_FOLDER, given):
        if (folder / _NAME).is_file():
            return folder
    if not given.is_dir():
        problem = "is not a folder" if given.exists() else "does not exist"
        raise UsageError(f"{given} {problem}; give a crawl's output folder, or its --state folder")
    if (given / OWN_FOLDER).is_dir():
        raise UsageError(f"{given} holds no crawl state; if it was made with --state, give that")
    raise UsageError(
        f"{given} holds no crawl state; get, archive and run keep one in their output folder, "
        "and the other commands only with --state"
    )


@contextmanager
def _opened(folder: Path) -> Iterator[tuple[sqlite.Connection, bool]]:
    """Yield a connection, and whether SQLite keeps a writer from changing what it sees."""
    log = folder / f"{_NAME}-wal"
    is_shared = log.exists() and (folder / f"{_NAME}-shm").exists()
    if is_shared or not (log.exists() and log.stat().st_size):
        with _connect(folder / _NAME, "readonly_shm=1" if is_shared else "immutable=1") as db:
            yield db, is_shared
        return
    # A log without its index, as a backup may leave it, cannot be read without making one.
    with tempfile.TemporaryDirectory(prefix="sitecomb") as spare:
        for name in (_NAME, f"{_NAME}-wal"):
            shutil.copyfile(folder / name, Path(spare, name))
        with _connect(Path(spare, _NAME)) as db:
            yield db, False


def _connect(path: Path, how: str = "") -> closing[sqlite.Connection]:
    # SQLite refuses a host in the URI, so a Windows share's must be part of the path.
    address = path.absolute().as_uri().removeprefix("file://")
    uri = f"file://{'' if address.startswith('/') else '//'}{address}?mode=ro&{how}"
    # Having waited for a crawl to close the state, SQLite would create the log again.
    return closing(sqlite.Connection(uri, timeout=0, isolation_level=None, uri=True))


def _snapshot(db: sqlite.Connection, folder: Path) -> Snapshot:
    # Asked on both sides, or a crawl that begins or ends just now would pass for a killed one.
    was_running = _is_locked(folder)
    db.execute("BEGIN")
    try:
        found = sqlite.check_format(db, folder)
    except StorageError as error:
        raise UsageError(str(error)) from None
    if found is None:
        raise UsageError(f"the crawl state in {folder} is empty: no crawl has begun in it")
    for table, query in migrations.views(found, "main").items():
        db.execute(f"CREATE TEMP VIEW {table} AS {query}")
    return Snapshot(State(db), folder, was_running or _is_locked(folder))


def _is_locked(folder: Path) -> bool:
    """Test the lock. That takes microseconds, and a crawl that is starting waits far longer."""
    try:
        with _connect(folder / "lock") as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def _stamp(folder: Path) -> tuple[int, int]:
    status = os.stat(folder / _NAME)
    return status.st_mtime_ns, status.st_size
