"""`list`: one row for each result, and the formats that show those rows."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.model import Effect, Facts, Need, Row, Task
from sitecomb.common.units import show_count
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.engine.output.base import Output, OutputSummary, Writer, file_option
from sitecomb.engine.output.content import Content
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.formats import csv_line, draw_tree, json_array
from sitecomb.store.state import Result


class ListedItem(NamedTuple):
    url: str
    size: int | None
    size_exact: bool
    modified: str | None
    type: str | None

    @classmethod
    def of(cls, url: str, data: str, listed: Facts) -> "ListedItem":
        """What the server said of the file itself, filled out from its listing."""
        size, exact, modified, mime = json.loads(data)
        if size is None:
            size, exact = listed.size, listed.size_exact
        return cls(url, size, exact, modified or listed.modified, mime)


@dataclass(frozen=True, kw_only=True)
class FileList(Output):
    name = "list"
    opens_listed_pages = False

    output: Path | None = file_option("Write the list to this file, sorted.")
    format: str = option(
        "text",
        choice("text", "tree", "json", "jsonl", "csv"),
        "One URL a line, a drawing of the folders, or rows with size, date and type.",
    )
    probe: bool = option(
        False,
        options.switch,
        "Ask the server for missing sizes and dates, at one request a file.",
        shapes_crawl=True,
    )

    @property
    def usual_name(self) -> str:
        return f"urls.{'txt' if self.format in ('text', 'tree') else self.format}"

    def need(self, task: Task) -> Need:
        missing = task.facts.size is None or task.facts.modified is None
        return Need.HEADERS if self.probe and missing else Need.NOTHING

    def writer(self, results: Results, sink: Sink) -> Writer:
        return ListWriter(self, results, sink)

    def empty_result(self) -> Iterable[str]:
        return self.lines(()) if self.format in ("csv", "json") else ()

    def effects(self, content: Content) -> Iterable[Effect]:
        yield Row(self.name, _as_row(content.document.facts, content.document.type.mime))

    def lines(self, items: Iterable[ListedItem]) -> Iterator[str]:
        """In any format but text, which is the URLs alone. `items` come sorted by URL."""
        if self.format == "tree":
            yield from draw_tree((item.url, Facts(item.size, item.size_exact)) for item in items)
        elif self.format == "csv":
            yield csv_line(ListedItem._fields)
            for url, size, exact, modified, mime in items:
                yield csv_line((url, size, json.dumps(exact), modified, mime))
        else:
            objects = (json.dumps(item._asdict()) for item in items)
            yield from objects if self.format == "jsonl" else json_array(objects)


@lru_cache(maxsize=256)
def _as_row(facts: Facts, mime: str | None) -> str:
    """A file that was only seen in a listing has the same row as all the others of its type."""
    return json.dumps((*facts, mime))


class ListWriter(Writer):
    """Streams plain URLs to standard output, and writes any other list sorted, at the end."""

    output: FileList
    _count = 0

    def step(self, final: bool) -> None:
        if self.output.format == "text" and self.sink.path is None:
            self.sink.write(r.url for r in self._counted(self.results.new(final=final)))
        elif final and self.output.format == "text":
            self.sink.write(r.url for r in self._counted(self.results.by_url()))
        elif final:
            results = self._counted(self.results.by_url())
            self.sink.write(
                self.output.lines(ListedItem.of(r.url, r.data, r.listed) for r in results)
            )

    def summary(self) -> OutputSummary:
        return OutputSummary(f"{show_count(self._count, 'file')} listed{self.sink.where()}")

    def _counted(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self._count += 1
            yield result
