"""The results as Python values, read from a crawl's state before it closes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sitecomb.api.summary import Summary
from sitecomb.engine.output import results as engine
from sitecomb.outputs.file_list import ListedItem
from sitecomb.outputs.grep.output import Found, Grep
from sitecomb.outputs.mirror.output import Files
from sitecomb.outputs.site_map import MappedPage, SiteMap
from sitecomb.outputs.text.records import COLUMNS, OWN_MARK, Corpus
from sitecomb.saved.kinds import CHUNK_COLUMNS
from sitecomb.store.files import manifest, raw_bytes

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


@dataclass(frozen=True, slots=True, kw_only=True)
class Match:
    """Describes one place where a term was found."""

    text: str
    snippet: str  # with the words around it
    page: int | None
    place: str | None  # for people: "page 3", "sheet Budget"
    term: str
    ocr: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """Describes a document that matches."""

    url: str
    total: int
    matches: list[Match]
    counts: dict[str, int]  # of each term that it has
    sha256: str | None
    fetched_at: str | None = field(compare=False)  # so that two runs give equal hits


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
    fields: dict[str, Any]  # those of the option `field`: lists, or with `each` one value or None


class Chunk(NamedTuple):
    """A section of a page or document, or a part of a long one."""

    url: str  # with the nearest anchor
    aliases: list[str]
    type: str | None
    fetched_at: str | None
    sha256: str  # of its Markdown
    title: str | None
    author: str | None
    published: str | None
    language: str | None
    markdown: str
    text: str
    id: str  # the same for as long as its URL and its place are
    headings: list[str]
    fields: dict[str, list[str]]

    @classmethod
    def of(cls, values: dict[str, Any]) -> "Chunk":
        return cls._make([*map(values.pop, (*COLUMNS, *CHUNK_COLUMNS)), values])


class MapEntry(NamedTuple):
    url: str
    assets: list[str]
    links: list[str]
    broken: dict[str, str]  # why, for each target


def listed_files(results: engine.Results) -> Iterator[ListedFile]:
    return (ListedFile(*ListedItem.of(r.url, r.data, r.listed)) for r in results.by_url())


def saved_files(files: Files, results: engine.Results) -> Iterator[SavedFile]:
    """The folder may also hold what other crawls saved."""
    folder, own_layout = files.output, files.file_layout.name
    for file, layout in () if files.dry_run else manifest.read(folder / manifest.NAME):
        if layout == own_layout and results.is_result(file.url):
            path = folder / raw_bytes.for_system(file.path)
            yield SavedFile(file.url, path, file.size, file.sha256, file.type)


def hits(grep: Grep, results: engine.Results) -> Iterator[Hit]:
    for result in results.by_url():
        if (found := Found.of(result.data)).total:
            matches = [
                Match(
                    text=each.words,
                    snippet=each.snippet,
                    page=each.page,
                    place=each.place,
                    term=grep.terms[each.term],
                    ocr=each.is_ocr,
                )
                for each in found.matches
            ]
            yield Hit(
                url=result.url,
                total=found.total,
                matches=matches,
                counts={grep.terms[term]: count for term, count in found.counts},
                sha256=found.sha256,
                fetched_at=found.fetched_at,
            )


def text_records(results: engine.Results) -> Iterator[TextRecord]:
    for record in Corpus(results):
        values = record.as_dict()
        built_in = list(map(values.pop, COLUMNS))
        own = {key.removeprefix(OWN_MARK): value for key, value in values.items()}
        yield TextRecord._make([*built_in, own])


def chunks(results: engine.Results) -> Iterator[Chunk]:
    return (Chunk.of(record.as_dict()) for record in Corpus(results))


def map_entries(site_map: SiteMap, results: engine.Results) -> Iterator[MapEntry]:
    checker = site_map.checker(results)
    for result in results.by_url():
        url, assets, links = MappedPage.of(result.url, result.data)
        broken = checker.targets_of(url).reasons() if checker else {}
        yield MapEntry(url, assets, links if site_map.links else [], broken)
