"""Lists the outputs and the features, and puts a job together with its outputs."""

import os
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from sitecomb.common.errors import OptionError
from sitecomb.common.model import ExitCode
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import LocalInput, Output, places_of, targets_of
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
# These are about links and HTTP messages, which a file server does not have.
_NOT_FOR_FILE_SERVERS = ("map", "check", "archive")
# Each is imported only if the job asks for it. They are installed in this order.
FEATURES: dict[str, Callable[[Job], object]] = {
    "sitecomb.refresh.feature:Refresh": lambda job: True,
    "sitecomb.applications.feature:KnownApplications": lambda job: True,
    "sitecomb.features.cluster.feature:Cluster": lambda job: isinstance(job.state, DatabaseUrl),
    "sitecomb.features.languages.feature:Languages": lambda job: job.language,
    "sitecomb.features.file_servers.feature:FileServers": lambda job: job.file_servers,
    "sitecomb.features.sitemaps.feature:Sitemaps": lambda job: job.reads_sitemaps,
    "sitecomb.features.logged_in.feature:LoggedIn": lambda job: job.logins,
    "sitecomb.features.login.feature:LoggingIn": lambda job: job.logins.form,
    "sitecomb.features.render.feature:Rendering": lambda job: job.render,
    "sitecomb.features.local.feature:Local": lambda job: job.paths,
}


def imported(name: str) -> Any:
    """Import the class that is named as `module:member`."""
    module, _, member = name.partition(":")
    return getattr(import_module(module), member)


def output_kind(name: str) -> type[Output]:
    """Import the output of that name."""
    kind: type[Output] = imported(OUTPUTS[name])
    return kind


def takes_a_site_folder(outputs: Iterable[Output]) -> bool:
    """Whether a local path is a site to one of them, so that the job is a crawl like any other."""
    return any(output.local_input is LocalInput.SITE for output in outputs)


def job_for(outputs: Sequence[Output], **values: Any) -> Job:
    """Make the job for these outputs, with their defaults for the options that are left out."""
    for output in outputs:
        output.check_place()
        values = {**output.job_defaults, **values}
    job, places = Job(**values), places_of(outputs)
    check_apart(places)
    if job.paths and job.state and not takes_a_site_folder(outputs):
        raise OptionError("state", "local files are read afresh each time, with no state")
    if job.file_servers:
        _check_file_servers(job, outputs)
    for output in outputs:
        output.check_job(job, outputs)
        if job.paths and not output.local_input:
            raise OptionError("seeds", f"{output.name} takes URLs, not files on this machine")
    for place in places:
        if os.path.realpath(place) in map(os.path.realpath, job.paths):
            raise OptionError("output", f"{place} is also a file to search")
    return job


def _check_file_servers(job: Job, outputs: Sequence[Output]) -> None:
    server = min(job.file_servers)
    for output in outputs:
        if output.name in _NOT_FOR_FILE_SERVERS:
            problem = f"{output.name} takes web sites; for {server}, use list, get, grep or text"
            raise OptionError("seeds", problem)
    for key in ("render", "sitemaps", "login", "convert_links"):
        if any(getattr(each, key, None) for each in (job, *outputs)):
            raise OptionError(key, f"it is for web sites, and {server} is a file server")


def check_apart(places: Sequence[Path]) -> None:
    if len(set(map(os.path.realpath, places))) < len(places):
        raise OptionError("output", "two results would be written to the same place")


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
