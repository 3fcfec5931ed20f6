"""Opening a job's state and output folder, and choosing between resuming and a new pass."""

import hashlib
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitecomb.engine.plan import Plan
from sitecomb.errors import StorageError
from sitecomb.outputs.archive import archive_among, records
from sitecomb.store import manifest, sqlite
from sitecomb.store.segments import Segments
from sitecomb.store.shelf import OWN_FOLDER, Shelf
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

# A run that ended longer ago than this cannot bear on any host's pace.
_RECENT = 600.0
_CANNOT_WRITE = {
    sqlite3.SQLITE_FULL: "No space left on device",
    sqlite3.SQLITE_IOERR: "the disk is full, over a limit or failing",
    sqlite3.SQLITE_READONLY: "the crawl state is read-only",
    sqlite3.SQLITE_CANTOPEN: "the crawl state cannot be opened or created",
}


class Workspace(NamedTuple):
    state: State
    staging: Staging
    shelf: Shelf | None
    segments: Segments | None
    shape: str  # a digest of all that decides what is crawled
    was_just_used: bool


@contextmanager
def open_workspace(plan: Plan) -> Iterator[Workspace]:
    destination = next((o.destination for o in plan.outputs if o.destination), None)
    # Staged files are renamed into place, so they stay on the output's file system.
    beside = destination.folder / OWN_FOLDER if destination else None
    homes = [output.home / OWN_FOLDER for output in plan.outputs if output.home]
    home = beside or next(iter(homes), None)
    with ExitStack() as stack:
        with storage_errors(plan):
            kept = plan.job.state or home
            folder = kept or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="sitecomb"))
            )
            for each in {path.resolve() for path in (folder, *homes)}:
                stack.enter_context(sqlite.locked(each))
            state = State(stack.enter_context(sqlite.connect(folder, durable=kept is not None)))
            staging = Staging((home or folder) / "sitecomb-staging")
            shelf, segments, lost = None, None, []
            if archive := archive_among(plan.outputs):
                segments = Segments(state, archive.output, partial(records.warcinfo, plan.job))
                stack.enter_context(closing(segments))
            if destination:
                shelf = Shelf(state, destination.folder, destination.layout, staging.folder)
                if shelf.has_foreign_manifest():
                    raise StorageError(
                        f"{destination.folder / manifest.NAME} was not written by sitecomb; "
                        "move it or choose another --output"
                    )
            with state.transaction():
                was_just_used = time.time() - (state.recall("active_at") or 0) < _RECENT
                state.note("active_at", time.time())
                mark = _mark(beside) if beside else None
                if shelf and beside:
                    if state.recall("output") != mark:
                        shelf.take_stock()
                        state.note("output", mark)
                    lost = shelf.recover()
                    if _changes_hands(beside, state):
                        shelf.learn_from_manifest()
                if segments:
                    lost = list({*lost, *segments.recover()})
                # In this transaction, or a kill before the crawl begins would lose them for good.
                for record in state.frontier.find_all(lost):
                    state.frontier.enqueue(record, record.rank)
                    state.frontier.save(record)
            if segments:
                segments.seal_all()
            staging.open()
            shape = _shape(plan, mark)
        yield Workspace(state, staging, shelf, segments, shape, was_just_used)


@contextmanager
def storage_errors(plan: Plan) -> Iterator[None]:
    """Turn what the disk or SQLite refuses into a message that names the place."""
    folders = [plan.job.state, *(output.home for output in plan.outputs)]
    place = " or ".join(str(folder) for folder in folders if folder) or tempfile.gettempdir()
    try:
        yield
    except (FileExistsError, NotADirectoryError) as error:
        raise StorageError(f"cannot write to {place}: a file is in a folder's place") from error
    except OSError as error:
        blocked = error.filename2 or error.filename
        place = blocked if blocked and OWN_FOLDER not in str(blocked) else place
        raise StorageError(f"cannot write to {place}: {error.strerror or error}") from error
    except sqlite3.DatabaseError as error:
        # The low byte is the kind of error. One that Python itself raised has no code.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in _CANNOT_WRITE:
            raise StorageError(f"cannot write to {place}: {_CANNOT_WRITE[code]}") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            folder = plan.job.state or Path(place, OWN_FOLDER)
            raise StorageError(
                f"the crawl state in {folder} is damaged ({error}); "
                "move it away to start afresh, which keeps the files already saved"
            ) from error
        raise StorageError(f"cannot use the crawl state in {place}: {error}") from error


def _mark(own_folder: Path) -> str:
    """Tells this output folder from any other, even once it is moved or made anew."""
    path = own_folder / "mark"
    if not (path.exists() and path.stat().st_size):
        path.write_bytes(os.urandom(16))
    return path.read_bytes().hex()


def _changes_hands(own_folder: Path, state: State) -> bool:
    """Take the output folder for this state. True if another --state was the last to use it."""
    path = own_folder / "user"
    last = path.read_bytes().hex() if path.exists() else None
    if last is not None and last == state.recall("user"):
        return False
    path.write_bytes(token := os.urandom(16))
    state.note("user", token.hex())
    return True


def _shape(plan: Plan, mark: str | None) -> str:
    parts = [plan.job.shape(), {output.name: output.shape() for output in plan.outputs}, mark]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
