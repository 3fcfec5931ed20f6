"""Makes each table either a plain grid of one-line cells or a run of ordinary blocks."""

from turbohtml import Element, Text

from sitecomb.extract.normalizing.tasks import TASK

_PARTS = ("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th")
_CELL_BLOCKS = ("p", "div", "br", "hr", "ul", "ol", "li", "dl", "dt", "dd", "blockquote")
_NESTED_PARTS = ":scope tr tr, :scope :is(td, th) :is(tr, td, th)"
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# A grid with more places than this for each real cell would be nearly all padding.
_MOST_PLACES = 20
_LONGEST_CELL = 1500  # in a table with no header cell; more is a column of a page's layout


def simplify_tables(root: Element) -> None:
    """Leave only tables that Markdown can write. The cells of any other become blocks."""
    grids = []
    for table in list(root.iter_elements("table")):
        if not _is_layout(table) and (grid := _grid(table)):
            grids.append((table, grid))
    for part in list(root.iter_elements(_PARTS)):
        part.tag = "div"
    for table, grid in grids:
        _rebuild(table, grid)


def _is_layout(table: Element) -> bool:
    if table.attr("role") in ("presentation", "none") or table.select_one("table, pre"):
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
