"""Reading a manifest, which anyone may have edited."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sitecomb import urls
from sitecomb.model import SavedFile

NAME = "manifest.jsonl"
_SEGMENT = r"[^/\\:\x00]*[^/\\:\x00. ]"
_PATH = re.compile(f"{_SEGMENT}(/{_SEGMENT})+")
_LONGEST_LINE = 100_000


def read(path: Path) -> Iterator[SavedFile]:
    """Nothing, if there is no such file or it is not one of ours."""
    with suppress(FileNotFoundError, PermissionError), path.open("rb") as manifest:
        if first := _parse(manifest.readline(_LONGEST_LINE)):
            yield first
            yield from filter(None, map(_parse, manifest))


def _parse(line: bytes) -> SavedFile | None:
    """None unless sitecomb could have written it. A path must not lead out of the folder."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {
                "url": str(url),
                "path": str(path),
                "size": int(size),
                "sha256": str(sha256),
                "type": str() | None as mime,
            } if _PATH.fullmatch(path) and urls.resolve(url, url) == url and 0 <= size < 2**63:
                # A lone surrogate is valid JSON, and SQLite cannot store it.
                f"{path}{sha256}{mime}".encode()
                return SavedFile(url, path, size, sha256, mime)
    return None
