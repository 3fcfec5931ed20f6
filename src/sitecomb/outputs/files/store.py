"""Decides which URL owns which file of an output folder.

Only a file whose bytes are still the ones we wrote is ever replaced or deleted. The one exception
is another program's download of the same URL, which is then kept for good.
"""

import copy
import hashlib
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.layout import CONVERTIBLE, Layout, missing_ending
from sitecomb.common.model import Place, SavedFile
from sitecomb.outputs.files.free_paths import FreePaths, fold
from sitecomb.saved import representation
from sitecomb.store import version_files
from sitecomb.store.files import history, manifest
from sitecomb.store.files.conversions import Conversions
from sitecomb.store.files.file_system import FileSystem
from sitecomb.store.files.history import VersionNote
from sitecomb.store.files.listed_folders import ListedFolder
from sitecomb.store.files.manifest import Manifest
from sitecomb.store.files.publisher import BadNameError, FileDigest, Folder, Move, Publisher
from sitecomb.store.state import State
from sitecomb.store.versions import GONE

_AT_PATH = "WHERE folded_path = ? AND path = ? AND store = ?"
_IN_LAYOUT = "AND layout = ? AND store = ?"

_COLUMNS = ", ".join(SavedFile._fields)


class _Dates(NamedTuple):
    saved_at: float
    is_dated: bool = True  # if not, `saved_at` is only a time by which the file was saved


class FileStore:
    """Keeps the `files` table of one output, and queues the moves that bring its folder in line."""

    def __init__(
        self, state: State, worker: int, output: str, root: Path, layout: Layout, staging: Path
    ) -> None:
        self._db, self._output = state.db, output
        self.layout = layout
        self.folder = Folder(root)
        listed = self.folder.status(manifest.NAME)
        self._listed_at = listed.st_mtime_ns if listed else 0
        self.file_system = FileSystem(root, staging)
        self.paths = FreePaths(state.db, output, self.folder, self.file_system)
        self.publisher = Publisher(state.db, worker, output, self.folder, Folder(staging))
        self.listed_folders = self.publisher.listed_folders
        self.manifest = Manifest(state.db, output, root, staging, layout.name, self.publisher)
        self.conversions = Conversions(state, layout)
        self.sidecars: FileStore | None = None
        if style := self.layout.of_sidecars:
            self.sidecars = copy.copy(self)
            self.sidecars.layout = style

    def saved(self, url: str) -> SavedFile | None:
        query = f"SELECT {_COLUMNS} FROM files WHERE url = ? AND layout = ? AND store = ?"
        row = self._db.execute(query, (url, self.layout.name, self._output)).fetchone()
        return SavedFile(*row) if row else None

    def below(self, folder: str) -> list[SavedFile]:
        """List the files whose URLs start with that of a folder."""
        query = f"SELECT {_COLUMNS} FROM files WHERE url >= ? AND url < ? {_IN_LAYOUT}"
        values = folder, folder[:-1] + "0", self.layout.name, self._output
        return list(map(SavedFile._make, self._db.execute(query, values)))

    def total_size(self) -> int:
        query = "SELECT coalesce(sum(size), 0) FROM files WHERE store = ?"
        return int(self._db.execute(query, (self._output,)).fetchone()[0])

    def gone(self) -> list[SavedFile]:
        """List the files whose URLs are gone from the site."""
        query = f"SELECT {_COLUMNS} FROM files WHERE url IN ({GONE}) AND layout = ? AND store = ?"
        return sorted(
            map(SavedFile._make, self._db.stream(query, (self.layout.name, self._output)))
        )

    def unmet(self) -> list[SavedFile]:
        """List the files whose URLs this pass has not met."""
        unmet = "NOT EXISTS (SELECT 1 FROM urls WHERE urls.url = files.url)"
        query = f"SELECT {_COLUMNS} FROM files WHERE {unmet} {_IN_LAYOUT}"
        rows = self._db.stream(query, (self.layout.name, self._output))
        return sorted(map(SavedFile._make, rows))

    def version_of(self, url: str, sha256: str | None) -> SavedFile | None:
        """Return the file that stands for that version of the URL, which may be its twin's."""
        files = filter(None, map(self.saved, urls.index_pair(url) or [url]))
        return next((file for file in files if self.conversions.fetched(file) == sha256), None)

    def holds(self, url: str, sha256: str | None) -> bool:
        """Whether that version of the URL, or any if None, was saved and is still there."""
        saved = self.saved(url)
        if not (saved and sha256 in (None, self.conversions.fetched(saved))):
            return False
        if self.layout.converts_links and (
            missing_ending(saved.path, saved.type)
            or (saved.type in CONVERTIBLE and not self.conversions.of(saved))
        ):
            return False
        sidecar = self.sidecars and self.sidecars.saved(url)
        has_sidecar = not self.sidecars or bool(sidecar and self.folder.exists(sidecar.path))
        return has_sidecar and self._is_intact(saved) and not self._lacks_its_charset(saved)

    def _lacks_its_charset(self, file: SavedFile) -> bool:
        """Whether it is a text that only its headers explain, and those are not on record."""
        path = self.folder.on_disk(file.path)
        return file.headers is None and representation.needs_charset(path, file.type, file.size)

    def _is_intact(self, file: SavedFile) -> bool:
        """Whether it still has our bytes. It is read only if it is newer than the manifest."""
        status = self.folder.status(file.path)
        if status and status.st_size == file.size and status.st_mtime_ns < self._listed_at:
            return True
        is_pending = status is not None and self.publisher.is_pending(file.path)
        return is_pending or self.folder.has_bytes(file.path, file.size, file.sha256)

    def is_there(self, file: SavedFile) -> bool:
        """Whether it exists behind no symbolic link, so that it may be replaced."""
        return self.folder.exists(file.path) and self.paths.is_reachable(file.path)

    def replace(self, file: SavedFile, new: FileDigest, staged: str) -> None:
        """Put another form of the same version in our own file's place."""
        self._set_bytes(file.path, new)
        old = FileDigest(file.size, file.sha256)
        self.publisher.add(Move(file.path, os.path.basename(staged), new, old))

    def place(self, file: SavedFile, place: Place, staged: str) -> tuple[str, str | None]:
        """Give a file its path. Return that, and the path of any user's file that had the name."""
        old = self.saved(file.url)
        if old and self.layout.converts_links and missing_ending(old.path, file.type):
            # Under this name no browser would open it.
            self._remove(old)
            old = None
        path, in_the_way = self._place(file, old, place, staged)
        self._note_fetch(file, place)
        return path, in_the_way

    def take_over(self, file: SavedFile, place: Place, staged: str) -> bool:
        """Put a download in the place of another program's older one, if that is what has its name.

        wget and rclone give a file the server's date, which has no fraction of a second, and an
        edit leaves the time of the edit. `staged` must have the server's date too.
        """
        path = "/".join((*place.folders, place.name))
        status = self._stray(path)
        if not status or status.st_mtime_ns % 10**9 or status.st_mtime_ns >= status.st_ctime_ns:
            return False
        old = self.saved(file.url)
        # Once we have saved a dated file beside it, it counts as the user's.
        if status.st_mtime > os.stat(staged).st_mtime or (old and self._dates(old).is_dated):
            return False
        try:
            with open(self.folder.on_disk(path), "rb") as stream:
                theirs = FileDigest(
                    status.st_size, hashlib.file_digest(stream, "sha256").hexdigest()
                )
        except PermissionError:
            return False
        if theirs.sha256 == file.sha256:
            return False
        now, layout = self.publisher.now, self.layout.name
        if old:
            self._remove(old)
        note = VersionNote(
            *(file.url, path, *theirs, file.type, layout, theirs.sha256),
            saved_at=round(min(status.st_ctime, now - 1e-3), 6),
            replaced_at=now,
            successor=file.sha256,
            name=version_files.name_for(file.url, layout, now, theirs.size),
            is_foreign=True,
        )
        self._record(file, path, staged, _Dates(now), theirs, note)
        self._note_fetch(file, place)
        return True

    def _note_fetch(self, file: SavedFile, place: Place) -> None:
        if place.source or not self.conversions.is_empty:
            self.conversions.note_fetch(self.saved(file.url), file.sha256, place.source)

    def _place(
        self, file: SavedFile, old: SavedFile | None, place: Place, staged: str
    ) -> tuple[str, str | None]:
        self.paths.forget_folders(older_than=1)
        folder, now = self.folder, _Dates(self.publisher.now)
        if old and self._place_again(file, old, staged):
            return old.path, None
        in_the_way = old.path if old else None
        if old:
            self._leave(old, file)
        if old and self.sidecars and (sidecar := self.sidecars.saved(file.url)):
            # It stays with the file that it describes, which is now the user's.
            self._forget(sidecar.path)
        for path in self.paths.candidates(place):
            if self.paths.is_taken(path, place.is_exact):
                continue
            status = folder.status(path)
            if status and stat.S_ISDIR(status.st_mode) and self._gives_way(path):
                status = None
            if not status:
                self._record(file, path, staged, now)
                break
            if folder.has_bytes(path, file.size, file.sha256):
                # It is taken over, so that a lost state does not double the mirror.
                self._own(file, path, self.layout.name, now if old else self._as_found(status))
                os.unlink(staged)
                break
            in_the_way = in_the_way or path
        return path, in_the_way

    def _gives_way(self, path: str) -> bool:
        """Remove the empty folders that we have made at a file's path, and say if it is free."""
        self.remove_folders(self.listed_folders.at_or_below(path))
        return not self.folder.exists(path)

    def remove_folders(self, folders: Iterable[ListedFolder]) -> None:
        """Forget these folders, within a transaction, and remove those that are empty."""
        for each in sorted(folders, reverse=True):
            self.listed_folders.forget(each)
            with suppress(BadNameError):
                if self.paths.is_reachable(each.path + "/"):
                    self.folder.prune(each.path + "/", self.listed_folders)
        self.paths.forget_folders()

    def _place_again(self, file: SavedFile, old: SavedFile, staged: str) -> bool:
        """Put a file where its URL's last one is, unless the user has changed what is there."""
        if not self.paths.is_reachable(old.path):
            return False
        folder, is_same = self.folder, self.conversions.fetched(old) == file.sha256
        exists = folder.status(old.path) is not None
        if exists and is_same and self._is_intact(old):
            if file.headers != old.headers:
                query = f"UPDATE files SET headers = ? {_AT_PATH}"
                self._db.execute(query, (file.headers, *self._key(old.path)))
            os.unlink(staged)
        elif not exists or folder.has_bytes(old.path, old.size, old.sha256):
            note = None if is_same else self._note_of(old, file, may_keep=True)
            dates = self._dates(old) if is_same else _Dates(self._after(note))
            self._record(file, old.path, staged, dates, FileDigest(old.size, old.sha256), note)
        elif folder.has_bytes(old.path, file.size, file.sha256):
            self._leave(old, file)
            self._own(file, old.path, self.layout.name, _Dates(self.publisher.now))
            os.unlink(staged)
        else:
            return False
        return True

    def can_rename(self, file: SavedFile, path: str) -> bool:
        """Whether the path is free, and the file still has our bytes."""
        if (
            not self.paths.is_reachable(path)
            or self.paths.is_taken(path)
            or self.folder.exists(path)
        ):
            return False
        return self.is_there(file) and self._is_intact(file)

    def rename(self, file: SavedFile, path: str, staged: str) -> None:
        """Give a file another path. `staged` is a hard link to it, or a copy."""
        conversion, dates = self.conversions.of(file), self._dates(file)
        self._record(file, path, staged, dates)
        self._remove(file, is_a_version=False)
        if conversion:
            self.conversions.save(conversion._replace(path=path, answers=None))

    def unclaimed(self, url: str, path: str) -> os.stat_result | None:
        """Return the status of a plain file at the path, if it is no URL's and the URL has none."""
        status = self._stray(path)
        return None if status is None or self.saved(url) else status

    def _stray(self, path: str) -> os.stat_result | None:
        try:
            status = self.folder.status(path)
        except BadNameError:
            return None
        if not (status and stat.S_ISREG(status.st_mode)) or self.paths.is_taken(path):
            return None
        return status if self.paths.is_reachable(path) else None

    def claim(self, file: SavedFile) -> bool:
        """Take over a file that is in place, and say whether it was still unclaimed."""
        if status := self.unclaimed(file.url, file.path):
            self._own(file, file.path, self.layout.name, self._as_found(status))
        return status is not None

    def reserve(self, url: str, place: Place) -> None:
        """Give the URL a free path ahead of its file, so that other files can link to it."""
        free = (
            path
            for path in self.paths.candidates(place)
            if not (self.paths.is_taken(path, place.is_exact) or self.folder.status(path))
        )
        blank = SavedFile(url, "", 0, "", None)
        self._own(blank, next(free), self.layout.name, _Dates(self.publisher.now))

    def remove(self, url: str, *, is_a_version: bool = True) -> None:
        """Delete the URL's file, if it has one that the user has not edited."""
        if saved := self.saved(url):
            self._remove(saved, is_a_version=is_a_version)

    def merge(self, keep: str, drop: str) -> None:
        """Two URLs are one result: leave one file, under the plainer name, which `keep` owns."""
        own, other = self.saved(keep), self.saved(drop)
        if other is None:
            return
        if own:
            fetched = self.conversions.fetched
            is_better = fetched(other) == fetched(own) and len(other.path) < len(own.path)
            extra = own if is_better else other
            self._remove(extra)
        query = "UPDATE files SET url = ? WHERE url = ? AND layout = ? AND store = ?"
        self._db.execute(query, (keep, drop, self.layout.name, self._output))
        if self.sidecars:
            self.sidecars.merge(keep, drop)

    def take_stock(self) -> None:
        """Start afresh from the manifest, when the state is new to this folder."""
        self._db.execute("DELETE FROM files WHERE store = ?", (self._output,))
        self._db.execute("DELETE FROM folders WHERE store = ?", (self._output,))
        self.publisher.strike_all()
        self.learn_from_manifest()

    def learn_from_manifest(self) -> None:
        query = "SELECT path, sha256 FROM files WHERE store = ?"
        known = set(self._db.stream(query, (self._output,)))
        listed = _Dates(self._listed_at / 1e9, is_dated=False)
        for file, layout in manifest.read(self.manifest.path):
            dates = self._dates(file) if (file.path, file.sha256) in known else listed
            self._own(file, file.path, layout, dates)

    def recover(self) -> list[str]:
        """Finish the moves of a run that was cut off. Returns the URLs to fetch again."""
        lost = []
        for move in self.publisher.unfinished():
            owners = self._owners(move.path)
            try:
                if move.new is None:
                    is_owned = self.paths.has_file_at(move.path, is_exact=True)
                    is_ours = not is_owned and self.paths.is_reachable(move.path)
                    self.publisher.apply(move if is_ours else move._replace(old=None))
                elif not self._finish(move):
                    lost += owners
            except BadNameError:
                self._forget(move.path)
                lost += owners
        self.publisher.strike_all()
        return lost

    def _finish(self, move: Move) -> bool:
        """Finish one move, and return False if its file must be fetched again."""
        there, is_staged = self.folder.status(move.path), self.publisher.is_staged(move)
        if there and not is_staged and move.old in (None, move.new):
            return True
        is_old = bool(there and move.old and self.folder.has_bytes(move.path, *move.old))
        is_free = self.paths.is_reachable(move.path) and (is_old or not there)
        if is_free and self.publisher.is_intact(move):
            self.publisher.apply(move)
            return True
        if is_old and move.old:
            self._take_back(move, move.old)
            return False
        self.publisher.history.record(move.earlier)
        if there and not is_staged:
            return True
        self._forget(move.path)
        return False

    def _take_back(self, move: Move, old: FileDigest) -> None:
        """Record the file that a move was to replace, as the new one is lost."""
        self._set_bytes(move.path, old)
        if (note := move.earlier) is None:
            return
        self.publisher.history.discard(note)
        if note.is_foreign:
            self._forget(note.path)
            return
        self._own(note.file, note.path, note.layout, _Dates(note.saved_at, note.is_dated))
        if conversion := self.publisher.history.conversion(note):
            self.conversions.save(conversion)

    def _dates(self, file: SavedFile) -> _Dates:
        query = f"SELECT saved_at, is_dated FROM files {_AT_PATH}"
        saved_at, is_dated = self._db.execute(query, self._key(file.path)).fetchone()
        return _Dates(saved_at or self._listed_at / 1e9, bool(is_dated))

    def _as_found(self, status: os.stat_result) -> _Dates:
        return _Dates(min(round(status.st_ctime, 6), self.publisher.now))

    def _after(self, note: VersionNote | None) -> float:
        return note.replaced_at if note else self.publisher.now

    def _note_of(
        self, old: SavedFile, new: SavedFile | None, *, may_keep: bool
    ) -> VersionNote | None:
        """Describe a version that ends now, unless the folder has never shown it."""
        saved_at, is_dated = self._dates(old)
        if not old.sha256 or saved_at == self.publisher.now:
            return None
        # A clock that was set back must not put a version before the one that it replaces.
        now = max(self.publisher.now, round(saved_at + 1e-3, 6))
        conversion, layout = self.conversions.of(old), self.layout.name
        status = None if is_dated else self.folder.status(old.path)
        note = VersionNote(
            *(*old[:5], layout, conversion.fetched if conversion else old.sha256),
            *(saved_at, now, is_dated, status.st_ctime if status else None),
            successor=new and new.sha256,
            headers=old.headers,
        )
        if not (may_keep and self.layout.keeps_versions):
            return note
        links = conversion and history.pack(conversion)
        size = old.size + len(links or "")
        return note._replace(name=version_files.name_for(old.url, layout, now, size), links=links)

    def _leave(self, old: SavedFile, new: SavedFile) -> None:
        """Note the end of a version whose file the user has changed."""
        note = self._note_of(old, new, may_keep=False)
        self.publisher.add(Move(old.path, None, None, None, note))

    def _record(
        self,
        file: SavedFile,
        path: str,
        staged: str,
        dates: _Dates,
        old: FileDigest | None = None,
        earlier: VersionNote | None = None,
    ) -> None:
        self._own(file, path, self.layout.name, dates)
        new = FileDigest(file.size, file.sha256)
        self.publisher.add(Move(path, os.path.basename(staged), new, old, earlier))

    def _own(self, file: SavedFile, path: str, layout: str, dates: _Dates) -> None:
        facts = file.url, path, file.size, file.sha256, file.type, layout, fold(path)
        self._db.replace("files", (*facts, self._output, *dates, file.headers))

    def _set_bytes(self, path: str, version: FileDigest) -> None:
        query = f"UPDATE files SET size = ?, sha256 = ? {_AT_PATH}"
        self._db.execute(query, (*version, *self._key(path)))

    def _remove(self, file: SavedFile, *, is_a_version: bool = True) -> None:
        note = self._note_of(file, None, may_keep=True) if is_a_version else None
        self._forget(file.path)
        self.publisher.add(Move(file.path, None, None, FileDigest(file.size, file.sha256), note))
        self.conversions.forget(file.path)
        if self.sidecars and (sidecar := self.sidecars.saved(file.url)):
            self.sidecars._remove(sidecar, is_a_version=is_a_version)

    def _forget(self, path: str) -> None:
        self._db.execute(f"DELETE FROM files {_AT_PATH}", self._key(path))

    def _key(self, path: str) -> tuple[str, str, str]:
        return fold(path), path, self._output

    def _owners(self, path: str) -> list[str]:
        rows = self._db.execute(f"SELECT url FROM files {_AT_PATH}", self._key(path))
        return [url for (url,) in rows]
