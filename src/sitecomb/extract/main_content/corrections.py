"""Rules that overrule the model where a reader would notice what a word count does not."""

from itertools import accumulate, compress, takewhile
from operator import mul

from sitecomb.extract.main_content.blocks import HEADINGS, Block, Box, is_made_of_links
from sitecomb.extract.main_content.companions import complete_tabs, complete_threads, keep_footnotes
from sitecomb.extract.main_content.names import BITS

_MENUS = BITS["navigation"] | BITS["sharing"]
_SIDEBAR = BITS["sidebar"]
_FIGURE = BITS["figure"]
_CONSENT = BITS["consent"]
_NOTICES = _CONSENT | BITS["promotion"] | BITS["footer"]
_MARKED_AS_CONTENT = BITS["main"] | BITS["article"]
_LONGEST_CELL = 200
_LONGEST_MENU_ENTRY = 30
_NEAR_TITLE = 5


def correct(kept: list[bool], blocks: list[Block], boxes: list[Box], sizes: list[int]) -> None:
    """Change the verdicts in place. At least one block is still kept."""
    _drop_menus_and_notices(kept, blocks, boxes, sizes)
    _trim_links(kept, blocks, sizes)
    _complete_structures(kept, boxes, sizes)
    complete_threads(kept, blocks, boxes)
    complete_tabs(kept, blocks, boxes)
    keep_footnotes(kept, blocks, boxes)
    _fill_gaps(kept, blocks)
    _keep_title(kept, blocks)


def _drop_menus_and_notices(
    kept: list[bool], blocks: list[Block], boxes: list[Box], sizes: list[int]
) -> None:
    before = [0, *accumulate(map(mul, sizes, kept))]
    # Where nothing is marked as content, a call to action may be the point of the page.
    is_marked = any(block.box.kinds & BITS["main"] for block in compress(blocks, kept))
    notices = _NOTICES if is_marked else _CONSENT
    left = list(kept)
    done = 0
    for box in boxes:
        if not box.named & (_MENUS | _SIDEBAR | notices) or box.end <= done or box.tag in HEADINGS:
            continue
        size = before[box.end] - before[box.start]
        # A wrapper of the whole page may be named for the menu that it has. An inline box may be
        # a mere word of its block.
        if not 0 < 2 * size < before[-1] or (box.container == box.parent.container):
            continue
        inside = blocks[box.start : box.end]
        has_short_entries = size < _LONGEST_MENU_ENTRY * sum(kept[box.start : box.end])
        may_be_menu = box.named & _MENUS or (box.named & _SIDEBAR and has_short_entries)
        is_menu = may_be_menu and is_made_of_links(inside)
        is_notice = box.named & notices and box.tag == "div" and not box.kinds & _MARKED_AS_CONTENT
        if is_menu or is_notice:
            left[box.start : box.end] = [False] * (box.end - box.start)
            done = box.end
    if any(left):
        kept[:] = left


def _trim_links(kept: list[bool], blocks: list[Block], sizes: list[int]) -> None:
    """Drop the short links that lead or trail the content: they are a menu that has no name."""

    def is_menu_entry(n: int) -> bool:
        block = blocks[n]
        return (
            sizes[n] < _LONGEST_MENU_ENTRY
            and block.linked >= len(block.text)
            and block.box.tag not in HEADINGS
            and not block.box.kinds & _MARKED_AS_CONTENT
        )

    numbers = list(compress(range(len(kept)), kept))
    ends = [*takewhile(is_menu_entry, numbers), *takewhile(is_menu_entry, reversed(numbers))]
    if 2 * sum([sizes[n] for n in ends]) < sum(compress(sizes, kept)):
        for n in ends:
            kept[n] = False


def _complete_structures(kept: list[bool], boxes: list[Box], sizes: list[int]) -> None:
    """Keep all of a table or list that is mostly kept, and code, TeX and figures amid content."""
    before = [0, *accumulate(sizes)]
    found = [0, *accumulate(map(mul, sizes, kept))]

    def share(box: Box) -> float:
        return (found[box.end] - found[box.start]) / (before[box.end] - before[box.start])

    first, last = kept.index(True), len(kept) - kept[::-1].index(True)
    done = 0
    for box in boxes[1:]:
        tag = box.tag
        if tag in ("pre", "math"):
            is_needed = first <= box.start <= last or share(box.parent) > 0.5
        elif tag == "table":
            is_needed = 0.3 < share(box) < 1 and _is_data(box, before)
        elif tag in ("ul", "ol", "dl"):
            is_needed = 0.6 < share(box) < 1 and not box.element.select_one("div")
        elif box.named & _FIGURE:
            is_needed = (
                first < box.start and box.end < last and kept[box.start - 1] and kept[box.end]
            )
        else:
            continue
        if is_needed and box.end > done:
            kept[box.start : box.end] = [True] * (box.end - box.start)
            done = box.end


def _is_data(table: Box, before: list[int]) -> bool:
    """Whether the table holds data, and does not lay out the page."""
    average = (before[table.end] - before[table.start]) / (table.end - table.start)
    element = table.element
    return (
        average < _LONGEST_CELL
        and not element.select_one("table, h1, h2, form")
        and bool(element.select_one("th") or not element.select_one("li, br + br"))
    )


def _fill_gaps(kept: list[bool], blocks: list[Block]) -> None:
    """Keep the heading of what is kept, and a paragraph between two others that are."""
    for n in range(len(blocks) - 2, -1, -1):
        if kept[n + 1] and not kept[n] and not blocks[n].linked:
            box = blocks[n].box
            kept[n] = box.tag in HEADINGS or (
                box.tag == "p"
                and not box.name
                and n > 0
                and kept[n - 1]
                and blocks[n - 1].box.path == box.path
            )


def _keep_title(kept: list[bool], blocks: list[Block]) -> None:
    first, last = kept.index(True), len(kept) - kept[::-1].index(True)
    titles = [n for n in range(last) if blocks[n].box.tag == "h1"]
    if titles and not any(kept[n] for n in titles):
        title = min(titles, key=lambda n: abs(n - first))
        kept[title] = not blocks[title].linked or first - title < _NEAR_TITLE
