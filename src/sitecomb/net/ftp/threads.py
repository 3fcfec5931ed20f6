"""Gives each FTP handle a thread, and brings what must be decided back to the crawl's own.

libcurl blocks while it waits for the reply that ends an FTP transfer, and for the one to QUIT. On
the multi interface, that would hold up every other transfer for a round trip, or a whole timeout.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import TypeVar, cast

import pycurl

_T = TypeVar("_T")


class LoopCalls:
    """Holds the calls that other threads want made on the crawl's."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._calls = SimpleQueue[Callable[[], None]]()

    def post(self, call: Callable[[], None]) -> None:
        self._calls.put(call)
        self._wake()

    def result_of(self, call: Callable[[], _T]) -> _T:
        """Have the call made, and wait for its result. It must not raise."""
        result = SimpleQueue[_T]()
        self.post(lambda: result.put(call()))
        return result.get()

    def make_all(self) -> None:
        """Make only those that are waiting now, or a fast download could keep the loop here."""
        for _ in range(self._calls.qsize()):
            self._calls.get()()

    def make_next(self, until: float) -> None:
        with suppress(Empty):
            self._calls.get(timeout=max(0.0, until - perf_counter()))()


class HandleThread:
    """Runs one handle's operations in turn. The handle keeps its own connection between them."""

    def __init__(self, curl: pycurl.Curl, calls: LoopCalls) -> None:
        self._curl, self._calls = curl, calls
        self._orders = SimpleQueue[Callable[[int, str], None] | None]()
        # A server that has gone silent must not keep the program from ending.
        self._thread = threading.Thread(target=self._work, name="ftp", daemon=True)
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def perform(self, then: Callable[[int, str], None]) -> None:
        """Start what the handle is set up for. `then` gets libcurl's code and message."""
        self._orders.put(then)

    def close(self) -> None:
        """Close the handle once it is free, and end the thread."""
        self._orders.put(None)

    def _work(self) -> None:
        while then := self._orders.get():
            code, message = 0, ""
            try:
                self._curl.perform()
            except pycurl.error as error:
                code, message = cast(tuple[int, str], error.args)
            self._calls.post(partial(then, code, message))
        self._curl.close()
