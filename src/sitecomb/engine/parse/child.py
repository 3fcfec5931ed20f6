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
_started_early: list["Child"] = []


class Child:
    """Runs one parser process."""

    def __init__(self, *preloaded: str) -> None:
        self._process = start_module(
            "sitecomb.engine.parse.process", {**_KEEP_MEMORY, **os.environ}, *preloaded
        )
        self.extension = 0.0  # the seconds by which it has moved the last message's deadline
        self.member: tuple[str, ...] = ()  # the path of the member that it was last reading
        self.member_since = 0.0
        if sys.platform == "linux" and self._process.stdin:
            import fcntl

            # Room for a whole batch spares a context switch for every 64 kB of it.
            with suppress(OSError):
                fcntl.fcntl(self._process.stdin, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def ask(self, message: object) -> Any:
        """Send a message, and return the reply, or None if the child is gone."""
        assert self._process.stdin
        assert self._process.stdout
        self.extension, self.member = 0.0, ()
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
    """Return the child that was started early, or else start one."""
    return _started_early.pop() if _started_early else Child()


@contextmanager
def head_start(*modules: str) -> Iterator[None]:
    """Have the next child load its modules, and these, while this process loads its own."""
    # The pool will meet the same error, and report it.
    with suppress(OSError):
        _started_early.append(Child(*modules))
    try:
        yield
    finally:
        while _started_early:
            _started_early.pop().close()
