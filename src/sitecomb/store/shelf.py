"""The output folder: which URL owns which file, and moving staged bodies to their names.

Placing has two steps. `place` chooses a name inside the commit's transaction and notes the move
there; `publish` then renames. A run killed in between finishes the noted moves when it reopens.
Only a file whose bytes are still the ones we wrote is ever replaced or deleted.
"""

import errno
import hashlib
import itertools
import json
import os
import stat
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sitecomb.model import Place, SavedFile
from sitecomb.store.state import State

OWN_FOLDER = ".sitecomb"
MANIFEST = "manifest.jsonl"
_BAD_NAME = (errno.ENAMETOOLONG, errno.EINVAL, errno.EILSEQ)
_COLUMNS = "url, path, size, sha256, type"


class BadNameError(Exception):
    """This file system refuses a name that most would take."""


class _Move(NamedTuple):
    url: str
    path: str
    staged: str | None  # None deletes `path`
    size: int
    replaces: str | None  # the digest of our file that is there now


class Shelf:
    def __init__(self, state: State, root: Path, layout: str, staging: Path) -> None:
        self._state = state
        self._db = state.db
        self._root = os.fspath(root)
        self._layout = layout
        self._staging = os.fspath(staging)
        self._moves: list[_Move] = []
        self._real_folders: set[str] = set()
        self._made_folders: set[str] = set()

    def saved(self, url: str) -> SavedFile | None:
        query = f"SELECT {_COLUMNS} FROM files WHERE url = ? AND layout = ?"
        row = self._db.execute(query, (url, self._layout)).fetchone()
        return SavedFile(*row) if row else None

    def holds(self, url: str, sha256: str | None) -> bool:
        """Whether that version of the URL was saved and its file is still there."""
        saved = self.saved(url)
        return bool(saved and saved.sha256 == sha256 and self._status(saved.path))

    def place(self, file: SavedFile, place: Place, staged: Path) -> tuple[str, str | None]:
        """The path given, and the URL's earlier path if the user's edit forced a new one."""
        old = self.saved(file.url)
        if old and self._is_reachable(old.path):
            exists = self._status(old.path) is not None
            if exists and old.sha256 == file.sha256:
                staged.unlink()
                return old.path, None
            if not exists or self._has_bytes(old.path, old.size, old.sha256):
                self._record(file._replace(path=old.path), staged, old.sha256)
                return old.path, None
        for path in self._candidates(place):
            if self._is_taken(path):
                continue
            # A file with the same bytes is adopted, so a lost state does not double the mirror.
            if not self._status(path) or self._has_bytes(path, file.size, file.sha256):
                break
        self._record(file._replace(path=path), staged, file.sha256)
        return path, old.path if old else None

    def merge(self, keep: str, drop: str) -> None:
        """Two URLs are one result: leave one file, which `keep` owns."""
        extra = self.saved(drop)
        if extra is None:
            return
        if self.saved(keep) is None:
            query = "UPDATE files SET url = ? WHERE url = ? AND layout = ?"
            self._db.execute(query, (keep, drop, self._layout))
        else:
            self._forget(drop)
            self._moves.append(_Move(drop, extra.path, None, extra.size, extra.sha256))

    def note_moves(self) -> None:
        """The last step of a transaction that placed files."""
        self._state.note("moves", self._moves)

    def publish(self) -> None:
        for done, move in enumerate(self._moves):
            try:
                self._apply(move)
            except OSError:
                del self._moves[:done]
                raise
        self._moves.clear()
        # The user may change the folders while we run.
        self._real_folders.clear()
        self._made_folders.clear()

    def recover(self) -> list[str]:
        """Finish the noted moves. Returns the URLs whose names were taken in the meantime."""
        lost = []
        for move in itertools.starmap(_Move, self._state.recall("moves") or ()):
            if move.staged:
                staged = Path(self._staging, move.staged)
                if not staged.exists() or staged.stat().st_size != move.size:
                    continue
                there = self._status(move.path)
                if not self._is_reachable(move.path) or (
                    there and not self._has_bytes(move.path, there.st_size, move.replaces)
                ):
                    self._forget(move.url)
                    lost.append(move.url)
                    continue
            self._apply(move)
        self.note_moves()
        return lost

    def write_manifest(self) -> None:
        unpublished = {move.path for move in self._moves}
        draft = Path(self._staging, MANIFEST)
        with draft.open("w", encoding="utf-8", newline="\n") as manifest:
            # SQLite writes the JSON, which keeps a million lines inside the time Ctrl-C allows.
            pairs = ", ".join(f"'{column}', {column}" for column in SavedFile._fields)
            query = f"SELECT path, json_object({pairs}) FROM files ORDER BY url, layout"
            rows = self._db.execute(query)
            manifest.writelines(text + "\n" for path, text in rows if path not in unpublished)
        draft.replace(Path(self._root, MANIFEST))

    def has_foreign_manifest(self) -> bool:
        """Whether the manifest's name is taken by a file that is not a manifest."""
        try:
            with Path(self._root, MANIFEST).open("rb") as manifest:
                line = manifest.readline(100_000)
            return bool(line) and list(json.loads(line))[:5] != list(SavedFile._fields)
        except FileNotFoundError:
            return False
        except (ValueError, TypeError):
            return True

    def _record(self, file: SavedFile, staged: Path, replaces: str) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)",
            (*file, self._layout, _fold(file.path)),
        )
        self._moves.append(_Move(file.url, file.path, staged.name, file.size, replaces))

    def _forget(self, url: str) -> None:
        self._db.execute("DELETE FROM files WHERE url = ? AND layout = ?", (url, self._layout))

    def _apply(self, move: _Move) -> None:
        target = self._on_disk(move.path)
        if move.staged is None:
            if self._has_bytes(move.path, move.size, move.replaces):
                os.unlink(target)
            return
        folder = target.rpartition("/")[0]
        if folder not in self._made_folders:
            os.makedirs(folder, exist_ok=True)
            self._made_folders.add(folder)
        os.replace(f"{self._staging}/{move.staged}", target)

    def _candidates(self, place: Place) -> Iterator[str]:
        folder = "/".join(place.folders) + "/"
        if not self._is_reachable(folder):
            folder = ""
            for name in place.folders:
                stem = name.encode()[:240].decode(errors="ignore")
                names = itertools.chain([name], (f"{stem}~{n}" for n in itertools.count(1)))
                folder += next(n for n in names if self._can_be_folder(folder + n)) + "/"
        yield folder + place.name
        yield folder + place.spare_name
        yield from (f"{folder}{n}~{place.spare_name}" for n in itertools.count(2))

    def _is_reachable(self, path: str) -> bool:
        """Whether no file or symbolic link stands where one of the path's folders must be."""
        folder = path.rpartition("/")[0]
        if not folder or folder in self._real_folders:
            return True
        return self._is_reachable(folder) and self._can_be_folder(folder)

    def _can_be_folder(self, path: str) -> bool:
        folded = _fold(path)
        query = "SELECT 1 FROM files WHERE folded_path = ?"
        if folded in (OWN_FOLDER, MANIFEST) or self._db.execute(query, (folded,)).fetchone():
            return False
        status = self._status(path)
        if status and not stat.S_ISDIR(status.st_mode):
            return False
        self._real_folders.add(path)
        return True

    def _is_taken(self, path: str) -> bool:
        """By another URL's file or folder, on a system that ignores case too."""
        folded = _fold(path)
        query = (
            "SELECT 1 FROM files WHERE folded_path = ? UNION ALL "
            "SELECT 1 FROM files WHERE folded_path > ? AND folded_path < ? LIMIT 1"
        )
        return self._db.execute(query, (folded, folded + "/", folded + "0")).fetchone() is not None

    def _has_bytes(self, path: str, size: int, sha256: str | None) -> bool:
        status = self._status(path)
        if not status or not stat.S_ISREG(status.st_mode) or status.st_size != size:
            return False
        with open(self._on_disk(path), "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(self._on_disk(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            if error.errno in _BAD_NAME:
                raise BadNameError(f"{path}: {error.strerror}") from None
            raise

    def _on_disk(self, path: str) -> str:
        # Names are UTF-8 on disk whatever the locale says.
        return f"{self._root}/{os.fsdecode(path.encode())}"


def _fold(path: str) -> str:
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path.upper().casefold())
