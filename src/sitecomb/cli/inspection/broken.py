"""Broken links, each with the pages that have it.

A URL's record names only one page that led to it. The others are found in the pages' stored links,
which every command keeps. A large site has too many to read them all.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from sitecomb import limits, urls
from sitecomb.model import UNUSABLE, Reason, Verdict
from sitecomb.read import links
from sitecomb.store.queries import Ended, StateQueries

REFUSED = (Reason.FORBIDDEN, Reason.REFUSED, Reason.CHALLENGE, Reason.NO_ROBOTS)
BROKEN = tuple(r for r in Reason if r.verdict is Verdict.FAILED and r not in REFUSED + UNUSABLE)

_TARGETS_WEIGHED = 5_000
_LINKS_READ = 2_000_000
_PAGES_KEPT = 3


@dataclass(slots=True)
class BrokenLink:
    target: Ended
    pages: list[str] = field(default_factory=list)  # the first few
    page_count: int = 0
    via: str | None = None  # a URL that redirects to it, which may be what the pages have

    def add(self, page: str) -> None:
        self.page_count += 1
        if len(self.pages) < _PAGES_KEPT:
            self.pages.append(page)


class BrokenLinks(NamedTuple):
    links: list[BrokenLink]  # the most linked first
    has_all_pages: bool

    @classmethod
    def of(cls, queries: StateQueries) -> "BrokenLinks":
        broken = [BrokenLink(target) for target in queries.ended_as(BROKEN, _TARGETS_WEIGHED)]
        by_url = {link.target.url: link for link in broken}
        parents = {link.target.url: link.target.parent for link in broken}
        # A link to a redirect is as broken as its end.
        targets = list(by_url)
        for _ in range(limits.REDIRECTS):
            sources = [r for r in queries.redirects_to(targets) if r.url not in by_url]
            if not sources:
                break
            by_url |= {source.url: by_url[source.detail] for source in sources}
            parents |= {source.url: source.parent for source in sources}
            for source in sources:
                by_url[source.url].via = source.url
            targets = [source.url for source in sources]
        has_all_pages = not broken or _find_pages(queries, by_url)
        for url, parent in parents.items():
            if parent and parent not in by_url and not by_url[url].pages:
                by_url[url].add(parent)
        return cls(sorted(broken, key=lambda link: -link.page_count), has_all_pages)


def _find_pages(queries: StateQueries, by_url: dict[str, BrokenLink]) -> bool:
    """Whether every page was looked at."""
    left = _LINKS_READ
    for page, packed in queries.links():
        if left <= 0:
            return False
        lines = links.unpack(packed)
        left -= len(lines) + 10
        targets = (urls.identity(line[1:].partition("\t")[0]) for line in lines)
        targets = (url if url in by_url else urls.without_tokens(url) for url in targets)
        for end in {by_url[url].target.url for url in targets if url in by_url}:
            by_url[end].add(page)
    return True
