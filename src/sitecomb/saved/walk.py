"""Walks folders for their files, and reads those of a mirror as the responses that they were."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.common.layout import DRAFT, OWN_FOLDER
from sitecomb.common.model import Capture, Head, SavedFile
from sitecomb.common.units import printable
from sitecomb.saved.kinds import FileKind, companions
from sitecomb.store.files import manifest, raw_bytes

if TYPE_CHECKING:
    from sitecomb.saved.mirror.reader import MirrorReader


class MirroredFile(NamedTuple):
    """Holds a manifest's line for a file, and the mirror that it is in."""

    file: SavedFile
    mirror: "MirrorReader"


class LocalFile(NamedTuple):
    """Names a file that was found, or a folder that could not be read."""

    path: str
    saved: MirroredFile | None = None
    error: OSError | None = None

    @property
    def url(self) -> str:
        """This is the URL that it was saved from, or its path, in which `?` starts no query."""
        return self.saved.file.url if self.saved else printable(self.path).replace("?", "%3F")

    def names(self) -> Iterator[str]:
        """Yield its name in results, then one for when another mirror has had the same URL."""
        path = printable(self.path)
        return iter([self.url, f"{self.url}#{path}"] if self.saved else [path])

    def is_packed(self, kind: FileKind) -> bool:
        """Whether it is read as many documents, given what kind of file it is."""
        # A corpus that a site has served is one of its files, whatever URLs it claims.
        return kind is FileKind.ARCHIVE or (kind is FileKind.CORPUS and not self.saved)

    def sha256(self) -> str:
        """Return the digest of its bytes, or nothing if they cannot be read."""
        with suppress(OSError), open(self.path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return ""

    def read(self, *, wants_links: bool) -> Capture:
        """Return it as a response. The body is its path, unless converted links were undone."""
        if self.saved:
            return self.saved.mirror.read(self.saved.file, self.path, wants_links=wants_links)
        size = os.path.getsize(self.path)
        return Capture(self.url, Head(200, {}), self.path, size, is_borrowed=True, date="")


class Walk:
    """Walks folders, and passes over the files that sitecomb keeps for itself."""

    def __init__(self, left_out: Sequence[Path]) -> None:
        self._left_out = set(map(os.path.realpath, left_out))
        self._seen: set[str] = set()
        self._mirrors: dict[str, MirrorReader] = {}  # by folder, with a separator at its end

    def over(self, paths: Sequence[Path]) -> Iterator[LocalFile]:
        """Yield each file that is named, and each below a folder that is."""
        for path in paths:
            for folder in Path(os.path.abspath(path)).parents:
                self._learn(str(folder))
            pending = [os.fspath(path)]
            while pending:
                name = pending.pop()
                if not os.path.isdir(name):
                    yield LocalFile(name, self._mirrored(name))
                    continue
                try:
                    pending += reversed(self._entries(name))
                except OSError as error:
                    yield LocalFile(name, None, error)

    def leaves_out(self, path: Path) -> bool:
        """Whether it is one of the places that this run writes to."""
        return os.path.realpath(path) in self._left_out

    def _entries(self, folder: str) -> list[str]:
        # Symbolic links are followed, but to no folder twice.
        real = os.path.realpath(folder)
        if real in self._seen:
            return []
        self._seen.add(real)
        names = sorted(os.listdir(folder))
        passed_over = {OWN_FOLDER, *companions(names), *(n for n in names if n.endswith(DRAFT))}
        if self._learn(os.path.abspath(folder)):
            passed_over.add(manifest.NAME)
        # What `get` saved is the site's, whatever it is called.
        passed_over -= {n for n in passed_over if self._mirrored(os.path.join(folder, n))}
        passed_over |= {n for n in names if os.path.join(real, n) in self._left_out}
        for mirror, path in self._places(folder):
            passed_over |= {n for n in names if mirror.is_sidecar(path + _as_listed(n))}
        return [os.path.join(folder, name) for name in names if name not in passed_over]

    def _mirrored(self, name: str) -> MirroredFile | None:
        for mirror, path in self._places(name):
            file = mirror.file_at(path := path.removesuffix("/"))
            if file and not mirror.is_sidecar(path):
                return MirroredFile(file, mirror)
        return None

    def _places(self, name: str) -> Iterator[tuple["MirrorReader", str]]:
        """Yield each mirror that holds a file or folder, with its path there and then a slash."""
        whole = os.path.join(os.path.abspath(name), "") if self._mirrors else ""
        end = len(whole)
        while (end := whole.rfind(os.sep, 0, end)) >= 0:
            if mirror := self._mirrors.get(whole[: end + 1]):
                yield mirror, _as_listed(whole[end + 1 :].replace(os.sep, "/"))

    def _learn(self, folder: str) -> bool:
        """Read the manifest, if this is a folder that `get` or `text` wrote."""
        key = os.path.join(folder, "")
        if key not in self._mirrors and os.path.isfile(key + manifest.NAME):
            from sitecomb.saved.mirror.reader import MirrorReader
            from sitecomb.saved.state_facts import StoredConversions

            mirror = MirrorReader(Path(folder), None, StoredConversions.of(Path(folder)))
            if mirror.has_files:
                self._mirrors[key] = mirror
        return key in self._mirrors


def _as_listed(path: str) -> str:
    """Spell a path as a `SavedFile` does. Names are UTF-8 on disk, whatever the locale says."""
    return path if path.isascii() else raw_bytes.from_bytes(os.fsencode(path))
