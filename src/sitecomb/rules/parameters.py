"""Takes a URL's query apart into parameters and terms, and drops the parameters that a job names.

A term is one word or number of a parameter's value, so `sort=price,name` has the same terms as
`sort=price` and `sort=name` together.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote_plus

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex

# A date, a time or a version is one term.
_WORD = lazy_regex(r"\d+(?:[-.:]\d+)*(?![^\W_])|[^\W_]+")
_INDEX = lazy_regex(r"\[\d+\]")
_EXTENSION = lazy_regex(r"\.[A-Za-z]\w{0,5}$")
_MOST_NAMED = 3


class Term(NamedTuple):
    """Holds a parameter's name and one word of its value."""

    name: str
    word: str


def names(url: str) -> list[str]:
    """Return the decoded names of the URL's parameters, each once."""
    return list(dict.fromkeys(_name_of(pair) for pair in urls.query(url).split("&") if pair))


def pairs(url: str) -> list[tuple[str, str]]:
    """Return the query's decoded names, in lower case, each with its value. `;` separates too."""
    parts = (pair.partition("=") for pair in re.split("[&;]", urls.query(url)) if pair)
    return [(unquote_plus(key).lower(), unquote_plus(value)) for key, _, value in parts]


def terms(url: str) -> list[Term]:
    """Return the terms of the URL's query, each once. `f[0]` and `f[1]` are one parameter."""
    written = urls.query(url).split("&")
    return list(dict.fromkeys(term for pair in written if pair for term in _terms_of(pair)))


def stem(url: str) -> str:
    """Return the URL without its query and extension, which a page and its exports share."""
    return _EXTENSION.sub("", url.partition("?")[0])


def without(url: str, patterns: tuple[str, ...]) -> str:
    """Return the URL without the parameters whose names match, where `*` stands for any text."""
    if not patterns or "?" not in url:
        return url
    address, _, query = url.partition("?")
    written = query.split("&")
    kept = [pair for pair in written if not _matcher(patterns).fullmatch(_name_of(pair))]
    if len(kept) == len(written):
        return url
    return f"{address}?{'&'.join(kept)}" if any(kept) else address


def behind_most(sample: Sequence[str]) -> list[str]:
    """Return the few parameters that most of these URLs have, or none if there are no such."""
    found = [names(url) for url in sample if "?" in url]
    counts = Counter(name for each in found for name in each)
    common = [name for name, n in counts.most_common(_MOST_NAMED) if n >= len(sample) / 10]
    return common if _count_with(found, common) > len(sample) / 2 else []


def _count_with(found: Iterable[list[str]], wanted: list[str]) -> int:
    return sum(any(name in each for name in wanted) for each in found)


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])


@lru_cache(maxsize=4096)
def _terms_of(pair: str) -> list[Term]:
    name, value = _INDEX.sub("[]", _name_of(pair)), unquote_plus(pair.partition("=")[2])
    # A path names one thing, though other paths have the same segments.
    words = [] if "/" in value else _WORD.findall(value)
    return [Term(name, word) for word in words or [value]]


@lru_cache(maxsize=8)
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(".*".join(map(re.escape, p.split("*"))) for p in patterns), re.S)
