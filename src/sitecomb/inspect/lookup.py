"""Finds the crawl's record of a URL as someone types it, or else the URLs most like it."""

import difflib
import re
from urllib.parse import unquote, unquote_to_bytes

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.config.seeds import parse_seed
from sitecomb.store.frontier import Frontier, Record
from sitecomb.store.queries import StateQueries

_USER = re.compile(r"^((?:\w+:)?//)?[^/?#]*@")
_SUGGESTIONS = 5
_CANDIDATES = 100
_ALSO_NEAR = 0.05  # how much less alike than the best a suggestion may be
_COMPARED = 300  # characters; comparing is quadratic


def spellings(typed: str, seeds: list[str], queries: StateQueries) -> list[str]:
    """Return what may be meant, the likeliest first. A path is taken to be on a seed's site."""
    typed = _USER.sub(r"\1", typed.strip())
    is_path = typed.startswith("/") and not typed.startswith("//")
    whole = [urls.origin(seed) + typed for seed in seeds] if is_path and seeds else [typed]
    try:
        # A job may keep an empty query, so the URL with it is tried too.
        meant = [urls.identity(parse_seed(each), keep) for keep in (True, False) for each in whole]
    except ValueError as error:
        raise UsageError(str(error)) from None
    if is_path:
        # `seeds` holds only the first few.
        for target in dict.fromkeys(url.removeprefix(urls.origin(url)) for url in meant):
            meant += queries.on_seed_sites(target)
    # A seed may have kept its session id, and a link may have lost one that is ambiguous.
    meant = [*map(parse_seed, whole), *meant, *map(urls.without_tokens, meant)]
    return list(dict.fromkeys(meant + [_other_scheme(url) for url in meant]))


def find(frontier: Frontier, queries: StateQueries, meant: list[str]) -> Record | None:
    for url in meant:
        if record := frontier.find(url):
            return record
    # People do not know which characters a site escapes, or in which case.
    for url in meant:
        plain = unquote_to_bytes(url)
        for known in queries.with_escapes(urls.origin(url)):
            if unquote_to_bytes(known) == plain:
                return frontier.find(known)
    return None


def nearest(queries: StateQueries, meant: list[str]) -> list[str]:
    wanted = meant[0]
    candidates = {known for url in meant for known in queries.around(url, _CANDIDATES // 2)}
    name = urls.path(wanted).rstrip("/").rpartition("/")[2]
    candidates.update(queries.containing(name or urls.host(wanted), _CANDIDATES))
    # A fragment marks a request of the crawl's own, for a sitemap or to test a session id.
    candidates = {known for known in candidates if "#" not in known}
    ranked = sorted((-_likeness(wanted, known), known) for known in candidates)[:_SUGGESTIONS]
    return [known for unlikeness, known in ranked if unlikeness <= ranked[0][0] + _ALSO_NEAR]


def enclosing(frontier: Frontier, meant: list[str]) -> Record | None:
    """Return the closest folder above the URL that the crawl has seen."""
    for url in meant:
        address = url.partition("?")[0].rstrip("/")
        while address.count("/") > 2:
            address = address.rpartition("/")[0]
            if record := frontier.find(address + "/"):
                return record
    return None


def _other_scheme(url: str) -> str:
    scheme, _, rest = url.partition(":")
    return f"{'http' if scheme == 'https' else 'https'}:{rest}"


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, _gist(one), _gist(other), autojunk=False).ratio()


def _gist(url: str) -> str:
    return unquote(url).partition("//")[2].lower()[-_COMPARED:]
