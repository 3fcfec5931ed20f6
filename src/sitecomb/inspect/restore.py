"""Writes what a source held at a date into a new folder, with a manifest."""

import copy
import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.common.errors import StorageError, UsageError
from sitecomb.common.layout import DRAFT, Layout
from sitecomb.common.model import Place, SavedFile
from sitecomb.config import options
from sitecomb.config.cluster import read_state
from sitecomb.config.seeds import parse_seed
from sitecomb.inspect import source as states
from sitecomb.outputs.files.store import FileStore
from sitecomb.saved import dates
from sitecomb.saved.base import RestoredFile, Unavailable, Version, place_at
from sitecomb.saved.source import Source
from sitecomb.saved.state_facts import StateFacts
from sitecomb.store import disk, sqlite
from sitecomb.store.files import manifest, names, raw_bytes
from sitecomb.store.files.publisher import BadNameError
from sitecomb.store.staging import Staging
from sitecomb.store.state import State

_MOST_UNPUBLISHED = 1_000
_WITHOUT_ITS_STATE = (
    "the folder holds no crawl state, so not every file could be dated; "
    "if it was made with --state, give that"
)


class LostVersion(NamedTuple):
    """Names a file that could not be restored."""

    url: str
    path: str | None  # that it had, if that is known
    reason: str


@dataclass(frozen=True, kw_only=True)
class Restoration:
    """Says what `restore` has written, and what it could not."""

    at: datetime
    files: int
    bytes: int
    lost: list[LostVersion]
    warnings: list[str]  # why there may have been more files than these

    @property
    def is_complete(self) -> bool:
        """Whether every file of that date was written."""
        return not (self.lost or self.warnings)


def restore(
    source: str | os.PathLike[str],
    urls: str | Iterable[str] = (),
    *,
    at: str | date | timedelta,
    output: str | os.PathLike[str],
    progress: Callable[[int, int], object] | None = None,
) -> Restoration:
    """Write the files that a mirror or an archive had at a date into a new folder.

    `at` is a date, an age such as "7d", or "previous" for the complete pass before the last. `urls`
    narrow it to those and what lies below them. `progress` is called with the number of files
    dealt with so far, and their total.
    """
    when = options.checked("at", dates.checked, at)
    folder = options.checked("output", options.folder, output)
    wanted = {typed: _matcher(typed) for typed in options.checked("urls", options.texts, urls)}
    saved = _open(source)
    _check_new(folder, saved)
    moment = dates.moment_of(when, saved.passes.ends)
    if (collection := saved.collection()) is None:
        raise UsageError(
            f"{source} holds nothing to restore; give the output folder of get, archive, text or "
            "run, or a WARC or WACZ file"
        )
    try:
        versions, warnings = list(collection.at(moment)), list(collection.gaps(moment))
    except OSError as error:
        raise UsageError(f"cannot read {error.filename or source}: {error.strerror}") from None
    shown = datetime.fromtimestamp(min(max(moment, 0), 2**37), UTC)
    absent = [typed for typed, test in wanted.items() if not any(test(v.url) for v in versions)]
    versions = [v for v in versions if not wanted or any(test(v.url) for test in wanted.values())]
    if not versions:
        where = f" at or below {absent[0]}" if absent else ""
        problem = f"{source} had no file{where} on {shown:%Y-%m-%d at %H:%M:%S} UTC"
        raise UsageError("; ".join([problem, *warnings]))
    warnings += (f"there was no file at or below {typed}" for typed in absent)
    lost, spare = [], _spares(saved, moment)
    with _new_folder(folder) as writer:
        for done, version in enumerate(versions, 1):
            if reason := writer.add(version, moment, spare):
                path = version.path and raw_bytes.to_surrogates(version.path)
                lost.append(LostVersion(version.url, path, reason))
            if progress:
                progress(done, len(versions))
    if lost and collection in saved.mirrors and not saved.has_state:
        warnings.append(saved.state_error or _WITHOUT_ITS_STATE)
    return Restoration(
        at=shown, files=writer.files, bytes=writer.bytes, lost=lost, warnings=warnings
    )


def _open(given: str | os.PathLike[str]) -> Source:
    place = options.checked("source", read_state, given)
    if isinstance(place, Path):
        return Source.open(place)
    return Source.of(states.read(str(given), StateFacts.of))


def _matcher(typed: str) -> Callable[[str], bool]:
    """Return the test for a URL and what lies below it. A path stands for it on any site."""
    is_path = typed.startswith("/") and not typed.startswith("//")
    try:
        meant = typed if is_path else urls.identity(parse_seed(typed))
    except ValueError as error:
        raise UsageError(str(error)) from None

    def plain(url: str) -> str:
        if urls.is_web(url):
            url = url.removeprefix(urls.origin(url)) if is_path else url.partition("://")[2]
        return unquote(url)

    own = plain(meant)
    same = {own, own.removesuffix("index.html") if own.endswith("/index.html") else own}
    below = (own,) if own.endswith("/") else (f"{own}/", f"{own}?")
    return lambda url: plain(url) in same or plain(url).startswith(below)


def _check_new(folder: Path, source: Source) -> None:
    real = Path(os.path.realpath(folder))
    for path in source.paths:
        if real.is_relative_to(os.path.realpath(path)):
            raise UsageError(f"{folder} is inside {path}, which is not to change; choose another")
    try:
        is_empty = not os.path.lexists(folder) or set(os.listdir(folder)) <= {DRAFT}
    except OSError as error:
        raise UsageError(f"cannot restore into {folder}: {error.strerror}") from None
    if not is_empty:
        raise UsageError(f"{folder} is not empty; restore writes only into a new folder")


def _spares(source: Source, moment: float) -> Callable[[str], Version | None]:
    """Return a finder of what a job's archive has of a URL, for a version that its mirror lacks."""

    @cache
    def archived() -> dict[str, Version]:
        archive = source.archive if source.archive is not source.collection() else None
        return {each.url: each for each in archive.at(moment)} if archive else {}

    return lambda url: archived().get(url)


class _Writer:
    """Names and lists files as `get` does, so that clashes are settled in the same way."""

    def __init__(self, root: Path, state: State, staging: Staging) -> None:
        self._state, self._staging = state, staging
        self.store = FileStore(state, 0, "get", root, Layout("tree"), staging.folder)
        self.files = self.bytes = 0

    def add(self, version: Version, moment: float, spare: Callable[[str], Version | None]) -> str:
        """Write one version. If that cannot be done, say why."""
        try:
            self._write(version.url, version.as_file(moment))
        except Unavailable as error:
            with suppress(Unavailable):
                if version.sha256 and version.path and (other := spare(version.url)):
                    file = other.as_file(moment)._replace(place=place_at(version.path))
                    self._write(version.url, file, version.sha256)
                    return ""
            return str(error)
        except BadNameError as error:
            return f"cannot be saved: {error}"
        return ""

    def _write(self, url: str, file: RestoredFile, sha256: str | None = None) -> None:
        digest, staged = hashlib.sha256(), self._staging.new_path()
        with open(staged, "wb") as stream:
            for piece in file.pieces:
                digest.update(piece)
                stream.write(piece)
            saved = SavedFile(url, "", stream.tell(), digest.hexdigest(), file.type, file.headers)
        if sha256 not in (None, saved.sha256):
            raise Unavailable("another version")
        if file.modified is not None:
            with suppress(OSError, OverflowError):
                os.utime(staged, (file.modified, file.modified))
        store = copy.copy(self.store)
        store.layout = Layout(file.layout)
        # An archive has both `/a/` and an equal `/a/index.html`, which are one file.
        if store.version_of(url, saved.sha256):
            return
        with self._state.transaction():
            store.place(saved, self._held(file.place), staged)
            store.publisher.note()
        store.publisher.wait(_MOST_UNPUBLISHED)
        self.files, self.bytes = self.files + 1, self.bytes + saved.size

    def _held(self, place: Place) -> Place:
        """Make portable the names that the new folder's file system cannot hold."""
        holds = self.store.file_system.holds
        *folders, name = (
            each if names.is_portable(each) or holds(each) else names.portable_folder(each)
            for each in (*place.folders, place.name)
        )
        spare = place.spare_name if name == place.name else name
        return place._replace(folders=tuple(folders), name=name, spare_name=spare)


@contextmanager
def _new_folder(folder: Path) -> Iterator[_Writer]:
    """Fill a draft inside the folder, whose files get their places only once all are written."""
    draft = folder / DRAFT
    try:
        shutil.rmtree(draft, ignore_errors=True)
        (root := draft / "files").mkdir(parents=True)
        (staging := Staging(draft / "staging")).open()
        with sqlite.connect(draft, durable=False) as db:
            yield (writer := _Writer(root, State(db), staging))
            writer.store.publisher.wait(0)
            writer.store.manifest.write(lambda: False, is_crawled=True)
        for name in sorted(os.listdir(root), key=lambda name: name == manifest.NAME):
            disk.replace(root / name, folder / name)
    except (OSError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"cannot write to {folder}: {cause}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
