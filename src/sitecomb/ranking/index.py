"""Holds the index of one source, which it builds, updates and searches."""

import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.errors import StorageError, UsageError
from sitecomb.ranking import listing, place, spelling
from sitecomb.ranking.excerpts import LENGTH, excerpt
from sitecomb.ranking.lookup import Lookup, lookups
from sitecomb.ranking.place import Seal
from sitecomb.ranking.query import Query
from sitecomb.ranking.schema import Indexes
from sitecomb.ranking.scoring import ScoredSection, best, goes_on, sections_of
from sitecomb.ranking.words import ENGLISH


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchResult:
    """Describes a section that answers a query."""

    url: str  # with the nearest anchor
    title: str
    headings: list[str]
    snippet: str
    score: float
    source: str  # the one that has it, as it was given
    fetched_at: str | None  # if the source says
    marks: list[tuple[int, int]] = field(repr=False)  # where the query's words are in the snippet


def path_to(title: str, headings: Sequence[str]) -> list[str]:
    """Return a page's title and a section's headings, less a first one that repeats the title."""
    repeats_title = bool(headings) and headings[0] in title
    return [title, *headings[repeats_title:]]


class IndexAnswer(NamedTuple):
    """Holds the answer to a query."""

    results: list[SearchResult]
    suggestion: str | None  # the query with its misspelt words mended
    unread: list[tuple[str, str]]  # what the index lacks of the source, and why


class SearchIndex:
    """Searches a source through its index. It can be used from several threads."""

    def __init__(self, source: str | os.PathLike[str], excerpt_length: int = LENGTH) -> None:
        self._excerpt_length = excerpt_length
        self._given, self._source = os.fspath(source), Path(os.path.realpath(source))
        self._opened: tuple[Seal, Indexes] | None = None
        self._updating, self._searching = threading.Lock(), threading.Lock()
        self._stop = threading.Event()

    def is_current(self) -> bool:
        """Whether it has an index of the source as that is now."""
        if self._opened and self._describes_source(self._opened[0]):
            return True
        folder = place.folder_for(self._source)
        seal = place.read_seal(folder)
        if not (seal and self._describes_source(seal) and place.is_intact(folder, seal)):
            return False
        return self._open(folder, seal)

    def update(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Read what has changed, and tell `progress` how many documents are done of how many."""
        with self._updating:
            if not self.is_current():
                self._update(progress)

    def search(
        self, query: str, limit: int = 10, others: Sequence["SearchIndex"] = ()
    ) -> IndexAnswer:
        """Return the best sections, as of the last update, of this source and of `others`."""
        indexes = [self, *others]
        for each in indexes:
            if each._opened is None:
                each.update()
        try:
            return self._search(query, limit, indexes)
        except BaseException as error:
            if not (_shows_damage(error) and self._opened):
                raise
        if others:
            # Each finds out by itself whether it is the damaged one.
            for each in indexes:
                each.search(query, limit)
        else:
            with self._updating:
                self._update(None, damaged=self._opened[0].generation)
        return self._search(query, limit, indexes)

    @property
    def version(self) -> str | None:
        """This differs once an update has changed anything. It is None before the first."""
        opened = self._opened
        return opened and f"{opened[0].generation} {opened[0].digest}"

    def outline(self, url: str) -> dict[str, list[str]]:
        """Return the headings above each anchor that a result for this URL may end in.

        It is empty if the index has no such document.
        """
        opened = self._opened
        sections = reversed(sections_of(opened[1], url)) if opened else ()
        return {each.url[len(url) + 1 :]: each.headings for each in sections}

    def close(self) -> None:
        """Stop an update, which keeps what it has read, and wait for that."""
        self._stop.set()
        with self._updating:
            self._opened = None

    def _describes_source(self, seal: Seal) -> bool:
        is_here = seal.source == str(self._source)
        return is_here and listing.digest_of(listing.stamps_below(seal.roots)) == seal.digest

    def _open(self, folder: Path, seal: Seal) -> bool:
        try:
            self._opened = seal, Indexes.open(folder / seal.generation)
        except BaseException as error:
            if not _shows_damage(error):
                raise
            return False
        return True

    def _update(self, progress: Callable[[int, int], None] | None, damaged: str = "") -> None:
        from sitecomb.ranking.building.thread import run_apart
        from sitecomb.ranking.building.update import update

        if not os.path.exists(self._source):
            raise UsageError(f"{self._given}: no such file or folder")
        folder = place.folder_for(self._source)
        for _ in range(2):
            try:
                work = partial(update, self._source, folder, damaged=damaged)
                seal = run_apart(work, progress or _ignore, self._stop)
            except (OSError, sqlite3.Error, ValueError) as error:
                cause = getattr(error, "strerror", None) or error
                raise StorageError(f"cannot write the index in {folder}: {cause}") from None
            if seal is None or self._open(folder, seal):
                return
            damaged = seal.generation
        raise StorageError(f"cannot read the index in {folder}")

    def _search(self, typed: str, limit: int, indexes: Sequence["SearchIndex"]) -> IndexAnswer:
        opened = [(each, *both) for each in indexes if (both := each._opened)]
        if not opened:
            return IndexAnswer([], None, [])
        sources = [source for _, _, source in opened]
        stemmers = sorted({name for _, seal, _ in opened for name in seal.stemmers})
        # A stemmer serves one thread at a time.
        with self._searching:
            query = Query.of(typed, stemmers or [ENGLISH])
            find = lookups([each.sections for each in sources])[0]
            results = [
                opened[each.source][0]._result(each, sources[each.source], query, find)
                for each in best(sources, query, limit)
            ]
            suggestion = spelling.suggestion(typed, query, sources)
        unread = [(each._named(url), why) for each, seal, _ in opened for url, why in seal.unread]
        return IndexAnswer(results, suggestion, unread)

    def _result(
        self, section: ScoredSection, source: Indexes, query: Query, find: Lookup
    ) -> SearchResult:
        has_more = partial(goes_on, source, section)
        snippet, marks = excerpt(section, query, find, self._excerpt_length, has_more)
        return SearchResult(
            url=self._named(section.url),
            title=section.title,
            headings=section.headings,
            snippet=snippet,
            score=round(section.score, 4),
            source=self._given,
            fetched_at=section.fetched_at,
            marks=marks,
        )

    def _named(self, url: str) -> str:
        """Return a file's path as it goes on from the one that was given, and a URL as it is."""
        top = str(self._source)
        return str(Path(self._given)) + url[len(top) :] if url.startswith(top) else url


def _ignore(done: int, total: int) -> None:
    pass


def _shows_damage(error: BaseException) -> bool:
    """Whether it is how tantivy, or the reader of what that stores, takes a damaged file."""
    return isinstance(error, ValueError | OSError) or type(error).__name__ == "PanicException"
