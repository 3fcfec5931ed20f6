"""From each command's flags to a job and its outputs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sitecomb import media
from sitecomb.cli import stdout
from sitecomb.cli.display import Display
from sitecomb.cli.flags import build, build_job, read_each
from sitecomb.cli.runner import run
from sitecomb.errors import UsageError
from sitecomb.job import Job
from sitecomb.outputs.archive import Archive
from sitecomb.outputs.base import Output
from sitecomb.outputs.files import Files
from sitecomb.outputs.grep import Grep

_HOST = re.compile(r"localhost|\[.*|.*:\d+|[^.~].*\..*", re.IGNORECASE)


def run_command(kind: type[Output], values: dict[str, Any]) -> int:
    if kind is Grep:
        return _run_grep(values)
    output = build(kind, values)
    if kind is Archive:
        values = values | {"external": values["external"] or "assets"}
    is_exact = kind is Files and bool(values["urls"]) and values["depth"] is None
    if is_exact and values["convert_links"]:
        # A page cannot be read from disk without what it embeds.
        values, is_exact = values | {"depth": 0}, False
    return _run(build_job(values, seeds_only=is_exact), [output], values)


def run_job_file(values: dict[str, Any]) -> int:
    from sitecomb.engine import jobfile

    return _run(*jobfile.load(Path(values["job"]), read_each(Job, values)), values)


def _run(job: Job, outputs: Sequence[Output], values: dict[str, Any]) -> int:
    if values["print_job"]:
        from sitecomb.engine import jobfile

        stdout.write(jobfile.dump(job, outputs))
        return 0
    display = Display(verbose=values["verbose"], quiet=values["quiet"])
    # --output FILE is an order to write there. A job is run again and again, to refresh.
    return run(job, outputs, display, may_replace="job" not in values).exit_code


def _run_grep(values: dict[str, Any]) -> int:
    grep = build(Grep, values, keyword=values["keyword"])
    paths = [argument for argument in values["seeds"] if _is_path(argument)]
    seeds = [argument for argument in values["seeds"] if argument not in paths]
    job = build_job(values | {"seeds": seeds}, paths=tuple(map(Path, paths)))
    if grep.output and os.path.realpath(grep.output) in map(os.path.realpath, paths):
        raise UsageError(f"--output: {grep.output} is also a file to search")
    return _run(job, [grep], values)


def _is_path(argument: str) -> bool:
    """A mistyped path must not be looked up as a host."""
    if "://" in argument:
        return False
    if os.path.lexists(argument):
        return True
    if re.match(r"[^/\\]*:[^/\\]*@", argument):
        # A URL with a login, which an error must not echo.
        return False
    first, slash, _ = argument.partition("/")
    is_file_name = media.names_file(first) or media.by_name(first).family == "page"
    if "\\" in argument or not _HOST.fullmatch(first) or (is_file_name and not slash):
        raise UsageError(f"{argument}: no such file or folder; for a site, write it with https://")
    return False
