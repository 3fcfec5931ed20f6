"""Defines `sitecomb search`, which imports what it needs only when it runs."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from sitecomb.cli import stdout
from sitecomb.cli.commands.verify import progress_bar
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.units import printable, readable, show_count

if TYPE_CHECKING:
    from sitecomb.ranking.index import SearchResult

_EXAMPLES = """\b
Examples:
  sitecomb search "harbour dues" downloads
  sitecomb search '"spring tide" -forecast' downloads archive
  sitecomb search os.path.join manual.jsonl --format json

SOURCE is the folder of get, archive, text or run, a JSONL or Parquet corpus, a WARC
or WACZ file, or any folder. "A phrase" must be there, and -word must not. The first
search builds an index, and later ones update it. The exit code is 1 if nothing is
found, and 3 if something in the source could not be read.
"""
_FIELDS = ("url", "title", "headings", "snippet", "score")
_NAMES = {"limit": "--limit", "sources": "SOURCE", "query": "QUERY"}
_UNREAD_SHOWN = 10


class _SearchCommand(click.Command):
    """Takes a query that starts with a hyphen for the query, unless it is one of our flags."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        takes_value = {name: not each.is_flag for each in options for name in each.opts}
        index = 0
        while index < len(args) and (name := args[index].partition("=")[0]) in takes_value:
            index += 1 + (takes_value[name] and name == args[index])
        if index < len(args) and args[index].startswith("-") and args[index] != "--":
            # A space means nothing to a query, and hides the hyphen from Click.
            args[index] = f" {args[index]}"
        return super().parse_args(ctx, args)


@click.command("search", cls=_SearchCommand, epilog=_EXAMPLES)
@click.argument("query")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option("--limit", metavar="N", type=int, default=10, show_default=True, help="How many.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "jsonl"]),
    default="text",
    show_default=True,
    help="How to print them.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only the results, and what is unread.")
def search_command(
    query: str, sources: tuple[str, ...], limit: int, style: str, quiet: bool
) -> int:
    """Find the best sections of what is saved."""
    from sitecomb.ranking.call import search

    try:
        with ExitStack() as stack:
            progress = _late_bar(stack, is_wanted=not quiet)
            found = search(query, sources, limit=limit, progress=progress)
    except OptionError as error:
        raise UsageError(f"{_NAMES[error.key]}: {error.problem}") from None
    rows = [{name: getattr(each, name) for name in _FIELDS} for each in found]
    if style == "text":
        stdout.write("\n".join(_as_text(each, stdout.has_colour()) for each in found))
    elif style == "json":
        stdout.write(_as_json(rows, 2))
    else:
        stdout.write("".join(map(_as_json, rows)))
    notes = [] if found or quiet else ["Nothing found."]
    if found.suggestion and not quiet:
        notes.append(f"Did you mean: {found.suggestion.strip()}")
    with stdout.logging():
        for note in (*notes, *_unread_lines(found.unread)):
            click.echo(printable(note), err=True)
    return 3 if found.unread else 0 if found else 1


def _late_bar(stack: ExitStack, *, is_wanted: bool) -> Callable[[int, int], None]:
    """Return a function that shows a progress bar, from when there is something to read."""
    bars: list[Callable[[int, int], None] | None] = []

    def show(done: int, total: int) -> None:
        if not bars:
            bars.append(stack.enter_context(progress_bar(is_wanted=is_wanted, counts_bytes=False)))
        if bars[0]:
            bars[0](done, total)

    return show


def _as_json(value: object, indent: int | None = None) -> str:
    written = json.dumps(value, ensure_ascii=False, indent=indent)
    # JSON leaves some control codes and line ends as they are.
    return (
        "".join(c if c.isprintable() or c == "\n" else json.dumps(c)[1:-1] for c in written) + "\n"
    )


def _as_text(result: "SearchResult", has_colour: bool) -> str:
    from sitecomb.ranking.index import path_to

    def paint(text: str, code: str, plain: str = "") -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if has_colour else f"{plain}{text}{plain}"

    path = path_to(result.title, result.headings)
    pieces, done = [], 0
    for start, end in result.marks:
        word = paint(readable(result.snippet[start:end]), "1;33", "**")
        pieces += [readable(result.snippet[done:start]), word]
        done = end
    snippet = "".join([*pieces, readable(result.snippet[done:])])
    heading, link = paint(readable(" › ".join(path)), "1"), paint(printable(result.url), "36")
    return f"{heading}\n{link}\n  {snippet}\n"


def _unread_lines(unread: dict[str, str]) -> Iterator[str]:
    for url in list(unread)[:_UNREAD_SHOWN]:
        yield f"not searched: {url} ({unread[url]})"
    if len(unread) > _UNREAD_SHOWN:
        yield f"and {show_count(len(unread) - _UNREAD_SHOWN, 'more document')}; grep names them all"
