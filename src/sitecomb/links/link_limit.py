"""Counts a document's links before any is resolved, which is where the memory would go."""

from collections.abc import Callable

from sitecomb.common import limits
from sitecomb.common.model import Problem, Reason
from sitecomb.links import bundles, playlists, script_data
from sitecomb.links.html import Page
from sitecomb.links.scripts import literals

# Of a candidate in a srcset, such as `1, `.
_FEWEST_BYTES_A_LINK = 3
_ENTRY_MARKS = (b"<Key>", b"<Prefix>", b"<Blob>", b"<BlobPrefix>", b'"name":', b' mtime="')


def excess_on_page(page: Page, size: int) -> Problem | None:
    return _excess(page.base, size, page.count_references)


def excess_in_stylesheet(body: bytes, url: str) -> Problem | None:
    def count() -> int:
        text = body.lower()
        in_sets = text.count(b",") if b"image-set(" in text else 0
        return sum(map(text.count, (b"url(", b"@import", b"image-set("))) + in_sets

    return _excess(url, len(body), count)


def excess_in_script(body: bytes, url: str) -> Problem | None:
    def count() -> int:
        source = body.decode("latin-1")
        # An import is often a string of both kinds.
        pages = len(script_data.pages(source))
        return max(sum(map(bool, literals(source))), bundles.count(source), pages)

    return _excess(url, len(body), count)


def excess_in_playlist(body: bytes, url: str) -> Problem | None:
    return _excess(url, len(body), lambda: sum(map(bool, playlists.spans(body.decode("latin-1")))))


def excess_in_listing(body: bytes, url: str) -> Problem | None:
    return _excess(url, len(body), lambda: sum(map(body.count, _ENTRY_MARKS)))


def _excess(base: str, size: int, count: Callable[[], int]) -> Problem | None:
    most = limits.most_links(base)
    if size <= most * _FEWEST_BYTES_A_LINK or (found := count()) <= most:
        return None
    cause = "" if most == limits.LINKS else f" for a base URL of {len(base):,} characters"
    detail = f"its {found:,} links are not read: the limit is {most:,}{cause}"
    return Problem(Reason.TOO_LARGE, detail)
