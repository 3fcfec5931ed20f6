"""Reading a directory listing, whichever server made it.

There is no parser for each server, because mirrors restyle their listings and new servers keep
appearing. What all listings share is read instead: links to the folder's own children that show
the child's name (`links`), each in a row (`rows`) with a size and a date
(`facts`), on a page that bears a server's marks (`signs`).
"""

import re
from dataclasses import dataclass

from turbohtml import Document

from sitecomb.common import media, urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.listings import signs
from sitecomb.listings.facts import RowFacts, settle
from sitecomb.listings.links import ListingLink, may_link_to_children, sort_links, without_view
from sitecomb.listings.page import ListingPage, is_folder

# Only the endings that pages are served under: `v1.2` and `example.org` are often folders.
_PAGE_NAME = lazy_regex(r"\.(?:[sxp]?html?|php\d?|aspx?|jspx?|cfm|cgi|pl|do|txt|md|xml)\Z", re.I)


@dataclass(frozen=True, slots=True)
class Entry:
    url: str
    is_folder: bool
    size: int | None
    size_exact: bool
    modified: str | None  # ISO 8601; UTC and ending in "Z" only when the listing states a zone
    etag: str = ""  # without quotes, where a bucket gives one


@dataclass(frozen=True, slots=True)
class Listing:
    """A folder's entries, and the further pages that continue them.

    `generated` means that a server surely made the page, so it holds nothing else worth having.
    Otherwise it may be someone's own index, and its other links matter too.
    """

    entries: tuple[Entry, ...]
    more: tuple[str, ...]
    generated: bool
    gap: str = ""  # why there may be more entries, with no way to ask for them


def read_listing(document: Document, url: str, base: str) -> Listing | None:
    """None for an ordinary page. `url` is where it was served; `base` heeds `<base href>`."""
    address = urls.identity(url).partition("?")[0]
    if _PAGE_NAME.search(address[-7:]):
        return None
    folder = address.removesuffix("/") + "/"
    headings = signs.read_headings(document, folder)
    if address != folder and not headings.own_path:
        return None
    if not headings.elements and not may_link_to_children(document, folder):
        return None

    links = sort_links(document, url, base, folder)
    page = ListingPage(document, folder, links, signs.with_breadcrumbs(headings, links, folder))
    generated = signs.is_generated(page.signs()) and page.is_all_accounted_for()
    if not generated and not page.lends_facts():
        return None
    listed = page.listed()
    dates = settle([facts.stamp for _, facts in listed])
    entries = tuple(_entry(*pair, date) for pair, date in zip(listed, dates, strict=True))
    return Listing(entries, tuple(links.more.values()), generated)


def _entry(link: ListingLink, facts: RowFacts, modified: str | None) -> Entry:
    if is_folder(link, facts):
        address, mark, query = without_view(link.url).partition("?")
        # With no slash, a folder named `node.js` would be taken for a file.
        address += "/" * media.names_file(urls.name(address))
        return Entry(address + mark + query, True, None, False, modified)
    size = facts.size
    return Entry(link.url, False, size and size.value, bool(size and size.step == 1), modified)
