"""Standard output and standard error, whose readers may go away."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

from sitecomb.errors import StorageError
from sitecomb.units import printable

_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class ReaderGone(Exception):
    """As with `| head`. It is no error."""


def prepare() -> None:
    """A pipe gets the bytes that a file would."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def write(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        abandon()
        if error.errno in _READER_GONE:
            raise ReaderGone from None
        raise StorageError(f"cannot write the results: {error.strerror}") from None


def write_lines(lines: Iterable[str]) -> None:
    """They may hold text from a site."""
    write("".join(printable(line) + "\n" for line in lines))


@contextmanager
def logging() -> Iterator[None]:
    """Guard writes to standard error. A log or a terminal that has gone is no reason to stop."""
    try:
        yield
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO | None = None) -> None:
    """After a write has failed, or Python would try again as it exits, and complain."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), (stream or sys.stdout).fileno())
