"""Holds the files that `get` has replaced or deleted, within limits of age, size and free space.

A file's name says whose version it is, when it was replaced and what it takes. So the limits need
no state: no file can escape them, and any process can make room on a disk too full for a commit.
`store/files/history.py` puts the files here, and notes what they were.
"""

import errno
import hashlib
import os
import shutil
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from sitecomb.common.patterns import lazy_regex
from sitecomb.store import disk

LINKS = ".links"  # ends the name of the file that undoes a version's converted links
_NAME = lazy_regex(r"([0-9a-f]{32}-[0-9a-f]{8})-([0-9]+)-([0-9]+)")
_FULL = (errno.ENOSPC, errno.EDQUOT)
# The state needs room too: a twentieth of the disk, within these bounds.
_LEAST_RESERVE, _MOST_RESERVE = 600_000, 100_000_000
_FOR_SIZE, _FOR_ROOM = "size", "room"
T = TypeVar("T")


class Usage(NamedTuple):
    """Says what the versions take, and how many have gone before their time since it was asked."""

    versions: int
    bytes: int
    over_size: int
    for_room: int
    foreign: int  # the files of other programs, to which no limit applies
    foreign_bytes: int


class _Kept(NamedTuple):
    replaced_at: float
    series: str  # the same for all versions of one file
    size: int
    name: str


def key_of(url: str) -> str:
    """Return what stands for a URL in file names."""
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:32]


def name_for(url: str, layout: str, replaced_at: float, size: int) -> str:
    """Return the name of a version that takes so many bytes."""
    return f"{key_of(url)}-{zlib.crc32(layout.encode()):08x}-{round(replaced_at * 1e6)}-{size}"


class VersionFiles:
    """Manages the versions under one output folder's `.sitecomb`."""

    def __init__(self, own_folder: Path) -> None:
        self.folder = own_folder / "sitecomb-versions"
        self.foreign = self.folder / "taken-over"
        self.notes = self.folder / "notes"
        self._own, self._early = self.folder / "files", self.folder / "gone-early"

    def __bool__(self) -> bool:
        return os.path.isdir(self._own)

    def create(self) -> None:
        """Make the folders, for their owner alone."""
        self.folder.mkdir(0o700, exist_ok=True)
        for folder in (self.foreign, self.notes, self._early, self._own):
            folder.mkdir(0o700, exist_ok=True)

    def path(self, name: str, *, is_foreign: bool) -> Path:
        """Return where the version of that name is, if it is still kept."""
        return (self.foreign if is_foreign else self._own) / os.path.basename(name)

    def keys(self) -> set[str]:
        """Return the keys of the URLs that have a version."""
        return {each.name.partition("-")[0] for each in (*_in(self._own), *_in(self.foreign))}

    def trim(self, oldest: float, most: int) -> Usage:
        """Delete the versions that were replaced by `oldest`, and then those beyond the size."""
        kept = _in(self._own)
        self._delete(each for each in kept if each.replaced_at <= oldest)
        kept = [each for each in kept if each.replaced_at > oldest]
        self._delete(_beyond(kept, most), _FOR_SIZE)
        causes = Counter[str]()
        for name in _names(self._early):
            causes[name.rpartition(".")[2]] += 1
            disk.discard(self._early / name)
        kept, foreign = _in(self._own), _in(self.foreign)
        early = causes[_FOR_SIZE], causes[_FOR_ROOM]
        return Usage(len(kept), _size(kept), *early, len(foreign), _size(foreign))

    def make_room(self, size: int = 0) -> None:
        """Delete versions if the disk could not take so many bytes and the state's next commits."""
        free, reserve = self._space()
        if free < size + reserve:
            self._give_way(size + reserve + reserve // 2 - free)

    def retrying(self, write: Callable[[], T], size: int = 0) -> T:
        """Call `write`, and again for as long as it finds the disk full and versions can go."""
        while True:
            try:
                return write()
            except OSError as error:
                if not (error.errno in _FULL and self and self._give_way(size + self._space()[1])):
                    raise

    def _space(self) -> tuple[int, int]:
        """Return the free bytes, and how many are to stay free."""
        try:
            total, used, free = shutil.disk_usage(self._own)
        except OSError:
            total = 0
        if not total:
            # Some network file systems do not say. Then only a failed write tells.
            return sys.maxsize, _LEAST_RESERVE
        if sys.platform != "win32" and os.geteuid() == 0:
            free = total - used
        return free, min(max(total // 20, _LEAST_RESERVE), _MOST_RESERVE)

    def _give_way(self, size: int) -> bool:
        """Free that many bytes, as far as versions can, and say whether any was deleted."""
        # To delete a file that has another name would free nothing.
        kept = [each for each in _in(self._own) if not is_shared(self._own / each.name)]
        self._delete(_beyond(kept, _size(kept) - size), _FOR_ROOM)
        return any(not os.path.lexists(self._own / each.name) for each in kept)

    def _delete(self, versions: Iterable[_Kept], cause: str | None = None) -> None:
        for each in versions:
            disk.discard(self._own / each.name)
            disk.discard(self._own / (each.name + LINKS))
            if cause:
                # The run's summary counts these, whichever process has left them.
                with suppress(OSError):
                    (self._early / f"{each.name}.{cause}").touch()


def is_shared(path: Path) -> bool:
    """Whether a file has another name too, as in a backup that is made of hard links."""
    try:
        return path.lstat().st_nlink > 1
    except FileNotFoundError:
        return False


def _beyond(versions: list[_Kept], most: int) -> list[_Kept]:
    """Choose those that do not fit. The latest of each file comes first, and then the newest."""
    going = [each for each in versions if each.size > most]
    newest_first = sorted((each for each in versions if each.size <= most), reverse=True)
    latest = {each.series: each for each in reversed(newest_first)}
    ended = set[str]()
    for each in sorted(newest_first, key=lambda each: latest[each.series] is not each):
        if each.size <= most and each.series not in ended:
            most -= each.size
        else:
            ended.add(each.series)
            going.append(each)
    return going


def _in(folder: Path) -> list[_Kept]:
    matches = map(_NAME.fullmatch, {name.removesuffix(LINKS) for name in _names(folder)})
    return [_Kept(int(m[2]) / 1e6, m[1], int(m[3]), m[0]) for m in matches if m]


def _names(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def _size(versions: list[_Kept]) -> int:
    return sum(each.size for each in versions)
