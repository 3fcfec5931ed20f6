"""Files that each run writes anew, such as an index or a list: whole or not at all."""

import hashlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sitecomb.common.layout import DRAFT, numbered
from sitecomb.store import disk
from sitecomb.store.state import State

# From a finished draft to the path that it is to have.
Chooser = Callable[[Path], Path]


@contextmanager
def drafting(target: Path, choose: Chooser | None = None) -> Iterator[BinaryIO]:
    """The old file stays until the new one is whole."""
    # The same in every run, so that the next one takes over what a killed one left.
    draft = target.with_name(f".{zlib.crc32(os.fsencode(target.name)):08x}{DRAFT}")
    # A worker that froze with it open may wake, and must not write into ours.
    draft.unlink(missing_ok=True)
    try:
        with draft.open("wb") as file:
            yield file
            disk.sync(file)
        path = choose(draft) if choose else target
        with suppress(OSError):
            shutil.copymode(path, draft)
        disk.replace(draft, path)
    finally:
        with suppress(OSError):
            draft.unlink()


def sparing_edits(state: State, target: Path, draft: Path, ending: str = "") -> Path:
    """The target or, if the user made or edited that, the first free name like `urls~1.txt`."""
    # Noted before it is in place, or after a kill it would be taken for the user's.
    query = "INSERT INTO written VALUES (?, ?) ON CONFLICT DO NOTHING"
    state.db.execute(query, (target.name, _digest(draft)))
    ours = _digests_of(state, target)
    paths = (target.with_name(stem + target.suffix + ending) for stem in numbered(target.stem))
    return next(path for path in paths if not os.path.lexists(path) or _is_among(path, ours))


def remove_own(state: State | None, target: Path, ending: str) -> None:
    """Remove the target's namesake with that ending. With a state, only if it is as we wrote it."""
    path = target.with_name(target.name + ending)
    if path.is_file() and (state is None or _is_among(path, _digests_of(state, target))):
        path.unlink()


def _digests_of(state: State, target: Path) -> set[str]:
    rows = state.db.execute("SELECT sha256 FROM written WHERE name = ?", (target.name,))
    return {sha256 for (sha256,) in rows}


def _is_among(path: Path, digests: set[str]) -> bool:
    try:
        return path.is_file() and not path.is_symlink() and _digest(path) in digests
    except PermissionError:
        return False


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
