"""`map`: one row for each page, with what it embeds and links to."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Effect, ExitCode, Hop, Row
from sitecomb.common.units import show_count
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.engine.output.base import Output, OutputSummary, Writer, file_option
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.formats import csv_line

if TYPE_CHECKING:
    from sitecomb.engine.feature import Feature
    from sitecomb.outputs.check.by_page import BrokenTargets, PageChecker

_NOT_LINKS = (Hop.EMBED, Hop.FRAME, Hop.MENTION, Hop.GUESS, Hop.SEARCH)


class MappedPage(NamedTuple):
    url: str
    assets: list[str]
    links: list[str]

    @classmethod
    def of(cls, url: str, data: str) -> "MappedPage":
        return cls(url, *json.loads(data))


@dataclass(frozen=True, kw_only=True)
class SiteMap(Output):
    name = "map"
    takes_listings = True
    takes_files = False
    takes_assets = False

    output: Path | None = file_option()
    format: str = option(
        "json",
        choice("json", "jsonl", "csv"),
        "One array, a line a page, or a row for each asset, link and broken target.",
    )
    links: bool = option(False, options.switch, "Add each page's links.", shapes_crawl=True)
    check: bool = option(
        False,
        options.switch,
        "Request each asset and link on the same host once, and report the broken ones.",
        shapes_crawl=True,
    )

    def features(self) -> Sequence["Feature"]:
        if not self.check:
            return []
        from sitecomb.outputs.check.feature import LinkCheck

        return [LinkCheck()]

    def checker(self, results: Results) -> "PageChecker | None":
        """With `check`, return what finds the broken targets of each page."""
        if not self.check:
            return None
        from sitecomb.outputs.check.by_page import PageChecker

        return PageChecker(results)

    def writer(self, results: Results, sink: Sink) -> Writer:
        return MapWriter(self, results, sink)

    def empty_result(self) -> Iterable[str]:
        return ["[]"] if self.format == "json" else self.header

    def effects(self, content: Content) -> Iterable[Effect]:
        references = content.references()
        links = links_among(references) if self.links else []
        yield Row(self.name, json.dumps((assets_among(references), links)))

    @property
    def header(self) -> list[str]:
        return [csv_line(("url", "kind", "target", "reason"))] if self.format == "csv" else []

    def lines(self, entry: MappedPage, broken: dict[str, str]) -> Iterator[str]:
        """One JSON object, or the page's CSV rows. `broken` maps targets to reasons."""
        links = entry.links if self.links else []
        if self.format == "csv":
            rows = [("asset", url, "") for url in entry.assets] + [("link", u, "") for u in links]
            rows += [("broken", url, reason) for url, reason in broken.items()]
            yield from (csv_line((entry.url, *row)) for row in rows or [("", "", "")])
            return
        fields: dict[str, object] = {"url": entry.url, "assets": entry.assets}
        if self.links:
            fields["links"] = links
        if broken:
            fields["broken"] = [{"url": url, "reason": why} for url, why in broken.items()]
        yield json.dumps(fields)


def assets_among(references: Iterable[tuple[Hop, str]]) -> list[str]:
    return list(dict.fromkeys(url for hop, url in references if hop in (Hop.EMBED, Hop.GUESS)))


def links_among(references: Iterable[tuple[Hop, str]]) -> list[str]:
    links = [urls.identity(url) for hop, url in references if hop not in _NOT_LINKS]
    return list(dict.fromkeys(links))


class MapWriter(Writer):
    """Writes each page as soon as all its targets have verdicts."""

    output: SiteMap

    def __init__(self, output: SiteMap, results: Results, sink: Sink) -> None:
        super().__init__(output, results, sink)
        # A page that waits for its targets holds up those behind it, which stay in the state.
        self._waiting: MappedPage | None = None
        self._targets: BrokenTargets | None = None
        self._checker = output.checker(results)
        self._count = 0
        # For each broken target: why, the first page that has it, and how many do.
        self._broken: dict[str, tuple[str, str, int]] = {}
        self.sink.write(output.header)

    def step(self, final: bool) -> None:
        if self.output.format != "json":
            self.sink.write(self._lines(final))
            return
        # The comma leads, so that each entry is a whole line as soon as it is known.
        self.sink.write(("[" if self._count == 1 else ",") + line for line in self._lines(final))
        if final:
            self.sink.write(["]" if self._count else "[]"])

    def summary(self) -> OutputSummary:
        headline = f"{show_count(self._count, 'page')} mapped{self.sink.where()}"
        if self.output.check:
            headline += f", {show_count(len(self._broken), 'broken target')}"
        details = [
            f"broken: {url} ({reason}), on {first}"
            + (f" and {show_count(count - 1, 'other page')}" if count > 1 else "")
            for url, (reason, first, count) in sorted(self._broken.items())
        ]
        code = ExitCode.NOT_AS_HOPED if self._broken else ExitCode.FINISHED
        for note in self._checker.notes() if self._checker else ():
            self.results.observer.note(note)
        return OutputSummary(headline, details, code)

    def _lines(self, final: bool) -> Iterator[str]:
        new = self.results.new(final=final)
        while True:
            if self._waiting is None:
                if (result := next(new, None)) is None:
                    return
                self._waiting = MappedPage.of(result.url, result.data)
                self._targets = self._checker.targets_of(result.url) if self._checker else None
            if self._targets and not self._targets.are_known(final=final):
                return
            entry, self._waiting = self._waiting, None
            self._count += 1
            yield from self.output.lines(entry, self._broken_on(entry))

    def _broken_on(self, entry: MappedPage) -> dict[str, str]:
        reasons = self._targets.reasons() if self._targets else {}
        for target, reason in reasons.items():
            _, first, count = self._broken.get(target, (reason, entry.url, 0))
            self._broken[target] = reason, first, count + 1
        return reasons
