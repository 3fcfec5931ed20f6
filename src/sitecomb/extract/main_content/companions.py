"""Keeps what is too slight for the model but belongs with content: replies, tabs and footnotes."""

from itertools import compress, islice

from sitecomb.extract.main_content.blocks import Block, Box, is_made_of_links
from sitecomb.extract.main_content.footnotes import footnotes
from sitecomb.extract.main_content.names import BITS
from sitecomb.extract.normalizing.tabs import PANEL

_THREAD = BITS["comments"] | BITS["thread"]
_POST = _THREAD | BITS["article"]
_TEASERS = BITS["related"] | BITS["sidebar"]
_TITLE_LINK = ":is(h2, h3) a, a :is(h2, h3)"  # a teaser of another page has one, and a reply none
_CUT_SHORT = ("...", "…", "[…]")  # as a teaser's text is
_MAIN = BITS["main"]
_MARKED_AS_CONTENT = _MAIN | BITS["article"]
_LONGEST_REPLY = 200
_DEEPEST_DATE = 4  # how far inside a post its date may be
_MOST_IN_NOTE = 8  # blocks; with more, it is a part of the page that a link leads to


def complete_threads(kept: list[bool], blocks: list[Block], boxes: list[Box]) -> None:
    """Keep the short text of a post, if the text in the same place of the post before is kept."""
    dates = boxes[0].element.iter_elements("time")
    dated = {holder for date in dates for holder in islice(date.ancestors, _DEEPEST_DATE)}
    latest: dict[tuple[int, str, str], Box] = {}
    for box in boxes[1:]:
        if not (
            box.named & _POST
            or (box.kinds & _THREAD and box.tag == "li")
            or "post" in box.name
            or (dated and box.element in dated)
        ):
            continue
        if box.kinds & _TEASERS:
            continue
        kind = (id(box.parent), box.tag, _first_class(box))
        before, latest[kind] = latest.get(kind), box
        if before is None or all(kept[box.start : box.end]) or box.element.select_one(_TITLE_LINK):
            continue
        texts = [blocks[n] for n in range(before.start, before.end) if kept[n]]
        longest = max(texts, key=lambda block: len(block.text) - block.linked, default=None)
        if longest is None or 2 * longest.linked > len(longest.text):
            continue
        for n, block in enumerate(blocks[box.start : box.end], box.start):
            kept[n] = kept[n] or (
                block.box.path == longest.box.path
                and block.linked < len(block.text) < _LONGEST_REPLY
                and _first_class(block.box) == _first_class(longest.box)
                and block.text != longest.text
                and not block.text.endswith(_CUT_SHORT)
            )


def _first_class(box: Box) -> str:
    return (box.element.attr("class") or "").partition(" ")[0]


def complete_tabs(kept: list[bool], blocks: list[Block], boxes: list[Box]) -> None:
    """Keep the label of each panel that is kept, and the panels that lie among the content."""
    elements = set(boxes[0].element.select(f"[{PANEL}]"))
    if not elements:
        return
    panels = [box for box in boxes[1:] if box.element in elements]
    kept_sets = {id(box.parent) for box in panels if _is_mostly_kept(kept, box)}
    first, last = _extent(kept)
    for box in panels:
        # After the content, tabs are more often about its author or about other pages.
        is_inside = box.end < last or (box.start <= last and box.element.find("pre"))
        is_amid = first < box.start and is_inside and kept[box.start - 1]
        is_wanted = id(box.parent) in kept_sets or (
            is_amid and not is_made_of_links(blocks[box.start : box.end])
        )
        if is_wanted and not _is_mostly_kept(kept, box) and not box.element.find("form"):
            _keep(kept, box)
            kept_sets.add(id(box.parent))
        elif any(kept[box.start : box.end]):
            kept[box.start] = True


def keep_footnotes(kept: list[bool], blocks: list[Block], boxes: list[Box]) -> None:
    """Keep the notes that the content refers to, and those that the page puts with it."""
    notes = footnotes(boxes[0].element)
    if not notes:
        return
    box_of = {box.element: box for box in boxes}
    first, last = _extent(kept)
    # What lies outside a page's main part is the small print of the whole site.
    region = _MAIN * any(block.box.kinds & _MAIN for block in compress(blocks, kept))
    wanted = set()
    for element, mark in notes:
        note = box_of.get(element)
        if note is None or note.kinds & region != region:
            continue
        is_small = note.end - note.start <= _MOST_IN_NOTE
        if mark is None:
            is_near = note.kinds & _MARKED_AS_CONTENT or note.start <= last
            is_text = is_small or not is_made_of_links(blocks[note.start : note.end])
            if first < note.start and is_near and is_text:
                wanted.add(note)
        elif (
            is_small
            and (link := box_of.get(mark))
            and link.end <= note.start
            and kept[link.end - 1]
        ):
            wanted.add(note)
    for note in wanted:
        _keep(kept, note)


def _extent(kept: list[bool]) -> tuple[int, int]:
    return kept.index(True), len(kept) - kept[::-1].index(True)


def _is_mostly_kept(kept: list[bool], box: Box) -> bool:
    return 2 * sum(kept[box.start : box.end]) > box.end - box.start


def _keep(kept: list[bool], box: Box) -> None:
    kept[box.start : box.end] = [True] * (box.end - box.start)
