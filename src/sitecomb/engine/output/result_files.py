"""Where a result's lines go, and which file they may replace."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

from sitecomb.common.errors import StorageError
from sitecomb.common.layout import PARTIAL
from sitecomb.engine.observer import Observer
from sitecomb.store.state import State
from sitecomb.store.written import Chooser, drafting, remove_own, sparing_edits

_LINES_AT_ONCE = 1_000


@dataclass
class Sink:
    """Takes a result's lines, for a file or for standard output."""

    write_some: Callable[[list[str]], None]
    path: Path | None = None  # of a file; it may change as the sink closes
    has_colour: bool = False
    file: IO[bytes] | None = None
    is_fragment: bool = False  # set to keep an earlier file

    def where(self, joiner: str = "") -> str:
        """For the summary."""
        return f"{joiner} in {self.path}" if self.path else ""

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """Give the file itself, for a format that has no lines."""
        assert self.path
        assert self.file
        with naming(self.path):
            yield self.file

    def write(self, lines: Iterable[str]) -> None:
        remaining = iter(lines)
        while some := list(islice(remaining, _LINES_AT_ONCE)):
            self.write_some(some)


@contextmanager
def file_sink(
    target: Path,
    state: State,
    observer: Observer,
    is_whole: Callable[[Path, Path], bool],
    is_finisher: Callable[[], bool],
    entries: Callable[[Path], Iterable[str]],
    *,
    may_replace: bool,
) -> Iterator[Sink]:
    """Collect lines for a file, and put them in its place or, if they are a fragment, beside it.

    Without `may_replace`, only a file that is still as this crawl wrote it is replaced.
    """

    def write(lines: list[str]) -> None:
        with naming(target):
            file.write("".join([line + "\n" for line in lines]).encode())

    def choose(draft: Path) -> Path:
        real, ending = followed(target), ""
        if not sink.is_fragment and is_whole(real, draft):
            remove_own(None if may_replace else state, real, PARTIAL)
        elif real.is_file() and (sink.is_fragment or not _keeps_all(entries(real), entries(draft))):
            ending = PARTIAL
        path = Path(f"{real}{ending}") if may_replace else sparing_edits(state, real, draft, ending)
        if path != real:
            sink.path = path
            observer.error(f"{target} is left as it was; what this run found is in {path}")
        return path

    sink = Sink(write, target)
    if not state.is_shared:
        with replacing(target, choose) as file:
            sink.file = file
            yield sink
        return
    # Which worker writes the file is known only at the end.
    with spooling(target) as file:
        sink.file = file
        yield sink
        if is_finisher():
            file.seek(0)
            with replacing(target, choose) as final:
                shutil.copyfileobj(file, final)
        else:
            observer.note(f"{target} is written by the last worker to stop")


def _keeps_all(earlier: Iterable[str], draft: Iterable[str]) -> bool:
    """Whether the draft has every entry of the earlier file, as a resumed pass's has."""
    return set(map(hash, earlier)) <= set(map(hash, draft))


def check_writable(target: Path) -> None:
    """Find out before the crawl, not after it."""
    if os.path.isdir(target):
        raise StorageError(f"cannot write to {target}: it is a folder, not a file")
    if not _is_device(target):
        with naming(target):
            target.parent.mkdir(parents=True, exist_ok=True)
        with spooling(target):
            pass


@contextmanager
def replacing(target: Path, choose: Chooser | None = None) -> Iterator[IO[bytes]]:
    with (
        naming(target),
        target.open("wb") if _is_device(target) else drafting(followed(target), choose) as file,
    ):
        yield file


@contextmanager
def spooling(target: Path) -> Iterator[IO[bytes]]:
    """A file with no name, for what may or may not be written to the target."""
    folder = None if _is_device(target) else followed(target).parent
    with naming(target), tempfile.TemporaryFile(dir=folder) as file:
        yield file


def followed(target: Path) -> Path:
    return Path(os.path.realpath(target)) if os.path.islink(target) else target


@contextmanager
def naming(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot write to {target}: {error.strerror}") from None


def _is_device(target: Path) -> bool:
    return os.path.exists(target) and not os.path.isfile(target)
