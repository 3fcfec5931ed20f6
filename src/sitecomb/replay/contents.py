"""Holds one reading of a source: its sites, its catalog for any date, and what is out of date."""

import threading
from collections import Counter
from collections.abc import Callable
from functools import cached_property, lru_cache
from math import inf
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from sitecomb.common import limits, urls
from sitecomb.common.errors import UsageError
from sitecomb.replay.catalog import Catalog
from sitecomb.replay.crawl_facts import CrawlFacts
from sitecomb.replay.stand_ins import StandIns
from sitecomb.saved.base import KeptVersion, Saved
from sitecomb.saved.kinds import FileKind, kind_of
from sitecomb.saved.source import Source
from sitecomb.store import reader

T = TypeVar("T")
_DATES_HELD = 3


class Staleness(NamedTuple):
    """Says why a saved copy may not be what the site has."""

    kind: Literal["gone", "failed"]
    since: float | None
    cause: str = ""


class Contents:
    """Reads an output folder, a job's or a state's folder, an archive, a corpus or a plain folder.

    `note` is told what cannot be read.
    """

    def __init__(self, given: Path, note: Callable[[str], None]) -> None:
        self.given, self.source = given, Source.open(given)
        if self.source.state_error:
            note(f"serving without the state: {self.source.state_error}")
        self.crawl = self.from_state(CrawlFacts.of) or CrawlFacts()
        self._archive = None if kind_of(str(given)) is FileKind.CORPUS else self.source.archive
        for damage in self._archive.damage if self._archive else ():
            note(damage)
        self._latest: Callable[[float], list[Saved]] = self.source.latest
        self._stand_ins: StandIns | None = None
        saved = self._latest(inf)
        if not any(each.mime for each in saved):
            self._stand_ins = StandIns(self.source, note)
            self._latest = self._stand_ins.latest
            saved = self._latest(inf)
        self.has_archive, self.has_stand_ins = bool(self._archive), bool(self._stand_ins)
        self.is_plain = bool(self._stand_ins and self._stand_ins.plain)
        self.present = Catalog(saved)
        if not self.present.files:
            raise UsageError(
                f"{given} holds nothing to serve; give the output of get, archive, text or run, "
                "a WARC or WACZ file, or a folder of pages or documents"
            )
        pages = [url for url, each in self.present.files.items() if each.is_page]
        self.page_counts = Counter(map(urls.origin, pages))
        # Where a visit begins. It need not be saved itself: a directory listing is not.
        self.start = self._start(pages or list(self.present.files))
        self._sites = {urls.origin(self.start), *self.crawl.crawled, *self._sites_in(self.present)}
        self._lock, self._dated = threading.Lock(), lru_cache(_DATES_HELD)(self._catalog_at)

    def catalog(self, moment: float) -> Catalog:
        """Return what had been saved by that moment."""
        if moment == inf:
            return self.present
        with self._lock:
            return self._dated(moment)

    def is_site(self, origin: str) -> bool:
        """Whether the origin was saved for its own sake, and not only for what others embed."""
        return origin in self._sites

    @cached_property
    def has_several_sites(self) -> bool:
        """Whether it has files of several, where http and https are one."""
        origins = self._sites.intersection(map(urls.origin, self.present.files))
        return len({urls.site(origin + "/") for origin in origins}) > 1

    def from_state(self, query: Callable[[reader.Snapshot], T]) -> T | None:
        """Return what the query finds in the state as it is now, if there is one."""
        return reader.read(folder, query) if (folder := self.source.state_folder) else None

    def versions(self, url: str) -> tuple[str, list[KeptVersion]]:
        """Return the versions of a URL or of its twin, the oldest first, and whose they are."""
        for each in dict.fromkeys([url, urls.identity(url), *(urls.index_pair(url) or ())]):
            if kept := [] if self.is_plain else self.source.versions(each):
                return each, kept
        return url, []

    def url_of(self, name: str) -> str | None:
        """Return the URL at which a document is served, given its name in search results."""
        if self._stand_ins:
            url = self._stand_ins.url_of(name)
            return url if url in self.present.files else None
        return name if urls.is_web(name) and "#" not in name else None

    def staleness(self, url: str, moment: float) -> Staleness | None:
        """Say whether the URL was known by that moment to be gone, or its last fetch had failed."""
        crawl, is_current = self.crawl, moment >= self.crawl.updated
        if self._archive and (error := self._archive.error_of(url, moment)):
            is_gone = error.status in (404, 410)
            found = Staleness("gone" if is_gone else "failed", error.since, f"HTTP {error.status}")
        else:
            found = None
        event = self.source.passes.last_event(url, moment)
        saved = self.catalog(moment).files.get(url)
        # A pass that has not ended may have saved it again.
        is_back = event and saved and (saved.saved_at or 0) > event.ended
        if event and event.change == "gone" and not is_back:
            return Staleness("gone", event.ended)
        if is_current and not event and url in crawl.gone:
            return found or Staleness("gone", None)
        if is_current and (status := crawl.not_fetched.get(url)):
            kind: Literal["gone", "failed"] = "gone" if status.reason == "missing" else "failed"
            return Staleness(kind, crawl.updated, status.description)
        return found

    def _catalog_at(self, moment: float) -> Catalog:
        catalog = Catalog(self._latest(moment))
        # A site may have been deleted since.
        self._sites = self._sites | self._sites_in(catalog)
        return catalog

    def _sites_in(self, catalog: Catalog) -> set[str]:
        pages = {url for url, each in catalog.files.items() if each.is_page}
        return set(map(urls.origin, pages - self.crawl.embedded_pages))

    def _start(self, pages: list[str]) -> str:
        counts = Counter(map(urls.origin, pages))
        top = min(pages, key=lambda url: (-counts[urls.origin(url)], url.count("/"), len(url), url))
        # The top page may be the entry page of a seed that redirects.
        for url in (*self.source.seeds[:1], top):
            for _ in range(limits.REDIRECTS):
                answer = self.present.find(url)
                if not (answer and "location" in answer.response.fields):
                    break
                url = answer.response.fields["location"]
            if self.present.starting_with(urls.origin(url) + "/"):
                return url
        return top
