"""Writing a result to the file that --output names, which may be a link or a device."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sitecomb.errors import StorageError
from sitecomb.store.written import Chooser, drafting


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
