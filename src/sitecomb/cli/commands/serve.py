"""Defines `sitecomb serve`, which imports what it needs only when it runs."""

import signal
import sys
import time

import click

from sitecomb.cli import stdout
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.units import printable

_EXAMPLES = """\b
Examples:
  sitecomb serve downloads
  sitecomb serve archive --port 8000
  sitecomb serve downloads --at 2026-01-31
  sitecomb serve example.wacz

DIR is the output of get, archive, text or run, a WARC or WACZ file, or a plain folder.
"""


@click.command("serve", epilog=_EXAMPLES)
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65_535),
    default=0,
    help="The port on 127.0.0.1. [default: a free one]",
)
@click.option(
    "--at",
    metavar="DATE",
    help="Show it as it was at this date (in UTC), this age, such as 7d, or `previous`.",
)
@click.option("--no-bar", is_flag=True, help="Leave out the bar that shows a page's date.")
def serve_command(folder: str, port: int, at: str | None, no_bar: bool) -> None:
    """Browse and search what was saved, offline and as of any date."""
    from sitecomb.replay.server import start

    try:
        server = start(folder, port, at, not no_bar, _note)
    except OptionError as error:
        name = "DIR" if error.key == "folder" else f"--{error.key}"
        raise UsageError(f"{name}: {error.problem}") from None
    # Temporary files and an index's parsers must not outlive it.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with server:
        stdout.write_lines([server.url])
        pages = f"with a start page and search at {server.start_page}"
        _note(f"Serving {folder} at that address, {pages} (Ctrl-C stops it)")
        while True:
            time.sleep(3600)


@stdout.logging()
def _note(text: str) -> None:
    click.echo(printable(text), err=True)
