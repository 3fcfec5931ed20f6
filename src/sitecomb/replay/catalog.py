"""Finds what was saved for a URL."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes

from sitecomb.common import limits, urls
from sitecomb.common.errors import UsageError
from sitecomb.saved.base import Response, Saved
from sitecomb.saved.source import Source

PAGES = ("text/html", "application/xhtml+xml")
# Scripts add the time or a random number to a URL, to get past caches.
_CACHE_BUSTER = re.compile(r"_=.*|(?:[^=]*=)?(?:1\d{12}|0\.\d{8,})")


class Catalog:
    """Holds the saved answers by URL. Of those for one URL, the first that opens is given."""

    def __init__(self, saved: Sequence[Saved], seeds: Sequence[str]) -> None:
        self._by_address: dict[bytes, dict[tuple[bytes, ...], list[Saved]]] = {}
        for each in saved:
            queries = self._by_address.setdefault(_address(each.url), {})
            queries.setdefault(_query(each.url), []).append(each)
        self.urls = sorted({each.url for each in saved if each.mime})
        self.sites = {urls.site(each.url) for each in saved}
        pages = [each.url for each in saved if each.mime in PAGES]
        # Where a visit begins. It need not be saved itself: a directory listing is not.
        self.start = self._start(seeds, pages or self.urls)

    def find(self, url: str, posted: bytes | None = None) -> Response | None:
        """Return the saved answer, or what the site would surely have answered."""
        for twin in (url, *(urls.index_pair(url) or ())):
            if response := self._open(twin, posted, url):
                return response
        if posted is not None:
            return None
        address, mark, query = url.partition("?")
        scheme, _, rest = url.partition(":")
        for near in (
            f"{address}/{mark}{query}",
            f"{'http' if scheme == 'https' else 'https'}:{rest}",
        ):
            if self._open(near, None, url):
                return Response(302, {"location": near})
        # A query that no saved URL varies by is for the page's scripts, as in `search.html?q=tide`.
        varied = {name for query in self._queries(url) for name in _names(query)}
        return self.find(address) if mark and varied.isdisjoint(_names(_query(url))) else None

    def _queries(self, url: str) -> dict[tuple[bytes, ...], list[Saved]]:
        return self._by_address.get(_address(url), {})

    def _open(self, url: str, posted: bytes | None, asked: str) -> Response | None:
        alike = self._queries(url).get(_query(url), ())
        for saved in sorted(alike, key=lambda each: each.url != url):
            response = saved.open(posted)
            # A redirect back to what was asked for, as one that sets a cookie, would never end.
            if response and not _is_same(asked, response.fields.get("location")):
                return response
        return None

    def _start(self, seeds: Sequence[str], pages: Sequence[str]) -> str:
        counts = Counter(map(urls.origin, pages))
        top = min(pages, key=lambda url: (-counts[urls.origin(url)], url.count("/"), len(url)))
        # The top page may be the entry page of a seed that redirects.
        for url in (*seeds[:1], top):
            for _ in range(limits.REDIRECTS):
                response = self.find(url)
                if not (response and "location" in response.fields):
                    break
                url = response.fields["location"]
            if urls.origin(url) in map(urls.origin, self.urls):
                return url
        return top


def load(given: Path, note: Callable[[str], None]) -> Catalog:
    """Return the catalog of an output folder, a job's or a state's folder, or an archive file."""
    source = Source.open(given)
    saved = source.latest()
    if source.state_error:
        note(f"serving without the state: {source.state_error}")
    for damage in source.archive.damage if source.archive else ():
        note(damage)
    if not any(each.mime for each in saved):
        raise UsageError(
            f"{given} holds nothing to serve; give the output folder of get, archive or run, "
            "or a WARC or WACZ file"
        )
    return Catalog(saved, source.seeds)


def _address(url: str) -> bytes:
    return unquote_to_bytes(urls.identity(url).partition("?")[0])


def _query(url: str) -> tuple[bytes, ...]:
    """Return the parameters that choose the content, however they are ordered and escaped."""
    pairs = urls.query(urls.without_tokens(url)).replace("+", " ").split("&")
    return tuple(sorted(unquote_to_bytes(p) for p in pairs if p and not _CACHE_BUSTER.fullmatch(p)))


def _names(query: tuple[bytes, ...]) -> set[bytes]:
    return {pair.partition(b"=")[0] if b"=" in pair else b"" for pair in query}


def _is_same(url: str, other: str | None) -> bool:
    return other is not None and urls.without_tokens(url) == urls.without_tokens(other)
