"""Opening a job's state and output folder, and choosing between resuming and a new pass."""

import hashlib
import json
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitecomb.engine.policy.plan import Plan
from sitecomb.errors import StorageError
from sitecomb.layout import OWN_FOLDER
from sitecomb.outputs.archive import archive_among, records
from sitecomb.outputs.archive.segments import Segments
from sitecomb.outputs.files import manifest
from sitecomb.outputs.files.store import FileStore
from sitecomb.store import sqlite
from sitecomb.store.frontier import Record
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
    store: FileStore | None
    segments: Segments | None

    @classmethod
    def of(cls, plan: Plan, state: State, worker: int, spare: Path) -> "Stores":
        """`spare` is a folder for staging, if no output has one."""
        home = next(iter(own_folders(plan)), spare)
        staging = Staging(home / f"sitecomb-staging{f'-{worker}' if worker else ''}")
        store = segments = None
        if archive := archive_among(plan.outputs):
            segments = Segments(state, worker, archive.output, partial(records.warcinfo, plan.job))
        if destination := next((o.destination for o in plan.outputs if o.destination), None):
            store = FileStore(state, worker, destination.folder, destination.layout, staging.folder)
        return cls(worker, staging, store, segments)

    def recover(self) -> list[str]:
        """After a run that was cut off. Returns the URLs to fetch again."""
        return [url for store in (self.store, self.segments) if store for url in store.recover()]


class Workspace(NamedTuple):
    state: State
    staging: Staging
    store: FileStore | None
    segments: Segments | None
    shape: str  # a digest of all that decides what is crawled
    was_just_used: bool


@contextmanager
def open_workspace(plan: Plan) -> Iterator[Workspace]:
    """A state on this machine, locked against any other run."""
    own, beside = own_folders(plan), beside_files(plan)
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
            was_just_used = time.time() - (state.get("active_at") or 0) < _RECENT
            state.set("active_at", time.time())
            take_up_outputs(plan, state, stores)
        if stores.segments:
            stack.enter_context(closing(stores.segments))
            stores.segments.seal_all()
        stores.staging.open()
        shape = config_hash_of(plan, beside and mark_of(beside))
        yield Workspace(state, *stores[1:], shape, was_just_used)


def take_up_outputs(plan: Plan, state: State, stores: Stores, dead: Sequence[Stores] = ()) -> None:
    """Within a transaction: bring the state into line with what is in the output folders."""
    store, beside = stores.store, beside_files(plan)
    if store and beside:
        if store.manifest.is_foreign():
            raise StorageError(
                f"{beside.parent / manifest.NAME} was not written by sitecomb; "
                "move it or choose another --output"
            )
        if state.get("output") != (mark := mark_of(beside)):
            store.take_stock()
            state.set("output", mark)
    lost = [url for each in (*dead, stores) if each.store for url in each.store.recover()]
    own = own_folders(plan)
    if not all(is_ours(folder, state) for folder in own):
        take_over(own, state)
        if store:
            store.learn_from_manifest()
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


def config_hash_of(plan: Plan, marks: object) -> str:
    parts = [
        plan.job.crawl_config(),
        {output.name: output.crawl_config() for output in plan.outputs},
        marks,
    ]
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


def beside_files(plan: Plan) -> Path | None:
    """That of the folder where files are saved."""
    return next((o.destination.folder / OWN_FOLDER for o in plan.outputs if o.destination), None)


def own_folders(plan: Plan) -> list[Path]:
    """Staged files are renamed into place, so they wait in the first, on the same file system."""
    homes = [output.home / OWN_FOLDER for output in plan.outputs if output.home]
    return list(dict.fromkeys(filter(None, [beside_files(plan), *homes])))


def mark_of(own_folder: Path) -> str:
    """Tells this output folder from any other, even once it is moved or made anew."""
    path = own_folder / "mark"
    if not (path.exists() and path.stat().st_size):
        own_folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(16))
    return path.read_bytes().hex()


def marks_of(plan: Plan) -> list[str]:
    return [mark_of(folder) for folder in own_folders(plan)]


def is_ours(own_folder: Path, state: State) -> bool:
    """Whether this state was the last to use the output folder."""
    path = own_folder / "user"
    return path.exists() and path.read_bytes().hex() == state.get("user")


def take_over(own: Iterable[Path], state: State) -> None:
    token = os.urandom(16)
    for folder in own:
        (folder / "user").write_bytes(token)
    state.set("user", token.hex())
