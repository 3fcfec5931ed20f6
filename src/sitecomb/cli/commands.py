"""Running `list` and `get`: each is a job, an output and a way to show the results."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sitecomb.cli.display import Display
from sitecomb.cli.flags import build, build_job
from sitecomb.cli.report import report
from sitecomb.cli.result_file import check_writable, replacing
from sitecomb.engine.crawl import Crawl, open_crawl
from sitecomb.engine.summary import ExitCode
from sitecomb.errors import StorageError
from sitecomb.job import Job
from sitecomb.outputs.base import Output
from sitecomb.outputs.file_list import FileList, Item
from sitecomb.outputs.files import Files

_CLOSED_PIPE = 141


def run_get(values: dict[str, Any]) -> int:
    files = build(Files, values)
    job = build_job(values, seeds_only=bool(values["urls"]) and values["depth"] is None)

    def download(crawl: Crawl, _: Display) -> None:
        for _commit in crawl.run():
            pass

    return _run(job, files, values, download, f"in {files.output}")


def run_list(values: dict[str, Any]) -> int:
    listing = build(FileList, values)
    job = build_job(values)
    target = listing.output if listing.output != Path("-") else None
    if target:
        check_writable(target)

    def stream(crawl: Crawl, display: Display) -> None:
        # `/a/index.html` may yet prove to be `/a/`, so it waits for the end.
        last = 0
        for _commit in crawl.run():
            results = list(crawl.results(listing, after=last))
            last = results[-1].id if results else last
            display.results([r.url for r in results if not r.url.endswith("/index.html")])
        for result in crawl.results(listing):
            if result.id > last or result.url.endswith("/index.html"):
                display.results([result.url])

    def write_sorted(crawl: Crawl, display: Display) -> None:
        for _commit in crawl.run():
            pass
        display.stop()
        items = (Item.of(r.url, r.data, r.listed) for r in crawl.results(listing, by_url=True))
        if target is None:
            listing.write(items, sys.stdout)
        elif crawl.summary().exit_code is ExitCode.STOPPED and target.is_file():
            display.note(f"{target} is left as it was")
        else:
            with replacing(target) as file:
                listing.write(items, file)

    streams = listing.format == "text" and target is None
    where = f"listed in {target}" if target else "listed"
    return _run(job, listing, values, stream if streams else write_sorted, where)


def _run(
    job: Job,
    output: Output,
    values: dict[str, Any],
    drive: Callable[[Crawl, Display], None],
    where: str,
) -> int:
    display = Display(verbose=values["verbose"], quiet=values["quiet"])
    signals: list[int] = []
    # A crawl makes many small objects and almost no cycles.
    gc.freeze()
    gc.set_threshold(50_000)
    try:
        with _signals(signals) as forward, open_crawl(job, [output], display) as crawl:
            forward(crawl)
            try:
                drive(crawl, display)
                sys.stdout.flush()
            finally:
                display.stop()
            summary = crawl.summary()
    except OSError as error:
        # Or Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _CLOSED_PIPE
        raise StorageError(f"cannot write the results: {error.strerror}") from None
    can_resume = bool(job.state or output.destination)
    report(summary, job, display, where, interrupted=bool(signals), can_resume=can_resume)
    return 128 + signals[0] if signals else summary.exit_code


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
