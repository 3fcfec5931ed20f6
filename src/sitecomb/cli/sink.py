"""Where a command's results go: standard output, or the file that --output names."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sitecomb.cli.display import Display
from sitecomb.cli.result_file import check_writable, replacing
from sitecomb.engine.crawl import Crawl

_LINES_AT_ONCE = 1_000


class Sink(NamedTuple):
    write_some: Callable[[list[str]], None]
    has_colour: bool
    final_name: Callable[[], Path] | None = None

    def where(self, joiner: str = "") -> str:
        """For the summary: where it was written, if to a file."""
        return f"{joiner} in {self.final_name()}" if self.final_name else ""

    def write(self, lines: Iterable[str]) -> None:
        remaining = iter(lines)
        while some := list(islice(remaining, _LINES_AT_ONCE)):
            self.write_some(some)


def checked_target(output: Path | None) -> Path | None:
    """The file to write, or None for standard output."""
    if output is None or output == Path("-"):
        return None
    check_writable(output)
    return output


@contextmanager
def open_sink(target: Path | None, crawl: Crawl, display: Display) -> Iterator[Sink]:
    if target is None:
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        yield Sink(display.results, sys.stdout.isatty() and not is_plain)
        return

    @cache
    def name() -> Path:
        if not (crawl.was_cut_short and target.exists()):
            return target
        partial = target.with_name(target.name + ".partial")
        display.error(f"{target} is left as it was; what this run found is in {partial}")
        return partial

    with replacing(target, name) as file:
        yield Sink(lambda lines: file.writelines(line + "\n" for line in lines), False, name)
