"""Checks the files in a folder against its manifest. It needs no state, and writes nothing."""

import codecs
import hashlib
import io
import json
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.config import options
from sitecomb.saved.state_facts import folders_of, holds_state
from sitecomb.store import reader
from sitecomb.store.files import manifest, raw_bytes
from sitecomb.store.files.publisher import Folder

ARCHIVE_ADVICE = "its records carry their own digests, which `warcio check` tests"
_ARCHIVES = (".warc.gz", ".wet.gz", ".wacz")
_LEADS_OUTSIDE = re.compile(r"\A/|(?:\A|/)\.\.(?:/|\Z)|\0" + r"|[\\:]" * (sys.platform == "win32"))
_LONGEST_LINE = 100_000
_PIECE = 1 << 20


class Fault(NamedTuple):
    """Names a file that is not as the manifest says."""

    path: Path
    problem: str  # "missing", "differs", "unreadable", "mismatch" or "damaged"
    detail: str
    url: str | None  # None for a damaged line of the manifest itself


@dataclass(frozen=True, kw_only=True)
class Verification:
    """Says how a folder compares with its manifest."""

    is_intact: bool
    files: int
    bytes: int
    faults: list[Fault]
    archives: list[Path]  # folders of a job that have no manifest, and were not checked


class _Line(NamedTuple):
    url: str
    path: str
    size: int
    sha256: str
    is_mismatch: bool


def verify(
    folder: str | os.PathLike[str], *, progress: Callable[[int, int], object] | None = None
) -> Verification:
    """Read every file that a folder's manifest lists, and compare its size and SHA-256.

    `progress` is called with the bytes dealt with so far, and their total.
    """
    homes, archives = _find(options.checked("folder", options.folder, folder))
    total = sum(line.size for home in homes for _, line in _lines(home) if line)
    faults, files, done = [], 0, 0

    def advance(size: int) -> None:
        if progress:
            progress(done + size, total)

    for home in homes:
        on_disk = Folder(home).on_disk
        for number, line in _lines(home):
            if line is None:
                faults.append(Fault(home / manifest.NAME, "damaged", f"line {number}", None))
                continue
            if problem := _compare(on_disk(line.path), line, advance):
                path = home / raw_bytes.for_system(line.path)
                faults.append(Fault(path, *problem, line.url))
            files, done = files + 1, done + line.size
            advance(0)
    return Verification(
        is_intact=not faults, files=files, bytes=done, faults=faults, archives=archives
    )


def _compare(path: str, line: _Line, advance: Callable[[int], None]) -> tuple[str, str] | None:
    """Return what is wrong with the file, and the detail."""
    digest = hashlib.sha256()
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "differs", "it is not a file"
        if status.st_size != line.size:
            return "differs", f"its size is {status.st_size:,}, not {line.size:,}"
        with open(path, "rb", buffering=0) as file:
            while piece := file.read(min(_PIECE, line.size + 1)):
                digest.update(piece)
                advance(min(file.tell(), line.size))
    except (FileNotFoundError, NotADirectoryError):
        return "missing", ""
    except OSError as error:
        return "unreadable", error.strerror or ""
    if digest.hexdigest() != line.sha256.lower():
        return "differs", "same size, other bytes"
    if line.is_mismatch:
        return "mismatch", "as downloaded, but not as its checksum file says"
    return None


def _find(top: Path) -> tuple[list[Path], list[Path]]:
    """Return the folders with a manifest, and the archives. A job has them one level down."""
    try:
        below = sorted(Path(entry) for entry in os.scandir(top) if entry.is_dir())
    except OSError as error:
        raise UsageError(f"cannot read the folder {top}: {error.strerror}") from None
    if os.path.lexists(top / manifest.NAME):
        # A mirrored site may have a manifest or archives of its own.
        below = [each for each in below if os.path.isdir(each / OWN_FOLDER)]
    homes = [each for each in (top, *below) if os.path.lexists(each / manifest.NAME)]
    archives = [each for each in (top, *below) if each not in homes and _holds_archives(each)]
    lacking = _of_a_job(top, [each for each in below if each not in homes])
    if homes and not lacking:
        return homes, archives
    if archives and not lacking:
        raise UsageError(f"{archives[0]} is an archive, which has no manifest; {ARCHIVE_ADVICE}")
    advice = "only get and text write one, as each run ends"
    raise UsageError(f"{lacking[0] if lacking else top} has no {manifest.NAME}; {advice}")


def _of_a_job(top: Path, folders: list[Path]) -> list[Path]:
    """Return those that a job's state, if `top` has one, says are filled by `get` or `text`."""
    with suppress(UsageError):
        if folders and holds_state(top):
            named = reader.read(top, folders_of)
            return [each for each in folders if each.resolve() in map(named.get, ("get", "text"))]
    return []


def _holds_archives(folder: Path) -> bool:
    return any(path.name.endswith(_ARCHIVES) for path in folder.glob("*.w*"))


def _lines(home: Path) -> Iterator[tuple[int, _Line | None]]:
    """Yield each line of the manifest with its number. One that cannot be used is None."""
    path = home / manifest.NAME
    if not os.path.isfile(path):
        raise UsageError(f"cannot read {path}: it is not a file")
    try:
        with path.open("rb") as file:
            is_wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8-sig", "replace") as text:
                for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
                    if line.strip():
                        yield number, _parse(line)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None


def _parse(text: str) -> _Line | None:
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case {
                "url": str(url),
                "path": str(path),
                "size": int(size),
                "sha256": str(sha256),
                **rest,
            } if path and not _LEADS_OUTSIDE.search(path) and 0 <= size < 2**63:
                path = raw_bytes.from_surrogates(path)
                return _Line(url, path, size, sha256, rest.get("mismatch") is True)
    return None
