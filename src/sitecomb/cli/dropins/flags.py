"""Makes a command for each tool from its option definitions."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import click
from click.exceptions import Exit

from sitecomb.cli import stdout
from sitecomb.cli.completion import completer
from sitecomb.cli.dropins.running import Wording, spellings
from sitecomb.cli.flags import PRINT_JOB_HELP, describe
from sitecomb.common.errors import OptionError, SitecombError, UsageError
from sitecomb.config.options import Option, Settings, options_of
from sitecomb.dropins.base import ADDED, Tool, truth
from sitecomb.dropins.blackwidow import BlackWidow
from sitecomb.dropins.gcrawler import GCrawler
from sitecomb.dropins.txtcrawl import TxtCrawl
from sitecomb.dropins.webgrep import WebGrep
from sitecomb.dropins.webspider import WebSpider

TOOLS: dict[str, type[Tool]] = {
    tool.name: tool for tool in (WebSpider, WebGrep, GCrawler, TxtCrawl, BlackWidow)
}

_go_boolean = truth("true t 1", "false f 0")


class ToolCommand(click.Command):
    def __init__(self, tool: type[Tool]) -> None:
        self._tool = tool
        self._groups = {key: option.group for key, option in options_of(tool).items()}
        # A subclass's own fields come last, and are what the reader is looking for.
        defined = sorted(options_of(tool).items(), key=lambda item: item[0] in options_of(Tool))
        params: list[click.Parameter] = [self._flag(key, option) for key, option in defined]
        params.append(
            click.Option(spellings(self._tool, "print_job"), is_flag=True, help=PRINT_JOB_HELP)
        )
        if tool.argument:
            key, metavar = tool.argument
            files = completer("FILE" if tool.keys else None)
            params.append(click.Argument([key], metavar=metavar, shell_complete=files))
        examples = inspect.cleandoc(tool.examples).replace("\n", "\n  ")
        super().__init__(
            tool.name,
            params=params,
            help=inspect.cleandoc(tool.__doc__ or ""),
            epilog=f"\b\nExamples:\n  {examples}",
            context_settings={"help_option_names": ["-h", *spellings(self._tool, "help")]},
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            is_go = self._tool.has_go_flags and not ctx.resilient_parsing
            return super().parse_args(ctx, list(self._from_go_flags(ctx, args)) if is_go else args)
        except click.UsageError as error:
            raise self._bad_flag(error.format_message(), ctx) from None

    def invoke(self, ctx: click.Context) -> int:
        given = {key: value for key, value in ctx.params.items() if value not in (None, False)}
        print_job = given.pop("print_job", False)
        try:
            tool = self._tool(**given)
        except OptionError as error:
            raise self._bad_flag(
                f"{spellings(self._tool, error.key)[0]}: {error.problem}", ctx
            ) from None
        try:
            translation = tool.translate()
            if print_job:
                stdout.write(translation.as_job_file())
                return 0
            from sitecomb.cli.dropins.running import stand_in

            return stand_in(tool, translation)
        except SitecombError as error:
            stdout.print_error(Wording(self._tool)(str(error)))
            return 1 if isinstance(error, UsageError) else tool.fatal

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = defaultdict(list)
        if keys := self._tool.keys:
            for key, option in options_of(keys).items():
                groups[option.group].append((key, _describe(keys, key, option)))
        for param in self.get_params(ctx):
            if isinstance(param, click.Option):
                names = [n for n in param.opts if not (self._tool.has_go_flags and n[1] == "-")]
                usage = ", ".join(sorted(names, key=len)) + f" {param.metavar or ''}"
                groups[self._groups.get(param.name or "", ADDED)].append((usage, param.help or ""))
        for title, rows in groups.items():
            with formatter.section(title):
                formatter.write_dl(rows, col_max=28)

    def _flag(self, key: str, option: Option) -> click.Option:
        details: dict[str, Any] = {"is_flag": True}
        if option.metavar:
            details = {"metavar": option.metavar, "shell_complete": completer(option.metavar)}
        names = [*filter(None, [option.short]), *spellings(self._tool, key)]
        return click.Option(names, help=_describe(self._tool, key, option), **details)

    def _bad_flag(self, message: str, ctx: click.Context) -> Exit:
        stdout.print_error(click.UsageError(message, ctx))
        return Exit(self._tool.bad_flag)

    def _from_go_flags(self, ctx: click.Context, args: list[str]) -> Iterator[str]:
        """Rewrite Go's flags. Click has no `-switch=false`, and splits an unknown `-word` up."""
        flags = {n: p for p in self.get_params(ctx) if isinstance(p, click.Option) for n in p.opts}
        switches: dict[str | None, list[str]] = {}
        words = iter(args)
        for word in words:
            name, equals, value = re.sub(r"^--(?=h$)", "-", word).partition("=")
            if not name.startswith("-") or word == "--":
                raise click.UsageError(f"Got unexpected extra argument ({word})")
            if name not in flags:
                raise click.NoSuchOption(name, possibilities=[n for n in flags if n[1] != "-"])
            if flags[name].is_flag:
                try:
                    is_on = not equals or _go_boolean(value)
                except ValueError as error:
                    raise click.UsageError(f"{name}: {error}") from None
                switches[flags[name].name] = [name] if is_on else []
            elif equals or (value := next(words, "\0")) != "\0":
                yield from (name, value)
            else:
                raise click.UsageError(f"{name} needs a value")
        for kept in switches.values():
            yield from kept


def _describe(settings: type[Settings], key: str, option: Option) -> str:
    default = getattr(settings, key)
    if isinstance(default, bool) and (option.metavar or default):
        return f"{option.help} [default: {str(default).lower()}]"
    return describe(settings, key, option)
