"""Running a tool's job, and ending as that tool would."""

import os
import shutil
from contextlib import ExitStack, redirect_stderr
from functools import partial

from sitecomb.cli.display import Display
from sitecomb.cli.runner import run
from sitecomb.cli.stand_ins.wording import Wording
from sitecomb.cli.stand_ins.writers import DiscoveredWriter, WebGrepWriter, WetWriter
from sitecomb.dropins.base import Tool, Translation
from sitecomb.dropins.gcrawler import GCrawler
from sitecomb.dropins.txtcrawl import TxtCrawl
from sitecomb.dropins.webgrep import WebGrep
from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.base import Stage, Writer
from sitecomb.engine.writers.writing import usual_writer
from sitecomb.errors import CrawlError
from sitecomb.outputs.archive import Archive
from sitecomb.outputs.base import Output
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.grep import Grep


def stand_in(tool: Tool, translation: Translation) -> int:
    job, outputs, _ = translation
    is_quiet = isinstance(tool, GCrawler)
    is_silent = isinstance(tool, GCrawler) and not tool.print_errors
    with ExitStack() as stack:
        if is_silent:
            nowhere = stack.enter_context(open(os.devnull, "w", encoding="utf-8"))
            stack.enter_context(redirect_stderr(nowhere))
        verbose = getattr(tool, "verbose", False)
        display = Display(verbose=verbose, quiet=is_quiet, reword=Wording(type(tool)))
        code, error = run(job, outputs, display, writer_for=partial(_writer, tool))
    if code > ExitCode.STOPPED:
        return code  # a signal's
    if error and not job.halt_on_error:
        if is_silent:
            raise CrawlError(error)
        return tool.fatal
    if isinstance(tool, TxtCrawl) and outputs[0].home:
        # Its state served only to resume.
        shutil.rmtree(outputs[0].home, ignore_errors=True)
    return 0


def _writer(tool: Tool, output: Output, stage: Stage) -> Writer:
    if isinstance(output, FileList):
        return DiscoveredWriter(output, stage)
    if isinstance(output, Archive):
        return WetWriter(output, stage)
    if isinstance(output, Grep) and isinstance(tool, WebGrep):
        return WebGrepWriter(tool, output, stage)
    return usual_writer(output, stage)
