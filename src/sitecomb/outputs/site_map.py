"""`map`: one row for each page, with what it embeds and links to."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sitecomb import urls
from sitecomb.config import options
from sitecomb.config.options import choice, option
from sitecomb.model import Effect, Hop, Need, Row, Task
from sitecomb.outputs.base import Content, Output, file_option
from sitecomb.outputs.formats import csv_line

_NOT_LINKS = (Hop.EMBED, Hop.FRAME)


class Entry(NamedTuple):
    url: str
    assets: list[str]
    links: list[str]

    @classmethod
    def of(cls, url: str, data: str) -> "Entry":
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
        metavar="json|jsonl|csv",
        group="Output",
    )
    links: bool = option(
        False, options.switch, "Add each page's links.", group="Output", shapes_crawl=True
    )
    check: bool = option(
        False,
        options.switch,
        "Request each asset and link on the same host once, and report the broken ones.",
        group="Output",
        shapes_crawl=True,
    )

    @property
    def checks_links(self) -> bool:
        return self.check

    def need(self, task: Task) -> Need:
        return Need.BODY

    def effects(self, content: Content) -> Iterable[Effect]:
        references = content.references()
        links = links_among(references) if self.links or self.check else []
        yield Row(self.name, json.dumps((assets_among(references), links)))

    @property
    def header(self) -> list[str]:
        return [csv_line(("url", "kind", "target", "reason"))] if self.format == "csv" else []

    def lines(self, entry: Entry, broken: dict[str, str]) -> Iterator[str]:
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
    return [url for hop, url in references if hop is Hop.EMBED]


def links_among(references: Iterable[tuple[Hop, str]]) -> list[str]:
    links = [urls.identity(url) for hop, url in references if hop not in _NOT_LINKS]
    return list(dict.fromkeys(links))
