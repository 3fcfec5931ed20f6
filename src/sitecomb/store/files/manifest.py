"""Writes and reads the manifest: a line for each saved file, which anyone may have edited."""

import json
import stat
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.layout import BUILT_IN, holds_sidecars
from sitecomb.common.model import Reason, SavedFile
from sitecomb.common.patterns import lazy_regex
from sitecomb.store import disk
from sitecomb.store.database import Database
from sitecomb.store.files import raw_bytes
from sitecomb.store.files.publisher import FileDigest, Folder, Publisher
from sitecomb.store.versions import GONE, GONE_BEFORE

NAME = "manifest.jsonl"
# Other headers describe the connection, or would make a browser act on the live site's behalf.
HEADERS = ("content-type", "content-encoding", "content-disposition", "content-language", "refresh")
# Windows drops the dots and spaces that end a name, so `.. ` leads upward there.
_SEGMENT = r"[^/\\:\x00]*[^/\\:\x00. ]" if sys.platform == "win32" else r"(?!\.\.?(/|\Z))[^/\x00]+"
_PATH = lazy_regex(f"{_SEGMENT}(/{_SEGMENT})*")
_HEADER_VALUE = lazy_regex(r"[^\n\u0100-\U0010ffff]+")
_LONGEST_LINE = 100_000
_PATIENCE = 250_000  # lines, which take under a second


class Manifest:
    """Writes one output's manifest from the `files` table."""

    def __init__(
        self,
        db: Database,
        output: str,
        root: Path,
        staging: Path,
        layout: str,
        publisher: Publisher,
    ) -> None:
        self._output = output
        self._db, self._layout, self._publisher = db, layout, publisher
        self._folder, self.path, self._draft = Folder(root), root / NAME, staging / NAME

    def is_foreign(self) -> bool:
        """Whether its name is taken by a file that is not a manifest."""
        status = self._folder.status(NAME)
        if not status or not stat.S_ISREG(status.st_mode):
            return status is not None
        return status.st_size > 0 and next(read(self.path), None) is None

    def write(
        self, is_pressed: Callable[[], bool], *, is_crawled: bool, mismatched: Container[str] = ()
    ) -> bool:
        """Write it, unless that takes too long while pressed, and say whether it was written.

        Only a pass that `is_crawled` to its end marks further files as gone.
        """
        patience = _PATIENCE
        # What stands at each path whose record is ahead of the disk, or behind it.
        actual = dict[str, FileDigest | None].fromkeys(self._deleted())
        for move in self._publisher.unfinished():
            if self._publisher.is_staged(move):
                actual.setdefault(move.path, move.old if self._folder.exists(move.path) else None)
        urls = GONE if is_crawled else GONE_BEFORE
        query = f"SELECT path FROM files WHERE url IN ({urls}) AND store = ?"
        gone = {path for (path,) in self._db.stream(query, (self._output,))}
        with self._draft.open("w", encoding="utf-8", newline="\n") as draft:
            # The database writes JSON several times faster than Python.
            as_json = self._db.dialect.manifest_line
            query = (
                f"SELECT path, layout, headers, {as_json} FROM files "
                "WHERE store = ? ORDER BY url, layout"
            )
            for path, layout, headers, line in self._db.stream(query, (self._output,)):
                if (patience := patience - is_pressed()) < 0:
                    return False
                text = line if layout in BUILT_IN else _with_layout(line, layout)
                if headers:
                    text = f'{text.removesuffix("}")},"headers":{headers}}}'
                if path in mismatched:
                    text = text.removesuffix("}") + ',"mismatch":true}'
                if path in gone:
                    text = text.removesuffix("}") + ',"gone":true}'
                if not path.isprintable():
                    text = _in_ascii(text, path)
                if path not in actual:
                    draft.write(text + "\n")
                elif version := actual[path]:
                    draft.write(json.dumps(json.loads(text) | version._asdict()) + "\n")
            # One spoiled by a power cut would be taken for the user's.
            disk.sync(draft)
        disk.replace(self._draft, self.path)
        return True

    def _deleted(self) -> list[str]:
        """List the files that are missing, and that a whole pass did not bring back."""
        if self._db.execute("SELECT 1 FROM urls WHERE verdict = 0 LIMIT 1").fetchone():
            return []
        query = (
            "SELECT path FROM files f LEFT JOIN urls u USING (url) "
            "WHERE (coalesce(u.reason, '') != ? OR f.layout != ?) AND store = ?"
        )
        rows = self._db.stream(query, (Reason.RESULT.name, self._layout, self._output))
        return [path for (path,) in rows if not self._folder.exists(path)]


def _with_layout(line: str, layout: str) -> str:
    """Add the layout to a line, as only a built-in one can be told from a path."""
    extra = {"layout": layout} | ({"sidecar": True} if holds_sidecars(layout) else {})
    return json.dumps(json.loads(line) | extra, ensure_ascii=False, separators=(",", ":"))


def _in_ascii(line: str, path: str) -> str:
    """Escape a line whose path could drive a terminal, end the line or fail to be UTF-8."""
    fields = json.loads(line) | {"path": raw_bytes.to_surrogates(path)}
    return json.dumps(fields, separators=(",", ":"))


def read(path: Path) -> Iterator[tuple[SavedFile, str]]:
    """Yield each file with its layout, or nothing if the manifest is missing or is not ours."""
    with suppress(FileNotFoundError, PermissionError), path.open("rb") as manifest:
        if first := _parse(manifest.readline(_LONGEST_LINE)):
            yield first
            yield from filter(None, map(_parse, manifest))


def is_inside(path: str) -> bool:
    """Whether a path can lead only to a file under the output folder."""
    return _PATH.fullmatch(path) is not None


def _parse(line: bytes) -> tuple[SavedFile, str] | None:
    """Read a line, if sitecomb could have written it. A path must not lead out of the folder."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {
                "url": str(url),
                "path": str(path),
                "size": int(size),
                "sha256": str(sha256),
                "type": str() | None as mime,
                **rest,
            } if is_inside(path) and 0 <= size < 2**63:
                # Only `text` makes files of what is named by a path on this machine.
                is_url = urls.resolve(url, url) == url
                if not (is_url or (rest.get("layout") == "text" and url.isprintable())):
                    return None
                in_tree = is_url and path.startswith(urls.host(url).replace(":", "_"))
                layout = str(rest.get("layout", "tree" if in_tree else "type"))
                if layout in BUILT_IN and "/" not in path:
                    return None
                path = raw_bytes.from_surrogates(path)
                # A lone surrogate is valid JSON, and SQLite cannot store it.
                f"{path}{sha256}{mime}{layout}".encode()
                return SavedFile(
                    url, path, size, sha256, mime, _packed(rest.get("headers"))
                ), layout
    return None


def _packed(headers: object) -> str | None:
    """Return a line's headers as JSON, less any that a response could not have had."""
    if not isinstance(headers, dict):
        return None
    pairs = ((name, headers.get(name)) for name in sorted(HEADERS))
    return _as_json(*(pair for pair in pairs if isinstance(pair[1], str)))


@lru_cache(maxsize=64)
def _as_json(*pairs: tuple[str, str]) -> str | None:
    sound = {name: value for name, value in pairs if _HEADER_VALUE.fullmatch(value)}
    return json.dumps(sound, separators=(",", ":")) if sound else None
