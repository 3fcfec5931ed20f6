"""Responses that pages share, so that each costs one request a crawl."""

from collections import OrderedDict
from typing import NamedTuple

from sitecomb.model import Capture
from sitecomb.net.browser.messages import Reply

CACHE_BYTES = 100_000_000
_OVERHEAD = 4_000  # of an entry, so that the number of empty ones is bounded too


class Key(NamedTuple):
    url: str
    method: str = "GET"
    # Data may depend on the headers that a script sends. Code has none here.
    lines: tuple[bytes, ...] = ()
    body: bytes = b""


class Response(NamedTuple):
    capture: Capture
    reply: Reply

    @property
    def weight(self) -> int:
        return _OVERHEAD + self.capture.size + len(self.reply.body)


class Cache:
    """What was used least recently goes first."""

    def __init__(self, most_bytes: int = CACHE_BYTES) -> None:
        self._responses: OrderedDict[Key, Response] = OrderedDict()
        self._room = most_bytes

    def get(self, key: Key) -> Response | None:
        if key in self._responses:
            self._responses.move_to_end(key)
        return self._responses.get(key)

    def put(self, key: Key, response: Response) -> None:
        if earlier := self._responses.pop(key, None):
            self._room += earlier.weight
        self._responses[key] = response
        self._room -= response.weight
        while self._room < 0:
            self._room += self._responses.popitem(last=False)[1].weight
