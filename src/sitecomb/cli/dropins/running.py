"""Running a tool's job, and ending as that tool would."""

import heapq
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, redirect_stderr
from copy import copy
from functools import partial

from sitecomb.cli.display import Display
from sitecomb.cli.flags import flag_name
from sitecomb.cli.runner import run
from sitecomb.common import media, urls
from sitecomb.common.errors import CrawlError
from sitecomb.common.model import ExitCode, Reason, Verdict
from sitecomb.common.units import printable, show_count
from sitecomb.config.options import options_of
from sitecomb.dropins import webgrep
from sitecomb.dropins.base import Tool, Translation
from sitecomb.dropins.gcrawler import GCrawler
from sitecomb.dropins.txtcrawl import TxtCrawl
from sitecomb.dropins.webgrep import WebGrep
from sitecomb.engine.output.base import Output, OutputSummary, Writer
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.archive.output import Archive
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.grep.output import Found, Grep

_FLAG = re.compile(r"(?<!\S)--[a-z][a-z-]*")
# A clause that only points at a flag, so that the message is whole without it.
_ADVICE = re.compile(
    r" \(see [^()]*\)"
    r"|(?:, see|; (?:see|try|use|lower|to choose)| or choose) [^;()]*?(?=\.?$|[;)])"
)
_FAILURES = [reason for reason in Reason if reason.verdict is Verdict.FAILED]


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


def _writer(tool: Tool, output: Output, results: Results, sink: Sink) -> Writer | None:
    if isinstance(output, FileList):
        return DiscoveredWriter(output, results, sink)
    if isinstance(output, Archive):
        return WetWriter(output, results, sink)
    if isinstance(output, Grep) and isinstance(tool, WebGrep):
        return WebGrepWriter(tool, output, results, sink)
    return None


def spellings(tool: type[Tool], key: str) -> list[str]:
    """Of one of its flags, the usual one first."""
    name = flag_name(key)
    return [name[1:], name] if tool.has_go_flags else [name]


class Wording:
    def __init__(self, tool: type[Tool]) -> None:
        self._names = {flag_name(key): name for key, name in tool.own_names.items()}
        self._names |= {flag_name(key): spellings(tool, key)[0] for key in options_of(tool)}

    def __call__(self, text: str) -> str:
        text = _ADVICE.sub(self._what_applies, text)
        return _FLAG.sub(lambda flag: self._names.get(flag[0], flag[0]), text)

    def _what_applies(self, advice: re.Match[str]) -> str:
        text = advice[0]
        for flag in _FLAG.findall(text):
            if flag not in self._names:
                text = text.replace(f" and {flag}", "").replace(f"{flag} and ", "")
                if flag in text:
                    return ""
        return text


class DiscoveredWriter(Writer):
    """A file that would not download was discovered all the same, and the list can retry it."""

    _count = 0

    def step(self, final: bool) -> None:
        if final:
            self.sink.write(self._urls())

    def summary(self) -> OutputSummary:
        return OutputSummary(f"{show_count(self._count, 'file')} listed{self.sink.where()}")

    def _urls(self) -> Iterator[str]:
        failed = (url for url, _ in self.results.problems(_FAILURES))
        files = (url for url in failed if media.may_name_file(urls.name(url)))
        for url in heapq.merge((result.url for result in self.results.by_url()), files):
            self._count += 1
            yield url


class WebGrepWriter(Writer):
    """Writes WebGrep's report, and ends the crawl at its --max-hits."""

    def __init__(self, tool: WebGrep, grep: Grep, results: Results, sink: Sink) -> None:
        super().__init__(grep, results, sink)
        self._tool = tool
        self._hits = 0
        # Many more may be under way when these reach --max-hits.
        self._first: set[str] = set()
        self._json: list[str] = []
        is_reworked = tool.output == "text" or tool.max_hits
        self._usual = grep.writer(copy(results), Sink(self._json.extend) if is_reworked else sink)

    def step(self, final: bool) -> None:
        if self._tool.max_hits:
            self._count_hits(final)
        self._usual.step(final)
        if final and self._json:
            self.sink.write(self._report())

    def summary(self) -> OutputSummary:
        if self.has_enough:
            return OutputSummary(f"Stopped at --max-hits, with {self._hits:,} found")
        return OutputSummary(self._usual.summary().headline)

    def _count_hits(self, final: bool) -> None:
        for result in self.results.new(final=final):
            if not self.has_enough and (total := Found.of(result.data).total):
                self._hits += total
                self._first.add(printable(result.url))
                self.has_enough = self._hits >= self._tool.max_hits

    def _report(self) -> Iterable[str]:
        report = json.loads("".join(self._json))
        if self.has_enough:
            report["results"] = [r for r in report["results"] if r["url"] in self._first]
            report["stats"]["total_matches"] = sum(r["count"] for r in report["results"])
        if self._tool.output == "text":
            return webgrep.as_text(report)
        return [json.dumps(report, ensure_ascii=False)]


class WetWriter(Writer):
    """Says how many pages txtcrawl's file has."""

    def summary(self) -> OutputSummary:
        count = self.results.count()
        where = f" in {self.output.wet_file}" if count and self.results.is_whole else ""
        return OutputSummary(f"{show_count(count, 'page')} saved{where}")
