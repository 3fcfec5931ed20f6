"""The commands that look into a crawl. Only what `--help` needs is imported until one runs."""

from pathlib import Path

import click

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
  sitecomb why downloads /pub/2019.pdf

{_DIR}
The exit code is 1 if the crawl never met the URL.
"""
_REPORT_EXAMPLES = f"""\b
Examples:
  sitecomb report downloads --output report.html

{_DIR}
"""
_state = click.argument("state", metavar="DIR", type=click.Path())


@click.command("status", epilog=_STATUS_EXAMPLES)
@_state
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="How to print it.",
)
def status_command(state: str, style: str) -> int:
    """Show how far a crawl has got, by outcome and by host."""
    from sitecomb.cli.inspection.status import run_status

    return run_status(state, style)


@click.command("why", epilog=_WHY_EXAMPLES)
@_state
@click.argument("url")
def why_command(state: str, url: str) -> int:
    """Say what a crawl did with a URL, and how it got there."""
    from sitecomb.cli.inspection.why import run_why

    return run_why(state, url)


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
    from sitecomb.cli.inspection.report import run_report

    return run_report(state, output)


COMMANDS = (status_command, why_command, report_command)
