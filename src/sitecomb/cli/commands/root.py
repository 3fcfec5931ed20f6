"""The `sitecomb` command, with each command's help."""

from typing import Any

import click

from sitecomb import __version__
from sitecomb.cli import stdout
from sitecomb.cli.commands import dropin, inspection
from sitecomb.cli.complaints import complain
from sitecomb.cli.completion import completer, completion_command
from sitecomb.cli.flags import CrawlCommand
from sitecomb.errors import SitecombError, UsageError

_EXAMPLES = """\b
Examples:
  sitecomb demo                                  try it on a small local site
  sitecomb list example.org/pub/ -o urls.txt     see what is there
  sitecomb get --urls urls.txt                   download the edited list
  sitecomb get example.org/docs/                 mirror a site
  sitecomb grep "annual report" example.org      search pages and documents
  sitecomb map example.org --check               find broken links
  sitecomb archive example.org                   write WARC and WET files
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
_GREP_EXAMPLES = """\b
Examples:
  sitecomb grep "annual report" https://example.org/
  sitecomb grep -m fuzzy -w Kowalski https://example.org/minutes/ --type pdf
  sitecomb grep -m regex -l "ISO ?\\d{4,5}" https://example.org/
  sitecomb grep budget downloads --format json

In place of a URL it takes a file or a folder, such as the output of get.
"""
_MAP_EXAMPLES = """\b
Examples:
  sitecomb map https://example.org/ --output map.json
  sitecomb map https://example.org/docs/ --links --format jsonl
  sitecomb map https://example.org/ --check --format csv
"""
_ARCHIVE_EXAMPLES = """\b
Examples:
  sitecomb archive https://example.org/
  sitecomb archive https://example.org/ --format warc,wacz --output example
  sitecomb archive --urls seeds.txt --format wet --language ar --drop-other-languages
"""
_RUN_EXAMPLES = """\b
Examples:
  sitecomb run job.toml
  sitecomb run job.toml --max-time 8h
  sitecomb get https://example.org/ --type pdf --print-job > job.toml
"""


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrder, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="sitecomb")
def sitecomb() -> None:
    """A polite, fast web crawler."""


def _crawl(name: str, values: dict[str, Any]) -> int:
    from sitecomb.cli.commands.crawl import run_command

    return run_command(name, values)


@sitecomb.command("list", cls=CrawlCommand, epilog=_LIST_EXAMPLES)
def list_command(**values: Any) -> int:
    """Find files and print their URLs; download nothing."""
    return _crawl("list", values)


@sitecomb.command("get", cls=CrawlCommand, epilog=_GET_EXAMPLES)
def get_command(**values: Any) -> int:
    """Download files, or mirror a site."""
    return _crawl("get", values)


@sitecomb.command("grep", cls=CrawlCommand, epilog=_GREP_EXAMPLES)
@click.argument("keyword")
def grep_command(**values: Any) -> int:
    """Search pages and documents, on a site or on disk."""
    return _crawl("grep", values)


@sitecomb.command("map", cls=CrawlCommand, epilog=_MAP_EXAMPLES)
def map_command(**values: Any) -> int:
    """Print every page with its assets, and find what is broken."""
    return _crawl("map", values)


@sitecomb.command("archive", cls=CrawlCommand, epilog=_ARCHIVE_EXAMPLES)
def archive_command(**values: Any) -> int:
    """Write WARC and WET files."""
    return _crawl("archive", values)


@sitecomb.command("run", cls=CrawlCommand, epilog=_RUN_EXAMPLES)
@click.argument("job", metavar="JOB.toml", shell_complete=completer("FILE"))
def job_command(**values: Any) -> int:
    """Get any of those five results from one pass.

    A flag given here wins over the job file.
    """
    return _crawl("run", values)


for _command in (*inspection.COMMANDS, dropin.as_command):
    sitecomb.add_command(_command)


@sitecomb.command("demo")
def demo_command() -> int:
    """Serve a small site on this machine, and show all five results."""
    from sitecomb.cli.demo import run_demo

    return run_demo()


sitecomb.add_command(completion_command)


def dispatch() -> int:
    """Run the command that the arguments name, and return its exit code."""
    stdout.prepare()
    try:
        # Click would expand `*` and `~` in URLs and patterns on Windows.
        code: int = sitecomb.main(
            prog_name="sitecomb", standalone_mode=False, windows_expand_args=False
        )
    except click.ClickException as error:
        with stdout.logging():
            complain(error)
        return error.exit_code
    except SitecombError as error:
        with stdout.logging():
            complain(error)
        return 2 if isinstance(error, UsageError) else 4
    except OSError as error:
        # As when Click prints help to a full disk.
        stdout.abandon()
        with stdout.logging():
            complain(error)
        return 4
    except click.Abort:
        raise KeyboardInterrupt from None
    except stdout.ReaderGone:
        return 141
    return code
