"""Lets a reader move the deadline of the parser process that it runs in.

The deadline is set by a file's size, which says little of the work in an archive or a scan.
Outside a parser process there is no deadline, and these calls do nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_listeners: list[Callable[[float], None]] = []


def on_extension(listener: Callable[[float], None]) -> None:
    """Have `listener` called with the seconds of each extension."""
    _listeners.append(listener)


def extend(seconds: float) -> None:
    """Move the deadline by that much."""
    for listener in _listeners:
        listener(seconds)


@contextmanager
def paused(longest: float) -> Iterator[None]:
    """Leave out of the count a wait that has a time limit of its own."""
    started = monotonic()
    extend(longest)
    try:
        yield
    finally:
        extend(monotonic() - started - longest)
