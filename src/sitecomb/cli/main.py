"""The `sitecomb` command. Only what `--help` needs is imported until a command runs."""

import sys
from typing import Any

import click

from sitecomb import __version__
from sitecomb.cli.flags import CrawlCommand
from sitecomb.errors import SitecombError, UsageError
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.files import Files
from sitecomb.units import printable

_EXAMPLES = """\b
Examples:
  sitecomb demo                                  try it on a small local site
  sitecomb list example.org/pub/ -o urls.txt     see what is there
  sitecomb get --urls urls.txt                   download the edited list
  sitecomb get example.org/docs/                 mirror a site
"""
_LIST_EXAMPLES = """\b
Examples:
  sitecomb list https://example.org/pub/ --output urls.txt
  sitecomb list https://example.org/pub/ --format tree
  sitecomb list https://example.org/pub/ --type pdf --format csv --probe
"""
_GET_EXAMPLES = """\b
Examples:
  sitecomb get https://example.org/docs/
  sitecomb get --urls urls.txt --output papers
  sitecomb get https://example.org/pub/ --type pdf,epub --layout type
  sitecomb get https://example.org/pub/ --max-requests 2 --time-window 5s

Run the same command again to resume after an interruption, or to refresh.
"""


@click.group(epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sitecomb")
def sitecomb() -> None:
    """A polite, fast web crawler."""


@sitecomb.command("list", cls=CrawlCommand, output=FileList, epilog=_LIST_EXAMPLES)
def list_command(**values: Any) -> int:
    """Find files and print their URLs; download nothing."""
    from sitecomb.cli.commands import run_list

    return run_list(values)


@sitecomb.command("get", cls=CrawlCommand, output=Files, epilog=_GET_EXAMPLES)
def get_command(**values: Any) -> int:
    """Download files, or mirror a site."""
    from sitecomb.cli.commands import run_get

    return run_get(values)


@sitecomb.command("demo")
def demo_command() -> int:
    """Serve a small site on this machine, then list and download it."""
    from sitecomb.cli.demo import run_demo

    return run_demo()


def main() -> None:
    try:
        # Click would expand `*` and `~` in URLs and patterns on Windows.
        code = sitecomb.main(prog_name="sitecomb", standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except SitecombError as error:
        click.echo(f"sitecomb: error: {printable(str(error))}", err=True)
        code = 2 if isinstance(error, UsageError) else 4
    except (click.Abort, KeyboardInterrupt):
        code = 130
    sys.exit(code)
