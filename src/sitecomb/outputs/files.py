"""`get`: save each result as a file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sitecomb import options
from sitecomb.model import Effect, Need, Task
from sitecomb.options import choice, option
from sitecomb.outputs import naming
from sitecomb.outputs.base import Content, Destination, Output


@dataclass(frozen=True, kw_only=True)
class Files(Output):
    name = "get"

    output: Path = option(
        Path("downloads"), options.path, "Where to save.", metavar="DIR", short="-o", group="Output"
    )
    layout: str = option(
        "tree",
        choice("tree", "type"),
        "DIR/<host>/<path>, or DIR/<extension>/<name>.",
        metavar="tree|type",
        group="Output",
        shapes_crawl=True,
    )

    @property
    def destination(self) -> Destination:
        return Destination(self.output, self.layout)

    def need(self, task: Task) -> Need:
        return Need.BODY

    def effects(self, content: Content) -> Iterable[Effect]:
        if content.capture:
            place = naming.in_tree if self.layout == "tree" else naming.by_type
            yield place(content.url, content.document.type, content.suggested_name)
