"""Printing an answer that is already whole."""

import errno
import os
import sys
from collections.abc import Iterable

from sitecomb.errors import StorageError
from sitecomb.units import printable

_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def print_lines(lines: Iterable[str]) -> None:
    print_text("".join(printable(line) + "\n" for line in lines))


def print_text(text: str) -> None:
    try:
        sys.stdout.buffer.write(text.encode(_encoding(), errors="replace"))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Or Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in _READER_GONE:
            raise StorageError(f"cannot write the results: {error.strerror}") from None


def _encoding() -> str:
    return sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
