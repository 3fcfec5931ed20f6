"""Running any command: signals, the display, the summary and the exit code."""

import gc
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.cli.closing import report
from sitecomb.cli.display import Display
from sitecomb.cli.stdout import ReaderGone
from sitecomb.config.job import Job
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.output.base import Output, Writer, targets_of
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.jobs.crawls import open_crawl
from sitecomb.jobs.registry import write_empty_results
from sitecomb.store.database import LeaseLost

if TYPE_CHECKING:
    from sitecomb.api.summary_file import Closing

_ENOUGH_FILES = 4_096
_READER_GONE = 141
_HANG_UP = getattr(signal, "SIGHUP", None)
# Windows sends no SIGTERM: a program there stops another with Ctrl-Break.
_STOPS = {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGINT)}


class RunEnding(NamedTuple):
    exit_code: int
    error: str | None = None  # why the crawl had to stop


def run(
    job: Job,
    outputs: Sequence[Output],
    display: Display,
    *,
    may_replace: bool = True,
    writer_for: Callable[[Output, Results, Sink], Writer | None] = lambda *_: None,
) -> RunEnding:
    """Run a job to its end, and sum it up on the display and in its summary file."""
    if job.summary is None:
        return _run(job, outputs, display, None, may_replace, writer_for)
    from sitecomb.api.summary_file import summary_file

    with summary_file(job, outputs) as closing:
        try:
            ending = _run(job, outputs, display, closing, may_replace, writer_for)
        except ReaderGone:
            closing.exit_code = _READER_GONE
            raise
        closing.exit_code = ending.exit_code
    return ending


def _run(
    job: Job,
    outputs: Sequence[Output],
    display: Display,
    closing: "Closing | None",
    may_replace: bool,
    writer_for: Callable[[Output, Results, Sink], Writer | None],
) -> RunEnding:
    if job.is_empty:
        return RunEnding(
            write_empty_results(outputs, display, may_create=may_replace, stream=display.sink())
        )
    signals: list[int] = []
    # What has been imported stays, so no collection need look at it again.
    gc.freeze()
    _allow_more_files()
    try:
        with _signals(signals) as forward, open_crawl(job, outputs, display) as crawl:
            forward(crawl)
            try:
                closings = crawl.run(
                    writer_for=writer_for,
                    on_commit=lambda final: display.stop() if final else None,
                    may_replace=may_replace,
                    stream=display.sink(has_hung_up=lambda: _HANG_UP in signals),
                )
            except ReaderGone:
                # It has had all that it wanted. Only a file would need the pass to be resumed.
                if not targets_of(outputs):
                    crawl.conclude()
                raise
            finally:
                display.stop()
            summary = crawl.summary()
            if closing:
                closing.sum_up(summary, crawl.results(outputs[0]), was_stopped=bool(signals))
    except LeaseLost as error:
        if not signals:
            raise
        # The database is away, so there is nothing to sum up.
        display.error(f"Interrupted: {error}")
        return RunEnding(128 + signals[0])
    can_resume = bool(job.state) or any(output.home for output in outputs)
    report(summary, job, display, closings, interrupted=bool(signals), can_resume=can_resume)
    code = max(summary.exit_code, *(each.exit_code for each in closings))
    return RunEnding(128 + signals[0] if signals else code, summary.error)


def _allow_more_files() -> None:
    """macOS starts a process with 256, which would hold --concurrency down."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _ENOUGH_FILES if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextmanager
def _signals(received: list[int]) -> Iterator[Callable[[Crawl], None]]:
    """The first signal ends the crawl in good order; a further Ctrl-C or SIGTERM, at once."""
    crawls: list[Crawl] = []

    def handle(number: int, _frame: object) -> None:
        if received and number == _HANG_UP:
            # A terminal that closes sends one through the shell, and another through the kernel.
            return
        received.append(number)
        if len(received) > 1 or not crawls:
            raise SystemExit(128 + number)
        crawls[0].interrupt()

    stops = set(_STOPS)
    # nohup starts a program with it ignored.
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:
        stops.add(_HANG_UP)
    previous = {number: signal.signal(number, handle) for number in stops}
    try:
        yield crawls.append
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
