"""The output folder: which URL owns which file.

Only a file whose bytes are still the ones we wrote is ever replaced or deleted.
"""

import itertools
import json
import os
import stat
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sitecomb.model import Place, SavedFile
from sitecomb.store.folder import Folder
from sitecomb.store.publisher import Move, Publisher, Version
from sitecomb.store.state import State

OWN_FOLDER = ".sitecomb"
MANIFEST = "manifest.jsonl"
_COLUMNS = ", ".join(SavedFile._fields)


class Shelf:
    def __init__(self, state: State, root: Path, layout: str, staging: Path) -> None:
        self._db = state.db
        self._layout = layout
        self._folder = Folder(root)
        self._manifest, self._draft = root / MANIFEST, staging / MANIFEST
        self._real_folders: set[str] = set()
        self._checked_at = time.monotonic()
        self.publisher = Publisher(state.db, self._folder, Folder(staging))

    def saved(self, url: str) -> SavedFile | None:
        query = f"SELECT {_COLUMNS} FROM files WHERE url = ? AND layout = ?"
        row = self._db.execute(query, (url, self._layout)).fetchone()
        return SavedFile(*row) if row else None

    def holds(self, url: str, sha256: str | None) -> bool:
        """Whether that version of the URL was saved and its file is still there."""
        saved = self.saved(url)
        return bool(saved and saved.sha256 == sha256 and self._folder.status(saved.path))

    def place(self, file: SavedFile, place: Place, staged: str) -> tuple[str, str | None]:
        """The path given, and the URL's earlier path if the user's edit forced a new one."""
        if time.monotonic() - self._checked_at > 1:
            # The user may change the folders while we run.
            self._real_folders.clear()
            self._checked_at = time.monotonic()
        folder, old = self._folder, self.saved(file.url)
        if old and self._is_reachable(old.path):
            exists = folder.status(old.path) is not None
            if exists and old.sha256 == file.sha256:
                os.unlink(staged)
                return old.path, None
            if not exists or folder.has_bytes(old.path, old.size, old.sha256):
                self._record(file, old.path, staged, Version(old.size, old.sha256))
                return old.path, None
        for path in self._candidates(place):
            # A file with the same bytes is adopted, so a lost state does not double the mirror.
            if not self._is_taken(path) and (
                not folder.status(path) or folder.has_bytes(path, file.size, file.sha256)
            ):
                break
        self._record(file, path, staged, None)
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
            self._db.execute("DELETE FROM files WHERE folded_path = ?", (_fold(extra.path),))
            self.publisher.add(
                Move(drop, extra.path, None, None, Version(extra.size, extra.sha256))
            )

    def recover(self) -> list[str]:
        """Finish the moves of a run that was cut off. Returns the URLs to fetch again."""
        lost = []
        for move in self.publisher.unfinished():
            if move.new is None:
                self.publisher.apply(move)
                continue
            there = self._folder.status(move.path)
            if there and not self.publisher.is_staged(move) and move.old in (None, move.new):
                continue
            is_old = bool(there and move.old and self._folder.has_bytes(move.path, *move.old))
            is_free = self._is_reachable(move.path) and (is_old or not there)
            if is_free and self.publisher.is_intact(move):
                self.publisher.apply(move)
            elif is_old and move.old:
                query = "UPDATE files SET size = ?, sha256 = ? WHERE folded_path = ?"
                self._db.execute(query, (*move.old, _fold(move.path)))
                lost.append(move.url)
            elif not there or self.publisher.is_staged(move):
                self._db.execute("DELETE FROM files WHERE folded_path = ?", (_fold(move.path),))
                lost.append(move.url)
        self.publisher.strike_all()
        return lost

    def write_manifest(self) -> None:
        absent = {
            move.path for move in self.publisher.unfinished() if self.publisher.is_staged(move)
        }
        with self._draft.open("w", encoding="utf-8", newline="\n") as manifest:
            # SQLite writes the JSON, which keeps a million lines inside the time Ctrl-C allows.
            pairs = ", ".join(f"'{column}', {column}" for column in SavedFile._fields)
            query = f"SELECT path, json_object({pairs}) FROM files ORDER BY url, layout"
            rows = self._db.execute(query)
            manifest.writelines(text + "\n" for path, text in rows if path not in absent)
        self._draft.replace(self._manifest)

    def has_foreign_manifest(self) -> bool:
        """Whether the manifest's name is taken by a file that is not a manifest."""
        try:
            with self._manifest.open("rb") as manifest:
                line = manifest.readline(100_000)
            return bool(line) and list(json.loads(line))[:5] != list(SavedFile._fields)
        except FileNotFoundError:
            return False
        except (ValueError, TypeError):
            return True

    def _record(self, file: SavedFile, path: str, staged: str, old: Version | None) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)",
            (file.url, path, *file[2:], self._layout, _fold(path)),
        )
        new = Version(file.size, file.sha256)
        self.publisher.add(Move(file.url, path, os.path.basename(staged), new, old))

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
        status = self._folder.status(path)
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


def _fold(path: str) -> str:
    return path.lower() if path.isascii() else unicodedata.normalize("NFC", path.upper().casefold())
