"""Keeps the files that are replaced or deleted, and a note of what each one was.

The notes lie beside the versions and not in the state, so they move with the folder, outlast a lost
state and serve every state that uses the folder. Each URL has a file of them, one to a line. A note
outlasts its version, so that `restore` can name what is no longer kept.
"""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import inf, isfinite
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.model import SavedFile
from sitecomb.store import disk, version_files
from sitecomb.store.files.conversions import Conversion
from sitecomb.store.version_files import LINKS, VersionFiles

_NOTED_FOR = 400 * 86_400  # seconds after a URL's last change, once it has no version left
_MOST_UNKEPT = 20  # notes of one file's lost versions; older ones are joined into one
_CHECKED_EVERY = 16_384  # bytes of one URL's notes
_FORGOTTEN = "forgotten"


class VersionNote(NamedTuple):
    """Describes a file that has been replaced or deleted."""

    url: str
    path: str
    size: int
    sha256: str  # on disk; empty if the note stands for several versions
    type: str | None
    layout: str
    fetched: str  # the digest before its links were converted
    saved_at: float
    replaced_at: float
    # If it is not known when it was saved, `saved_at` is a time by which it was.
    is_dated: bool = True
    changed_at: float | None = None  # then, when the file system says that it last changed
    successor: str | None = None  # the digest of what replaced it, as fetched
    name: str | None = None  # among the version files, if it was to be kept
    is_foreign: bool = False  # another program saved it
    links: str | None = None  # its `Conversion`, packed, until it is in a file of its own
    headers: str | None = None

    @property
    def file(self) -> SavedFile:
        return SavedFile(self.url, self.path, self.size, self.sha256, self.type, self.headers)


class VersionHistory:
    """Reads and writes the versions and notes of one output folder. Each write can be repeated."""

    def __init__(self, own_folder: Path) -> None:
        self.files = VersionFiles(own_folder)
        self._is_created = False

    def path_of(self, note: VersionNote) -> Path | None:
        """Return where a version is, if it is still kept."""
        return self.files.path(note.name, is_foreign=note.is_foreign) if note.name else None

    def keep(self, note: VersionNote | None, source: str, *, is_deleted: bool) -> None:
        """Give a file that is about to go its name as a version, if it is to have one.

        One that is replaced has both names for a moment, so the folder never lacks it.
        """
        if not (note and (path := self.path_of(note))):
            return
        self._create()
        if not is_deleted:
            # Some file systems have no hard links.
            with suppress(OSError):
                os.link(source, path)
        if is_deleted or not os.path.lexists(path):
            self.files.retrying(partial(disk.replace, source, path))

    def discard(self, note: VersionNote | None) -> None:
        """Undo `keep` for a file that has stayed after all."""
        if note and (path := self.path_of(note)):
            path.unlink(missing_ok=True)

    def record(self, note: VersionNote | None) -> None:
        """Write the note of a file that has left the folder."""
        if note is None:
            return
        self._create()
        path = self.path_of(note)
        if path and path.exists():
            if not version_files.is_shared(path):
                with suppress(OSError):
                    path.chmod(0o600)
            if note.links:
                self._write(Path(f"{path}{LINKS}"), note.links, os.O_TRUNC)
        line, notes = _line(note), self.files.notes / version_files.key_of(note.url)
        if self._write(notes, line, os.O_APPEND) % _CHECKED_EVERY < len(line):
            self._shorten(notes)

    def notes(self, url: str | None = None) -> Iterator[VersionNote]:
        """Yield the notes of one URL or of all, each URL's from the oldest on."""
        if url is not None:
            yield from _read(self.files.notes / version_files.key_of(url))
        elif self.files.notes.is_dir():
            for name in os.listdir(self.files.notes):
                yield from _read(self.files.notes / name)

    def conversion(self, note: VersionNote) -> Conversion | None:
        """Return what is known of a version's converted links."""
        with suppress(OSError, ValueError, TypeError):
            packed = note.links or Path(f"{self.path_of(note)}{LINKS}").read_text()
            *start, undo, targets, answers = json.loads(packed)
            undo, targets = (text and base64.b64decode(text) for text in (undo, targets))
            return Conversion._make([*start, undo, targets, answers])
        return None

    @property
    def forgotten_until(self) -> float:
        """Versions that were replaced before this time may have no note any more."""
        with suppress(FileNotFoundError, ValueError):
            return float((self.files.folder / _FORGOTTEN).read_text())
        return -inf

    def forget_old_notes(self, now: float) -> None:
        """Delete the notes of the URLs that have no version, and have long been left alone."""
        if not os.path.isdir(self.files.notes):
            return
        kept = self.files.keys()
        with os.scandir(self.files.notes) as entries:
            times = ((e.stat().st_mtime, e.path) for e in entries if e.name not in kept)
            old = [(written, path) for written, path in times if written < now - _NOTED_FOR]
        if old:
            until = max(max(old)[0], self.forgotten_until)
            self._replace(self.files.folder / _FORGOTTEN, repr(until))
        for _, path in old:
            disk.discard(Path(path))

    def _create(self) -> None:
        if not self._is_created:
            self.files.retrying(self.files.create)
            self._is_created = True

    def _shorten(self, path: Path) -> None:
        """Join the oldest notes of versions that are not kept."""
        notes, lost = _read(path), dict[str, list[VersionNote]]()
        for note in notes:
            if not ((kept := self.path_of(note)) and kept.exists()):
                lost.setdefault(note.layout, []).append(note)
        for old in (each[:-_MOST_UNKEPT] for each in lost.values() if len(each) > _MOST_UNKEPT):
            joined = old[0]._replace(sha256="", name=None, replaced_at=old[-1].replaced_at)
            notes = [joined, *(note for note in notes if note not in old)]
        self._replace(path, "".join(map(_line, notes)))

    def _replace(self, path: Path, text: str) -> None:
        self._write(draft := path.with_suffix(".new"), text, os.O_TRUNC)
        disk.replace(draft, path)

    def _write(self, path: Path, text: str, mode: int) -> int:
        """Write or append to a file that only its owner can read, and return its size."""

        def write() -> int:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600), "ab") as file:
                file.write(text.encode())
                return file.tell()

        return self.files.retrying(write, len(text))


def pack(conversion: Conversion) -> str:
    """Return a conversion as a note holds it."""
    return json.dumps(conversion, default=lambda data: base64.b64encode(data).decode())


def _line(note: VersionNote) -> str:
    # The line break comes first, so that a line that was cut short spoils no other.
    return "\n" + json.dumps({key: each for key, each in note._asdict().items() if key != "links"})


def _read(path: Path) -> list[VersionNote]:
    try:
        lines = path.read_bytes().splitlines()
    except FileNotFoundError:
        return []
    notes = []
    for line in dict.fromkeys(lines):
        with suppress(ValueError, TypeError):
            note = VersionNote(**json.loads(line))
            texts, times = (note.url, note.path, note.layout), (note.saved_at, note.replaced_at)
            if all(isinstance(each, str) for each in texts) and all(map(isfinite, times)):
                notes.append(note)
    return sorted(notes, key=lambda note: note.saved_at)
