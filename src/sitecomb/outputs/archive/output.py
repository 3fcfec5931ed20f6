"""The options of `archive`, and what it wants of the engine."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sitecomb import options
from sitecomb.model import Effect, Need, Task
from sitecomb.options import choice, option
from sitecomb.outputs.base import Content, Output


def _formats(value: object) -> tuple[str, ...]:
    words = [word for item in options.texts(value) for word in item.split(",") if word.strip()]
    if not words:
        raise ValueError("name at least one of warc, wet, wacz")
    return tuple(sorted(set(map(choice("warc", "wet", "wacz"), words))))


@dataclass(frozen=True, kw_only=True)
class Archive(Output):
    name = "archive"
    takes_listings = True
    keeps_rows = True

    output: Path = option(
        Path("archive"), options.path, "Where to write.", metavar="DIR", short="-o", group="Output"
    )
    format: tuple[str, ...] = option(
        ("warc", "wet"),
        _formats,
        "What to write, from warc, wet and wacz.",
        metavar="LIST",
        group="Output",
        repeatable=True,
    )

    @property
    def home(self) -> Path:
        return self.output

    def need(self, task: Task) -> Need:
        return Need.BODY

    def effects(self, content: Content) -> Iterable[Effect]:
        return ()
