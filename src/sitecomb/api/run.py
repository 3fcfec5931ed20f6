"""One run of a job from Python.

The crawl gets a thread of its own. Its timers then keep running whatever the caller does, an event
loop is never held up, and KeyboardInterrupt lands in a wait, never in the middle of a commit.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent import futures

from sitecomb.api.summary import Summary
from sitecomb.api.summary_file import INTERRUPTED, Closing, summary_file
from sitecomb.api.watcher import Watcher
from sitecomb.common.errors import CrawlError
from sitecomb.common.units import printable
from sitecomb.config.job import Job
from sitecomb.engine.feature import Feature
from sitecomb.engine.output.base import Output
from sitecomb.jobs.crawls import open_crawl
from sitecomb.jobs.registry import write_empty_results

# Windows does not break a wait for Ctrl-C.
_NAP = 0.2


class Run:
    def __init__(
        self,
        job: Job,
        outputs: Sequence[Output],
        watcher: Watcher | None = None,
        *,
        may_replace: bool = False,
        features: Sequence[Feature] = (),
    ) -> None:
        self._job, self._outputs, self._may_replace = job, outputs, may_replace
        self._watcher, self._features = watcher or Watcher(), features
        self._interrupt: Callable[[], None] = lambda: None
        self._is_stopped = False
        self._thread = threading.Thread(target=self._work, name="sitecomb", daemon=True)
        self.summary: Summary | None = None
        self.ended: futures.Future[None] = futures.Future()
        # So that it cannot be cancelled along with a task that awaits it.
        self.ended.set_running_or_notify_cancel()
        self._error: BaseException | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Make it end soon, with all that is done committed. Safe from any thread."""
        self._is_stopped = True
        self._interrupt()
        self._watcher.stop()

    def close(self) -> None:
        """Stop it if it is running, and leave no thread or process behind."""
        if self._thread.is_alive():
            if not self.ended.done():
                self.stop()
            # The garbage collector may call this on any thread.
            if self._thread is not threading.current_thread():
                self._thread.join()

    async def close_async(self) -> None:
        try:
            if self._thread.is_alive() and not self.ended.done():
                self.stop()
                await wait_async(self.ended)
        finally:
            self.close()

    def outcome(self) -> Summary:
        """Of a run that has ended."""
        if self._error:
            raise self._error
        assert self.summary
        return self.summary

    def complete(self) -> Summary:
        try:
            self.start()
            wait(self.ended)
        finally:
            self.close()
        return self.outcome()

    async def complete_async(self) -> Summary:
        try:
            self.start()
            await wait_async(self.ended)
        finally:
            await self.close_async()
        return self.outcome()

    def _work(self) -> None:
        try:
            with summary_file(self._job, self._outputs) as closing:
                self._execute(closing)
        except BaseException as error:
            self._error = error
            if self._is_stopped:
                # Nobody is waiting to have it raised.
                self._watcher.error(f"sitecomb: error: {error}")
        self.ended.set_result(None)

    def _execute(self, closing: Closing) -> None:
        watcher = self._watcher
        if self._job.is_empty:
            code = write_empty_results(self._outputs, watcher, may_create=self._may_replace)
            self.summary, closing.exit_code = closing.summary, code
            return
        parts = self._job, self._outputs, watcher, self._features
        with open_crawl(*parts, on_opening=self._stop_by) as crawl:
            self._stop_by(crawl.interrupt)
            watcher.begin(crawl)
            outputs = crawl.run(on_commit=watcher.step, may_replace=self._may_replace)
            for output in outputs:
                watcher.note(output.headline)
            watcher.finish(crawl)
            ending, results = crawl.summary(), crawl.results(self._outputs[0])
            closing.sum_up(ending, results, was_stopped=self._is_stopped)
            self.summary = closing.summary
        if closing.error:
            raise CrawlError(printable(closing.error))
        code = max([ending.exit_code, *(output.exit_code for output in outputs)])
        closing.exit_code = INTERRUPTED if self._is_stopped else code
        watcher.tell_the_rest(ending)

    def _stop_by(self, interrupt: Callable[[], None]) -> None:
        """From now on; and at once, if the stop has come already."""
        self._interrupt = interrupt
        if self._is_stopped:
            interrupt()


def wait(future: futures.Future[None]) -> None:
    while not futures.wait([future], _NAP).done:
        pass


async def wait_async(future: futures.Future[None]) -> None:
    import asyncio

    await asyncio.wrap_future(future)
