"""Running a tool's job, and ending as that tool would."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr
from functools import partial
from typing import Any

from sitecomb.cli.closing import Closing
from sitecomb.cli.runner import run
from sitecomb.cli.shows.base import Show
from sitecomb.cli.shows.folders import FolderShow
from sitecomb.cli.shows.site_map import MapShow
from sitecomb.cli.stand_ins.shows import DiscoveredShow, WebGrepShow, WetShow
from sitecomb.dropins.base import Tool, Translation
from sitecomb.dropins.gcrawler import GCrawler
from sitecomb.dropins.txtcrawl import TxtCrawl
from sitecomb.dropins.webgrep import WebGrep
from sitecomb.engine.summary import ExitCode, Summary
from sitecomb.engine.writers.base import Stage
from sitecomb.errors import CrawlError

_Kind = Callable[[Any, Stage], Show]


def stand_in(tool: Tool, translation: Translation) -> int:
    job, outputs, _ = translation
    kinds: dict[str, _Kind] = {
        "list": DiscoveredShow,
        "get": FolderShow,
        "map": MapShow,
        "archive": WetShow,
    }
    if isinstance(tool, WebGrep):
        kinds["grep"] = partial(WebGrepShow, tool)
    summaries: list[Summary] = []
    shows = {name: partial(_Witnessed, summaries.append, kind) for name, kind in kinds.items()}
    is_quiet = isinstance(tool, GCrawler)
    is_silent = isinstance(tool, GCrawler) and not tool.print_errors
    values = {"print_job": False, "verbose": getattr(tool, "verbose", False), "quiet": is_quiet}
    with ExitStack() as stack:
        if is_silent:
            nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
            stack.enter_context(redirect_stderr(nowhere))
        code = run(job, outputs, values, shows)
    if code > ExitCode.STOPPED:
        return code  # a signal's, or a closed pipe's
    error = summaries[-1].error
    if error and not job.halt_on_error:
        if is_silent:
            raise CrawlError(error)
        return tool.fatal
    if isinstance(tool, TxtCrawl) and outputs[0].home:
        # Its state served only to resume.
        shutil.rmtree(outputs[0].home, ignore_errors=True)
    return 0


class _Witnessed(Show):
    """The runner's exit code does not tell a dead seed, no error here, from a full disk."""

    def __init__(
        self, tell: Callable[[Summary], None], kind: _Kind, output: Any, stage: Stage
    ) -> None:
        self._tell, self._crawl = tell, stage.crawl
        self._show = kind(output, stage)

    def step(self, final: bool) -> None:
        self._show.step(final)

    def closing(self) -> Closing:
        self._tell(self._crawl.summary())
        return self._show.closing()
