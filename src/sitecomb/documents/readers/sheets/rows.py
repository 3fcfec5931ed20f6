"""Gathers a sheet's cells into grids, each cell both as shown and by value.

No cell keeps a tab or a blank line, so the two texts of a grid have their cells in step.
"""

import re

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.structure import Division, Grid, Part, SearchOnly, paragraphs

_GRID_SIZE = 1 << 18  # characters
_WIDEST_GAP = 256  # columns
# A file may store a text once and show it in many cells. Up to this length, the cell's own bytes
# have paid for it.
_SHORT = 64
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|K[\w+-]{6}|\d+|(.))', re.DOTALL)
_LINE_ENDS = re.compile(r"[\r\n]\s*")


class GridBuilder:
    """Takes a sheet's cells in order, and hands them on a grid at a time."""

    def __init__(self, sheet: Division, allowance: Allowance) -> None:
        self._sheet, self._allowance = sheet, allowance
        self._shown_cells: list[str] = []
        self._value_cells: list[str] = []
        self._shown_rows: list[str] = []
        self._value_rows: list[str] = []
        self._size = 0

    @property
    def is_full(self) -> bool:
        """Whether there is enough for a grid."""
        return self._size > _GRID_SIZE

    def add(self, column: int, shown: str, value: str = "") -> None:
        """Add a cell to the current row. A text needs no value."""
        if not shown.isprintable():
            shown = _LINE_ENDS.sub("\n", shown.replace("\t", " ")).strip()
        if not (shown or value):
            return
        if len(shown) > _SHORT:
            self._allowance.spend(len(shown))
        if (gap := column - len(self._shown_cells)) > 0:
            empty = [""] * min(gap, _WIDEST_GAP)
            self._shown_cells += empty
            self._value_cells += empty
        # A format can hide a number, which is there all the same.
        self._shown_cells.append(shown or value)
        self._value_cells.append(value or shown)

    def end_row(self) -> None:
        """Close the current row."""
        if self._shown_cells:
            self._shown_rows.append(row := "\t".join(self._shown_cells))
            self._value_rows.append("\t".join(self._value_cells))
            self._size += len(row)
            self._shown_cells.clear()
            self._value_cells.clear()

    def take(self) -> Part:
        """Return the rows that have been closed since the last call."""
        grid = Grid("\n\n".join(self._shown_rows), "\n\n".join(self._value_rows))
        self._shown_rows, self._value_rows, self._size = [], [], 0
        return Part([grid], self._sheet)


def searchable_name(sheet: Division) -> Part:
    """Return a part that lets a search find the sheet's name."""
    return Part([SearchOnly(paragraphs([sheet.name]))], sheet)


def without_codes(header: str) -> str:
    """Return the words of a sheet's header or footer.

    `&L`, `&C` and `&R` start its left, centre and right parts; other codes set fonts.
    """
    meanings = {"&": "&", "L": "\t", "C": "\t", "R": "\t"}
    return _HEADER_CODE.sub(lambda code: meanings.get(code[1], ""), header).strip()
