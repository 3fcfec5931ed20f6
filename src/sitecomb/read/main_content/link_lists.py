"""Finds the links that a page lists as its content, such as the posts on an index page.

Extraction takes a short list of links for a menu, and drops it. Here a list is a menu only if its
tag or its name says so, or if it comes before the page's title.
"""

from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Document, Element

from sitecomb.read.main_content import cleaning
from sitecomb.read.main_content.blocks import Block, Box, split
from sitecomb.read.main_content.model import shipped
from sitecomb.read.main_content.names import BITS

_AROUND_THE_CONTENT = (
    *("navigation", "header", "footer", "sidebar", "comments", "related"),
    *("sharing", "promotion", "overlay", "consent", "hidden", "contents"),
)
_FURNITURE = sum(BITS[kind] for kind in _AROUND_THE_CONTENT)
_LANDMARKS = (
    "nav, footer, dialog, [hidden], "
    "[role=navigation], [role=banner], [role=contentinfo], [role=complementary]"
)


class ListedLink(NamedTuple):
    """Describes one such link."""

    words: str
    href: str
    line: str  # all the text of its block


def listed_links(tree: Document) -> list[ListedLink]:
    """Return them in order. The tree is left as it is."""
    body = cleaning.body_of(tree)
    main = body.select_one("main, [role=main]")
    blocks, boxes = split(main or body, shipped().vocabulary)
    title = next((n for n, block in enumerate(blocks) if block.box.tag == "h1"), None)
    kinds = {boxes[0]: 0}
    for box in boxes[1:]:
        kinds[box] = kinds[box.parent] | (
            0 if _is_a_wrapper(box, title, len(blocks)) else _kinds_of(box)
        )
    found: list[ListedLink] = []
    for block in blocks[0 if main else title :]:
        if kinds[block.box] & BITS["comments"]:
            # What follows the comments on a post is about other posts.
            break
        is_an_item = block.box.kinds & BITS["list"] or 2 * block.linked > len(block.text)
        if block.linked and is_an_item and not kinds[block.first] & _FURNITURE:
            found += _links_in(block)
    return found


def _kinds_of(box: Box) -> int:
    return box.named | BITS["navigation"] * box.element.matches(_LANDMARKS)


def _is_a_wrapper(box: Box, title: int | None, blocks: int) -> bool:
    """Whether it holds the title, so that a name such as `has-sidebar` is not about itself."""
    if title is None or not box.start <= title < box.end:
        return False
    is_large = 2 * (box.end - box.start) > blocks
    return box.tag not in ("header", "nav") and (is_large or not box.named & BITS["header"])


def _links_in(block: Block) -> Iterator[ListedLink]:
    parents = (node.parent for node in block.nodes)
    for link in dict.fromkeys(each.closest("a") for each in parents if isinstance(each, Element)):
        if link and (href := link.attr("href")) and not href.startswith("#"):
            yield ListedLink(" ".join(link.text.split()), href, block.text)
