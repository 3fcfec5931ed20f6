"""Guesses the files that a script file names in plain strings, as a bundler leaves them.

Most strings that look like paths are names of source files, or parts of a URL. A wrong guess costs
a request, so a string counts only where something more shows that it is served.
"""

import re
from collections.abc import Iterator

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.links import chunks

# The first branch passes over a line of comment, which may hold an example.
_STRING = lazy_regex(
    r"""\n[ \t]*+(?:\*(?!/)|//)[^\n]{0,200}+(?=\n)
    | ["'`] (?P<path> (?!//) [\w@~./\[\]%-]{1,300}
        \.(?:m?js|json|css|wasm|jpe?g|png|gif|webp|avif|svg|ico|woff2?|[ot]tf|mp[34]|webm) )
      ["'`]""",
    re.VERBOSE | re.ASCII,
)
_CONTENT_HASH = lazy_regex(
    r"(?:[.-](?=[a-z_-]{0,7}[A-Z\d])[\w-]{8}|[./-][a-f\d]{9,32})(?:\.min|\.chunk)?\.\w+\Z"
)
_AFTER_A_PREFIX = lazy_regex(r"(?:\+|concat\((?:[^()]*,)?)\s*\Z")
_LONGEST_LEAD = 40


def count(source: str) -> int:
    """Count the strings that `references` would weigh."""
    return sum(bool(match["path"]) for match in _STRING.finditer(source))


def references(source: str, url: str) -> tuple[list[str], list[str]]:
    """Return the references that go by the script's URL, and those that go by its page's."""
    folders = urls.path(url).split("/")[1:-1]
    own: list[str] = []
    of_page: list[str] = []
    for path, is_whole in dict.fromkeys(_paths(source)):
        if path.startswith("/") and is_whole:
            # An API's addresses may end in `.js` or `.json` too, and a request to one may act.
            if _CONTENT_HASH.search(path) or not path.endswith(("js", "json")):
                of_page.append(path)
        elif below := _below_the_base(path, folders):
            own.append(below)
        elif path.startswith(("./", "../")) and is_whole and _CONTENT_HASH.search(path):
            own.append(path)
    return own, of_page


def chunks_of(source: str, url: str) -> list[str]:
    """Return the references, by the script's URL, to the files whose names it joins from tables."""
    names, folders = chunks.names(source), urls.path(url).split("/")[1:-1]
    base = chunks.base(source) if names else None
    return [base + name if base else _below_the_base(name, folders) or name for name in names]


def _below_the_base(path: str, folders: list[str]) -> str | None:
    """Resolve a path that starts in one of the script's own folders.

    `assets/a.css` in `/docs/assets/b.js` is below `/docs/`, the bundle's base.
    """
    first, slash, _ = path.removeprefix("/").partition("/")
    if not (slash and first in folders):
        return None
    return "../" * (folders[::-1].index(first) + 1) + path.removeprefix("/")


def _paths(source: str) -> Iterator[tuple[str, bool]]:
    """Yield each path, and whether the script puts nothing before it."""
    for match in _STRING.finditer(source):
        if path := match["path"]:
            at = match.start()
            yield path, not _AFTER_A_PREFIX.search(source, max(0, at - _LONGEST_LEAD), at)
