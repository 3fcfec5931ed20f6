"""Opens a job's state and its outputs' folders, and brings the two into line."""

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

from sitecomb.common.errors import StorageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.engine.policy.plan import Plan
from sitecomb.store import notes, sqlite
from sitecomb.store.frontier import Record
from sitecomb.store.staging import Staging, mark_of
from sitecomb.store.state import State

# A run that ended longer ago than this cannot bear on any host's pace.
_RECENT = 600.0
_CANNOT_WRITE = {
    sqlite3.SQLITE_FULL: "No space left on device",
    sqlite3.SQLITE_IOERR: "the disk is full, over a limit or failing",
    sqlite3.SQLITE_READONLY: "the crawl state is read-only",
    sqlite3.SQLITE_CANTOPEN: "the crawl state cannot be opened or created",
}


class Workspace:
    """Holds one worker's staging folder, and the storage of each output that has one."""

    def __init__(
        self, plan: Plan, state: State, worker: int, spare: Path, *, is_read_only: bool = False
    ) -> None:
        """`spare` is a folder for staging, if no output has one or theirs may not be written to."""
        self.plan, self.state, self.worker = plan, state, worker
        self._is_read_only = is_read_only
        home = spare if is_read_only else next(iter(own_folders(plan)), spare)
        self.staging = Staging(home / f"sitecomb-staging{f'-{worker}' if worker else ''}")
        made = {o.name: o.storage(plan.job, state, worker, self.staging) for o in plan.outputs}
        self.storages = {name: storage for name, storage in made.items() if storage}
        self.was_just_used = False

    def take_up(self, dead: Sequence["Workspace"] = ()) -> None:
        """Bring the state into line with the output folders, within a transaction."""
        own, state = own_folders(self.plan), self.state
        is_ours = all(was_last_used_by(state, folder) for folder in own)
        lost = [
            url
            for name, storage in self.storages.items()
            for url in storage.take_up(
                [each.storages[name] for each in dead], was_used_by_another=not is_ours
            )
        ]
        if not is_ours:
            token = os.urandom(16)
            for folder in own:
                (folder / "user").write_bytes(token)
            state.set(notes.FOLDER_TOKEN, token.hex())
        # In this transaction, or a kill before the crawl begins would lose them for good.
        queue_again(state, lost)

    def open(self) -> None:
        """Get ready for writes, and delete what a killed run left."""
        for storage in self.storages.values():
            storage.open()
        self.staging.open()

    def seal(self) -> None:
        """Give final names to the files that were still growing."""
        for storage in self.storages.values():
            storage.seal()

    def close(self) -> None:
        """Close every storage."""
        for storage in self.storages.values():
            storage.close()

    @property
    def config_hash(self) -> str:
        """This is a digest of all that decides what is crawled, and into which folders."""
        plan, marks = self.plan, marks_of(self.plan, may_create=not self._is_read_only)
        saved = "".join(marks[: sum(output.saves_files for output in plan.outputs)]) or None
        outputs = {output.name: output.crawl_config() for output in plan.outputs}
        parts = [plan.job.crawl_config(), outputs, marks if self.state.is_shared else saved]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@contextmanager
def open_workspace(plan: Plan) -> Iterator[Workspace]:
    """Open a state on this machine, locked against any other run."""
    own = own_folders(plan)
    with ExitStack() as stack:
        kept = plan.job.state_folder or next(iter(own), None)
        # On Windows, a file that a virus scanner has open cannot be deleted.
        scratch = partial(tempfile.TemporaryDirectory, ignore_cleanup_errors=True)
        folder = kept or Path(stack.enter_context(scratch(prefix="sitecomb")))
        for each in {path.resolve() for path in (folder, *own)}:
            stack.enter_context(sqlite.locked(each))
        state = State(stack.enter_context(sqlite.connect(folder, durable=kept is not None)))
        workspace = stack.enter_context(closing(Workspace(plan, state, state.worker, folder)))
        with state.transaction():
            workspace.was_just_used = time.time() - state.get(notes.ACTIVE_AT) < _RECENT
            state.set(notes.ACTIVE_AT, time.time())
            workspace.take_up()
        workspace.open()
        yield workspace


def queue_again(state: State, lost: Iterable[str]) -> list[Record]:
    """Queue the URLs whose writes were lost, and return their records."""
    again = [record for record in state.frontier.find_all(sorted(set(lost))) if record.reason]
    for record in again:
        state.frontier.enqueue(record, record.rank)
        state.frontier.save(record)
    return again


def own_folders(plan: Plan) -> list[Path]:
    """Return the hidden folder in each output's. Bodies are staged in the first."""
    outputs = sorted(plan.outputs, key=lambda output: not output.saves_files)
    return list(dict.fromkeys(output.home / OWN_FOLDER for output in outputs if output.home))


def marks_of(plan: Plan, *, may_create: bool = True) -> list[str]:
    """Return the token of each of those folders."""
    return [mark_of(folder, may_create=may_create) for folder in own_folders(plan)]


def was_last_used_by(state: State, own_folder: Path) -> bool:
    """Whether this state was the last to use the output folder."""
    path, token = own_folder / "user", state.get(notes.FOLDER_TOKEN)
    return bool(token) and path.exists() and path.read_bytes().hex() == token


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
