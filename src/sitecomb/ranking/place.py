"""Says where a source's index lies, and whether it is as its last update left it.

An update ends by writing a *seal*, which lists the index's files. An index that differs from its
seal has been damaged, or a kill has caught it in a commit, and it is built again.
"""

import atexit
import hashlib
import json
import logging
import os
import shutil
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from sitecomb import __version__
from sitecomb.common.layout import OWN_FOLDER

# Raise this when the same source comes to give another index.
_FORMAT = f"6 {__version__}"
_SEAL = "seal.json"
_OWN_NAME = "search"
# These are rewritten by whoever opens the index.
_NOT_SEALED = (".tantivy-meta.lock", ".tantivy-writer.lock", ".managed.json")


class Seal(NamedTuple):
    """Describes an index that an update has finished with."""

    source: str
    roots: list[str]  # the folders and files that were read, from the source
    digest: str  # of their stamps; empty if the update was interrupted
    generation: str  # the folder that has the files. Building anew takes another
    stemmers: list[str]
    unread: list[tuple[str, str]]  # each URL that could not be read, with the cause
    files: dict[str, tuple[int, int, int]]  # the size, time and CRC of each


def folder_for(source: Path) -> Path:
    """Return an index's folder: with the source's state, in the cache, or else a temporary one."""
    own = source / OWN_FOLDER
    has_state = os.path.isdir(own) or os.path.isfile(source / "state.db")
    if has_state and _may_fill(own / _OWN_NAME):
        return own / _OWN_NAME
    name = hashlib.sha256(os.fsencode(source)).hexdigest()[:24]
    cached = cache_folder() / name
    return cached if _may_fill(cached) else _temporary_folder() / name


def cache_folder() -> Path:
    """Return the user's folder for the indexes that do not lie with their sources."""
    import platformdirs

    return platformdirs.user_cache_path("sitecomb", appauthor=False) / _OWN_NAME


def _may_fill(folder: Path) -> bool:
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    return os.path.isdir(nearest) and os.access(nearest, os.R_OK | os.W_OK | os.X_OK)


@cache
def _temporary_folder() -> Path:
    import tempfile

    try:
        folder = tempfile.mkdtemp(prefix="sitecomb-search-")
    except OSError:
        return cache_folder()  # which is the one for the error to name
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    logging.getLogger("sitecomb").warning(
        "cannot write to %s, so the index is built for this run only", cache_folder()
    )
    return Path(folder)


def read_seal(folder: Path) -> Seal | None:
    """Return an index's seal, unless it has none that is whole and of this version."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        checksum, _, line = (folder / _SEAL).read_bytes().partition(b" ")
        version, *fields = json.loads(line)
        if version == _FORMAT and int(checksum) == zlib.crc32(line):
            return Seal(*fields)
    return None


def is_intact(folder: Path, seal: Seal) -> bool:
    """Whether the index's files are those of its seal. Only one with another time is read."""
    with suppress(OSError):
        for name, (size, modified, crc) in seal.files.items():
            status = os.stat(path := folder / seal.generation / name)
            if status.st_size != size or (status.st_mtime_ns != modified and _crc(path) != crc):
                return False
        return True
    return False


def write_seal(folder: Path, seal: Seal) -> Seal:
    """Seal the index as it is now. `seal.files` are those of its last seal, if it had one."""
    files, top = {}, folder / seal.generation
    for path in top.rglob("*"):
        if path.is_file() and path.name not in _NOT_SEALED:
            name, status = path.relative_to(top).as_posix(), path.stat()
            size, modified, crc = seal.files.get(name, (-1, 0, 0))
            is_known = (size, modified) == (status.st_size, status.st_mtime_ns)
            files[name] = status.st_size, status.st_mtime_ns, crc if is_known else _crc(path)
    seal = seal._replace(files=files)
    line = json.dumps([_FORMAT, *seal]).encode()
    (draft := folder / f"{_SEAL}.new").write_bytes(b"%d %s" % (zlib.crc32(line), line))
    os.replace(draft, folder / _SEAL)
    return seal


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        for piece in iter(partial(file.read, 1 << 20), b""):
            crc = zlib.crc32(piece, crc)
    return crc
