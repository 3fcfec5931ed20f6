"""Writes to standard output and standard error, whose readers may go away."""

import errno
import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

import click

from sitecomb.common.errors import StorageError, without_passwords
from sitecomb.common.units import printable

_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class ReaderGone(Exception):
    """Says that the reader has closed the pipe, as `head` does. It is no error."""


def prepare() -> None:
    """Make a pipe get the bytes that a file would."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
        if not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")


def has_colour() -> bool:
    """Whether standard output is a terminal on which colours are wanted."""
    return sys.stdout.isatty() and not (
        os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    )


def write(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        abandon()
        if error.errno in _READER_GONE:
            raise ReaderGone from None
        raise StorageError(f"cannot write the results: {error.strerror}") from None


def write_lines(lines: Iterable[str]) -> None:
    """Write lines that may hold text from a site."""
    write("".join(printable(line) + "\n" for line in lines))


@contextmanager
def logging() -> Iterator[None]:
    """Guard writes to standard error. A log or a terminal that has gone is no reason to stop."""
    try:
        yield
    except OSError:
        abandon(sys.stderr)


@logging()
def print_error(error: Exception | str) -> None:
    """Print the error that ends a command."""
    if isinstance(error, click.ClickException):
        error.show(shown := io.StringIO())
        text = shown.getvalue()
    else:
        text = f"sitecomb: error: {printable(str(error))}\n"
    click.echo(without_passwords(text), nl=False, err=True)


def abandon(stream: TextIO | None = None) -> None:
    """Discard a stream whose write has failed, or Python would try it again as it exits."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), (stream or sys.stdout).fileno())
