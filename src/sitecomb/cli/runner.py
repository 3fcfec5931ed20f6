"""Running any command: signals, the display, the summary and the exit code."""

import errno
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from sitecomb.cli.closing import Closing, report
from sitecomb.cli.display import Display
from sitecomb.engine.crawl import Crawl, open_crawl
from sitecomb.errors import StorageError
from sitecomb.job import Job
from sitecomb.outputs.base import Output

_CLOSED_PIPE = 141
_READER_GONE = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
_ENOUGH_FILES = 4_096


def run(
    job: Job, output: Output, values: dict[str, Any], drive: Callable[[Crawl, Display], Closing]
) -> int:
    """`drive` runs the crawl and shows its results."""
    display = Display(verbose=values["verbose"], quiet=values["quiet"])
    signals: list[int] = []
    # A crawl makes many small objects and almost no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    _allow_more_files()
    try:
        with _signals(signals) as forward, open_crawl(job, [output], display) as crawl:
            forward(crawl)
            try:
                closing = drive(crawl, display)
            finally:
                display.stop()
            summary = crawl.summary()
    except OSError as error:
        # Or Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno in _READER_GONE:
            return _CLOSED_PIPE
        raise StorageError(f"cannot write the results: {error.strerror}") from None
    can_resume = bool(job.state or output.destination)
    report(summary, job, display, closing, interrupted=bool(signals), can_resume=can_resume)
    return 128 + signals[0] if signals else max(summary.exit_code, closing.exit_code)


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
    """The first Ctrl-C or SIGTERM ends the crawl in good order; a second ends it at once."""
    crawls: list[Crawl] = []

    def handle(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) > 1 or not crawls:
            raise SystemExit(128 + number)
        crawls[0].interrupt()

    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield crawls.append
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
