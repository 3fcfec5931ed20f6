"""A request made for the browser, from the site's queue to the end of its body."""

from collections.abc import Callable
from typing import Protocol

from sitecomb.engine.fetching.exchange import Exchange
from sitecomb.engine.fetching.sites import Errand, Site
from sitecomb.engine.rendering.cache import Key
from sitecomb.engine.rendering.visit import Visit
from sitecomb.model import Capture, Problem, Reason
from sitecomb.net.request import Request
from sitecomb.read import coding
from sitecomb.units import show_size

MOST_BYTES = 30_000_000


class Relaying(Protocol):
    timeout: float
    most_bytes: int

    def take(self, call: "Call", exchange: Exchange, now: float) -> None: ...
    def fail(self, call: "Call", problem: Problem) -> None: ...


class Call:
    """Pages that want the same thing at the same time wait for one call."""

    def __init__(self, key: Key, lines: tuple[bytes, ...], relay: Relaying) -> None:
        self.key = key
        self.lines = lines
        self.waiting: list[tuple[Visit, str]] = []
        self.is_queued = True
        self._relay = relay

    @property
    def is_code(self) -> bool:
        return not self.key.lines

    @property
    def is_wanted(self) -> bool:
        return any(not visit.is_over for visit, _ in self.waiting)

    def start(self, errand: Errand, site: Site, moved_on: Callable[[Exchange], None]) -> Exchange:
        self.is_queued = False
        method, body = self.key.method, self.key.body or None
        request = Request(errand.url, list(self.lines), method == "HEAD", method, body)
        relay = self._relay
        return _Relayed(errand, site, request, moved_on, relay.timeout, relay.most_bytes)

    def take(self, exchange: Exchange, now: float) -> None:
        self._relay.take(self, exchange, now)

    def fail(self, problem: Problem) -> None:
        self._relay.fail(self, problem)


class _Relayed(Exchange):
    def on_data(self, data: bytes) -> bool:
        assert self.errand.caller
        if self.received + len(data) > self._keep:
            self.problem = _too_large(self._keep)
        elif not self.errand.caller.is_wanted:
            self.problem = Problem(Reason.TIMEOUT, "no page waits for it any more")
        return super().on_data(data)


def decoded(capture: Capture, most: int) -> bytes | Problem:
    body = bytearray()
    try:
        for piece in coding.pieces(capture.body, coding.as_sent(capture)):
            body += piece
            if len(body) > most:
                return _too_large(most)
    except coding.CodingError as error:
        return Problem(Reason.UNREADABLE, str(error))
    return bytes(body)


def _too_large(most: int) -> Problem:
    return Problem(Reason.TOO_LARGE, f"over {show_size(most)}")
