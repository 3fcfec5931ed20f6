"""Opening a job's state and output folder, and choosing between resuming and a new pass."""

import hashlib
import json
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from sitecomb.engine.plan import Plan
from sitecomb.errors import StorageError
from sitecomb.store import sqlite
from sitecomb.store.shelf import MANIFEST, OWN_FOLDER, Shelf
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

# A run that ended longer ago than this cannot bear on any host's pace.
_RECENT = 600.0


class Workspace(NamedTuple):
    state: State
    staging: Staging
    shelf: Shelf | None
    shape: str  # a digest of all that decides what is crawled
    was_just_used: bool
    lost: list[str]  # URLs whose committed files could not be published


@contextmanager
def open_workspace(plan: Plan) -> Iterator[Workspace]:
    destination = next((o.destination for o in plan.outputs if o.destination), None)
    # Staged files are renamed into place, so they stay on the output's file system.
    beside = destination.folder / OWN_FOLDER if destination else None
    with ExitStack() as stack:
        with storage_errors(plan):
            kept = plan.job.state or beside
            folder = kept or Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix="sitecomb"))
            )
            for each in {path.resolve() for path in (folder, beside or folder)}:
                stack.enter_context(sqlite.locked(each))
            state = State(stack.enter_context(sqlite.connect(folder, durable=kept is not None)))
            staging = Staging((beside or folder) / "sitecomb-staging")
            shelf, lost = None, []
            if destination:
                shelf = Shelf(state, destination.folder, destination.layout, staging.folder)
                if shelf.has_foreign_manifest():
                    raise StorageError(
                        f"{destination.folder / MANIFEST} was not written by sitecomb; "
                        "move it or choose another --output"
                    )
            with state.transaction():
                was_just_used = time.time() - (state.recall("active_at") or 0) < _RECENT
                state.note("active_at", time.time())
                lost = shelf.recover() if shelf else []
            staging.open()
            shape = _shape(plan, destination.folder if destination and plan.job.state else None)
        yield Workspace(state, staging, shelf, shape, was_just_used, lost)


@contextmanager
def storage_errors(plan: Plan) -> Iterator[None]:
    """Turn what the disk or SQLite refuses into a message that names the place."""
    folders = [plan.job.state, *(o.destination.folder for o in plan.outputs if o.destination)]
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
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise StorageError(f"cannot write to {place}: No space left on device") from error
        raise StorageError(f"cannot use the crawl state in {place}: {error}") from error


def _shape(plan: Plan, output_folder: Path | None) -> str:
    parts = [plan.job.shape(), {output.name: output.shape() for output in plan.outputs}]
    text = json.dumps([*parts, output_folder and str(output_folder.resolve())], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
