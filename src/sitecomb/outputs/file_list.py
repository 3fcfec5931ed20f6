"""`list`: one row for each result, and the formats that show those rows."""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TextIO

from sitecomb import options
from sitecomb.model import Document, Effect, Facts, Need, Row, Task
from sitecomb.options import choice, option
from sitecomb.outputs.base import Content, Output
from sitecomb.outputs.tree import draw_tree


class Item(NamedTuple):
    url: str
    size: int | None
    size_exact: bool
    modified: str | None
    type: str | None

    @classmethod
    def of(cls, url: str, data: str, listed: Facts) -> "Item":
        """What the server said of the file itself, filled out from its listing."""
        size, exact, modified, mime = json.loads(data)
        if size is None:
            size, exact = listed.size, listed.size_exact
        return cls(url, size, exact, modified or listed.modified, mime)


@dataclass(frozen=True, kw_only=True)
class FileList(Output):
    name = "list"
    opens_listed_pages = False

    output: Path | None = option(
        None,
        options.path,
        "Write the list to this file, sorted.",
        metavar="FILE",
        short="-o",
        group="Output",
    )
    format: str = option(
        "text",
        choice("text", "tree", "json", "jsonl", "csv"),
        "One URL a line, a drawing of the folders, or rows with size, date and type.",
        metavar="text|tree|json|jsonl|csv",
        group="Output",
    )
    probe: bool = option(
        False,
        options.switch,
        "Ask the server for missing sizes and dates, at one request a file.",
        group="Output",
        shapes_crawl=True,
    )

    def need(self, task: Task) -> Need:
        missing = task.facts.size is None or task.facts.modified is None
        return Need.HEADERS if self.probe and missing else Need.NOTHING

    def effects(self, url: str, document: Document, content: Content | None) -> Iterable[Effect]:
        yield Row(self.name, json.dumps((*document.facts, document.type.mime)))

    def write(self, items: Iterable[Item], stream: TextIO) -> None:
        """`items` come sorted by URL."""
        if self.format == "csv":
            # No cell can start a formula: each is a URL, a number, a date or a checked media type.
            rows = ((i.url, i.size, json.dumps(i.size_exact), i.modified, i.type) for i in items)
            table = csv.writer(stream, lineterminator="\n")
            table.writerow(Item._fields)
            table.writerows(rows)
        else:
            stream.writelines(line + "\n" for line in self._lines(items))

    def _lines(self, items: Iterable[Item]) -> Iterator[str]:
        if self.format == "text":
            return (item.url for item in items)
        if self.format == "tree":
            return draw_tree((item.url, Facts(item.size, item.size_exact)) for item in items)
        objects = (json.dumps(item._asdict()) for item in items)
        return objects if self.format == "jsonl" else _array(objects)


def _array(objects: Iterator[str]) -> Iterator[str]:
    previous = next(objects, None)
    if previous is None:
        yield "[]"
        return
    yield "["
    for following in objects:
        yield f"  {previous},"
        previous = following
    yield f"  {previous}\n]"
