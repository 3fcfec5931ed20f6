"""Walks folders for the files to search or check, and finds the URLs of those that `get` saved."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.layout import DRAFT, OWN_FOLDER, holds_sidecars
from sitecomb.common.model import SavedFile
from sitecomb.features.local.archives import companions
from sitecomb.outputs.files import manifest


class LocalFile(NamedTuple):
    """Names a file that was found, or a folder that could not be read."""

    path: str
    saved: SavedFile | None  # what a manifest says of it
    error: OSError | None = None


class Walk:
    """Walks folders, and passes over the files that sitecomb keeps for itself."""

    def __init__(self, results: Sequence[Path]) -> None:
        self._results = set(map(os.path.realpath, results))
        self._seen: set[str] = set()
        self._manifests: set[str] = set()
        self._saved: dict[str, SavedFile] = {}
        self._sidecars: set[str] = set()

    def over(self, paths: Sequence[Path]) -> Iterator[LocalFile]:
        for path in paths:
            for folder in Path(os.path.abspath(path)).parents:
                self._learn(str(folder))
            pending = [os.fspath(path)]
            while pending:
                name = pending.pop()
                if not os.path.isdir(name):
                    yield LocalFile(name, self._saved.get(os.path.abspath(name)))
                    continue
                try:
                    pending += reversed(self._entries(name))
                except OSError as error:
                    yield LocalFile(name, None, error)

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
        passed_over -= {n for n in passed_over if os.path.abspath(Path(folder, n)) in self._saved}
        passed_over |= {n for n in names if os.path.join(real, n) in self._results}
        if self._sidecars:
            passed_over |= {n for n in names if os.path.abspath(Path(folder, n)) in self._sidecars}
        return [os.path.join(folder, name) for name in names if name not in passed_over]

    def _learn(self, folder: str) -> bool:
        """Take in the original URLs, if this is a folder that `get` wrote."""
        if folder not in self._manifests and os.path.isfile(Path(folder, manifest.NAME)):
            for file, layout in manifest.read(Path(folder, manifest.NAME)):
                self._manifests.add(folder)
                path = os.path.join(folder, os.fsdecode(file.path.encode()))
                if holds_sidecars(layout):
                    self._sidecars.add(os.path.normpath(path))
                else:
                    self._saved[os.path.normpath(path)] = file
        return folder in self._manifests


def published(top: Path, results: Sequence[Path]) -> Iterator[LocalFile]:
    """Yield the files that a static host would serve from the folder, by their paths within it.

    A symbolic link gives its folder a second set of URLs, unless that folder is above the link.
    """
    left_out = set(map(os.path.realpath, results))
    pending: list[tuple[str, tuple[str, ...]]] = [("", (os.path.realpath(top),))]
    while pending:
        folder, above = pending.pop()
        try:
            with os.scandir(top / folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            yield LocalFile(folder, None, error)
            continue
        for entry in entries:
            real = (
                os.path.realpath(entry)
                if entry.is_symlink()
                else os.path.join(above[-1], entry.name)
            )
            if entry.name in (OWN_FOLDER, ".git") or real in left_out or real in above:
                continue
            if os.path.isdir(real) if entry.is_symlink() else entry.is_dir():
                pending.append((os.path.join(folder, entry.name), (*above, real)))
            elif not entry.is_symlink() or os.path.exists(real):
                yield LocalFile(os.path.join(folder, entry.name), None)
