"""Defines the `sitecomb` command, with each command's help."""

from functools import partial
from typing import Any

import click

from sitecomb import __version__
from sitecomb.cli import stdout
from sitecomb.cli.commands import inspection
from sitecomb.cli.commands.mcp import mcp_command
from sitecomb.cli.commands.restore import restore_command
from sitecomb.cli.commands.search import search_command
from sitecomb.cli.commands.serve import serve_command
from sitecomb.cli.commands.verify import verify_command
from sitecomb.cli.completion import completer, completion_command
from sitecomb.cli.flags import AdvisingCommand, CrawlCommand
from sitecomb.common.errors import SitecombError, UsageError

_EXAMPLES = """\b
Examples:
  sitecomb demo                                  try it on a small local site
  sitecomb list example.org/pub/ -o urls.txt     see what is there
  sitecomb get --urls urls.txt                   download the edited list
  sitecomb get example.org/docs/                 mirror a site
  sitecomb grep "annual report" example.org      search pages and documents
  sitecomb search "harbour dues" downloads       find the best sections of what is saved
  sitecomb text example.org -o corpus.jsonl      get the content as Markdown
  sitecomb check example.org                     find broken links
  sitecomb archive example.org                   write WARC and WET files
"""
# The sections in which --help lists the commands.
_TASKS = {
    "Download a site": ("list", "get", "archive"),
    "Read and search it": ("text", "grep", "search", "serve", "mcp"),
    "Check its links": ("check", "map"),
    "Follow it over time": ("changes", "restore", "verify"),
    "Look into a crawl": ("status", "why", "report"),
    "Run a job, or another crawler's command": ("run", "as"),
    "Get started": ("demo", "completion"),
}
# The help of each command that crawls.
_CRAWLS = {
    "list": """Find files and print their URLs; download nothing.
Examples:
  sitecomb list https://example.org/pub/ --output urls.txt
  sitecomb list https://example.org/pub/ --format tree
  sitecomb list https://example.org/pub/ --type pdf --format csv --probe
""",
    "get": """Download files, or mirror a site.
Examples:
  sitecomb get https://example.org/docs/
  sitecomb get --urls urls.txt --output papers
  sitecomb get https://example.org/pub/ --type pdf,epub --layout type
  sitecomb get https://example.org/pub/ --max-requests 2 --time-window 5s

Run the same command again to resume after an interruption, or to refresh.
""",
    "grep": """Search pages and documents, on a site or on disk.
Examples:
  sitecomb grep "annual report" https://example.org/
  sitecomb grep -m fuzzy -w Kowalski https://example.org/minutes/ --type pdf
  sitecomb grep -m regex -l "ISO ?\\d{4,5}" https://example.org/
  sitecomb grep -w -f names.txt https://example.org/ --format csv
  sitecomb grep budget downloads --format json

In place of a URL it takes a file or a folder, such as the output of get.
""",
    "text": """Give the main content of pages and documents as Markdown.
Examples:
  sitecomb text https://example.org/about.html --depth 0
  sitecomb text https://example.org/docs/ --output corpus.jsonl
  sitecomb text https://example.org/docs/ --output corpus
  sitecomb text downloads --field price=.price --format jsonl

In place of a URL it takes a file, a folder, a WARC or a WACZ.
""",
    "map": """Print every page with its assets, and find what is broken.
Examples:
  sitecomb map https://example.org/ --output map.json
  sitecomb map https://example.org/docs/ --links --format jsonl
  sitecomb map https://example.org/ --check --format csv
""",
    "check": """Find the broken links of a site or a build folder.
Examples:
  sitecomb check https://example.org/
  sitecomb check public --base-url https://example.org/docs/
  sitecomb check public --external none --format github
  sitecomb check https://example.org/ --skip-file ignored.txt --state .links

It exits with 1 if a link is broken.
""",
    "archive": """Write WARC and WET files.
Examples:
  sitecomb archive https://example.org/
  sitecomb archive https://example.org/ --format warc,wacz --output example
  sitecomb archive --urls seeds.txt --format wet --language ar --drop-other-languages
""",
    "run": """Get several results from one pass, as a job file says.

A flag given here wins over the job file.
Examples:
  sitecomb run job.toml
  sitecomb run job.toml --max-time 8h
  sitecomb get https://example.org/ --type pdf --print-job > job.toml
""",
}
_ARGUMENTS = {
    "grep": click.Argument(["keyword"], required=False),
    "run": click.Argument(["job"], metavar="JOB.toml", shell_complete=completer("FILE")),
}


class _Tools(click.Group):
    """Imports the other crawlers' command lines only once `as` is chosen."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        from sitecomb.cli.dropins.flags import TOOLS

        return list(TOOLS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from sitecomb.cli.dropins.flags import TOOLS, ToolCommand

        tool = TOOLS.get(cmd_name.lower())
        if tool is None and not ctx.resilient_parsing and not cmd_name.startswith("-"):
            ctx.fail(f"No such tool {cmd_name!r}; choose from {', '.join(TOOLS)}.")
        return ToolCommand(tool) if tool else None


class _ByTask(AdvisingCommand, click.Group):
    """Lists the commands in a section for each task."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for task, names in _TASKS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(80)) for name in names
            ]
            with formatter.section(task):
                formatter.write_dl(rows)


@click.group(
    cls=_ByTask, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="sitecomb")
def sitecomb() -> None:
    """A polite, fast web crawler.

    `sitecomb COMMAND --help` has each command's options and examples.
    """


def _crawl(name: str, /, **values: Any) -> int:
    from sitecomb.cli.commands.crawl import run_command

    return run_command(name, values)


for _name, _text in _CRAWLS.items():
    _help, _, _examples = _text.partition("\nExamples:")
    _own = [_ARGUMENTS[_name]] if _name in _ARGUMENTS else []
    _epilog = _examples and f"\b\nExamples:{_examples}"
    _define = sitecomb.command(_name, cls=CrawlCommand, params=_own, help=_help, epilog=_epilog)
    _define(partial(_crawl, _name))
sitecomb.add_command(search_command)
sitecomb.add_command(serve_command)
sitecomb.add_command(mcp_command)
for _command in inspection.COMMANDS:
    sitecomb.add_command(_command)
sitecomb.add_command(verify_command)
sitecomb.add_command(restore_command)


@sitecomb.group("as", cls=_Tools, subcommand_metavar="TOOL [ARGS]...")
def as_command() -> None:
    """Accept another crawler's command line.

    Each tool keeps its flags, files and exit codes, and gains robots.txt, back-off and safe file
    names. Add --print-job to see the same crawl as a job file.
    """


@sitecomb.command("demo")
def demo_command() -> int:
    """Serve a small site on this machine, and show all six results."""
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
        stdout.print_error(error)
        return error.exit_code
    except SitecombError as error:
        stdout.print_error(error)
        return 2 if isinstance(error, UsageError) else 4
    except OSError as error:
        # As when Click prints help to a full disk.
        stdout.abandon()
        stdout.print_error(error)
        return 4
    except click.Abort:
        raise KeyboardInterrupt from None
    except stdout.ReaderGone:
        return 141
    return code
