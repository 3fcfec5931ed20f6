"""Removing from the tree the blocks that are not content."""

from itertools import accumulate

from turbohtml import Element

from sitecomb.extract.main_content.blocks import Block, Box
from sitecomb.extract.main_content.cleaning import has_text

_SPACING = frozenset(("br", "td", "th"))
_WRAPPERS = frozenset(("div", "section", "article", "main", "body"))


def prune(kept: list[bool], blocks: list[Block], boxes: list[Box]) -> Element:
    """Remove the other blocks, and return the least wrapper that holds those that are kept."""
    count = [0, *accumulate(kept)]
    root = boxes[0]
    mixed = []
    for number, box in enumerate(boxes):
        inside = count[box.end] - count[box.start]
        if not inside:
            if count[box.parent.end] > count[box.parent.start]:
                _remove(box)
            continue
        # The wrapper of a single block may name its language, so it must not be the root.
        if (
            inside == count[-1]
            and box.tag in _WRAPPERS
            and box.container == number
            and box.end - box.start > 1
        ):
            root = box
        if 2 * inside < box.end - box.start:
            mixed.append(box)
    for block, keep in zip(blocks, kept, strict=True):
        if not keep and count[block.box.end] > count[block.box.start]:
            for node in block.nodes:
                node.data = " "
    for box in mixed:
        if box.start >= root.start and box.end <= root.end:
            _drop_pictures(box.element)
    return root.element


def _remove(box: Box) -> None:
    if box.tag in ("td", "th"):
        # The cells after it must stay in their columns.
        box.element.clear()
    else:
        box.element.extract()


def _drop_pictures(element: Element) -> None:
    """Remove the children that have no text, such as a logo, from what is mostly not content."""
    for child in list(element):
        if isinstance(child, Element) and child.tag not in _SPACING and not has_text(child):
            child.extract()
