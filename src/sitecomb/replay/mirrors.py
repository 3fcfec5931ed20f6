"""Reads the files that `get` saved, as the site sent them."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote, urljoin

from sitecomb import limits, urls
from sitecomb.layout import CONVERTIBLE, OWN_FOLDER
from sitecomb.model import SavedFile
from sitecomb.outputs.files import names
from sitecomb.outputs.files.conversions import Conversion
from sitecomb.outputs.files.publisher import Folder
from sitecomb.outputs.mirror import entry_pages
from sitecomb.read import rewriting
from sitecomb.replay.catalog import Body, Response, Saved

_PIECE = 1 << 18
# Stands for the output folder while references between its files are resolved.
_ROOT = "http://mirror.invalid/"


class Mirror:
    """Reads one output folder. `conversions` is None if its state is not at hand."""

    def __init__(
        self, root: Path, files: Iterable[SavedFile], conversions: Mapping[str, Conversion] | None
    ) -> None:
        self._folder, self._conversions = Folder(Path(os.path.realpath(root))), conversions
        self._files = {f.path: f for f in files if OWN_FOLDER not in f.path.lower().split("/")}

    def saved(self) -> Iterator[Saved]:
        """Yield an answer for each file."""
        return (_File(self, file) for file in self._files.values())

    def open(self, file: SavedFile) -> Response | None:
        """Return the file's answer, unless it is gone or a symbolic link leads to it."""
        steps = file.path.split("/")
        places = [self._folder.on_disk("/".join(steps[: n + 1])) for n in range(len(steps))]
        path = places[-1]
        if ".." in steps or any(map(os.path.islink, places)) or not os.path.isfile(path):
            return None
        kind, size = file.type or "application/octet-stream", os.path.getsize(path)
        if kind not in CONVERTIBLE or size > limits.PAGE_BYTES:
            return Response(200, {"content-type": kind}, Body(size, partial(_read, path)))
        body = Path(path).read_bytes()
        if reference := entry_pages.target_of(body):
            target = self._file_at(urljoin(_ROOT + quote(file.path), reference))
            return target and Response(302, {"location": target.url})
        conversion = self._conversions and self._conversions.get(file.path)
        if conversion and conversion.charset:
            kind += f"; charset={conversion.charset}"
        if self._conversions is None:
            body = self._with_urls(file, body)
        elif conversion and conversion.undo and conversion.written == _sha256(body):
            body = rewriting.undo(body, conversion.undo, lambda: False) or b""
        elif conversion and conversion.fetched != _sha256(body):
            body = self._with_urls(file, body)
        return Response(200, {"content-type": kind}, Body.of(body))

    def _with_urls(self, file: SavedFile, body: bytes) -> bytes:
        """Turn converted links back into URLs, for want of the patch that would undo them.

        A file counts as converted if each of its relative references names a file of the mirror.
        """
        has_moved = False

        def locate(url: str) -> str | None:
            nonlocal has_moved
            if (target := self._file_at(url)) is None:
                return None
            meant = urls.resolve(file.url, names.reference(file.path, target.path))
            has_moved |= meant not in (target.url, *(urls.index_pair(target.url) or ()))
            return target.url

        def folder(url: str) -> str | None:
            path = unquote(url.removeprefix(_ROOT))
            below = next(
                (each for each in self._files.values() if each.path.startswith(path)), None
            )
            if below is None or not url.startswith(_ROOT):
                return None
            return urls.resolve(below.url, "./" + "../" * below.path.count("/", len(path)))

        parts = body, file.path, file.type, (_ROOT + quote(file.path), None), locate, lambda: False
        result = rewriting.rewrite(*parts, folder=folder)
        return result[0] if result and has_moved and _ROOT.encode() not in result[0] else body

    def _file_at(self, url: str) -> SavedFile | None:
        return self._files.get(unquote(url.removeprefix(_ROOT)))


class _File(Saved):
    def __init__(self, mirror: Mirror, file: SavedFile) -> None:
        self._mirror, self._file = mirror, file
        self.url, self.mime = file.url, file.type or "application/octet-stream"

    def open(self, posted: bytes | None) -> Response | None:
        return self._mirror.open(self._file) if posted is None else None


def _read(path: str, start: int) -> Iterator[bytes]:
    with open(path, "rb") as file:
        file.seek(start)
        yield from iter(partial(file.read, _PIECE), b"")


def _sha256(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()
