"""Finds what was saved for a URL."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from sitecomb import limits, urls

PAGES = ("text/html", "application/xhtml+xml")
# Scripts add the time or a random number to a URL, to get past caches.
_CACHE_BUSTER = re.compile(r"_=.*|(?:[^=]*=)?(?:1\d{12}|0\.\d{8,})")


class Body(NamedTuple):
    """Gives a body of a known size, from any offset to its end."""

    size: int
    read_from: Callable[[int], Iterator[bytes]]

    @classmethod
    def of(cls, content: bytes) -> "Body":
        return cls(len(content), lambda start: iter([content[start:]]))

    def read(self) -> bytes:
        return b"".join(self.read_from(0))


class Response(NamedTuple):
    """Holds an answer, whose header names are in lower case."""

    status: int
    fields: dict[str, str]
    body: Body = Body.of(b"")

    @property
    def mime(self) -> str:
        return self.fields.get("content-type", "").partition(";")[0].strip().lower()


class Saved(ABC):
    """Stands for one saved answer to a URL."""

    url: str
    mime: str | None

    @abstractmethod
    def open(self, posted: bytes | None) -> Response | None:
        """Return the answer to a GET, or to a POST of that body, if this is one and is whole."""


class Redirect(Saved):
    """Stands for a redirect of which only the target is known."""

    mime = None

    def __init__(self, url: str, target: str) -> None:
        self.url, self._target = url, target

    def open(self, posted: bytes | None) -> Response | None:
        return Response(302, {"location": self._target}) if posted is None else None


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
