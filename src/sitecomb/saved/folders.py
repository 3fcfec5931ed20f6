"""Reads a plain folder, in which each file has one version, dated by its modification time."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sitecomb.common import media
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.saved.base import (
    Collection,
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

    def __init__(self, root: Path) -> None:
        self._root = root
        self._errors: list[OSError] = []

    def latest(self) -> Iterator[Version]:
        self._errors.clear()
        for folder, below, names in os.walk(self._root, onerror=self._errors.append):
            below[:] = sorted(name for name in below if name != OWN_FOLDER)
            for path in (Path(folder, name) for name in sorted(names)):
                if path.is_file() and not path.is_symlink():
                    yield _PlainFile(path, path.relative_to(self._root).as_posix())

    def at(self, moment: float) -> Iterator[Version]:
        return self.latest()

    def gaps(self, moment: float) -> list[str]:
        return [f"cannot read {error.filename}: {error.strerror}" for error in self._errors]


class _PlainFile(Version):
    path: str

    def __init__(self, on_disk: Path, path: str) -> None:
        self._on_disk, self._status = on_disk, on_disk.stat()
        self.path = os.fsencode(path).decode(errors="backslashreplace")
        self.url, self.mime = f"/{self.path}", media.by_name(on_disk.name).mime

    def open(self, posted: bytes | None) -> Response | None:
        body = StoredBody(self._status.st_size, partial(read_file, self._on_disk))
        fields = {"content-type": self.mime or "application/octet-stream"}
        return Response(200, fields, body) if posted is None else None

    def as_file(self, moment: float) -> RestoredFile:
        if (modified := self._status.st_mtime) > moment:
            raise Unavailable("written after that date, in a folder that keeps no versions")
        pieces = or_unavailable(read_file(self._on_disk))
        return RestoredFile(place_at(self.path), "plain", self.mime, modified, pieces)
