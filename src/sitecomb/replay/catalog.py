"""Finds what was saved for a URL at one date."""

import bisect
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from sitecomb.common import media, urls
from sitecomb.saved.base import Response, Saved

# Scripts add the time or a random number to a URL, to get past caches. An id can look the same.
_CACHE_BUSTER = re.compile(r"(?:[^=]*=)?(?:1\d{12}|0\.\d{8,})")
_ONLY_LOADED = re.compile(r"text/css|.*(?:java|ecma)script|.*font.*")
_SEARCH_PAGE = re.compile(r"(?<![a-z])search|\.html?\Z", re.IGNORECASE)
_SEARCHED_FOR = {b"q", b"query", b"search", b"s", b"term", b"text", b"keyword", b"keywords"}
_HIGHLIGHTED = {b"highlight", b"h"}


class CatalogAnswer(NamedTuple):
    """Holds a response, and what it was read from."""

    response: Response
    saved: Saved | None = None
    lacks_query: bool = False  # it is that of the URL without its query


class Catalog:
    """Holds the saved answers by URL. Of those for one URL, the first that opens is given."""

    def __init__(self, saved: Sequence[Saved]) -> None:
        self._by_address: dict[bytes, dict[tuple[bytes, ...], list[Saved]]] = {}
        for each in saved:
            queries = self._by_address.setdefault(_address(each.url), {})
            queries.setdefault(_query(each.url), []).append(each)
        # Those that have a body, by URL.
        self.files = {each.url: each for each in reversed(saved) if each.mime}
        self.origins = {urls.origin(each.url) for each in saved}
        self.authorities = {urls.site(origin + "/") for origin in self.origins}
        self._urls = sorted(self.files)

    def starting_with(self, start: str) -> list[Saved]:
        """List the files whose URLs start so, in the order of their URLs."""
        first, end = (bisect.bisect_left(self._urls, each) for each in (start, start + "\x7f"))
        return [self.files[url] for url in self._urls[first:end]]

    def find(
        self, url: str, posted: bytes | None = None, is_load: bool = False
    ) -> CatalogAnswer | None:
        """Return the saved answer, or what the site would surely have answered.

        `is_load` says that a page loads the URL, and may get a near answer that a reader would not.
        """
        for twin in (url, *(urls.index_pair(url) or ())):
            if answer := self._open(twin, posted, url, is_load):
                return answer
        if posted is not None:
            return None
        address, mark, query = url.partition("?")
        scheme, _, rest = url.partition(":")
        for near in (
            f"{address}/{mark}{query}",
            f"{'http' if scheme == 'https' else 'https'}:{rest}",
        ):
            if self._open(near, None, url, is_load):
                return CatalogAnswer(Response(302, {"location": near}))
        return self._without_query(url, is_load) if mark else None

    def _without_query(self, url: str, is_load: bool) -> CatalogAnswer | None:
        """Return the answer without the query, if that is surely for a cache or for a script."""
        address, names = url.partition("?")[0], _names(_query(url, is_exact=True))
        varied = {name for query in self._queries(url) for name in _names(query)}
        if not (varied.isdisjoint(names) and (answer := self.find(address, None, is_load))):
            return None
        if (target := answer.response.fields.get("location")) and "?" not in target:
            # The same is then asked of the target.
            return CatalogAnswer(Response(302, {"location": f"{target}?{urls.query(url)}"}))
        mime = answer.response.mime
        if mime in media.PAGES:
            is_search = names & _SEARCHED_FOR and _SEARCH_PAGE.search(urls.path(url))
            is_right = bool(is_search) or names <= _HIGHLIGHTED
        else:
            is_right = is_load or bool(_ONLY_LOADED.fullmatch(mime))
        return answer._replace(lacks_query=bool(names)) if is_right else None

    def _queries(self, url: str) -> dict[tuple[bytes, ...], list[Saved]]:
        return self._by_address.get(_address(url), {})

    def _open(
        self, url: str, posted: bytes | None, asked: str, is_load: bool
    ) -> CatalogAnswer | None:
        alike, query = self._queries(url).get(_query(url), ()), _query(url, is_exact=True)
        for saved in sorted(alike, key=lambda each: each.url != url):
            may_be_near = is_load or _ONLY_LOADED.fullmatch(saved.mime or "")
            if not (may_be_near or _query(saved.url, is_exact=True) == query):
                continue
            response = saved.open(posted)
            # A redirect back to what was asked for, as one that sets a cookie, would never end.
            if response and not _is_same(asked, response.fields.get("location")):
                return CatalogAnswer(response, saved)
        return None


def _address(url: str) -> bytes:
    return unquote_to_bytes(urls.identity(url).partition("?")[0])


def _query(url: str, *, is_exact: bool = False) -> tuple[bytes, ...]:
    """Return the parameters that choose the content, however they are ordered and escaped.

    Unless it `is_exact`, those that may be cache busters are left out. `_` always is one.
    """
    if "?" not in url:
        return ()
    pairs = urls.query(urls.without_tokens(url)).replace("+", " ").split("&")
    kept = (
        p for p in pairs if p and p[:2] != "_=" and (is_exact or not _CACHE_BUSTER.fullmatch(p))
    )
    return tuple(sorted(map(unquote_to_bytes, kept)))


def _names(query: tuple[bytes, ...]) -> set[bytes]:
    return {pair.partition(b"=")[0] if b"=" in pair else b"" for pair in query}


def _is_same(url: str, other: str | None) -> bool:
    return other is not None and urls.without_tokens(url) == urls.without_tokens(other)
