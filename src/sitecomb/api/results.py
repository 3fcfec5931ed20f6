"""The results as Python values, read from a crawl's state before it closes."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from sitecomb.api.summary import Summary
from sitecomb.outputs import results as engine
from sitecomb.outputs.file_list import Item
from sitecomb.outputs.files import manifest
from sitecomb.outputs.grep import Found
from sitecomb.outputs.mirror.output import Files
from sitecomb.outputs.site_map import BrokenTargets, Entry, SiteMap, judge_for
from sitecomb.outputs.text.records import COLUMNS, Corpus

T = TypeVar("T")


class Results(list[T]):
    """A list in order of URL, with the `summary` of the crawl that made it."""

    def __init__(self, items: Iterable[T], summary: Summary) -> None:
        super().__init__(items)
        self.summary = summary


class ListedFile(NamedTuple):
    url: str
    size: int | None
    size_exact: bool
    modified: str | None
    type: str | None


class SavedFile(NamedTuple):
    url: str
    path: Path
    size: int
    sha256: str
    type: str | None


class Match(NamedTuple):
    text: str
    snippet: str  # with the words around it
    page: int | None
    place: str | None  # for people: "page 3", "sheet Budget"


class Hit(NamedTuple):
    """A document that matches."""

    url: str
    total: int
    matches: list[Match]


class TextRecord(NamedTuple):
    """The main content of a page or document."""

    url: str
    aliases: list[str]  # other URLs with the same content
    type: str | None
    fetched_at: str | None
    sha256: str
    title: str | None
    author: str | None
    published: str | None
    language: str | None
    markdown: str
    text: str
    fields: dict[str, list[str]]  # those of the option `field`


class MapEntry(NamedTuple):
    url: str
    assets: list[str]
    links: list[str]
    broken: dict[str, str]  # why, for each target


def listed_files(results: engine.Results) -> Iterator[ListedFile]:
    return (ListedFile(*Item.of(r.url, r.data, r.listed)) for r in results.by_url())


def saved_files(files: Files, results: engine.Results) -> Iterator[SavedFile]:
    """The folder may also hold what other crawls saved."""
    folder, own_layout = files.output, files.file_layout.name
    for file, layout in manifest.read(folder / manifest.NAME):
        if layout == own_layout and results.is_result(file.url):
            yield SavedFile(file.url, folder / file.path, file.size, file.sha256, file.type)


def hits(results: engine.Results) -> Iterator[Hit]:
    for result in results.by_url():
        total, matches = Found.of(result.data)
        if total:
            shown = [Match(m.words, m.snippet, m.page, m.place) for m in matches]
            yield Hit(result.url, total, shown)


def text_records(results: engine.Results) -> Iterator[TextRecord]:
    for record in Corpus(results):
        values = record.as_dict()
        yield TextRecord._make([*map(values.pop, COLUMNS), values])


def map_entries(site_map: SiteMap, results: engine.Results) -> Iterator[MapEntry]:
    judge = judge_for(results)
    for result in results.by_url():
        url, assets, links = Entry.of(result.url, result.data)
        broken = BrokenTargets(judge, url).reasons() if site_map.check else {}
        yield MapEntry(url, assets, links if site_map.links else [], broken)
