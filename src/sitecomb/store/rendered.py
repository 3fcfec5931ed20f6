"""Files that each run writes anew, such as an index. One that the user made or edited stays."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sitecomb.store import disk
from sitecomb.store.folder import Folder
from sitecomb.store.shelf import OWN_FOLDER
from sitecomb.store.state import State


class Rendered:
    def __init__(self, state: State, folder: Path) -> None:
        self._db = state.db
        self._root, self._folder = folder, Folder(folder)

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        draft = self._root / OWN_FOLDER / f"{name}.draft"
        # A worker that froze with it open may wake, and must not write into ours.
        draft.unlink(missing_ok=True)
        try:
            with draft.open("w+b") as file:
                yield file
                size = file.seek(0, os.SEEK_END)
                disk.sync(file)
                file.seek(0)
                version = (size, hashlib.file_digest(file, "sha256").hexdigest())
            self._publish(draft, name, version)
        finally:
            draft.unlink(missing_ok=True)

    def _publish(self, draft: Path, name: str, version: tuple[int, str]) -> None:
        stem, _, extension = name.partition(".")
        spares = (f"{stem}~{number}.{extension}" for number in itertools.count(1))
        name = next(n for n in itertools.chain([name], spares) if self._is_free(n, version))
        # Both versions are ours until the new one is in place.
        query = "INSERT INTO rendered VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        self._db.execute(query, (name, *version))
        disk.replace(draft, self._root / name)
        self._db.execute("DELETE FROM rendered WHERE name = ? AND sha256 != ?", (name, version[1]))

    def _is_free(self, name: str, version: tuple[int, str]) -> bool:
        ours = self._db.execute("SELECT size, sha256 FROM rendered WHERE name = ?", (name,))
        return not self._folder.exists(name) or any(
            self._folder.has_bytes(name, *each) for each in [*ours, version]
        )
