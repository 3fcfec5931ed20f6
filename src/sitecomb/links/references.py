"""Resolving a page's references in bulk.

A large site has millions, nearly all plain paths that recur from page to page. Such a path is
taken apart once, into steps up and a tail, and then costs one concatenation wherever it appears.
Anything else goes to the URL parser.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

from sitecomb.common import schemes, urls
from sitecomb.common.patterns import lazy_regex

_PLAIN_PATH = lazy_regex(r"(/|(?:\.\./)*)(\w[\w.-]*(?:/\w[\w.-]*)*/?)", re.ASCII)
_BLANK = "".join(map(chr, range(0x21)))
_ASCII = "".join(map(chr, range(0x21, 0x7F)))
_CANDIDATE = lazy_regex(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_MOST_STEPS = 16
_REMEMBERED = 50_000
_WORTH_REMEMBERING = 300


class _PlainPaths(dict[str, tuple[int, str] | None]):
    """Reference to steps up and tail, where -1 steps is the root. None if it is not plain."""

    def __missing__(self, reference: str) -> tuple[int, str] | None:
        if len(reference) > _WORTH_REMEMBERING:
            return None
        match = _PLAIN_PATH.fullmatch(reference)
        parts = None
        if match and (steps := -1 if match[1] == "/" else len(match[1]) // 3) < _MOST_STEPS:
            parts = steps, match[2]
        if len(self) >= _REMEMBERED:
            self.clear()
        self[reference] = parts
        return parts


_plain_paths = _PlainPaths()


def resolve_all(
    references: Iterable[str], base: str, encoding: str | None, prefix: str = "", ftp: bool = False
) -> list[str]:
    """The http(s) URL of each reference, once, after `prefix`, and with `ftp` those URLs too.

    `encoding` is the page's.
    """
    above = _ancestors(prefix, urls.folder(base))
    found = [
        above[parts[0]] + parts[1]
        if (parts := _plain_paths[reference])
        else reference and _resolve(reference, base, encoding, prefix, ftp)
        for reference in references
    ]
    return list(dict.fromkeys(filter(None, found)))


def srcset_spans(value: str) -> Iterator[tuple[int, int]]:
    """Yield the place of each URL in a `srcset`."""
    return ((m.start(), m.start() + len(m[1].rstrip(","))) for m in _CANDIDATE.finditer(value))


@lru_cache(maxsize=1024)
def _ancestors(prefix: str, folder: str) -> list[str]:
    """The folder, then each above it, stopping at the root."""
    parts = folder.split("/")[:-1]
    ends = [max(3, len(parts) - steps) for steps in range(_MOST_STEPS)] + [3]
    by_end = {end: f"{prefix}{'/'.join(parts[:end])}/" for end in set(ends)}
    return [by_end[end] for end in ends]


def _resolve(reference: str, base: str, encoding: str | None, prefix: str, ftp: bool) -> str | None:
    reference = reference.strip(_BLANK)
    if not reference or reference.startswith("data:"):
        return None
    if encoding and not reference.isascii():
        reference = _with_query_in(encoding, reference)
    if reference.startswith(("http://", "https://")) and len(reference) <= _WORTH_REMEMBERING:
        url = _absolute(reference)
    elif ftp and reference[:7].lower().startswith(schemes.FTP):
        url = urls.on_file_server(reference)
    else:
        url = urls.resolve(base, reference)
    return url and prefix + url


@lru_cache(maxsize=4096)
def _absolute(reference: str) -> str | None:
    return urls.resolve("about:blank", reference)


def _with_query_in(encoding: str, reference: str) -> str:
    """Browsers send a link's query in the encoding of its page, and its path in UTF-8."""
    address, mark, query = reference.partition("?")
    if query and not encoding.upper().startswith("UTF"):
        with suppress(LookupError, UnicodeError):
            return address + mark + quote(query, safe=_ASCII, encoding=encoding)
    return reference
