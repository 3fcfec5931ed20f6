"""A crawl's pages, for `for` and `async for`.

Handing pages from the crawl's thread to the caller's.

A page is committed as a row like any result, and the row is emptied once the caller has dealt
with it. So a stop or a kill loses no page, and only a few are ever in memory. While those few go
unread the crawl starts no request, though it finishes the ones under way.
"""

import threading
import weakref
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sitecomb.api.page import Page, pack, unpack
from sitecomb.api.run import Run, wait, wait_async
from sitecomb.api.summary import Summary
from sitecomb.api.taking import PageTaker
from sitecomb.api.watcher import Watcher
from sitecomb.common.errors import UsageError
from sitecomb.config.job import Job
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.observer import Progress
from sitecomb.engine.output.base import Backpressure, Output
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.results import Results
from sitecomb.store.state import Result

PAGES_AHEAD = 128
_CHARACTERS_AHEAD = 8 << 20


@dataclass(frozen=True, kw_only=True)
class PageRows(PageTaker):
    name = "pages"

    _backpressure: Backpressure = field(default_factory=Backpressure)

    @property
    def backpressure(self) -> Backpressure:
        return self._backpressure

    def row(self, page: Page) -> str:
        return pack(page)

    def main_text(self, content: Content) -> str | None:
        """Return the text in the page's row, by which a refresh tells an edit from new markup."""
        row = content.kept(self.cache_key)
        return unpack(row).text if row else None


class Feed(Watcher):
    _results: Results

    def __init__(self, output: PageRows) -> None:
        super().__init__()
        self._output = output
        self._changed = threading.Condition()
        self._ready: deque[tuple[Result, Any]] = deque()  # each with its change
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
            result, change = self._ready.popleft()
            self._in_hand = result.url
            self._size -= len(result.data)
        return replace(unpack(result.data), change=change)

    def end(self) -> None:
        with self._changed:
            self._has_ended = True
            self._announce()

    def begin(self, crawl: Crawl) -> None:
        self._results = crawl.results(self._output)
        self._has_history = crawl.plan.keeps_history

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
                versions = self._results.state.versions
                change = versions.change_of(result.url) if self._has_history else None
                self._ready.append((result, change))
                self._size += len(result.data)
            self._output.backpressure.is_on = self._is_full
            if self._ready:
                self._announce()

    def _announce(self) -> None:
        news, self._news = self._news, None
        if news:
            news.set_result(None)


class Pages:
    """Pages as they finish. The crawl starts with the loop, and stops however that is left."""

    def __init__(self, job: Job, others: Sequence[Output], rows: PageRows) -> None:
        self._feed = Feed(rows)
        self._run = Run(job, [*others, rows], self._feed)
        self._is_used = False

    def __iter__(self) -> Iterator[Page]:
        return self._start()

    def __aiter__(self) -> AsyncIterator[Page]:
        return self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_used = True
        await self._run.close_async()

    def close(self) -> None:
        """Stop the crawl, and wait until its state is saved. Safe from any thread."""
        self._is_used = True
        self._run.close()

    @property
    def summary(self) -> Summary:
        """How the crawl went, once the loop has ended."""
        if self._run.summary is None:
            raise UsageError("there is no summary until the loop over the pages has ended")
        return self._run.summary

    def _start(self) -> "_Cursor":
        if self._is_used:
            raise UsageError("these pages have been read or closed; start another crawl")
        self._is_used = True
        feed = self._feed
        self._run.ended.add_done_callback(lambda _: feed.end())
        cursor = _Cursor(feed, self._run)
        self._run.start()
        return cursor


class _Cursor:
    """Only the loop holds it, so leaving the loop ends the crawl.

    An async generator would be closed some time later, if its event loop still ran.
    """

    def __init__(self, feed: Feed, run: Run) -> None:
        self._feed, self._run = feed, run
        weakref.finalize(self, run.close)

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __next__(self) -> Page:
        try:
            while isinstance(taken := self._feed.take(), Future):
                wait(taken)
        except BaseException:
            self._run.close()
            raise
        return taken or self._end(StopIteration)

    async def __anext__(self) -> Page:
        import asyncio

        try:
            # Or a full feed would keep every other task waiting.
            await asyncio.sleep(0)
            while isinstance(taken := self._feed.take(), Future):
                await wait_async(taken)
        except BaseException:
            await self._run.close_async()
            raise
        return taken or self._end(StopAsyncIteration)

    def _end(self, signal: type[Exception]) -> Page:
        self._run.close()
        self._run.outcome()
        raise signal
