"""Turns option definitions into flags."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import click

from sitecomb.cli.completion import completer
from sitecomb.cli.wget_flags import with_advice
from sitecomb.config.job import Job
from sitecomb.config.options import Option, Settings, options_of
from sitecomb.jobs.registry import OUTPUTS, output_kind

_URLS_HELP = (
    "Seeds, one a line or as CSV or JSON; - is stdin. Without --depth, get and text take exactly "
    "these."
)
PRINT_JOB_HELP = "Print the equivalent job file and exit."


class _Flag(click.Option):
    def __init__(self, names: list[str], group: str, **details: Any) -> None:
        super().__init__(names, shell_complete=completer(details.get("metavar")), **details)
        self.group = group


class AdvisingCommand(click.Command):
    """Answers an unknown flag that wget has with our equivalent."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args.copy())
        except click.NoSuchOption as error:
            raise with_advice(error, ctx, args) from None


class CrawlCommand(AdvisingCommand):
    """Takes all of a job's options, and those of the output that has its name."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        # Not sooner, as the other commands would pay for them.
        if not any(isinstance(param, _Flag) for param in self.params):
            self.params += _crawl_params(self.name)
        return super().get_params(ctx)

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
    if isinstance(default, str):
        return default
    shown = f"{default:g}" if isinstance(default, float) else default
    return f"{shown}{'s' if option.metavar == 'TIME' else ''}"


def _crawl_params(name: str | None) -> Iterator[click.Parameter]:
    if name in OUTPUTS:
        local = completer("FILE" if output_kind(name).local_input else None)
        yield click.Argument(["seeds"], nargs=-1, metavar="URL...", shell_complete=local)
        yield from _flags(output_kind(name))
        yield _Flag(["--urls"], "Where", metavar="FILE", multiple=True, help=_URLS_HELP)
    yield from _flags(Job)
    yield _Flag(["--print-job"], "Messages", is_flag=True, help=PRINT_JOB_HELP)
    yield _Flag(["-v", "--verbose"], "Messages", is_flag=True, help="Log each request.")
    yield _Flag(["-q", "--quiet"], "Messages", is_flag=True, help="Print errors only.")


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
