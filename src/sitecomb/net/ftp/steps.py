"""Defines one operation of libcurl on an FTP connection, and what the server replied to it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sitecomb.common.model import Head

_START = re.compile(rb"(\d{3})([ -]|\Z)")


class FtpReply(NamedTuple):
    code: int  # 0 where none came
    text: bytes = b""  # all its lines, without the codes

    @property
    def is_ok(self) -> bool:
        return 200 <= self.code < 300

    @property
    def is_final_no(self) -> bool:
        """Whether the server has refused, and would do so again."""
        return self.code >= 500

    @property
    def path(self) -> bytes | None:
        """This is the absolute path that a reply to PWD names."""
        quoted = re.search(rb'"(/(?:[^"\n]|"")*)"', self.text) if self.code == 257 else None
        return quoted[1].replace(b'""', b'"') if quoted else None

    @property
    def number(self) -> int | None:
        """This is the number in a reply to SIZE."""
        digits = self.text.strip()
        return int(digits) if self.code == 213 and digits.isdigit() and len(digits) < 19 else None

    def __str__(self) -> str:
        return f"FTP {self.code} {' '.join(self.text.decode(errors='replace').split())[:200]}"


NO_REPLY = FtpReply(0)


class ReplyReader:
    """Gathers a control connection's lines into replies."""

    def __init__(self) -> None:
        self.replies: list[FtpReply] = []
        self._open: bytes | None = None  # the code of a reply that has more lines to come
        self._lines: list[bytes] = []

    def take(self, line: bytes) -> None:
        line = line.rstrip(b"\r\n")
        start = _START.match(line)
        if self._open is None and start:
            self._open = start[1]
        if self._open is None:
            return
        is_own = start and start[1] == self._open
        self._lines.append(line[4:] if is_own else line)
        if start and is_own and start[2] != b"-":
            self.replies.append(FtpReply(int(self._open), b"\n".join(self._lines)))
            self._open, self._lines = None, []


class StepResult(NamedTuple):
    error: int  # libcurl's code, or 0
    answers: Sequence[FtpReply]  # one for each of the step's commands
    later: Sequence[FtpReply]  # to the commands that libcurl then sent by itself
    listing: bytes = b""

    @property
    def last(self) -> FtpReply:
        return self.later[-1] if self.later else NO_REPLY


class FtpStep(NamedTuple):
    """Holds commands that may each fail, and at most one use of a data connection after them."""

    commands: Sequence[bytes]
    path: bytes = b"/"  # absolute
    lists_with: bytes | None = None  # the command that lists the folder at `path`
    # If the file at `path` is fetched: what makes the head for it, once its bytes begin.
    head_of: Callable[[StepResult], Head] | None = None
    offset: int = 0
    asks_size: bool = True
