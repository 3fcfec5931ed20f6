"""Defines `sitecomb serve`, which imports what it needs only when it runs."""

import time

import click

from sitecomb.cli import stdout
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.units import printable

_EXAMPLES = """\b
Examples:
  sitecomb serve downloads
  sitecomb serve archive --port 8000
  sitecomb serve example.wacz

DIR is the output folder of get, archive or run, or a WARC or WACZ file.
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
def serve_command(folder: str, port: int) -> None:
    """Show a mirror or an archive in your browser, offline."""
    from sitecomb.replay.server import start

    try:
        server = start(folder, port, _note)
    except OptionError as error:
        raise UsageError(f"{'--port' if error.key == 'port' else 'DIR'}: {error.problem}") from None
    with server:
        stdout.write_lines([server.url])
        _note(f"Serving {folder} at that address. Ctrl-C stops it.")
        while True:
            time.sleep(3600)


@stdout.logging()
def _note(text: str) -> None:
    click.echo(printable(text), err=True)
