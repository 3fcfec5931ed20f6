"""Turns grids that are made of other elements into tables."""

import re
from itertools import takewhile

from turbohtml import Element, Text

from sitecomb.extract.normalizing.survey import Survey

_TAG_OF_ROLE = {
    **dict.fromkeys(("table", "grid", "treegrid"), "table"),
    **dict.fromkeys(("row", "table-row"), "tr"),
    **dict.fromkeys(("cell", "gridcell", "table-cell"), "td"),
    **dict.fromkeys(("columnheader", "rowheader"), "th"),
}
_PARTS = ("table", "tr", "td", "th")
_MEANINGFUL = ("a", "code", "b", "strong", "i", "em", "del", "s", "pre", "img")
_DISPLAY = re.compile(r"display\s*:\s*(table(?:-row|-cell)?)\s*(?:[;!]|$)")
_NOT_IN_CELL = "h1, h2, h3, h4, h5, h6, table, form"
_LONGEST_CELL = 200


def normalize_grids(root: Element, found: Survey) -> None:
    """Rename the parts of each grid, so that they keep their attributes."""
    _follow_roles(found.with_roles)
    if "head" in found.container_classes:
        for second in root.select("div > [class*=head]:first-child + [class*=head]"):
            if isinstance(grid := second.parent, Element):
                _cut_into_rows(grid)
    seconds = root.select("[class*=cell i]:nth-child(2)")
    for holder in dict.fromkeys(cell.parent and cell.parent.parent for cell in seconds):
        if isinstance(holder, Element) and holder != root:
            _take_named_cells(holder)


def _follow_roles(elements: list[Element]) -> None:
    """Believe the elements that a role or a style declares to be parts of a table."""
    rows = []
    for element in elements:
        styled = _DISPLAY.search(element.attr("style") or "")
        tag = _TAG_OF_ROLE.get(element.attr("role") or (styled[1] if styled else ""))
        if tag and element.tag not in _PARTS:
            part = _rename(element, tag)
            for name in ("colspan", "rowspan"):
                if span := element.attr(f"aria-{name}"):
                    part.attrs[name] = span
            if tag == "tr":
                rows.append(part)
    for row in rows:
        if row.find(["td", "th"]) is None:
            for cell in _children(row):
                _rename(cell, "td")


def _cut_into_rows(grid: Element) -> None:
    """Make a table of cells that have no rows, where the header's cells show how wide it is."""
    cells = _children(grid)
    names = _classes(cells[0]) - _classes(cells[-1]) if cells else set()
    name = min((name for name in names if "head" in name), default="head")
    header = list(takewhile(lambda cell: cell.has_class(name), cells))
    width = len(header)
    if not 1 < width < len(cells) or len(cells) % width or not all(map(_is_short, header)):
        return
    if not any(cell.has_class(name) for cell in cells[width:]) and (
        re.search("table|grid", grid.attr("class") or "")
        or any(set.intersection(*map(_classes, cells[n::width])) for n in range(width))
    ):
        grid.tag = "table"
        parts = [_rename(cell, "th" if n < width else "td") for n, cell in enumerate(cells)]
        for first, last in zip(parts[::width], parts[width - 1 :: width], strict=True):
            first.wrap_siblings(Element("tr"), until=last)


def _classes(element: Element) -> set[str]:
    return set((element.attr("class") or "").split())


def _take_named_cells(grid: Element) -> None:
    """Make a table of rows that each hold as many short elements that are called cells."""
    rows = _children(grid) if grid.tag in ("div", "ul", "section") else []
    cells = [_children(row) for row in rows]
    if len(rows) < 2 or len(set(map(len, cells))) > 1:
        return
    flat = [cell for row in cells for cell in row]
    if all(cell.matches("[class*=cell i]") and _is_short(cell) for cell in flat):
        grid.tag = "table"
        for row in rows:
            _rename(row, "tr")
        for cell in flat:
            _rename(cell, "td")


def _children(element: Element) -> list[Element]:
    """Return the children of an element that has no text of its own."""
    children = []
    for child in element:
        if isinstance(child, Element):
            children.append(child)
        elif isinstance(child, Text) and child.data.strip():
            return []
    return children


def _is_short(cell: Element) -> bool:
    return len(cell.text.strip()) <= _LONGEST_CELL and cell.select_one(_NOT_IN_CELL) is None


def _rename(element: Element, tag: str) -> Element:
    if element.tag == "a" and tag == "tr":
        # A row cannot be a link, but its first cell can.
        if first := element.find(True):
            first.wrap_children(Element("a", {"href": element.attr("href")}))
    elif element.tag in _MEANINGFUL:
        element.attrs.pop("role", None)
        return element.wrap(Element(tag))
    element.tag = tag
    return element
