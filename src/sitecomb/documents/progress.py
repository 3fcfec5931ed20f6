"""Tells the pool which member of a container a parser process is reading.

If the process crashes or hangs there, the next one is told to leave that member out. Outside a
parser process nobody listens, and no member is left out.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

MemberPath = tuple[str, ...]

left_out: dict[MemberPath, str] = {}
"""The members that have cost a process, each with the reason to report."""

_listeners: list[Callable[[MemberPath], None]] = []
_current: MemberPath = ()


def on_member(listener: Callable[[MemberPath], None]) -> None:
    """Have `listener` called with the path of what is being read, whenever that changes."""
    _listeners.append(listener)


@contextmanager
def reading(path: MemberPath) -> Iterator[None]:
    """Blame that member for a crash or a hang inside the block."""
    outer = _current
    _announce(path)
    # No `finally`: an abandoned reader is closed by the collector, perhaps in the midst of a reply.
    yield
    _announce(outer)


@contextmanager
def optional_step(name: str) -> Iterator[bool]:
    """Blame a step that the file can be read without. Gives False if it has cost a process."""
    path = (*_current, f"\0{name}")  # which no member is called
    with reading(path):
        yield path not in left_out


def _announce(path: MemberPath) -> None:
    global _current
    _current = path
    for listener in _listeners:
        listener(path)
