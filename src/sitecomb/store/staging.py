"""Where bodies wait until they are whole and committed. Nothing here has a final name.

Staged paths are plain strings: a `Path` costs more to build and pickle than the file to write.
"""

import hashlib
import io
import itertools
import json
import os
import sys
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sitecomb.store import disk
from sitecomb.store.holding import HoldingArea
from sitecomb.store.version_files import VersionFiles

_WRITE_BACK, _HASHED_AT_ONCE = 32 << 20, 2 << 20
# From this many files on, syncing their file system once is several times faster than each.
_MANY_FILES = 8
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


class Partial(NamedTuple):
    """What a later request needs to go on with a cut download."""

    validator: str
    total: int | None
    fields: dict[str, str]  # the first answer's headers that describe the file


class Staging:
    def __init__(self, folder: Path) -> None:
        self.folder, self.holding = folder, HoldingArea(folder.parent)
        # A parser orphaned by `kill -9` may still be writing while the next run starts.
        self._prefix = str(folder / os.urandom(6).hex())
        self._numbers = itertools.count()
        self._partials: set[str] = set()

    def open(self) -> None:
        """Delete what a killed run left, except downloads that can be resumed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.holding.open()
        names = set(os.listdir(self.folder))
        parts = {name.removesuffix(".part") for name in names if name.endswith(".part")}
        self._partials = {stem for stem in parts if f"{stem}.json" in names}
        for name in names:
            if name.partition(".")[0] not in self._partials:
                disk.discard(self.folder / name)

    def clear(self) -> None:
        for name in os.listdir(self.folder):
            disk.discard(self.folder / name)

    def new_path(self) -> str:
        return f"{self._prefix}-{next(self._numbers)}"

    def partial(self, url: str) -> tuple[Partial, int] | None:
        """An earlier part of this URL's body, and its length."""
        if not self._partials or _stem(url) not in self._partials:
            return None
        part = Path(self.part_path(url))
        try:
            return Partial(*json.loads(part.with_suffix(".json").read_bytes())), part.stat().st_size
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def part_path(self, url: str) -> str:
        return str(self.folder / f"{_stem(url)}.part")

    def begin_partial(self, url: str, partial: Partial) -> str:
        part = Path(self.part_path(url))
        # Old bytes go first, so that they never stand beside a newer validator.
        part.unlink(missing_ok=True)
        write(str(part.with_suffix(".json")), json.dumps(partial).encode())
        self._partials.add(part.stem)
        return str(part)

    def seal(self, staged: str) -> str:
        """Take a finished download out of reach of a later request that would resume it."""
        if not staged.endswith(".part"):
            return staged
        disk.replace(staged, sealed := self.new_path())
        return sealed

    def drop_partial(self, url: str) -> None:
        if self._partials and _stem(url) in self._partials:
            part = Path(self.part_path(url))
            self._partials.remove(part.stem)
            part.with_suffix(".json").unlink(missing_ok=True)
            part.unlink(missing_ok=True)


def write(path: str, content: bytes) -> None:
    """Write a staged file. If the disk is full, earlier versions give way."""
    try:
        _write(path, content)
    except OSError:
        _versions_beside(path).retrying(partial(_write, path, content), len(content))


def _write(path: str, content: bytes) -> None:
    # `open` would cost three more system calls, and a buffer that is never used.
    descriptor, left = os.open(path, _NEW_FILE, 0o666), memoryview(content)
    try:
        while left:
            left = left[os.write(descriptor, left) :]
    finally:
        os.close(descriptor)


def _versions_beside(staged: str) -> VersionFiles:
    return VersionFiles(Path(staged).parent.parent)


class _GrowingFile(io.FileIO):
    """A staged file for which earlier versions give way, before the disk is full."""

    def __init__(self, path: str, mode: str) -> None:
        super().__init__(path, mode)
        versions = _versions_beside(path)
        self._versions = versions if versions else None

    def write(self, data: Any, /) -> int:
        if self._versions is None:
            return super().write(data)
        self._versions.make_room(len(data))
        return self._versions.retrying(partial(super().write, data), len(data))


class Spool:
    """A body that stays in memory until it is moved to a file."""

    def __init__(self) -> None:
        self.size = 0
        self.path: str | None = None
        self._pieces: list[bytes] = []
        self._file: BinaryIO | None = None

    def write(self, data: bytes) -> None:
        self.size += len(data)
        if self._file:
            self._file.write(data)
            if self.size % _WRITE_BACK < len(data) and sys.platform == "linux":
                # This starts the disk on what has come, or the sync at the end would wait for all.
                start = max(self.size - _WRITE_BACK, 0)
                os.posix_fadvise(self._file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)
        else:
            self._pieces.append(data)

    def move_to(self, path: str, keeping: int = 0) -> None:
        """Carry on in a file, after the first `keeping` bytes that it already holds."""
        self.path = path
        self._file = io.BufferedWriter(_GrowingFile(path, "r+" if keeping else "w"), 1 << 18)
        if keeping:
            self._file.truncate(keeping)
            self._file.seek(keeping)
            self.size += keeping
        self._file.writelines(self._pieces)
        self._pieces.clear()

    def start(self, size: int) -> bytes:
        """At least that many of the first bytes, if there are so many."""
        if self.path is None:
            return b"".join(self._pieces)
        self.flush()
        with open(self.path, "rb") as file:
            return file.read(size)

    def flush(self) -> None:
        if self._file:
            self._file.flush()

    def close(self) -> bytes | str:
        if self._file:
            file, self._file = self._file, None
            file.close()
        return self.path or b"".join(self._pieces)


class BackgroundDigest:
    """Hashes a large body on another thread as it arrives, which spares reading it again."""

    def __init__(self) -> None:
        self._digest, self._waiting = hashlib.sha256(), bytearray()
        self._thread: threading.Thread | None = None

    def update(self, data: bytes) -> None:
        self._waiting += data
        if len(self._waiting) >= _HASHED_AT_ONCE:
            self._join()
            self._thread = threading.Thread(target=self._digest.update, args=[self._waiting])
            self._thread.start()
            self._waiting = bytearray()

    def finish(self) -> str:
        self._join()
        self._digest.update(self._waiting)
        self._waiting.clear()
        return self._digest.hexdigest()

    def _join(self) -> None:
        if self._thread:
            self._thread.join()


def sync(paths: Sequence[str]) -> None:
    """Put these files, all in one folder, on the disk itself."""
    if sys.platform == "linux" and len(paths) >= _MANY_FILES:
        import ctypes

        with open(paths[0], "rb") as file:
            if ctypes.CDLL(None).syncfs(file.fileno()) == 0:
                return
    for path in paths:
        with open(path, "r+b") as file:
            disk.sync(file, is_last=path is paths[-1])


def _stem(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:32]


def mark_of(own_folder: Path, *, may_create: bool = True) -> str:
    """Return a token that tells this output folder from any other, wherever it is moved."""
    path = own_folder / "mark"
    if not (path.exists() and path.stat().st_size):
        if not may_create:
            return ""
        own_folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(16))
    return path.read_bytes().hex()
