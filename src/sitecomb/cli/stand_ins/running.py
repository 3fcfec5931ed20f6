"""Running a tool's job, and ending as that tool would."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr
from functools import partial
from typing import Any

from sitecomb.cli.display import Display
from sitecomb.cli.runner import run
from sitecomb.cli.shows.base import Show
from sitecomb.cli.shows.site_map import MapShow
from sitecomb.cli.stand_ins.shows import DiscoveredShow, WebGrepShow, WetShow
from sitecomb.dropins.base import Tool, Translation
from sitecomb.dropins.gcrawler import GCrawler
from sitecomb.dropins.txtcrawl import TxtCrawl
from sitecomb.dropins.webgrep import WebGrep
from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.base import Stage
from sitecomb.errors import CrawlError


def stand_in(tool: Tool, translation: Translation) -> int:
    job, outputs, _ = translation
    shows: dict[str, Callable[[Any, Stage], Show]] = {
        "list": DiscoveredShow,
        "map": MapShow,
        "archive": WetShow,
    }
    if isinstance(tool, WebGrep):
        shows["grep"] = partial(WebGrepShow, tool)
    is_quiet = isinstance(tool, GCrawler)
    is_silent = isinstance(tool, GCrawler) and not tool.print_errors
    with ExitStack() as stack:
        if is_silent:
            nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
            stack.enter_context(redirect_stderr(nowhere))
        display = Display(verbose=getattr(tool, "verbose", False), quiet=is_quiet)
        code, error = run(job, outputs, display, shows=shows)
    if code > ExitCode.STOPPED:
        return code  # a signal's, or a closed pipe's
    if error and not job.halt_on_error:
        if is_silent:
            raise CrawlError(error)
        return tool.fatal
    if isinstance(tool, TxtCrawl) and outputs[0].home:
        # Its state served only to resume.
        shutil.rmtree(outputs[0].home, ignore_errors=True)
    return 0
