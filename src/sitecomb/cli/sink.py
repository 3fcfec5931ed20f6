"""Where a command's results go: standard output, or the file that --output names."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from sitecomb.cli.display import Display
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.writers.sink import Sink, file_sink


def open_sink(
    target: Path | None, crawl: Crawl, display: Display, *, may_replace: bool
) -> AbstractContextManager[Sink]:
    if target:
        return file_sink(target, crawl, display, may_replace=may_replace)
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return nullcontext(Sink(display.results, sys.stdout.isatty() and not is_plain))
