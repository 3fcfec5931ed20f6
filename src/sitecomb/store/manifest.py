"""Reading a manifest, which anyone may have edited."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sitecomb import urls
from sitecomb.layout import BUILT_IN, holds_sidecars
from sitecomb.model import SavedFile

NAME = "manifest.jsonl"
_NEVER = r"/\\\x00" + (":" if sys.platform == "win32" else "")
_SEGMENT = f"[^{_NEVER}]*[^{_NEVER}. ]"
_PATH = re.compile(f"{_SEGMENT}(/{_SEGMENT})*")
_LONGEST_LINE = 100_000


def with_layout(line: str, layout: str) -> str:
    """Only a built-in layout can be told from a path."""
    extra = {"layout": layout} | ({"sidecar": True} if holds_sidecars(layout) else {})
    return json.dumps(json.loads(line) | extra, ensure_ascii=False, separators=(",", ":"))


def read(path: Path) -> Iterator[tuple[SavedFile, str]]:
    """Each file and its layout. Nothing, if there is no such file or it is not one of ours."""
    with suppress(FileNotFoundError, PermissionError), path.open("rb") as manifest:
        if first := _parse(manifest.readline(_LONGEST_LINE)):
            yield first
            yield from filter(None, map(_parse, manifest))


def _parse(line: bytes) -> tuple[SavedFile, str] | None:
    """None unless sitecomb could have written it. A path must not lead out of the folder."""
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {
                "url": str(url),
                "path": str(path),
                "size": int(size),
                "sha256": str(sha256),
                "type": str() | None as mime,
                **rest,
            } if _PATH.fullmatch(path) and urls.resolve(url, url) == url and 0 <= size < 2**63:
                in_tree = path.startswith(urls.host(url).replace(":", "_"))
                layout = str(rest.get("layout", "tree" if in_tree else "type"))
                if layout in BUILT_IN and (":" in path or "/" not in path):
                    return None
                # A lone surrogate is valid JSON, and SQLite cannot store it.
                f"{path}{sha256}{mime}{layout}".encode()
                return SavedFile(url, path, size, sha256, mime), layout
    return None
