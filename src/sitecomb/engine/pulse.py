"""Keeping requests going while the loop's one thread is busy with a commit or with renaming.

Those take milliseconds, or far more for a page of many links, and a connection whose answer has
come would stand idle for so long. A thread of their own would fight the network for the GIL.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import inf
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")


class Pulse:
    def __init__(self, attend: Callable[[], None]) -> None:
        self._attend = attend
        self._due = self._every = inf

    @contextmanager
    def beating(self, every: float) -> Iterator[None]:
        self._due, self._every = perf_counter() + every, every
        try:
            yield
        finally:
            self._due = inf

    def through(self, items: Iterable[T]) -> Iterable[T]:
        return items if self._due == inf else self._interleaved(items)

    def _interleaved(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            if perf_counter() >= self._due:
                self._attend()
                self._due = perf_counter() + self._every
            yield item
