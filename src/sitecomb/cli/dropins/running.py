"""Running a tool's job, and ending as that tool would."""

import heapq
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, redirect_stderr
from functools import partial

from sitecomb import media, urls
from sitecomb.cli.display import Display
from sitecomb.cli.flags import flag_name
from sitecomb.cli.runner import run
from sitecomb.config.options import options_of
from sitecomb.dropins import webgrep
from sitecomb.dropins.base import Tool, Translation
from sitecomb.dropins.gcrawler import GCrawler
from sitecomb.dropins.txtcrawl import TxtCrawl
from sitecomb.dropins.webgrep import WebGrep
from sitecomb.engine.summary import ExitCode
from sitecomb.engine.writers.base import OutputSummary, Stage, Writer
from sitecomb.engine.writers.grep import GrepWriter
from sitecomb.engine.writers.writing import usual_writer
from sitecomb.errors import CrawlError
from sitecomb.model import Reason, Verdict
from sitecomb.outputs.archive import Archive
from sitecomb.outputs.base import Output
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.grep import Found, Grep
from sitecomb.outputs.result_files import Sink
from sitecomb.units import printable, show_count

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


def _writer(tool: Tool, output: Output, stage: Stage) -> Writer:
    if isinstance(output, FileList):
        return DiscoveredWriter(output, stage)
    if isinstance(output, Archive):
        return WetWriter(output, stage)
    if isinstance(output, Grep) and isinstance(tool, WebGrep):
        return WebGrepWriter(tool, output, stage)
    return usual_writer(output, stage)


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

    def __init__(self, listing: FileList, stage: Stage) -> None:
        self._sink = stage.sink
        self._results = stage.crawl.results(listing)
        self._count = 0

    def step(self, final: bool) -> None:
        if final:
            self._sink.write(self._urls())

    def closing(self) -> OutputSummary:
        return OutputSummary(f"{show_count(self._count, 'file')} listed{self._sink.where()}")

    def _urls(self) -> Iterator[str]:
        failed = (url for url, _ in self._results.problems(_FAILURES))
        files = (url for url in failed if media.may_name_file(urls.name(url)))
        for url in heapq.merge((result.url for result in self._results.by_url()), files):
            self._count += 1
            yield url


class WebGrepWriter(Writer):
    def __init__(self, tool: webgrep.WebGrep, grep: Grep, stage: Stage) -> None:
        self._tool, self._stage = tool, stage
        self._results = stage.crawl.results(grep)
        self._hits = 0
        # Many more may be under way when these reach --max-hits.
        self._first: set[str] = set()
        self._json: list[str] = []
        if tool.output == "text" or tool.max_hits:
            stage = stage._replace(sink=Sink(self._json.extend))
        self._usual = GrepWriter(grep, stage)

    def step(self, final: bool) -> None:
        if self._tool.max_hits:
            self._count_hits(final)
        self._usual.step(final)
        if final and self._json:
            self._stage.sink.write(self._report())

    def closing(self) -> OutputSummary:
        if self._has_enough:
            return OutputSummary(f"Stopped at --max-hits, with {self._hits:,} found")
        return OutputSummary(self._usual.closing().headline)

    @property
    def _has_enough(self) -> bool:
        return 0 < self._tool.max_hits <= self._hits

    def _count_hits(self, final: bool) -> None:
        for result in self._results.new(final=final):
            if not self._has_enough and (total := Found.of(result.data).total):
                self._hits += total
                self._first.add(printable(result.url))
        if self._has_enough and not final:
            self._stage.crawl.interrupt()

    def _report(self) -> Iterable[str]:
        report = json.loads("".join(self._json))
        if self._has_enough:
            report["results"] = [r for r in report["results"] if r["url"] in self._first]
            report["stats"]["total_matches"] = sum(r["count"] for r in report["results"])
        if self._tool.output == "text":
            return webgrep.as_text(report)
        return [json.dumps(report, ensure_ascii=False)]


class WetWriter(Writer):
    def __init__(self, archive: Archive, stage: Stage) -> None:
        self._archive, self._crawl = archive, stage.crawl

    def step(self, final: bool) -> None:
        pass

    def closing(self) -> OutputSummary:
        count = self._crawl.results(self._archive).count()
        is_joined = count and self._crawl.is_whole
        where = f" in {self._archive.wet_file}" if is_joined else ""
        return OutputSummary(f"{show_count(count, 'page')} saved{where}")
