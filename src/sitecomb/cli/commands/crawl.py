"""From each command's flags to a job and its outputs."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sitecomb.cli import stdout
from sitecomb.cli.display import Display
from sitecomb.cli.flags import flag_name
from sitecomb.cli.runner import run
from sitecomb.common import media
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.patterns import lazy_regex
from sitecomb.config.job import Job
from sitecomb.config.options import Settings, checked, options_of
from sitecomb.config.seeds import read_seed_list
from sitecomb.engine.output.base import Output
from sitecomb.jobs.registry import job_for, output_kind
from sitecomb.outputs.endings import with_format

_HOST = lazy_regex(r"localhost|\[.*|.*:\d+|[^.~].*\..*", re.IGNORECASE)


def run_command(name: str, values: dict[str, Any]) -> int:
    if name == "run":
        from sitecomb.jobs import jobfile

        # Read now, so that a fault in one is not blamed on the file.
        with _naming_flags():
            overrides = _given(Job, values)
        return _run(*jobfile.load(Path(values["job"]), overrides), values)
    kind, seeds = output_kind(name), values["seeds"]
    with _naming_flags():
        keyword, seeds = _keyword_and_seeds(values) if name == "grep" else ({}, seeds)
        output = kind(**with_format(kind, _typed(kind, values)), **keyword)
        settings = _given(Job, values)
        if kind.local_input:
            paths = [argument for argument in seeds if _is_path(argument)]
            seeds = [argument for argument in seeds if argument not in paths]
            settings["paths"] = tuple(map(Path, paths))
        if name in ("get", "text") and values["urls"] and values["depth"] is None:
            # A page cannot be read from disk without what it embeds.
            settings |= {"depth": 0} if values.get("convert_links") else {"seeds_only": True}
        seeds = _seeds(seeds, values["urls"])
        job = job_for([output], seeds=seeds, may_be_empty=bool(values["urls"]), **settings)
    return _run(job, [output], values)


def _keyword_and_seeds(values: dict[str, Any]) -> tuple[dict[str, Any], Sequence[str]]:
    """With -e or -f, grep's first argument is a seed too."""
    first, seeds = values["keyword"], values["seeds"]
    if "-" in values["term_file"] and "-" in values["urls"]:
        raise UsageError("-f and --urls cannot both read standard input")
    if values["term"] or values["term_file"]:
        return {}, seeds if first is None else (first, *seeds)
    if first is None:
        raise UsageError("give a KEYWORD, or terms with -e or -f")
    return {"keyword": first}, seeds


def _run(job: Job, outputs: Sequence[Output], values: dict[str, Any]) -> int:
    if values["print_job"]:
        from sitecomb.jobs import jobfile

        stdout.write(jobfile.dump(job, outputs))
        return 0
    if job.summary:
        from sitecomb.api.summary_file import check_apart

        check_apart(job.summary, [values.get("job"), *values.get("urls", ())])
    display = Display(verbose=values["verbose"], quiet=values["quiet"])
    # --output FILE is an order to write there. A job is run again and again, to refresh.
    return run(job, outputs, display, may_replace="job" not in values).exit_code


def _typed(settings: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    """Pick the options whose flags were given; the rest keep their own defaults."""
    return {k: values[k] for k in options_of(settings) if values.get(k) not in (None, (), False)}


def _given(settings: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    defined = options_of(settings)
    return {k: checked(k, defined[k].read, v) for k, v in _typed(settings, values).items()}


@contextmanager
def _naming_flags() -> Iterator[None]:
    try:
        yield
    except OptionError as error:
        name = "" if error.key in ("seeds", "keyword") else f"{flag_name(error.key)}: "
        raise UsageError(name + error.problem) from None


def _seeds(arguments: Sequence[str], lists: Sequence[str]) -> list[str]:
    for seed in arguments:
        if "://" not in seed and os.path.isfile(seed):
            raise UsageError(f"{seed} is a file; to read URLs from it, use --urls {seed}")
    paths = [None if name == "-" else Path(name) for name in lists]
    try:
        return [*arguments, *(seed for path in paths for seed in read_seed_list(path))]
    except OptionError as error:
        raise OptionError("urls", error.problem) from None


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
    is_file_name |= media.extension(first) in ("jsonl", "ndjson", "parquet")
    if "\\" in argument or not _HOST.fullmatch(first) or (is_file_name and not slash):
        raise UsageError(f"{argument}: no such file or folder; for a site, write it with https://")
    return False
