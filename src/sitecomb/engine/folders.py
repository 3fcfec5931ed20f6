"""The hidden folder inside each output folder, and the two tokens that it holds."""

import os
from collections.abc import Iterable
from pathlib import Path

from sitecomb.engine.plan import Plan
from sitecomb.layout import OWN_FOLDER
from sitecomb.store.state import State


def beside_files(plan: Plan) -> Path | None:
    """That of the folder where files are saved."""
    return next((o.destination.folder / OWN_FOLDER for o in plan.outputs if o.destination), None)


def own_folders(plan: Plan) -> list[Path]:
    """Staged files are renamed into place, so they wait in the first, on the same file system."""
    homes = [output.home / OWN_FOLDER for output in plan.outputs if output.home]
    return list(dict.fromkeys(filter(None, [beside_files(plan), *homes])))


def mark(own_folder: Path) -> str:
    """Tells this output folder from any other, even once it is moved or made anew."""
    path = own_folder / "mark"
    if not (path.exists() and path.stat().st_size):
        own_folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(16))
    return path.read_bytes().hex()


def marks(plan: Plan) -> list[str]:
    return [mark(folder) for folder in own_folders(plan)]


def is_ours(own_folder: Path, state: State) -> bool:
    """Whether this state was the last to use the output folder."""
    path = own_folder / "user"
    return path.exists() and path.read_bytes().hex() == state.recall("user")


def take_over(own: Iterable[Path], state: State) -> None:
    token = os.urandom(16)
    for folder in own:
        (folder / "user").write_bytes(token)
    state.note("user", token.hex())
