"""A crawl's pages, for `for` and `async for`."""

import weakref
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import Future
from typing import Self

from sitecomb.api.feed import Feed, PageRows
from sitecomb.api.page import Page
from sitecomb.api.run import Run, wait, wait_async
from sitecomb.api.summary import Summary
from sitecomb.errors import UsageError
from sitecomb.job import Job
from sitecomb.outputs.base import Output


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
