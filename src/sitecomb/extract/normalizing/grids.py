"""Turns grids that are made of other elements into tables."""

import re

from turbohtml import Element, Text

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


def normalize_grids(root: Element) -> None:
    """Rename the parts of each grid, so that they keep their attributes."""
    _follow_roles(root)
    for second in root.select("div > [class*=head]:first-child + [class*=head]"):
        if isinstance(grid := second.parent, Element):
            _cut_into_rows(grid)
    seconds = root.select(":is(div, li) > [class*=ell]:first-child + [class*=cell i]")
    for grid in dict.fromkeys(cell.parent and cell.parent.parent for cell in seconds):
        if isinstance(grid, Element) and grid != root:
            _take_named_cells(grid)


def _follow_roles(root: Element) -> None:
    """Believe the elements that a role or a style declares to be parts of a table."""
    rows = []
    for element in root.select("[role], [style*=table]"):
        styled = _DISPLAY.search(element.attr("style") or "")
        tag = _TAG_OF_ROLE.get(element.attr("role") or (styled[1] if styled else ""))
        if tag and element.tag not in _PARTS:
            part = _rename(element, tag)
            if tag == "tr":
                rows.append(part)
    for row in rows:
        if row.find(["td", "th"]) is None:
            for cell in _children(row):
                _rename(cell, "td")


def _cut_into_rows(grid: Element) -> None:
    """Make a table of cells that have no rows, where the header's cells show how wide it is."""
    cells = _children(grid)
    classes = [set((cell.attr("class") or "").split()) for cell in cells]
    names = classes[0] - classes[-1] if cells else set()
    name = min((name for name in names if "head" in name), default="")
    width = sum(name in each for each in classes)
    if width < 2 or len(cells) % width or not all(name in each for each in classes[:width]):
        return
    is_named = re.search("table|grid", grid.attr("class") or "")
    has_columns = any(set.intersection(*classes[n::width]) for n in range(width))
    if (is_named or has_columns) and all(map(_is_short, cells[:width])):
        grid.tag = "table"
        for start in range(0, len(cells), width):
            row = [_rename(cell, "td" if start else "th") for cell in cells[start : start + width]]
            row[0].wrap_siblings(Element("tr"), until=row[-1])


def _take_named_cells(grid: Element) -> None:
    """Make a table of rows that each hold as many short elements that are called cells."""
    rows = _children(grid)
    cells = [_children(row) for row in rows]
    if len(rows) < 2 or len(set(map(len, cells))) > 1 or grid.tag not in ("div", "ul", "section"):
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
    if any(isinstance(child, Text) and child.data.strip() for child in element):
        return []
    return [child for child in element if isinstance(child, Element)]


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
    for name in ("colspan", "rowspan"):
        if span := element.attr(f"aria-{name}"):
            element.attrs[name] = span
    return element
