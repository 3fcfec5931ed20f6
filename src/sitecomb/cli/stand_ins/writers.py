"""Where a tool's report differs from that of sitecomb's own command."""

import heapq
import json
from collections.abc import Iterable, Iterator

from sitecomb import media, urls
from sitecomb.dropins import webgrep
from sitecomb.engine.writers.base import Closing, Stage, Writer
from sitecomb.engine.writers.grep import GrepWriter
from sitecomb.engine.writers.sink import Sink
from sitecomb.model import Reason, Verdict
from sitecomb.outputs.archive import Archive
from sitecomb.outputs.file_list import FileList
from sitecomb.outputs.grep import Found, Grep
from sitecomb.units import printable, show_count

_FAILURES = [reason for reason in Reason if reason.verdict is Verdict.FAILED]


class DiscoveredWriter(Writer):
    """A file that would not download was discovered all the same, and the list can retry it."""

    def __init__(self, listing: FileList, stage: Stage) -> None:
        self._sink = stage.sink
        self._results = stage.crawl.results(listing)
        self._count = 0

    def step(self, final: bool) -> None:
        if final:
            self._sink.write(self._urls())

    def closing(self) -> Closing:
        return Closing(f"{show_count(self._count, 'file')} listed{self._sink.where()}")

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

    def closing(self) -> Closing:
        if self._has_enough:
            return Closing(f"Stopped at --max-hits, with {self._hits:,} found")
        return Closing(self._usual.closing().headline)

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

    def closing(self) -> Closing:
        count = self._crawl.results(self._archive).count()
        is_joined = count and self._crawl.is_whole
        where = f" in {self._archive.wet_file}" if is_joined else ""
        return Closing(f"{show_count(count, 'page')} saved{where}")
