"""The registry of outputs, and how every front end puts a job together with them."""

import os
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from sitecomb.common.errors import OptionError
from sitecomb.common.model import ExitCode
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Output
from sitecomb.engine.output.result_files import Sink, check_writable, replacing

# By the name of the command and of the job file's table. A command imports only its own.
OUTPUTS = {
    "list": "sitecomb.outputs.file_list:FileList",
    "get": "sitecomb.outputs.mirror.output:Files",
    "grep": "sitecomb.outputs.grep.output:Grep",
    "text": "sitecomb.outputs.text.output:MainText",
    "map": "sitecomb.outputs.site_map:SiteMap",
    "check": "sitecomb.outputs.check.output:Check",
    "archive": "sitecomb.outputs.archive.output:Archive",
}


def output_kind(name: str) -> type[Output]:
    """Import the output of that name."""
    module, _, member = OUTPUTS[name].partition(":")
    kind: type[Output] = getattr(import_module(module), member)
    return kind


def job_for(outputs: Sequence[Output], **values: Any) -> Job:
    """Make the job for these outputs, with their defaults for the options that are left out."""
    for output in outputs:
        output.check_place()
        values = {**output.job_defaults, **values}
    job, places = Job(**values), places_of(outputs)
    check_apart(places)
    if job.paths and job.state and not any(output.reports_failures for output in outputs):
        raise OptionError("state", "local files are read afresh each time, with no state")
    for output in outputs:
        output.check_job(job, outputs)
        if job.paths and not output.takes_local_files:
            raise OptionError("seeds", f"{output.name} takes URLs, not files on this machine")
    for place in places:
        if os.path.realpath(place) in map(os.path.realpath, job.paths):
            raise OptionError("output", f"{place} is also a file to search")
    return job


def places_of(outputs: Iterable[Output]) -> list[Path]:
    return list(filter(None, (output.home or output.result_file for output in outputs)))


def check_apart(places: Sequence[Path]) -> None:
    if len(set(map(os.path.realpath, places))) < len(places):
        raise OptionError("output", "two results would be written to the same place")


def targets_of(outputs: Iterable[Output]) -> list[Path]:
    """Return the files that results are written to. `-` is standard output, and none of them."""
    return [file for output in outputs if (file := output.result_file) and file != Path("-")]


def write_empty_results(
    outputs: Sequence[Output], observer: Observer, *, may_create: bool, stream: Sink | None = None
) -> ExitCode:
    """Write the results of a job with no seeds, but over no file that exists.

    No state is opened, as a pass with no seeds would replace the last one's queue and indexes. A
    job may not create a file either, as its next run would take that for the user's.
    """
    for output in outputs:
        target = next(iter(targets_of([output])), None)
        if target is None:
            if stream:
                stream.write(output.empty_result())
        elif os.path.isfile(target):
            observer.error(f"{target} is left as it was")
        elif may_create:
            check_writable(target)
            with replacing(target) as file:
                file.write(output.empty_file())
    observer.note("0 files: the list of URLs is empty")
    return max(output.code_when_empty for output in outputs)
