"""WACZ 1.1.1: the WARC files, their index and a list of pages, in one ZIP."""

import hashlib
import json
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from sitecomb import __version__
from sitecomb.model import Entry

_PAGES_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}


def write(
    file: BinaryIO,
    title: str,
    warcs: Iterable[tuple[str, Iterable[bytes]]],
    index: Iterable[bytes],
    pages: Iterable[Entry],
) -> None:
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with zipfile.ZipFile(file, "w") as package:
        resources = [_add(package, f"archive/{name}", pieces) for name, pieces in warcs]
        resources.append(_add(package, "indexes/index.cdx", index))
        resources.append(_add(package, "pages/pages.jsonl", _page_lines(pages)))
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


def _add(package: zipfile.ZipFile, path: str, pieces: Iterable[bytes]) -> dict[str, object]:
    info = zipfile.ZipInfo(path, time.gmtime()[:6])
    info.external_attr = 0o644 << 16
    # Replay reads records straight out of the ZIP, by their offsets.
    info.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
    sha256 = hashlib.sha256()
    with package.open(info, "w", force_zip64=True) as member:
        for piece in pieces:
            sha256.update(piece)
            member.write(piece)
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "hash": f"sha256:{sha256.hexdigest()}",
        "bytes": info.file_size,
    }


def _page_lines(pages: Iterable[Entry]) -> Iterator[bytes]:
    yield json.dumps(_PAGES_HEADER).encode() + b"\n"
    for page in pages:
        line = {
            "id": page.id.strip("<>").rpartition(":")[2],
            "url": page.target,
            "ts": page.date[:19] + "Z",
            "title": page.title or page.target,
        }
        yield json.dumps(line).encode() + b"\n"
