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
  sitecomb changes downloads --ignore 'Viewed [0-9,]+ times'

DIR is an output folder, or the folder or postgresql:// URL that was given to --state.
The exit code is 1 if anything has changed. Otherwise it is 3 if some URL could not
be checked or a later pass is unfinished, and 0 if not.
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
    "--ignore",
    metavar="RE",
    multiple=True,
    help="Text that matches does not count. Repeatable.",
)
@click.option(
    "--all",
    "with_noise",
    is_flag=True,
    help="Also list the pages that differ only in noise or in the site's template.",
)
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "jsonl", "csv"]),
    default="text",
    show_default=True,
    help="How to print it.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only the changes, and what is unchecked.")
def changes_command(
    state: str,
    diff: bool,
    since: str | None,
    ignore: tuple[str, ...],
    with_noise: bool,
    style: str,
    quiet: bool,
) -> int:
    """List what the last refresh found new, changed or gone."""
    from sitecomb.cli.inspection import changes as formats
    from sitecomb.common.model import ExitCode
    from sitecomb.inspect.changes import changes

    if since is not None:
        options.checked("--since", options.past_moment, since)
    options.checked("--ignore", options.patterns, ignore)
    found = changes(state, since=since, diff=diff, ignore=ignore, all=with_noise)
    lines = formats.lines(found, style, diff=diff)
    while some := list(islice(lines, _LINES_AT_ONCE)):
        stdout.write("".join(f"{line}\n" for line in some))
    with stdout.logging():
        notes = () if quiet else (formats.summary(found), *formats.disregarded(found))
        for note in (*notes, *formats.gaps(found)):
            click.echo(note, err=True)
    if any(found.counts[:3]):
        return ExitCode.NOT_AS_HOPED
    return ExitCode.FINISHED if found.is_complete else ExitCode.INCOMPLETE
