"""Turning option definitions into flags, and the flags' values into a job."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any, TypeVar

import click

from sitecomb.cli.completion import completer
from sitecomb.errors import OptionError, UsageError
from sitecomb.job import Job
from sitecomb.options import Option, Settings, options_of
from sitecomb.outputs.base import Output
from sitecomb.seeds import parse_seed_list, read_text_file

S = TypeVar("S", bound=Settings)

_URLS_HELP = "Seeds, one a line; - is stdin. Without --depth, get takes exactly these."
PRINT_JOB_HELP = "Print the equivalent job file and exit."


class _Flag(click.Option):
    def __init__(self, names: list[str], group: str, **details: Any) -> None:
        super().__init__(names, shell_complete=completer(details.get("metavar")), **details)
        self.group = group


class CrawlCommand(click.Command):
    """A command that takes all of a job's options, and its output's. `run` has none of its own."""

    def __init__(self, name: str, output: type[Output] | None = None, **details: Any) -> None:
        own: list[click.Parameter] = []
        if output:
            local = completer("FILE" if output.name == "grep" else None)
            own += [click.Argument(["seeds"], nargs=-1, metavar="URL...", shell_complete=local)]
            own += _flags(output)
            own += [_Flag(["--urls"], "Where", metavar="FILE", multiple=True, help=_URLS_HELP)]
        details["params"] = [
            *details.get("params", ()),
            *own,
            *_flags(Job),
            _Flag(["--print-job"], "Messages", is_flag=True, help=PRINT_JOB_HELP),
            _Flag(["-v", "--verbose"], "Messages", is_flag=True, help="Log each request."),
            _Flag(["-q", "--quiet"], "Messages", is_flag=True, help="Print errors only."),
        ]
        super().__init__(name, **details)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = defaultdict(list)
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (record := param.get_help_record(ctx)):
                groups[getattr(param, "group", "Messages")].append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=24)


def flag_name(key: str) -> str:
    return "--" + key.replace("_", "-")


def describe(settings: type[Settings], key: str, option: Option) -> str:
    default = shown_default(settings, key, option)
    return f"{option.help} [default: {default}]" if default else option.help


def shown_default(settings: type[Settings], key: str, option: Option) -> str | None:
    default = getattr(settings, key)
    if not default:
        return None
    default = ",".join(default) if isinstance(default, tuple) else default
    shown = f"{default:g}" if isinstance(default, float) else default
    return f"{shown}{'s' if option.metavar == 'TIME' else ''}"


def given(settings: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    keys = options_of(settings)
    return {key: values[key] for key in keys if values.get(key) not in (None, (), False)}


def read_each(settings: type[Settings], values: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, checked now so that a fault is not blamed on a job file."""
    known, read = options_of(settings), {}
    for key, value in given(settings, values).items():
        try:
            read[key] = known[key].read(value)
        except ValueError as error:
            raise UsageError(f"{flag_name(key)}: {error}") from None
    return read


def build(settings: type[S], values: dict[str, Any], **extra: Any) -> S:
    """Settings from the flags that were given; the rest keep their own defaults."""
    try:
        return settings(**given(settings, values), **extra)
    except OptionError as error:
        name = "" if error.key in ("seeds", "keyword") else f"{flag_name(error.key)}: "
        raise UsageError(name + error.problem) from None


def build_job(values: dict[str, Any], **extra: Any) -> Job:
    seeds = list(values["seeds"])
    for name in values["urls"]:
        seeds += _read_list(name)
    for seed in values["seeds"]:
        if "://" not in seed and os.path.isfile(seed):
            raise UsageError(f"{seed} is a file; to read URLs from it, use --urls {seed}")
    return build(Job, values, seeds=seeds, **extra)


def _flags(settings: type[Settings]) -> list[_Flag]:
    return [
        _Flag(
            [*filter(None, [option.short]), flag_name(key)],
            option.group,
            metavar=option.metavar,
            # False would make the value optional.
            is_flag=option.metavar is None or None,
            multiple=option.repeatable,
            help=describe(settings, key, option),
        )
        for key, option in options_of(settings).items()
        if option.has_flag
    ]


def _read_list(name: str) -> list[str]:
    path = None if name == "-" else Path(name)
    try:
        text = read_text_file(path)
    except UsageError as error:
        raise UsageError(f"--urls: {error}") from None
    return parse_seed_list(text, name if path else "standard input")
