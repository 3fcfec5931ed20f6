"""Defines `sitecomb mcp`, which imports what it needs only when it runs."""

from typing import Any

import click

from sitecomb.cli.completion import completer
from sitecomb.cli.flags import flag_name
from sitecomb.common.errors import OptionError, UsageError

_EXAMPLES = """\b
Examples:
  sitecomb mcp
  sitecomb mcp --allow-host docs.python.org --allow-host '*.postgresql.org'
  sitecomb mcp downloads manual.wacz --offline

An assistant's client starts this command, and speaks the Model Context Protocol on
its standard input and output. The assistant can search and read each SOURCE, as well
as the sites that it saves. It needs the extra: pip install ".[mcp]"
"""


@click.command("mcp", epilog=_EXAMPLES)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--library",
    metavar="DIR",
    shell_complete=completer("DIR"),
    help="Where its crawls are saved. [default: in your data folder]",
)
@click.option("--offline", is_flag=True, help="Offer no fetch and no crawl.")
@click.option(
    "--allow-host", metavar="HOST", multiple=True, help="Reach only these hosts. Repeatable."
)
@click.option("--allow-private", is_flag=True, help="Reach private and loopback addresses too.")
@click.option("--max-pages", metavar="N", help="The most URLs of one crawl. [default: 2000]")
@click.option("--max-total", metavar="SIZE", help="The most bytes of one crawl. [default: 500MB]")
@click.option("--rate", metavar="N", help="Requests a second to one host. [default: 2]")
def mcp_command(**values: Any) -> int:
    """Let an assistant fetch, save, search and read sites."""
    from sitecomb.assistant.call import mcp

    try:
        mcp(**{key: value for key, value in values.items() if value is not None})
    except OptionError as error:
        name = "SOURCE" if error.key == "sources" else flag_name(error.key)
        raise UsageError(f"{name}: {error.problem}") from None
    return 0
