"""Printing an answer that is already whole."""

import sys
from collections.abc import Iterable

from sitecomb.cli import stdout
from sitecomb.units import printable


def print_lines(lines: Iterable[str]) -> None:
    print_text("".join(printable(line) + "\n" for line in lines))


def print_text(text: str) -> None:
    try:
        sys.stdout.buffer.write(text.encode(_encoding(), errors="replace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        stdout.abandon(error)


def _encoding() -> str:
    return sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
