"""Notes on a page's blocks which anchor leads to each, and which headings only title a box.

The notes are attributes, which outlast the choice of the main content and its simplifying.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from urllib.parse import quote, unquote

from turbohtml import Document, Element, Node, Text

ANCHOR = "data-sitecomb-anchor"
BOX = "data-sitecomb-box"
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_ANY_HEADING = ", ".join(HEADINGS)
_TITLES = f"{_ANY_HEADING}, dt"
_LINES = f"{_TITLES}, p, pre"
_BLOCKS = f"{_LINES}, li, dd, td, th, caption, summary, figcaption, blockquote, div, section"
_UNSHOWN = ("script", "style", "noscript", "template")
_BOX_NAME = re.compile(
    r"\b(?:admonition|alert|callout|caution|danger|hint|important|infobox|note|notecard|notice"
    r"|sidebar|tip|warning)\b"
)
_BOX_DEPTH = 5
# Each section that follows an anchor may repeat it.
_LONGEST_ANCHOR = 1_000
# The kinds of anchor that may lead to one block, best first.
_OWN, _AROUND, _BESIDE = range(3)


def mark(tree: Document) -> None:
    """Add the notes to a page that has just been parsed."""
    for name in (ANCHOR, BOX):
        for forged in tree.select(f"[{name}]"):
            del forged.attrs[name]
    _mark_anchors(tree)
    has_several = cache(_has_several_headings)
    for heading in tree.iter_elements(HEADINGS[1:]):
        if _titles_a_box(heading, has_several):
            heading.attrs[BOX] = ""


def fragment_for(anchor: str) -> str:
    """Return the end of a URL that leads to an anchor, or nothing if there is none."""
    return anchor and "#" + quote(anchor, "!$&'()*+,/:;=?@", errors="replace")


def _mark_anchors(tree: Document) -> None:
    # Of two with one name a browser takes the first, and it takes an id before a name.
    targets: dict[str, Element] = {}
    for attribute, selector in (("id", "[id]"), ("name", "a[name]")):
        for element in tree.select(selector):
            targets.setdefault(element.attr(attribute) or "", element)
    targets.pop("", None)
    starts = _Starts()
    found: dict[Element, list[tuple[int, str]]] = {}
    for name, element in reversed(targets.items()):
        if element.tag in ("html", "body", "main") or len(name) > _LONGEST_ANCHOR:
            continue
        if block := starts.block_of(element):
            rank = _OWN if element == block else _AROUND if _holds(element, block) else _BESIDE
            found.setdefault(block, []).append((rank, name))
    for block, names in found.items():
        name = _best(block, names)
        block.attrs[ANCHOR] = name
        # The blocks in a table's cell are run together.
        cell = block.closest("td, th")
        if cell is not None and starts.text_at(cell) == starts.text_at(block):
            cell.attrs[ANCHOR] = name


def _best(block: Element, names: list[tuple[int, str]]) -> str:
    """Choose among a block's anchors, which are in reverse order. A permalink settles it."""
    if len(names) > 1 and block.matches(_TITLES):
        linked = {unquote((each.attr("href") or "")[1:]) for each in block.select("a[href^='#']")}
        names = [each for each in names if each[1] in linked] or names
    return min(names, key=lambda each: each[0])[1]


def _holds(element: Element, block: Element) -> bool:
    return element in block.ancestors


class _Starts:
    """Finds where an element starts, and remembers it, as anchors may lie thousands in a row."""

    def __init__(self) -> None:
        self._known: dict[Element, Text | None] = {}

    def block_of(self, element: Element) -> Element | None:
        """Return the block that a browser shows on following a link to the element."""
        if (line := element.closest(_LINES)) is not None:
            return line
        if (heading := self._heading_beside(element)) is not None:
            return heading
        text = self.text_at(element)
        parent = text.parent if text else None
        block = parent.closest(_BLOCKS) if isinstance(parent, Element) else None
        # An anchor amid loose text does not lead to the start of what holds that text.
        is_at_start = block is not None and (block.matches(_LINES) or self.text_at(block) == text)
        return block if is_at_start else None

    def text_at(self, element: Element) -> Text | None:
        """Return the first text in the element or, if it has none, after it."""
        if element not in self._known:
            self._known[element] = self._search(element)
        return self._known[element]

    def _search(self, element: Element) -> Text | None:
        for node in chain(element.descendants, element.following):
            if isinstance(node, Element) and node in self._known:
                return self._known[node]
            if isinstance(node, Text) and not node.data.isspace():
                parent = node.parent
                if not (isinstance(parent, Element) and parent.tag in _UNSHOWN):
                    return node
        return None

    @staticmethod
    def _heading_beside(element: Element) -> Element | None:
        """Return the heading that this permalink shares a wrapper with."""
        if element.tag != "a" or next(_elements(element.next_siblings), None) is not None:
            return None
        before = list(islice(_elements(element.previous_siblings), 2))
        return before[0] if len(before) == 1 and before[0].tag in HEADINGS else None


def _elements(nodes: Iterable[Node]) -> Iterator[Element]:
    return (each for each in nodes if isinstance(each, Element))


def _has_several_headings(holder: Element) -> bool:
    return len(list(islice(holder.iter_elements(HEADINGS), 2))) > 1


def _titles_a_box(heading: Element, has_several: Callable[[Element], bool]) -> bool:
    """Whether it is the only heading of something that is set apart from the text around it."""
    for holder in islice(heading.ancestors, _BOX_DEPTH):
        if not isinstance(holder, Element) or holder.tag in ("body", "main", "article"):
            return False
        if has_several(holder):
            return False
        is_named = holder.tag in ("aside", "figure") or holder.attr("role") in ("note", "alert")
        if is_named or _BOX_NAME.search((holder.attr("class") or "").replace("_", "-").lower()):
            return True
        if heading.tag != "h2" and _interrupts_paragraphs(holder):
            return True
    return False


def _interrupts_paragraphs(holder: Element) -> bool:
    if holder.tag != "div" or holder.find("p") is None:
        return False
    sides = (holder.previous_siblings, holder.next_siblings)
    nearest = (next(_elements(side), None) for side in sides)
    return all(each is not None and each.tag == "p" for each in nearest)
