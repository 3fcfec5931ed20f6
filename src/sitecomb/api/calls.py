"""One call for each command, with that command's options and defaults."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, Generic, Literal, TypeVar, Unpack, overload

from sitecomb.api import keywords, results
from sitecomb.api.job import Job
from sitecomb.api.pages import Pages
from sitecomb.api.readers import Reader, ReadingGrep, snapshot
from sitecomb.api.results import Chunk, Hit, ListedFile, MapEntry, Results, SavedFile, TextRecord
from sitecomb.api.run import Run
from sitecomb.api.settings import JOB_KEYS, Seeds, Source, as_in_a_file, listed, sources_in, urls_in
from sitecomb.api.summary import Summary
from sitecomb.api.watcher import Watcher
from sitecomb.common.errors import OptionError
from sitecomb.config import job as engine
from sitecomb.config.options import options_of
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.feature import Feature
from sitecomb.engine.output.base import Output
from sitecomb.engine.output.results import Results as Rows
from sitecomb.jobs.registry import job_for
from sitecomb.outputs.archive.output import Archive
from sitecomb.outputs.check.finding import Finding
from sitecomb.outputs.endings import with_format
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.grep.output import Grep
from sitecomb.outputs.mirror.dry_run.results import PlannedFile, planned_files
from sitecomb.outputs.mirror.output import Files
from sitecomb.outputs.site_map import SiteMap
from sitecomb.outputs.text.output import MainText

T = TypeVar("T")
OutputT = TypeVar("OutputT", bound=Output)


def crawl(
    seeds: Seeds | Iterable[Source],
    *,
    readers: Iterable[Reader] = (),
    **options: Unpack[keywords.Options],
) -> Pages:
    """Pages and documents as they finish, for `for` or `async for`."""
    return Job(seeds, readers=readers, **as_in_a_file(options, JOB_KEYS)).pages()


def list_files(seeds: Seeds, **options: Unpack[keywords.ListCall]) -> Results[ListedFile]:
    """Find files; download nothing."""
    return _collect(*_build(FileList, options, seeds), results.listed_files)


def get(seeds: Seeds, **options: Unpack[keywords.GetCall]) -> Results[SavedFile]:
    """Download files, or mirror a site. The same call again resumes or refreshes."""
    job, files = _build(Files, options, seeds)
    return _collect(job, files, partial(results.saved_files, files))


def dry_run(seeds: Seeds, **options: Unpack[keywords.GetCall]) -> Results[PlannedFile]:
    """Say what `get` with these options would fetch and delete, and change nothing."""
    return _collect(*_build(Files, {**options, "dry_run": True}, seeds), planned_files)


def grep(
    keyword: str | Iterable[str] | PathLike[str],
    seeds: Source | Iterable[Source],
    *,
    readers: Iterable[Reader] = (),
    **options: Unpack[keywords.GrepCall],
) -> Results[Hit]:
    """Search pages and documents for a keyword, a list of terms, or those in a `Path`.

    A `Path` among the seeds is a file or folder on this machine.
    """
    is_list = isinstance(keyword, Iterable) and not isinstance(keyword, str | bytes)
    key = "term_file" if isinstance(keyword, PathLike) else "term" if is_list else "keyword"
    if key in options:
        raise OptionError(key, "the first argument already gives it")
    job, search = _build(Grep, options, *sources_in("search", seeds), **{key: keyword})
    search = ReadingGrep.of(search, snapshot(listed("readers", readers, Reader)))
    return _collect(job, search, partial(results.hits, search))


@overload
def text(
    seeds: Source | Iterable[Source],
    *,
    chunks: Literal[False] = False,
    **options: Unpack[keywords.TextCall],
) -> Results[TextRecord]: ...


@overload
def text(
    seeds: Source | Iterable[Source], *, chunks: Literal[True], **options: Unpack[keywords.TextCall]
) -> Results[Chunk]: ...


def text(
    seeds: Source | Iterable[Source], *, chunks: bool = False, **options: Unpack[keywords.TextCall]
) -> Results[TextRecord] | Results[Chunk]:
    """The main content of pages and documents. A `Path` is a file or folder on this machine."""
    job, output = _build(MainText, {**options, "chunks": chunks}, *sources_in("read", seeds))
    if output.chunks:
        return _collect(job, output, results.chunks)
    return _collect(job, output, results.text_records)


async def chunks_async(
    seeds: Source, features: Sequence[Feature], **options: Any
) -> Results[Chunk]:
    """Do as `text` with `chunks` does, with more features, in a task that can be cancelled."""
    job, output = _build(MainText, {**options, "chunks": True}, *sources_in("read", seeds))
    collector = _Collector(output, results.chunks)
    summary = await Run(job, [output], collector, features=features).complete_async()
    return Results(collector.items, summary)


def map_site(seeds: Seeds, **options: Unpack[keywords.MapCall]) -> Results[MapEntry]:
    """Every page with its assets, and what is broken."""
    job, site_map = _build(SiteMap, options, seeds)
    return _collect(job, site_map, partial(results.map_entries, site_map))


def check(
    seeds: Source | Iterable[Source], **options: Unpack[keywords.CheckCall]
) -> Results[Finding]:
    """Every broken reference, with its page and line. A `Path` is a build folder."""
    from sitecomb.outputs.check.output import Check, Findings

    job, output = _build(Check, options, *sources_in("check", seeds))
    return _collect(job, output, partial(Findings, output))


def archive(seeds: Seeds, **options: Unpack[keywords.ArchiveCall]) -> Summary:
    """Write WARC and WET files. `external` defaults to "assets", so that pages replay."""
    job, output = _build(Archive, options, seeds)
    return Run(job, [output]).complete()


def _build(
    kind: type[OutputT], options: Mapping[str, Any], seeds: Seeds, paths: object = (), **extra: Any
) -> tuple[engine.Job, OutputT]:
    own = options_of(kind)
    options = as_in_a_file(options, [*JOB_KEYS, *own])
    shared = {key: value for key, value in options.items() if key not in own}
    output = kind(
        **with_format(kind, {key: options[key] for key in own if key in options}), **extra
    )
    job = job_for([output], **shared, seeds=urls_in(seeds), paths=paths, may_be_empty=True)
    return job, output


class _Collector(Watcher, Generic[T]):
    def __init__(self, output: Output, read: Callable[[Rows], Iterable[T]]) -> None:
        super().__init__()
        self._output, self._read = output, read
        self.items: list[T] = []

    def finish(self, crawl: Crawl) -> None:
        self.items = list(self._read(crawl.results(self._output)))


def _collect(job: engine.Job, output: Output, read: Callable[[Rows], Iterable[T]]) -> Results[T]:
    collector = _Collector(output, read)
    summary = Run(job, [output], collector, may_replace=True).complete()
    return Results(collector.items, summary)
