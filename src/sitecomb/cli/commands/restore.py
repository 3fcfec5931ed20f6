"""Defines `sitecomb restore`, which imports what it needs only when it runs."""

import click

from sitecomb.cli import stdout
from sitecomb.cli.commands.inspection import text_or_json
from sitecomb.cli.commands.verify import progress_bar
from sitecomb.cli.completion import completer
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.units import printable, show_count, show_size

_EXAMPLES = """\b
Examples:
  sitecomb restore downloads --at previous --output before
  sitecomb restore downloads --at 2026-01-31T18:00Z --output january
  sitecomb restore downloads --at 7d --output old example.org/docs/
  sitecomb restore example.wacz --at 0s --output files

SOURCE is the output folder of get, archive, text or run, what was given to --state,
or a WARC or WACZ file. It is not changed. URLs narrow it to those and what lies
below them. The exit code is 3 if a version is no longer kept.
"""
_NAMES = {"at": "--at", "output": "--output", "source": "SOURCE", "urls": "URL"}


@click.command("restore", epilog=_EXAMPLES)
@click.argument("source", type=click.Path(readable=False))
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option(
    "--at",
    metavar="DATE",
    required=True,
    help="A date (in UTC), an age such as 7d, or previous: the complete pass before the last.",
)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    shell_complete=completer("DIR"),
    help="A new or empty folder.",
)
@text_or_json
@click.option("-q", "--quiet", is_flag=True, help="Print only what could not be restored.")
def restore_command(
    source: str, urls: tuple[str, ...], at: str, output: str, style: str, quiet: bool
) -> int:
    """Write the files as they were at a date into a new folder."""
    from sitecomb.cli.inspection.text import json_lines, show_time
    from sitecomb.common.model import ExitCode
    from sitecomb.inspect.restore import restore

    try:
        with progress_bar(is_wanted=not quiet, counts_bytes=False) as progress:
            done = restore(source, urls, at=at, output=output, progress=progress)
    except OptionError as error:
        raise UsageError(f"{_NAMES[error.key]}: {error.problem}") from None
    if style == "json":
        stdout.write_lines(json_lines(done))
    lost = () if style == "json" else done.lost
    notes = [f"not restored: {each.url} ({each.reason})" for each in lost] + done.warnings
    if not quiet:
        written = f"{show_count(done.files, 'file')} in {output} ({show_size(done.bytes)})"
        rest = f"; {len(done.lost):,} not restored" if done.lost else ""
        notes.append(f"{written}, as of {show_time(done.at)}{rest}")
    with stdout.logging():
        for note in notes:
            click.echo(printable(note), err=True)
    return ExitCode.FINISHED if done.is_complete else ExitCode.INCOMPLETE
