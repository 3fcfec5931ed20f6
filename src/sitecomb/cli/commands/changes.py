"""Defines `sitecomb changes`, which imports what it needs only when it runs."""

from itertools import islice

import click

from sitecomb.cli import stdout
from sitecomb.config import options

_LINES_AT_ONCE = 1_000
_EXAMPLES = """\b
Examples:
  sitecomb changes downloads
  sitecomb changes downloads --diff
  sitecomb changes downloads --since 7d --format csv

DIR is an output folder, or the folder or postgresql:// URL that was given to --state.
The exit code is 1 if anything has changed.
"""


@click.command("changes", epilog=_EXAMPLES)
@click.argument("state", metavar="DIR", type=click.Path())
@click.option("--diff", is_flag=True, help="Show how the text of each page and document differs.")
@click.option(
    "--since",
    metavar="DATE",
    help="Compare with the last pass before this date (in UTC) or age, such as 7d.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "jsonl", "csv"]),
    default="text",
    show_default=True,
    help="How to print it.",
)
def changes_command(state: str, diff: bool, since: str | None, style: str) -> int:
    """List what the last refresh found new, changed or gone."""
    from sitecomb.cli.inspection import changes as formats
    from sitecomb.inspect.changes import changes

    if since is not None:
        options.checked("--since", options.moment, since)
    found = changes(state, since=since, diff=diff)
    lines = formats.lines(found, style, diff=diff)
    while some := list(islice(lines, _LINES_AT_ONCE)):
        stdout.write("".join(f"{line}\n" for line in some))
    with stdout.logging():
        click.echo(formats.summary(found), err=True)
        if not found.is_latest:
            click.echo("A later pass is unfinished; its changes are listed once it ends.", err=True)
    return 1 if found else 0
