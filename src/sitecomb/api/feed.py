"""Handing pages from the crawl's thread to the caller's.

A page is committed as a row like any result, and the row is emptied once the caller has dealt
with it. So a stop or a kill loses no page, and only a few are ever in memory. While those few go
unread the crawl starts no request, though it finishes the ones under way.
"""

import threading
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

from sitecomb.api.page import Page, pack, unpack
from sitecomb.api.taking import PageTaker
from sitecomb.api.watcher import Watcher
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.observer import Progress
from sitecomb.engine.results import Results
from sitecomb.outputs.base import Valve
from sitecomb.store.state import Result

PAGES_AHEAD = 128
_CHARACTERS_AHEAD = 8 << 20


@dataclass(frozen=True, kw_only=True)
class PageRows(PageTaker):
    name = "pages"

    _valve: Valve = field(default_factory=Valve)

    @property
    def valve(self) -> Valve:
        return self._valve

    def row(self, page: Page) -> str:
        return pack(page)


class Feed(Watcher):
    _results: Results

    def __init__(self, output: PageRows) -> None:
        super().__init__()
        self._output = output
        self._changed = threading.Condition()
        self._ready: deque[Result] = deque()
        self._size = 0
        self._in_hand: str | None = None
        self._handled: list[str] = []
        self._news: Future[None] | None = None
        self._is_stopped = self._has_ended = False

    def take(self) -> Page | Future[None] | None:
        """The next page, something to wait on before asking again, or None at the end.

        Asking shows that the caller has dealt with the page before.
        """
        with self._changed:
            if self._in_hand:
                self._handled.append(self._in_hand)
                self._in_hand = None
            self._changed.notify()
            if self._is_stopped or (self._has_ended and not self._ready):
                return None
            if not self._ready:
                news = self._news = self._news or Future()
                if not news.running():
                    news.set_running_or_notify_cancel()
                return news
            result = self._ready.popleft()
            self._in_hand = result.url
            self._size -= len(result.data)
        return unpack(result.data)

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._announce()

    def begin(self, crawl: Crawl) -> None:
        self._results = crawl.results(self._output)

    def step(self, final: bool) -> None:
        self._exchange(final=final)

    def progress(self, progress: Progress) -> None:
        # Nothing is committed while the valve is shut.
        self._exchange(final=False)

    def finish(self, crawl: Crawl) -> None:
        with self._changed:
            while True:
                self._exchange(final=True)
                if not (self._ready or self._in_hand):
                    return
                if self._is_stopped:
                    crawl.leave_unfinished()
                    return
                self._changed.wait()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
            self._announce()

    @property
    def _is_full(self) -> bool:
        return len(self._ready) >= PAGES_AHEAD or self._size >= _CHARACTERS_AHEAD

    def _exchange(self, *, final: bool) -> None:
        with self._changed:
            if self._handled:
                self._results.discard(self._handled)
                self._handled.clear()
            new = (result for result in self._results.new(final=final) if result.data)
            while not self._is_full and (result := next(new, None)):
                self._ready.append(result)
                self._size += len(result.data)
            self._output.valve.is_shut = self._is_full
            if self._ready:
                self._announce()

    def _announce(self) -> None:
        news, self._news = self._news, None
        if news:
            news.set_result(None)
