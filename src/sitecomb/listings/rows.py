"""Finding the row that belongs to a link, without knowing the page's template.

A row is the largest element that holds one entry and no other. Where that yields nothing but the
name, as in `<pre>` or a flat grid, the row is the line or the run of siblings around it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from turbohtml import Document, Element, Node, Text

from sitecomb.listings.facts import HINT_ATTRIBUTES, LINE, Cell, holds_facts
from sitecomb.listings.links import ListingLink, shows

_ROWS = frozenset({"tr", "li"})
_HOLDERS = frozenset({"pre", "body", "html", "table", "tbody", "ul", "ol", "dl"})
_BREAKS = frozenset({"br", "hr", "tr", "li", "table", "ul", "pre", "address", "footer", "script"})
_HINTED = ",".join(
    f":not(a)[{name}]" if name == "title" else f"[{name}]" for name in HINT_ATTRIBUTES
)
_SHARED = ""
# No real row comes near this many cells or strings; the bound keeps odd markup cheap.
_MOST_PARTS = 40
_SAMPLE = 5


@dataclass(slots=True)
class ListingRow:
    link: ListingLink
    element: Element
    holder: Node | None
    cells: list[Cell]


class RowLayout:
    """Which parts of a document belong to one link alone."""

    def __init__(self, document: Document, landmarks: Iterable[Element]) -> None:
        self._owners: dict[Node, str] = {}
        self._hinted: set[Node] = set()
        # Most cells repeat, and sharing them spares the garbage collector on a long listing.
        self._cell = cache(Cell)
        for element in landmarks:
            self._claim(element, _SHARED)
        for element in document.select(_HINTED):
            node: Node | None = element
            while node is not None and node not in self._hinted:
                self._hinted.add(node)
                node = node.parent

    def rows(self, links: list[ListingLink]) -> list[ListingRow]:
        for link in links:
            self._claim(link.anchor, link.name or link.url)
        groups: defaultdict[Node | None, dict[Element, ListingRow]] = defaultdict(dict)
        rows = []
        for link in links:
            element = self._widen(link.anchor)
            holder = element.parent
            if element not in (group := groups[holder]):
                row = group[element] = ListingRow(link, element, holder, [])
                rows.append(row)
        for parent, group in groups.items():
            if isinstance(parent, Element):
                self._fill(list(group.values()), parent)
        return rows

    def _claim(self, element: Element, owner: str) -> None:
        # A node changes hands at most twice, so all claims together cost one walk of the tree.
        node: Node | None = element
        while node is not None:
            previous = self._owners.get(node)
            if previous in (owner, _SHARED):
                return
            if previous is not None:
                owner = _SHARED
            self._owners[node] = owner
            node = node.parent

    def _widen(self, element: Element) -> Element:
        while element.tag not in _ROWS:
            parent = element.parent
            if not isinstance(parent, Element) or parent.tag in _HOLDERS:
                break
            if self._owners[parent] == _SHARED:
                break
            element = parent
        return element

    def _fill(self, rows: list[ListingRow], holder: Element) -> None:
        sample = rows[:_SAMPLE] + rows[_SAMPLE:][-_SAMPLE:]
        labels = _column_labels(rows[0].element)
        if rows[0].element.tag in _ROWS or any(
            holds_facts(self._cells(row, labels)) for row in sample
        ):
            for row in rows:
                row.cells = self._cells(row, labels)
            return

        in_pre = holder.closest("pre") is not None
        # With no line ends to go by, facts lead only if the first row has some and the last none.
        first, _ = self._beside(rows[0].element, in_pre, forward=False)
        last, _ = self._beside(rows[-1].element, in_pre, forward=True)
        facts_lead = holds_facts(first) and not holds_facts(last)
        for row in rows:
            before, starts_line = self._beside(row.element, in_pre, forward=False)
            after, ends_line = self._beside(row.element, in_pre, forward=True)
            parts = before if starts_line or facts_lead else []
            if ends_line or not facts_lead:
                parts += after
            if len(parts) != 1:
                hints = tuple(hint for part in parts for hint in part.hints)
                parts = [Cell("\t".join(part.text for part in parts), LINE * in_pre, hints)]
            row.cells = parts

    def _beside(self, element: Element, in_pre: bool, *, forward: bool) -> tuple[list[Cell], bool]:
        """What stands on one side of `element`, and whether it ends short of another row."""
        parts: list[Cell] = []
        bounded = True
        for node in element.next_siblings if forward else element.previous_siblings:
            if isinstance(node, Text):
                text, newline = node.data, ""
                if in_pre:
                    pieces = text.partition("\n") if forward else text.rpartition("\n")[::-1]
                    text, newline, _ = pieces
                if text := text.strip():
                    parts.append(Cell(text, LINE * in_pre))
                if newline:
                    break
            elif node in self._owners:
                bounded = False
                break
            elif isinstance(node, Element):
                if node.tag in _BREAKS:
                    break
                if node.tag != "img":
                    parts.append(Cell("\t".join(_strings(node)), "", self._hints(node)))
        return parts if forward else parts[::-1], bounded

    def _cells(self, row: ListingRow, labels: list[str]) -> list[Cell]:
        link, element = row.link, row.element
        parts = _parts(element)
        in_link = element == link.anchor
        while len(parts) == 1 and isinstance(parts[0], Element):
            in_link = in_link or parts[0] == link.anchor
            parts = _parts(parts[0])
        if len(labels) != len(parts):
            labels = [_class(part) for part in parts]

        cells = []
        for part, label in zip(parts, labels, strict=True):
            if part not in self._owners and not in_link:
                # A bare text node has no strings beneath it.
                text = "\t".join(part.stripped_strings) or part.text.strip()
            elif part.text.strip() == link.label:
                text = ""
            else:
                text = _without_name(_strings(part), link)
                # Once the name has gone by, the same text again is a size.
                in_link = in_link and not (link.named and shows(part.text.strip(), link.name))
            if self._hinted and part in self._hinted:
                cells.append(Cell(text, label, self._hints(part)))
            else:
                cells.append(self._cell(text, label))
        if element in self._hinted and (own := _attributes(element)):
            # Values on the row itself are exact, so they stand in a column that wins the vote.
            cells.insert(0, Cell("", "size modified", tuple(own)))
        return cells

    def _hints(self, node: Node) -> tuple[tuple[str, str], ...]:
        if node not in self._hinted:
            return ()
        elements = islice(node.iter_elements(include_self=True), _MOST_PARTS)
        return tuple(hint for element in elements for hint in _attributes(element))


def enclosed(links: list[ListingLink], elements: set[Node]) -> Iterator[bool]:
    """For each link, whether it lies in one of `elements`."""
    known: dict[Node, bool] = dict.fromkeys(elements, True)
    for link in links:
        trail = []
        node: Node | None = link.anchor
        while node is not None and node not in known:
            trail.append(node)
            node = node.parent
        inside = node is not None and known[node]
        known.update(dict.fromkeys(trail, inside))
        yield inside


def _parts(element: Element) -> list[Node]:
    return [
        node
        for node in islice(element, 2 * _MOST_PARTS)
        if isinstance(node, Element) or (isinstance(node, Text) and not node.data.isspace())
    ]


def _strings(node: Node) -> list[str]:
    if isinstance(node, Text):
        return [node.data.strip()]
    return list(islice(node.stripped_strings, _MOST_PARTS))


def _without_name(strings: list[str], link: ListingLink) -> str:
    """Leaves out the name and the link's words, which may look like anything."""
    if link.named and not shows(link.label, link.name):
        words = [text for text in strings if shows(text, link.name)][:1]
    else:
        words = _strings(link.anchor)
    for text in words:
        if text in strings:
            strings.remove(text)
    return "\t".join(strings)


def _class(node: Node) -> str:
    return (node.attr("class") or "").lower() if isinstance(node, Element) else ""


def _attributes(element: Element) -> list[tuple[str, str]]:
    return [
        (name, element.attr(name) or "")
        for name in element.attrs
        # The tooltip of a link, an icon or a whole row repeats the name or describes the file.
        if name in HINT_ATTRIBUTES and not (name == "title" and element.tag in ("a", "img", *_ROWS))
    ]


def _column_labels(row: Element) -> list[str]:
    table = row.closest("table") if row.tag == "tr" else None
    first = next(table.iter_elements("tr"), None) if table else None
    if first is None or first == row:
        return []
    parts = _parts(first)
    is_heading = any(isinstance(part, Element) and part.tag == "th" for part in parts)
    if not is_heading and next(first.iter_elements("a"), None):
        return []
    return [" ".join(_strings(part))[:100].lower() for part in parts]
