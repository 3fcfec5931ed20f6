"""Counting a document's links before any is resolved, which is where the memory would go."""

from collections.abc import Callable

from turbohtml import Document

from sitecomb import limits
from sitecomb.model import Problem, Reason

# Of a candidate in a srcset, such as `1, `.
_FEWEST_BYTES_A_LINK = 3
_ENTRY_MARKS = (b"<Key>", b"<Prefix>", b"<Blob>", b"<BlobPrefix>", b'"name":', b' mtime="')


def excess_on_page(tree: Document, base: str, size: int) -> Problem | None:
    return _excess(base, size, lambda: len({link.url.partition("#")[0] for link in tree.links()}))


def excess_in_stylesheet(body: bytes, url: str) -> Problem | None:
    return _excess(url, len(body), lambda: sum(map(body.lower().count, (b"url(", b"@import"))))


def excess_in_listing(body: bytes, url: str) -> Problem | None:
    return _excess(url, len(body), lambda: sum(map(body.count, _ENTRY_MARKS)))


def _excess(base: str, size: int, count: Callable[[], int]) -> Problem | None:
    most = limits.most_links(base)
    if size <= most * _FEWEST_BYTES_A_LINK or (found := count()) <= most:
        return None
    cause = "" if most == limits.LINKS else f" for a base URL of {len(base):,} characters"
    detail = f"its {found:,} links are not read: the limit is {most:,}{cause}"
    return Problem(Reason.TOO_LARGE, detail)
