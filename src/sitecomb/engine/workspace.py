"""Opening a job's state and output folder, and choosing between resuming and a new pass."""

import hashlib
import json
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitecomb.engine import folders
from sitecomb.engine.plan import Plan
from sitecomb.errors import StorageError
from sitecomb.layout import OWN_FOLDER
from sitecomb.outputs.archive import archive_among, records
from sitecomb.store import manifest, sqlite
from sitecomb.store.frontier import Record
from sitecomb.store.segments import Segments
from sitecomb.store.shelf import Shelf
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


class Stores(NamedTuple):
    """Where one worker's files go."""

    worker: int
    staging: Staging
    shelf: Shelf | None
    segments: Segments | None

    @classmethod
    def of(cls, plan: Plan, state: State, worker: int, spare: Path) -> "Stores":
        """`spare` is a folder for staging, if no output has one."""
        home = next(iter(folders.own_folders(plan)), spare)
        staging = Staging(home / f"sitecomb-staging{f'-{worker}' if worker else ''}")
        shelf = segments = None
        if archive := archive_among(plan.outputs):
            segments = Segments(state, worker, archive.output, partial(records.warcinfo, plan.job))
        if destination := next((o.destination for o in plan.outputs if o.destination), None):
            shelf = Shelf(state, worker, destination.folder, destination.layout, staging.folder)
        return cls(worker, staging, shelf, segments)

    def recover(self) -> list[str]:
        """After a run that was cut off. Returns the URLs to fetch again."""
        return [url for store in (self.shelf, self.segments) if store for url in store.recover()]


class Workspace(NamedTuple):
    state: State
    staging: Staging
    shelf: Shelf | None
    segments: Segments | None
    shape: str  # a digest of all that decides what is crawled
    was_just_used: bool


@contextmanager
def open_workspace(plan: Plan) -> Iterator[Workspace]:
    """A state on this machine, locked against any other run."""
    own, beside = folders.own_folders(plan), folders.beside_files(plan)
    with ExitStack() as stack:
        kept = plan.job.state_folder or next(iter(own), None)
        # On Windows, a file that a virus scanner has open cannot be deleted.
        scratch = partial(tempfile.TemporaryDirectory, ignore_cleanup_errors=True)
        folder = kept or Path(stack.enter_context(scratch(prefix="sitecomb")))
        for each in {path.resolve() for path in (folder, *own)}:
            stack.enter_context(sqlite.locked(each))
        state = State(stack.enter_context(sqlite.connect(folder, durable=kept is not None)))
        stores = Stores.of(plan, state, state.worker, folder)
        with state.transaction():
            was_just_used = time.time() - (state.recall("active_at") or 0) < _RECENT
            state.note("active_at", time.time())
            take_up_outputs(plan, state, stores)
        if stores.segments:
            stack.enter_context(closing(stores.segments))
            stores.segments.seal_all()
        stores.staging.open()
        shape = shape_of(plan, beside and folders.mark(beside))
        yield Workspace(state, *stores[1:], shape, was_just_used)


def take_up_outputs(plan: Plan, state: State, stores: Stores, dead: Sequence[Stores] = ()) -> None:
    """Within a transaction: bring the state into line with what is in the output folders."""
    shelf, beside = stores.shelf, folders.beside_files(plan)
    if shelf and beside:
        if shelf.manifest.is_foreign():
            raise StorageError(
                f"{beside.parent / manifest.NAME} was not written by sitecomb; "
                "move it or choose another --output"
            )
        if state.recall("output") != (mark := folders.mark(beside)):
            shelf.take_stock()
            state.note("output", mark)
    lost = [url for each in (*dead, stores) if each.shelf for url in each.shelf.recover()]
    own = folders.own_folders(plan)
    if not all(folders.is_ours(folder, state) for folder in own):
        folders.take_over(own, state)
        if shelf:
            shelf.learn_from_manifest()
    if stores.segments:
        lost += stores.segments.recover(everyones=True)
    # In this transaction, or a kill before the crawl begins would lose them for good.
    queue_again(state, lost)


def queue_again(state: State, lost: Iterable[str]) -> list[Record]:
    again = [record for record in state.frontier.find_all(sorted(set(lost))) if record.reason]
    for record in again:
        state.frontier.enqueue(record, record.rank)
        state.frontier.save(record)
    return again


def shape_of(plan: Plan, marks: object) -> str:
    parts = [plan.job.shape(), {output.name: output.shape() for output in plan.outputs}, marks]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@contextmanager
def storage_errors(plan: Plan) -> Iterator[None]:
    """Turn what the disk or SQLite refuses into a message that names the place."""
    places = [plan.job.state_folder, *(output.home for output in plan.outputs)]
    place = " or ".join(str(folder) for folder in places if folder) or tempfile.gettempdir()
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
            folder = plan.job.state_folder or Path(place, OWN_FOLDER)
            raise StorageError(
                f"the crawl state in {folder} is damaged ({error}); "
                "move it away to start afresh, which keeps the files already saved"
            ) from error
        raise StorageError(f"cannot use the crawl state in {place}: {error}") from error
