"""Finds the tables that are made by lining text up, and builds the rows of any table."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sitecomb.documents.readers.pdf.layout.drawings import Drawings
from sitecomb.documents.readers.pdf.layout.geometry import Phrase, PlacedLine, lines_of
from sitecomb.documents.readers.pdf.layout.hyphens import KnownWords
from sitecomb.documents.readers.pdf.layout.signs import BULLET, CAPTION, MARKER, NUMBER
from sitecomb.documents.readers.pdf.layout.spans import spans_of, without_styles
from sitecomb.documents.structure import Paragraph, Style, Table, TableCell

_WIDEST_ROW_GAP = 2.2
_LINE_GAP = 0.55  # lines that are further apart are not of one cell
_ALIGNED = 1.5  # points
_MOST_COLUMNS = 60


class PlacedCell(NamedTuple):
    """The phrases in a row that lie in one column, or that span several."""

    first: int
    last: int
    phrases: list[Phrase]


def with_tables(
    lines: list[PlacedLine], drawings: Drawings, vocabulary: KnownWords
) -> list[PlacedLine]:
    """Return the lines of a column, with one in place of those of each table."""
    found: list[PlacedLine] = []
    start = 0
    while start < len(lines):
        end = _end_of_table(lines, start) if _may_start(lines[start]) else start + 1
        run = lines[start:end]
        if len(run) > 1 and (cells := _cells(run)):
            table = table_of(rows_of(cells, drawings), vocabulary)
            found.append(PlacedLine([Phrase([word for line in run for word in line.words], table)]))
        else:
            # Its second line may start a table, but to try each of a long run would be quadratic.
            end = start + 1 if len(run) < 8 else end
            found += lines[start:end]
        start = end
    return found


def rows_of(lines: list[list[PlacedCell]], drawings: Drawings) -> list[list[PlacedCell]]:
    """Join the lines of a table into rows."""
    phrases = [[phrase for cell in line for phrase in cell.phrases] for line in lines]
    x0 = min(phrase.x0 for line in phrases for phrase in line)
    x1 = max(phrase.x1 for line in phrases for phrase in line)
    gaps, ruled = [], []
    for above, below in pairwise(phrases):
        gaps.append((below[0].top - above[0].bottom) / below[0].size)
        rules = drawings.rules_between(above[0].y, below[0].y - 0.5 * below[0].size)
        ruled.append(sum(min(r.end, x1) - max(r.start, x0) for r in rules) > 0.6 * (x1 - x0))
    rows = [lines[0]]
    for line, gap, has_rule in zip(lines[1:], gaps, ruled, strict=True):
        # Where rules or space part the rows, a line that has neither above it starts none.
        marked = sum(rule or other > gap + 0.2 for rule, other in zip(ruled, gaps, strict=True))
        is_marked = marked > 2 or 3 * marked > len(gaps)
        if has_rule or gap > _LINE_GAP or not _continues(rows[-1], line, gap, is_marked):
            rows.append(line)
        else:
            rows[-1] = _merged([*rows[-1], *line])
    return rows


def table_of(rows: list[list[PlacedCell]], vocabulary: KnownWords) -> Table:
    """Return a table of these rows, without the columns in which no cell starts."""
    columns = sorted({cell.first for row in rows for cell in row})
    built: list[list[TableCell]] = []
    for row in rows:
        starting = {cell.first: cell for cell in row}
        cells = [starting.get(column) for column in columns]
        built.append([_table_cell(cell, vocabulary, is_header=not built) for cell in cells])
    return Table(built, has_header=True)


def _table_cell(cell: PlacedCell | None, vocabulary: KnownWords, *, is_header: bool) -> TableCell:
    if cell is None:
        return TableCell([])
    spans = spans_of(lines_of(cell.phrases), vocabulary)
    return TableCell([Paragraph(without_styles(spans, Style.BOLD) if is_header else spans)])


def _may_be_row(line: PlacedLine) -> bool:
    return not (line.table or line.heading or line.has_leader or line.bullet is not None)


def _may_start(line: PlacedLine) -> bool:
    if len(line.phrases) < 2 or line.is_code or not _may_be_row(line):
        return False
    first = line.phrases[0].text
    is_item = len(line.phrases) == 2 and bool(MARKER.fullmatch(first))
    is_item = is_item and not NUMBER.fullmatch(line.phrases[1].text)
    return not (is_item or BULLET.match(line.text) or CAPTION.match(line.text))


def _end_of_table(lines: list[PlacedLine], start: int) -> int:
    """Return the index after the last line that keeps to the gaps of those above it."""
    gaps = _gaps(lines[start])
    end = start + 1
    for index in range(start + 1, len(lines)):
        above, line = lines[index - 1], lines[index]
        space = (line.top - above.bottom) / min(line.size, above.size)
        if not _may_be_row(line) or space > _WIDEST_ROW_GAP or line.size > 1.4 * above.size:
            break
        open_gaps = [_still_open(gap, line) for gap in gaps]
        kept = [gap for gap in open_gaps if gap]
        if len(line.phrases) > 1:
            # Cells may span columns, as a total's label does.
            if not kept or (2 * len(kept) < len(gaps) and space > _LINE_GAP):
                break
            if space > 1 and len(line.phrases) > len(gaps) + 1 and end - start > 1:
                break  # the header of another table
            gaps = [new or old for new, old in zip(open_gaps, gaps, strict=True)]
            gaps = _gaps(line) if len(line.phrases) > len(gaps) + 1 else gaps
            end = index + 1
        elif len(kept) < len(gaps) or index - end > 1:
            break
        elif space <= _LINE_GAP and end == index:
            is_inner = line.x0 > gaps[0][0]
            end += is_inner or line.text[0].islower() or space < 0
    return end


def _gaps(line: PlacedLine) -> list[tuple[float, float]]:
    return [(left.x1, right.x0) for left, right in pairwise(line.phrases)]


def _still_open(gap: tuple[float, float], line: PlacedLine) -> tuple[float, float] | None:
    """Return the widest part of a gap that the line leaves blank, if it is wide enough."""
    blanks = [(-float("inf"), line.x0), *_gaps(line), (line.x1, float("inf"))]
    parts = [(max(gap[0], start), min(gap[1], end)) for start, end in blanks]
    wide = [part for part in parts[1:-1] if part[1] - part[0] > 0.4 * line.size] or parts
    start, end = max(wide, key=lambda part: part[1] - part[0])
    return (start, end) if end - start > 0.4 * line.size else None


def _cells(lines: list[PlacedLine]) -> list[list[PlacedCell]] | None:
    """Return the cells of each line, or None if the lines are no table."""
    full = [line for line in lines if len(line.phrases) > 1]
    if len(full) < 2 or max(len(line.phrases) for line in full) > _MOST_COLUMNS:
        return None
    columns = _columns(lines)
    cells = [_merged([_cell(phrase, columns) for phrase in line.phrases]) for line in lines]
    rows = [row for row in cells if len(row) > 1]
    if len(rows) < 2 or 4 * sum(map(len, rows)) < len(rows) * len(columns):
        return None
    # Wide spaces in justified lines and in formulas fall under each other by chance.
    inner = [(a, b) for above, row in pairwise(rows) for a in above[1:] for b in row[1:]]
    pairs = [(a.phrases, b.phrases) for a, b in inner if a.first == b.first]
    widest = min(max(end - start for start, end in _gaps(line)) / line.size for line in full)
    is_brief = len(rows) > 2 and all(len(line.words) < 6 for line in lines)
    if len(rows) < 4 and widest < 1.5 and len(columns) < 3 and not is_brief:
        return None
    return cells if 2 * sum(_are_aligned(*pair) for pair in pairs) >= len(pairs) > 0 else None


def _are_aligned(above: list[Phrase], below: list[Phrase]) -> bool:
    left, right = above[0].x0 - below[0].x0, above[-1].x1 - below[-1].x1
    are_numbers = NUMBER.fullmatch(above[0].text) and NUMBER.fullmatch(below[0].text)
    return bool(are_numbers) or min(abs(left), abs(right), abs(left + right) / 2) < _ALIGNED


def _columns(lines: list[PlacedLine]) -> list[tuple[float, float]]:
    """Return the extent of each column. Narrow phrases go first, as a wide one may span two."""
    columns: list[tuple[float, float, set[int]]] = []
    placed = [(phrase, index) for index, line in enumerate(lines) for phrase in line.phrases]
    for phrase, index in sorted(placed, key=lambda each: each[0].width):
        met = [column for column in columns if column[0] < phrase.x1 and phrase.x0 < column[1]]
        used = set().union(*(column[2] for column in met))
        if len(used) == sum(len(column[2]) for column in met):
            columns = [column for column in columns if column not in met]
            x0, x1 = min([phrase.x0, *(c[0] for c in met)]), max([phrase.x1, *(c[1] for c in met)])
            columns.append((x0, x1, used | {index}))
    return list(_with_headers(sorted(columns, key=lambda column: column[0])))


def _with_headers(columns: list[tuple[float, float, set[int]]]) -> Iterator[tuple[float, float]]:
    """Join a header to the cells below, where it is set to the left and they are to the right."""
    index = 0
    while index < len(columns):
        pair = columns[index : index + 2]
        uses = sorted((column[2] for column in pair), key=len)
        is_one = len(pair) == 2 and uses[0] == {0} and 0 not in uses[1]
        yield pair[0][0], pair[is_one][1]
        index += 1 + is_one


def _cell(phrase: Phrase, columns: list[tuple[float, float]]) -> PlacedCell:
    met = [n for n, (x0, x1) in enumerate(columns) if x0 <= phrase.x1 and phrase.x0 <= x1]
    return PlacedCell(met[0], met[-1], [phrase])


def _merged(cells: list[PlacedCell]) -> list[PlacedCell]:
    """Make one cell of those that start in the same column."""
    merged: dict[int, PlacedCell] = {}
    for first, last, phrases in cells:
        known = merged.get(first, PlacedCell(first, last, []))
        merged[first] = PlacedCell(first, max(last, known.last), known.phrases + phrases)
    return [merged[first] for first in sorted(merged)]


def _continues(row: list[PlacedCell], line: list[PlacedCell], gap: float, is_marked: bool) -> bool:
    """Return whether a line that is close under a row is more of that row."""
    above = {cell.first: cell.phrases[-1].text for cell in row}
    texts = {cell.first: cell.phrases[0].text for cell in line}
    if any(NUMBER.fullmatch(t) and NUMBER.fullmatch(above.get(c, "")) for c, t in texts.items()):
        return False
    if gap < -0.2:
        return True  # its cells are centred between the lines of another
    is_lower = all(text[0].islower() or text[0] == "(" for text in texts.values())
    if is_marked:
        return len(line) != len(row) or is_lower
    is_under = texts.keys() <= above.keys()
    return is_under and (line[0].first > row[0].first or (is_lower and len(line) < len(row)))
