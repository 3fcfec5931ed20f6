"""Defines `sitecomb verify`, which imports what it needs only when it runs."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from sitecomb.cli import stdout
from sitecomb.cli.commands.inspection import text_or_json
from sitecomb.cli.completion import completer
from sitecomb.common.units import printable, show_count, show_size

_EXAMPLES = """\b
Examples:
  sitecomb verify downloads
  sitecomb verify /mnt/backup/downloads --format json

DIR is a folder that get or text filled, or a job's folder. No request is made.
The exit code is 1 if a file is missing or differs.
"""
_WORDS = {
    "missing": "missing",
    "differs": "different",
    "unreadable": "unreadable",
    "mismatch": "not as published",
}


@click.command("verify", epilog=_EXAMPLES)
@click.argument("folder", metavar="DIR", shell_complete=completer("DIR"))
@text_or_json
@click.option("-q", "--quiet", is_flag=True, help="Print only what is wrong.")
def verify_command(folder: str, style: str, quiet: bool) -> int:
    """Check a folder's files against its manifest."""
    from sitecomb.cli.inspection.text import json_lines
    from sitecomb.inspect.verify import ARCHIVE_ADVICE, verify

    with progress_bar(is_wanted=not quiet) as progress:
        found = verify(folder, progress=progress)
    lines = (
        f"{fault.problem}: {fault.path}" + (f" ({fault.detail})" if fault.detail else "")
        for fault in found.faults
    )
    stdout.write_lines(json_lines(found) if style == "json" else lines)
    counts = Counter(fault.problem for fault in found.faults)
    parts = [f"{counts[problem]:,} {word}" for problem, word in _WORDS.items() if counts[problem]]
    parts += [show_count(counts["damaged"], "damaged manifest line")] * bool(counts["damaged"])
    notes = [f"{archive} is not checked: {ARCHIVE_ADVICE}" for archive in found.archives]
    checked = f"{show_count(found.files, 'file')} checked ({show_size(found.bytes)})"
    notes.append(f"{checked}: {', '.join(parts) or 'all intact'}")
    with stdout.logging():
        for note in () if quiet else notes:
            click.echo(printable(note), err=True)
    return 0 if found.is_intact else 1


@contextmanager
def progress_bar(
    *, is_wanted: bool, counts_bytes: bool = True
) -> Iterator[Callable[[int, int], None] | None]:
    """Show a bar on a terminal, and give the function that moves it."""
    if not (is_wanted and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"):
        yield None
        return
    from rich import progress
    from rich.console import Console

    of_bytes = progress.DownloadColumn(), progress.TransferSpeedColumn()
    columns = progress.BarColumn(), *(of_bytes if counts_bytes else [progress.MofNCompleteColumn()])
    with progress.Progress(
        *columns, progress.TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
