"""Writing a result to the file that --output names, whole or not at all."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from sitecomb.errors import StorageError
from sitecomb.store import disk
from sitecomb.store.shelf import DRAFT


def check_writable(target: Path) -> None:
    """Find out before the crawl, not after it."""
    if os.path.isdir(target):
        raise StorageError(f"cannot write to {target}: it is a folder, and --output takes a file")
    if not _is_device(target):
        with _naming(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=target.resolve().parent).close()


@contextmanager
def replacing(target: Path, name: Callable[[], Path]) -> Iterator[IO[str]]:
    """The old file stays until the new one is whole. `name` then says where that goes."""
    draft = target if _is_device(target) else _draft(target)
    with _naming(target):
        try:
            if draft != target:
                # A worker that froze with it open may wake, and must not write into ours.
                draft.unlink(missing_ok=True)
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                yield file
                if draft != target:
                    disk.sync(file)
            if draft != target:
                disk.replace(draft, name().resolve())
        finally:
            if draft != target:
                with suppress(OSError):
                    draft.unlink()


@contextmanager
def spooling(target: Path) -> Iterator[IO[str]]:
    """A file with no name, for what may or may not be written to the target."""
    folder = None if _is_device(target) else target.resolve().parent
    with (
        _naming(target),
        tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as file,
    ):
        yield file


def _is_device(target: Path) -> bool:
    return os.path.exists(target) and not os.path.isfile(target)


def _draft(target: Path) -> Path:
    """The same in every run, so that the next one takes over what a killed one left."""
    real = target.resolve()
    return real.with_name(f".{real.name[:50]}{DRAFT}")


@contextmanager
def _naming(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"cannot write to {target}: {error.strerror}") from None
