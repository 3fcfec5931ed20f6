"""A job as users build it: a job file's keys as keywords, and code of their own."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self, Unpack, cast

from sitecomb.api.keywords import JobOptions, Options
from sitecomb.api.pages import PageRows, Pages
from sitecomb.api.readers import Reader, Readers, ReadingGrep, snapshot
from sitecomb.api.records import Output, Records
from sitecomb.api.run import Run
from sitecomb.api.settings import (
    JOB_KEYS,
    Seeds,
    Source,
    as_in_a_file,
    listed,
    path_of,
    sources_in,
    urls_in,
)
from sitecomb.api.summary import Summary
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.config import job as engine
from sitecomb.config.options import checked, folder
from sitecomb.engine.output import base
from sitecomb.engine.output.base import places_of
from sitecomb.jobs import jobfile
from sitecomb.jobs.registry import OUTPUTS, check_apart, job_for
from sitecomb.outputs.grep.output import Grep
from sitecomb.saved.kinds import FileKind, kind_of


class Job:
    """Where to crawl, and which results to take from that one pass.

    The keywords are those of a job file, with a dict for each table. Nothing is requested until
    `run` or `pages`, and each call of those resumes or refreshes the one before.
    """

    def __init__(
        self,
        seeds: Seeds | Iterable[Source],
        *,
        outputs: Iterable[Output] = (),
        readers: Iterable[Reader] = (),
        **options: Unpack[JobOptions],
    ) -> None:
        values = as_in_a_file(options, [*JOB_KEYS, "output", *OUTPUTS])
        seeds, paths = _sources(seeds)
        if any(name in values for name in OUTPUTS):
            job, results = jobfile.build(values | {"seeds": seeds}, Path.cwd(), {"paths": paths})
        else:
            if "output" in values:
                home = checked("output", folder, values.pop("output")).absolute()
                values.setdefault("state", None if paths else home / OWN_FOLDER)
            job, results = job_for([], **values, seeds=seeds, paths=paths, may_be_empty=True), []
        self._assemble(job, results, outputs, readers)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        outputs: Iterable[Output] = (),
        readers: Iterable[Reader] = (),
        **options: Unpack[Options],
    ) -> Self:
        """The job in a TOML file. Options given here win over the file's."""
        overrides = as_in_a_file(options, JOB_KEYS)
        job = cls.__new__(cls)
        job._assemble(*jobfile.load(path_of("path", path), overrides), outputs, readers)
        return job

    def run(self) -> Summary:
        """Crawl, and write the results."""
        return self._prepare().complete()

    async def run_async(self) -> Summary:
        """As `run`. Cancelling it stops the crawl, which can then be resumed."""
        return await self._prepare().complete_async()

    def pages(self) -> Pages:
        """As `run`, giving each page as it finishes."""
        if self._job.state and not self._job.state_folder:
            raise UsageError("one loop cannot take the pages of a shared crawl; use an Output")
        readers = snapshot(self._readers)
        rows = PageRows(**PageRows.settings(self._job, engine.Filters(), readers))
        return Pages(self._job, self._outputs(readers), rows)

    def _assemble(
        self,
        job: engine.Job,
        results: Sequence[base.Output],
        outputs: Iterable[Output],
        readers: Iterable[Reader],
    ) -> None:
        self._results = results
        self._own = listed("outputs", outputs, Output)
        self._readers = listed("readers", readers, Reader)
        files = [own._path for own in self._own]
        check_apart([*files, *places_of(results)])
        if len({file.name for file in files}) < len(files):
            raise OptionError("outputs", "two of their files have the same name")
        if files and not (job.state or job.paths):
            job = dataclasses.replace(job, state=files[0].parent / OWN_FOLDER / files[0].name)
        elif isinstance(job.state, Path):
            # The caller may change folders while the crawl runs.
            job = dataclasses.replace(job, state=job.state.absolute())
        self._job = job

    def _outputs(self, readers: Readers) -> list[base.Output]:
        results = [ReadingGrep.of(r, readers) if isinstance(r, Grep) else r for r in self._results]
        return [*results, *(Records.of(own, self._job, readers) for own in self._own)]

    def _prepare(self) -> Run:
        if not (self._results or self._own):
            raise UsageError("the job has no result; add one, such as get={}, or use pages()")
        return Run(self._job, self._outputs(snapshot(self._readers)))


def _sources(seeds: Seeds | Iterable[Source]) -> tuple[list[str], tuple[Path, ...]]:
    """Part URLs from local files. A lone `Path` lists URLs, unless it holds documents."""
    if isinstance(seeds, os.PathLike):
        place = path_of("seeds", seeds)
        is_local = os.path.isdir(place) or kind_of(str(place)) is not FileKind.DOCUMENT
    elif isinstance(seeds, Iterable) and not isinstance(seeds, str | bytes | Mapping):
        seeds = list(seeds)
        is_local = any(isinstance(each, os.PathLike) for each in seeds)
    else:
        is_local = False
    return sources_in("read", seeds) if is_local else (urls_in(cast(Seeds, seeds)), ())
