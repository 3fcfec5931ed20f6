"""Opens a port, and so an origin, for each site at each date when it is first needed."""

import selectors
import socket
import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from sitecomb.replay.date import Date
from sitecomb.replay.listener import BrowserRequest, PortListener
from sitecomb.saved.base import Response

# In the place of a saved origin: our own pages, and the pictures that one site shows of another.
OWN_PAGES, PICTURES = "own pages", "pictures"
# Each takes a file descriptor, of which macOS allows 256.
_MOST_PORTS = 150


class PortKey(NamedTuple):
    """Says what a port serves."""

    origin: str
    date: Date


class Ports:
    """Holds the listeners, for which one thread waits. The longest unused makes way if needed."""

    def __init__(
        self, answer: Callable[[PortKey, BrowserRequest], Response], note: Callable[[str], None]
    ) -> None:
        self._answer, self._note = answer, note
        self._listeners = OrderedDict[PortKey, PortListener]()
        self._pinned, self._lock, self._is_closed = set[PortKey](), threading.Lock(), False
        self._selector = selectors.DefaultSelector()
        self._waker, self._woken = socket.socketpair()
        self._selector.register(self._woken, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def open(self, key: PortKey, *, number: int = 0, is_pinned: bool = False) -> int:
        """Return the port's number. One that `is_pinned` stays open to the end."""
        with self._lock:
            if key not in self._listeners:
                if self._is_closed:
                    raise ConnectionAbortedError(0, "the server is closed")
                self._make_room()
                listener = PortListener(number, lambda request: self._on(key, request), self._note)
                self._listeners[key] = listener
                self._selector.register(listener, selectors.EVENT_READ, listener)
                self._waker.send(b".")
            self._listeners.move_to_end(key)
            self._pinned.update([key] * is_pinned)
            return self._listeners[key].port

    def number_of(self, key: PortKey) -> int | None:
        """Return the port's number, if it is open."""
        return listener.port if (listener := self._listeners.get(key)) else None

    def close(self) -> None:
        """Close them all."""
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
        self._waker.close()
        self._thread.join()
        for listener in self._listeners.values():
            listener.close()
        self._selector.close()
        self._woken.close()

    def _on(self, key: PortKey, request: BrowserRequest) -> Response:
        with self._lock, suppress(KeyError):
            self._listeners.move_to_end(key)
        return self._answer(key, request)

    def _make_room(self) -> None:
        if len(self._listeners) - len(self._pinned) >= _MOST_PORTS:
            unused = self._listeners.pop(next(k for k in self._listeners if k not in self._pinned))
            self._selector.unregister(unused)
            unused.close()

    def _accept(self) -> None:
        while not self._is_closed:
            # A listener may be closed while it is waited for.
            with suppress(OSError, ValueError):
                for ready, _ in self._selector.select():
                    if ready.data:
                        ready.data.handle_request()
                    else:
                        self._woken.recv(1_000)
