"""A quick path for the pages of manuals, whose markup leaves no doubt about their content.

The model would take several times as long over them, and would take a table of contents or an
index, which is all links, for a menu.
"""

from functools import lru_cache

from turbohtml import Document, Element

from sitecomb.extract.main_content.cleaning import has_text, has_title, linked_size, text_size
from sitecomb.extract.main_content.names import words_of

_BOOK_LINKS = "link[rel=up], link[rel=index], link[rel=contents]"
_SEQUENCE_LINKS = "link[rel=prev], link[rel=next]"
_FOR_SHARING = 'meta[property^="og:"], meta[name^="twitter:"], script[type="application/ld+json"]'
_PAGE_TURNERS = "a[accesskey], a[rel=prev], a[rel=next]"
_CLUTTER = {
    *(b"ad", b"ads", b"advert", b"advertisement", b"banner", b"breadcrumb", b"breadcrumbs"),
    *(b"byline", b"card", b"cards", b"comments", b"consent", b"cookie", b"cookies", b"feedback"),
    *(b"footer", b"menu", b"modal", b"navbar", b"newsletter", b"pagination", b"popup", b"post"),
    *(b"posts", b"price", b"product", b"products", b"promo", b"related", b"reply", b"review"),
    *(b"reviews", b"share", b"sharing", b"social", b"subscribe", b"thread", b"widget"),
}
_SIDES = frozenset((b"sidebar", b"nav", b"navigation"))
_words = lru_cache(maxsize=1024)(words_of)
_LEAST_MAIN = 200
_LONGEST_BAR = 600
_CONTAINERS = ("div", "section", "aside", "ul", "ol", "article")


def is_candidate(tree: Document) -> bool:
    """Whether the head is that of a page in a book, or of one that is not meant for sharing."""
    head = next(tree.iter_elements("head"), None)
    return not head or not head.select_one(_FOR_SHARING) or bool(head.select_one(_BOOK_LINKS))


def content(tree: Document, body: Element) -> Element | None:
    """Return the content, if it is marked off and has nothing in it that needs judging."""
    mains = body.select("main, [role=main]")
    if len(mains) == 1:
        return mains[0] if _is_filled(mains[0]) and _is_plain(mains[0]) else None
    if mains or not (bars := _bars(tree, body)):
        return None
    parts = [child for child in body if isinstance(child, Element) and child not in bars]
    if not any(map(has_text, parts)) or not all(map(_is_plain, parts)):
        return None
    for bar in bars:
        bar.extract()
    return body


def _bars(tree: Document, body: Element) -> set[Element]:
    """Return the children of the body that turn the page, and those that lie outside them."""
    head = next(tree.iter_elements("head"), None)
    if not head or not head.select_one(f"{_BOOK_LINKS}, {_SEQUENCE_LINKS}"):
        return set()
    children = [child for child in body if isinstance(child, Element)]
    turners = [
        number
        for number, child in enumerate(children)
        if child.select_one(_PAGE_TURNERS) and text_size(child) < _LONGEST_BAR
    ]
    if len(turners) != 2:
        return set()
    bars = children[: turners[0] + 1] + children[turners[1] :]
    return set(bars) if all(text_size(bar) < _LONGEST_BAR for bar in bars) else set()


def _is_filled(main: Element) -> bool:
    """Whether the element has the content, and is not a mere target for a skip link."""
    return has_title(main) or text_size(main) >= _LEAST_MAIN


def _is_plain(region: Element) -> bool:
    """Whether no part of the region is named, or looks, like something other than content."""
    containers = list(region.iter_elements(_CONTAINERS, include_self=True))
    names = {element.attr("class") for element in containers}
    words = set().union(*[_words(name) for name in names if name])
    if not words.isdisjoint(_CLUTTER) or next(region.iter_elements(("form", "time")), None):
        return False
    asides = list(region.iter_elements("aside"))
    if not words.isdisjoint(_SIDES):
        asides += [
            each for each in containers if not _SIDES.isdisjoint(_words(each.attr("class") or ""))
        ]
    # A manual has notes at the side too, but those are not made of links.
    return all(
        4 * linked_size(each) <= 3 * text_size(each) for each in asides if each.select_one("li")
    )
