"""Defines the commands that inspect a crawl. Each imports what it needs only when it runs."""

import sys
from pathlib import Path

import click

from sitecomb.cli import stdout
from sitecomb.cli.commands.changes import changes_command
from sitecomb.common.errors import UsageError
from sitecomb.common.units import printable
from sitecomb.config import options

_DIR = "DIR is an output folder, or the folder or postgresql:// URL that was given to --state."
_STATUS_EXAMPLES = f"""\b
Examples:
  sitecomb status downloads
  sitecomb status downloads --format json

{_DIR}
"""
_WHY_EXAMPLES = f"""\b
Examples:
  sitecomb why downloads https://example.org/pub/2019.pdf
  sitecomb why downloads example.org/pub/2019.pdf
  sitecomb why downloads /pub/2019.pdf --format json

{_DIR}
The exit code is 1 if the crawl has not seen the URL.
"""
_REPORT_EXAMPLES = f"""\b
Examples:
  sitecomb report downloads --output report.html

{_DIR}
"""
_state = click.argument("state", metavar="DIR", type=click.Path())
text_or_json = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="How to print it.",
)


@click.command("status", epilog=_STATUS_EXAMPLES)
@_state
@text_or_json
def status_command(state: str, style: str) -> int:
    """Show how far a crawl has got, by outcome and by host."""
    from sitecomb.cli.inspection.text import json_lines, status_lines
    from sitecomb.inspect.status import status

    found = status(state)
    stdout.write_lines(json_lines(found) if style == "json" else status_lines(found))
    return 0


@click.command("why", epilog=_WHY_EXAMPLES)
@_state
@click.argument("url")
@text_or_json
def why_command(state: str, url: str, style: str) -> int:
    """Say what a crawl did with a URL, and how it got there."""
    from sitecomb.cli.inspection.text import json_lines, why_lines
    from sitecomb.inspect.why import why

    known = why(state, url)
    stdout.write_lines(json_lines(known) if style == "json" else why_lines(known))
    return 0 if known.status or known.as_robots or known.is_gone else 1


@click.command("report", epilog=_REPORT_EXAMPLES)
@_state
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    help="Where to write the page. A pipe takes it without this.",
)
def report_command(state: str, output: Path | None) -> int:
    """Write one offline HTML page about a crawl."""
    from sitecomb.cli.inspection.report import page_of
    from sitecomb.engine.output.result_files import check_writable, replacing
    from sitecomb.inspect.report import report
    from sitecomb.store.reader import is_part_of_a_state

    if output is None and sys.stdout.isatty():
        raise UsageError("say where to write the page, as in --output report.html")
    if output:
        options.checked("--output", options.path, output)
    text = page_of(report(state))
    if output is None or output == Path("-"):
        stdout.write(text)
        return 0
    if is_part_of_a_state(output):
        raise UsageError(f"{output} is part of a crawl's state; choose another --output")
    check_writable(output)
    with replacing(output) as file:
        file.write(text.encode())
    click.echo(f"Wrote {printable(str(output))}", err=True)
    return 0


COMMANDS = (changes_command, status_command, why_command, report_command)
