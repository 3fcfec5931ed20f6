"""Running a crawl with a writer for each of its outputs."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.writers.base import OutputSummary, Stage, Writer
from sitecomb.engine.writers.folders import FolderWriter
from sitecomb.observer import Observer
from sitecomb.outputs.base import Output
from sitecomb.outputs.result_files import Sink, check_writable, file_sink

WriterFor = Callable[[Output, Stage], Writer]


def targets(outputs: Sequence[Output]) -> list[Path]:
    return list(filter(None, map(_target, outputs)))


def check_targets(outputs: Sequence[Output]) -> None:
    for target in targets(outputs):
        check_writable(target)


def write_results(
    crawl: Crawl,
    observer: Observer,
    writer_for: WriterFor,
    on_commit: Callable[[bool], None],
    *,
    may_replace: bool,
    stream: Sink | None = None,
) -> list[OutputSummary]:
    """An output that names no file is written to `stream`, if there is one.

    `on_commit` is told whether it was the last.
    """
    writers = []
    with ExitStack() as stack:
        for output in crawl.plan.outputs:
            sink = stream
            if target := _target(output):
                opened = file_sink(target, crawl, observer, may_replace=may_replace)
                sink = stack.enter_context(opened)
            if sink:
                writers.append(writer_for(output, Stage(crawl, observer, sink)))
        for final in crawl.run():
            on_commit(final)
            for writer in writers:
                writer.step(final)
    return [writer.closing() for writer in writers]


def usual_writer(output: Output, stage: Stage) -> Writer:
    if output.home:
        return FolderWriter(output, stage)
    from sitecomb.engine.writers.file_list import ListWriter
    from sitecomb.engine.writers.grep import GrepWriter
    from sitecomb.engine.writers.site_map import MapWriter

    kinds: dict[str, Callable[..., Writer]] = {
        "list": ListWriter,
        "grep": GrepWriter,
        "map": MapWriter,
    }
    return kinds[output.name](output, stage)


def _target(output: Output) -> Path | None:
    return None if output.result_file == Path("-") else output.result_file
