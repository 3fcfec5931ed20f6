"""Starts a parser process, and talks to it through pipes.

It is a plain `python -m` subprocess. `multiprocessing` would import the user's `__main__`, and
cannot replace a single child. This module imports little, so that a command can start a child
before it has loaded the engine.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from sitecomb.engine.parse.subprocesses import start_module

PIPE_BYTES = 1 << 20
# glibc would give each large tree's memory back to the system, and fault it in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(4 << 20), "MALLOC_TRIM_THRESHOLD_": str(32 << 20)}
_MOST_IDLE, _MOST_MESSAGES = 2, 500
_idle: list["Child"] = []  # started early, or left by a crawl that has ended
_reusing: list[None] = []  # an item for each open `reusing_children`


class Child:
    """Runs one parser process."""

    def __init__(self, *preloaded: str) -> None:
        self._process = start_module(
            "sitecomb.engine.parse.start", {**_KEEP_MEMORY, **os.environ}, *preloaded
        )
        self.extension = 0.0  # the seconds by which it has moved the last message's deadline
        self.member: tuple[str, ...] = ()  # the path of the member that it was last reading
        self.member_since = 0.0
        self.messages = 0
        if sys.platform == "linux" and self._process.stdin:
            import fcntl

            # Room for a whole batch spares a context switch for every 64 kB of it.
            with suppress(OSError):
                fcntl.fcntl(self._process.stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def ask(self, message: object) -> Any:
        """Send a message, and return the reply, or None if the child is gone."""
        assert self._process.stdin
        assert self._process.stdout
        self.extension, self.member, self.messages = 0.0, (), self.messages + 1
        try:
            self._process.stdin.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._process.stdin.flush()
            while isinstance(reply := pickle.load(self._process.stdout), float | tuple):
                if isinstance(reply, float):
                    self.extension += reply
                else:
                    self.member, self.member_since = reply, monotonic()
            return reply
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def kill(self) -> None:
        """Kill the process, which ends an `ask` that waits on another thread."""
        self._process.kill()

    def close(self) -> None:
        """Kill the process, close its pipes and wait for it."""
        with suppress(OSError), self._process:
            self.kill()
        self._process.wait()


def new_child() -> Child:
    """Return a child that is idle, or else start one."""
    with suppress(IndexError):
        return _idle.pop()
    return Child()


def is_reusing() -> bool:
    """Whether a child that has nothing to do is worth keeping for the next crawl."""
    return bool(_reusing)


def release(child: Child) -> None:
    """Keep an idle child for the next crawl, if that is wanted and it is not too old."""
    if _reusing and len(_idle) < _MOST_IDLE and child.messages < _MOST_MESSAGES:
        _idle.append(child)
    else:
        child.close()


@contextmanager
def head_start(*modules: str) -> Iterator[None]:
    """Have the next child load its modules, and these, while this process loads its own."""
    # The pool will meet the same error, and report it.
    with suppress(OSError):
        _idle.append(Child(*modules))
    try:
        yield
    finally:
        while _idle:
            _idle.pop().close()


@contextmanager
def reusing_children(*modules: str) -> Iterator[None]:
    """Pass children on from one crawl to the next, as starting one is most of a small crawl."""
    with head_start(*modules):
        _reusing.append(None)
        try:
            yield
        finally:
            _reusing.pop()
