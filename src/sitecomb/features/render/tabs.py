"""Tracks each page in the browser, the requests that it waits for, and their cached answers."""

from collections import OrderedDict
from typing import NamedTuple

from sitecomb.common.model import Capture, Task
from sitecomb.features.render.browser.messages import Reply

MOST_REQUESTS = 500
_OWN_BYTES = 10_000_000
CACHE_BYTES = 100_000_000
_OVERHEAD = 4_000  # of an entry, so that the number of empty ones is bounded too


class Key(NamedTuple):
    """Identifies a request in the caches."""

    url: str
    method: str = "GET"
    # Data may depend on the headers that a script sends. Code has none here.
    lines: tuple[bytes, ...] = ()
    body: bytes = b""


class CachedResponse(NamedTuple):
    """Holds an answer as it was sent, and as the browser gets it."""

    capture: Capture
    reply: Reply

    @property
    def weight(self) -> int:
        """This many bytes of a cache are taken by it."""
        return _OVERHEAD + self.capture.size + len(self.reply.body)


class Cache:
    """Keeps responses up to a size, and drops the least recently used first."""

    def __init__(self, most_bytes: int = CACHE_BYTES) -> None:
        self._responses: OrderedDict[Key, CachedResponse] = OrderedDict()
        self._room = most_bytes

    def get(self, key: Key) -> CachedResponse | None:
        """Return the response for this request, if it is kept."""
        if key in self._responses:
            self._responses.move_to_end(key)
        return self._responses.get(key)

    def put(self, key: Key, response: CachedResponse) -> None:
        """Keep a response, and drop others until it fits."""
        if earlier := self._responses.pop(key, None):
            self._room += earlier.weight
        self._responses[key] = response
        self._room -= response.weight
        while self._room < 0:
            self._room += self._responses.popitem(last=False)[1].weight


class Call:
    """Stands for one request of the browser. Pages that want the same thing at once share it."""

    def __init__(self, key: Key, lines: tuple[bytes, ...]) -> None:
        self.key, self.lines = key, lines
        self.waiting: list[tuple[Visit, str]] = []
        self.is_queued = True

    @property
    def is_code(self) -> bool:
        """Whether it is for a script or a stylesheet, which is the same whoever asks."""
        return not self.key.lines

    @property
    def is_wanted(self) -> bool:
        """Whether a page still waits for it."""
        return any(not visit.is_over for visit, _ in self.waiting)


class Visit:
    """Tracks one page from its place in the browser's queue until its tab is closed."""

    def __init__(self, tab: int, task: Task, capture: Capture, *, is_suspect: bool = False) -> None:
        self.tab = tab
        self.task = task
        self.capture = capture
        self.is_suspect = is_suspect  # it was open when a browser was lost
        self.is_loading = self.is_over = False
        self.seconds = 0.0  # in its present stage, less what it waited for the pace
        self.progressed_at = 0.0  # of those seconds, when it was last scrolled or sent to a route
        self.data: set[str] = set()  # the URLs that its scripts fetched, if they are to be saved
        self.requests = 0
        self.awaits: set[Call] = set()
        # A page that polls is given its first answer again.
        self.answers = Cache(_OWN_BYTES)
        self.fault: str | None = None
        # The first thing that it had to do without. That is a fault if it stays empty.
        self.lack: str | None = None

    @property
    def is_over_limit(self) -> bool:
        """Whether the page has made too many requests."""
        return self.requests > MOST_REQUESTS

    def blame(self, fault: str) -> None:
        """Note why the page is not fully rendered, unless there is a reason already."""
        self.fault = self.fault or fault
