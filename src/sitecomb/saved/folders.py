"""Reads a plain folder, in which each file has one version, dated by its modification time."""

import os
from collections.abc import Iterator
from functools import partial
from math import inf
from pathlib import Path

from sitecomb.common import media
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.saved.base import (
    Collection,
    Description,
    Response,
    RestoredFile,
    StoredBody,
    Unavailable,
    Version,
    or_unavailable,
    place_at,
    read_file,
)


class PlainFolder(Collection):
    """Gives each file the URL `/path`. Symbolic links are not followed."""

    def __init__(self, root: Path, *, with_hidden: bool = True) -> None:
        self._root, self._with_hidden = root, with_hidden
        self._errors: list[OSError] = []

    def latest(self, moment: float = inf) -> Iterator["PlainFile"]:
        return (each for each in self.at(moment) if each.saved_at <= moment)

    def at(self, moment: float) -> Iterator["PlainFile"]:
        self._errors.clear()
        for folder, below, names in os.walk(self._root, onerror=self._errors.append):
            below[:] = sorted(name for name in self._shown(below) if name != OWN_FOLDER)
            for path in (Path(folder, name) for name in sorted(self._shown(names))):
                if path.is_file() and not path.is_symlink():
                    yield PlainFile(path, path.relative_to(self._root).as_posix())

    def gaps(self, moment: float) -> list[str]:
        return [f"cannot read {error.filename}: {error.strerror}" for error in self._errors]

    def _shown(self, names: list[str]) -> list[str]:
        return [name for name in names if self._with_hidden or not name.startswith(".")]


class PlainFile(Version):
    """Stands for a file of a plain folder."""

    path: str
    saved_at: float

    def __init__(self, on_disk: Path, path: str) -> None:
        self.on_disk, status = on_disk, on_disk.stat()
        self.saved_at, self.stored_size = status.st_mtime, status.st_size
        self.path = os.fsencode(path).decode(errors="backslashreplace")
        self.url, self.mime = f"/{self.path}", media.by_name(on_disk.name).mime

    def describe(self) -> Description:
        return Description(self.stored_size, self.saved_at)

    def open(self, posted: bytes | None) -> Response | None:
        # It may have been edited, deleted or replaced by a link since it was listed.
        if (
            posted is not None
            or not self.on_disk.is_file()
            or self.on_disk.resolve() != self.on_disk
        ):
            return None
        body = StoredBody(self.on_disk.stat().st_size, partial(read_file, self.on_disk))
        return Response(200, {"content-type": self.mime or "application/octet-stream"}, body)

    def as_file(self, moment: float) -> RestoredFile:
        if (modified := self.saved_at) > moment:
            raise Unavailable("written after that date, in a folder that keeps no versions")
        pieces = or_unavailable(read_file(self.on_disk))
        return RestoredFile(place_at(self.path), "plain", self.mime, modified, pieces)
