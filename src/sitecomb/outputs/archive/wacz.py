"""Writes WACZ 1.1.1: the WARC files, their index and a list of pages, in one ZIP."""

import hashlib
import json
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sitecomb import __version__
from sitecomb.store.warc_index import RecordFacts

_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}


def write(
    file: BinaryIO,
    title: str,
    warcs: Sequence[tuple[Path, Iterable[bytes]]],
    index: Iterable[bytes],
    pages: Iterable[RecordFacts],
) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with zipfile.ZipFile(file, "w") as package:
        resources = [
            _add(package, f"archive/{path.name}", pieces, path.stat().st_size)
            for path, pieces in warcs
        ]
        folder = warcs[0][0].parent
        resources.append(_add_lines(package, "indexes/index.cdx", index, folder))
        resources.append(_add_lines(package, "pages/pages.jsonl", _page_lines(pages), folder))
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": title,
            "created": now,
            "modified": now,
            "software": f"sitecomb {__version__}",
            "resources": resources,
        }
        added = _add(package, "datapackage.json", [json.dumps(description, indent=2).encode()])
        digest = {"path": added["path"], "hash": added["hash"]}
        _add(package, "datapackage-digest.json", [json.dumps(digest, indent=2).encode()])


def _add_lines(
    package: zipfile.ZipFile, path: str, lines: Iterable[bytes], folder: Path
) -> dict[str, object]:
    """Add a member whose size is known only once it has been written out, in that folder."""
    with tempfile.TemporaryFile(dir=folder) as spool:
        spool.writelines(lines)
        size = spool.tell()
        spool.seek(0)
        return _add(package, path, iter(partial(spool.read, 1 << 20), b""), size)


def _add(
    package: zipfile.ZipFile, path: str, pieces: Iterable[bytes], size: int = 0
) -> dict[str, object]:
    info = zipfile.ZipInfo(path, time.gmtime()[:6])
    info.external_attr = 0o644 << 16
    # Replay reads records straight out of the ZIP, by their offsets.
    info.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
    sha256 = hashlib.sha256()
    # ReplayWeb.page misplaces a member that has ZIP64 in its own header but not in the directory.
    # Given the size, `zipfile` would write that for one just under the limit.
    with package.open(info, "w", force_zip64=size > zipfile.ZIP64_LIMIT) as member:
        for piece in pieces:
            sha256.update(piece)
            member.write(piece)
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "hash": f"sha256:{sha256.hexdigest()}",
        "bytes": info.file_size,
    }


def _page_lines(pages: Iterable[RecordFacts]) -> Iterator[bytes]:
    yield json.dumps(_PAGES_HEADER).encode() + b"\n"
    for page in pages:
        line = {
            "id": page.id.strip("<>").rpartition(":")[2],
            "url": page.target,
            "ts": page.date[:19] + "Z",
            "title": page.title or page.target,
        }
        yield json.dumps(line).encode() + b"\n"
