"""Makes each table either a plain grid of one-line cells or a run of ordinary blocks."""

from copy import deepcopy
from itertools import groupby, takewhile

from turbohtml import Element, Text

from sitecomb.extract.normalizing.tasks import TASK

_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_CELL_BLOCKS = ("p", "div", "br", "hr", "ul", "ol", "li", "dl", "dt", "dd", "blockquote")
_NESTED_PARTS = ":scope tr tr, :scope :is(td, th) :is(tr, td, th)"
_LAYOUT_ROLES = ("presentation", "none")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# A grid with more places than this for each real cell would be nearly all padding.
_MOST_PLACES = 20
_LONGEST_CELL = 1500  # in a table with no header cell; more is a column of a page's layout


def simplify_tables(root: Element) -> None:
    """Leave only tables that Markdown can write. The cells of any other become blocks."""
    for table in list(root.iter_elements("table")):
        if table.tag == "table" and table.select_one("table, pre"):
            _free_from_blocks(table)
    grids = []
    for table in list(root.iter_elements("table")):
        if not _is_layout(table) and (grid := _grid(table)):
            grids.append((table, grid))
    for part in list(root.iter_elements(_PARTS)):
        part.tag = "div"
    for table, grid in grids:
        _rebuild(table, grid)


def _free_from_blocks(table: Element) -> None:
    """Keep a table with a head row as data, though some cell holds a table or code.

    A table of one row in a cell becomes its words. A row that cannot be one line is set apart.
    """
    first = table.find("tr")
    if first is None or not _is_head(first) or table.attr("role") in _LAYOUT_ROLES:
        return
    rows = [row for row in table.iter_elements("tr") if row.closest("table") == table]
    head = list(takewhile(_is_head, rows))
    if all(len(_cells(row)) < 2 for row in head) or any(map(_needs_blocks, head)):
        return
    body = [(row, _needs_blocks(row)) for row in rows[len(head) :]]
    apart = sum(needs_blocks for _, needs_blocks in body)
    spans_rows = any(_span(cell, "rowspan") > 1 for row, _ in body for cell in _cells(row))
    if apart and (2 * apart >= len(body) or spans_rows):
        return
    for row in [*head, *(row for row, needs_blocks in body if not needs_blocks)]:
        for part in [part for cell in _cells(row) for part in cell.select(", ".join(_PARTS))]:
            part.tag = "div"
    if apart:
        _split(table, head, body)


def _split(table: Element, head: list[Element], body: list[tuple[Element, bool]]) -> None:
    """Move the rows that need blocks out of a table, which goes on under a copy of its head."""
    last, is_first = table, True
    for needs_blocks, run in groupby(body, lambda each: each[1]):
        if is_first and not needs_blocks:
            is_first = False
            continue
        piece, is_first = Element("div" if needs_blocks else "table"), False
        for row in () if needs_blocks else head:
            piece.append(deepcopy(row))
        for row, _ in run:
            piece.append(row)
        last.insert_after(piece)
        last = piece


def _cells(row: Element) -> list[Element]:
    return [each for each in row.children if isinstance(each, Element) and each.tag in ("td", "th")]


def _is_head(row: Element) -> bool:
    """Whether a row only names columns. Its corner may be an empty cell."""
    if isinstance(row.parent, Element) and row.parent.tag == "thead":
        return True
    return {cell.tag for cell in _cells(row) if cell.tag == "th" or cell.text.strip()} == {"th"}


def _needs_blocks(row: Element) -> bool:
    """Whether a row holds code, a grid, or a table within what looks like a page of its own."""
    if row.select_one("pre") or any(len(each.select("tr")) > 1 for each in row.select("table")):
        return True
    return row.select_one("table") is not None and (
        _has_sections(row) or any(len(cell.text) > _LONGEST_CELL for cell in _cells(row))
    )


def _is_layout(table: Element) -> bool:
    if table.attr("role") in _LAYOUT_ROLES or table.select_one("table, pre"):
        return True
    # Roles can nest rows and cells in ways that the parser would not.
    if table.select_one(_NESTED_PARTS):
        return True
    if table.find("th") is not None:
        return False
    return (
        _has_sections(table)
        or len(table.select("tr")) < 2
        or any(len(cell.text) > _LONGEST_CELL for cell in table.iter_elements("td"))
    )


def _has_sections(table: Element) -> bool:
    """Whether a cell has a heading above other text. One that is all of its cell is a label."""
    cells = ((each, each.closest("td")) for each in table.iter_elements(("h1", "h2", "h3")))
    return any(
        each.tag == "h1" or cell is None or each.text.strip() != cell.text.strip()
        for each, cell in cells
    )


def _grid(table: Element) -> list[list[Element | None]] | None:
    """Return the cells by row and column, with None where one spans, if they make a table."""
    cells = list(table.iter_elements(("td", "th")))
    budget = _MOST_PLACES * len(cells)
    grid: list[list[Element | None]] = []
    taken_until: dict[int, int] = {}
    group = None
    has_spans = table.select_one("[colspan], [rowspan]") is not None
    for number, tr in enumerate(table.iter_elements("tr")):
        if tr.parent != group:
            group, taken_until = tr.parent, {}
        own = list(tr.iter_elements(("td", "th")))
        row: list[Element | None] = [] if has_spans else [*own]
        for cell in own if has_spans else ():
            while taken_until.get(len(row), 0) > number:
                row.append(None)
            across, down = _span(cell, "colspan"), _span(cell, "rowspan")
            if down > 1:
                taken_until.update(dict.fromkeys(range(len(row), len(row) + across), number + down))
            row += [cell, *[None] * (across - 1)]
            if len(row) > budget:
                return None
        budget -= len(row)
        if row:
            grid.append(row)
    # A span may reach past the last column that any cell starts in.
    for row in grid:
        while row[-1] is None:
            row.pop()
    width = max(map(len, grid), default=0)
    if width < (1 if table.find("th") is not None else 2):
        return None
    if width * len(grid) > _MOST_PLACES * len(cells):
        return None
    return [row + [None] * (width - len(row)) for row in grid]


def _span(cell: Element, name: str) -> int:
    written = (cell.attr(name) or "").strip()
    return max(1, min(int(written[:9]), 1000)) if written.isdecimal() else 1


def _rebuild(old: Element, grid: list[list[Element | None]]) -> None:
    """Move the cells into a new table, which follows the caption and whatever else is left."""
    table = Element("table")
    old.append(table)
    for row in grid:
        tr = Element("tr")
        table.append(tr)
        for cell in row:
            if cell is None:
                tr.append(Element("td"))
            else:
                cell.tag = "td"
                tr.append(cell)
    for cell in table.select("td:is([colspan], [rowspan], [align])"):
        for name in ("colspan", "rowspan", "align"):
            cell.attrs.pop(name, None)
    for block in list(table.iter_elements(_CELL_BLOCKS + _HEADINGS)):
        is_item = block.tag == "li" and block.text.strip()
        box = f"[{state}] " if is_item and (state := block.attr(TASK)) in ("x", " ") else ""
        block.insert_before(Text(f" • {box}" if is_item else " "))
        block.insert_after(Text(" "))
        block.unwrap()
