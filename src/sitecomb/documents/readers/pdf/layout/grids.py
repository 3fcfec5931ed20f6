"""Finds the tables whose columns are parted by rules."""

from bisect import bisect
from collections.abc import Iterator
from itertools import product

from sitecomb.documents.readers.pdf.layout.drawings import NEAR, Drawings
from sitecomb.documents.readers.pdf.layout.geometry import Phrase, Rule, Word, lines_of, phrases_of
from sitecomb.documents.readers.pdf.layout.hyphens import KnownWords
from sitecomb.documents.readers.pdf.layout.tables import PlacedCell, rows_of, table_of
from sitecomb.documents.structure import Table

_MOST_CROSSINGS = 100_000
_MOST_CELLS = 10_000
_LONGEST_CELL = 400  # words; more is a column of the page, in a frame
_LEAST_FILLED = 0.2  # of the cells; less is a chart or a diagram


def take_grids(
    words: list[Word], drawings: Drawings, vocabulary: KnownWords
) -> tuple[list[Phrase], list[Word]]:
    """Return the ruled tables, and the words that are in none of them."""
    tables = []
    for across, down in _networks(drawings):
        grid = _Grid(across, down)
        inside = [word for word in words if grid.holds(word)] if grid.has_cells else []
        if inside and (table := grid.table(inside, drawings, vocabulary)):
            tables.append(Phrase(inside, table))
            words = [word for word in words if not grid.holds(word)]
    return tables, words


def _networks(drawings: Drawings) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Yield each set of rules that meet, as those across and those down. Small sets come first."""
    if len(drawings.across) * len(drawings.down) > _MOST_CROSSINGS:
        return
    networks: list[tuple[set[Rule], list[Rule]]] = []
    for rule in drawings.down:
        level = drawings.rules_between(rule.start - NEAR, rule.end + NEAR)
        met = {other for other in level if other.start - NEAR <= rule.at <= other.end + NEAR}
        if not met:
            continue
        joined = [network for network in networks if network[0] & met]
        networks = [network for network in networks if not network[0] & met]
        across = met.union(*(network[0] for network in joined))
        networks.append((across, [rule, *(other for network in joined for other in network[1])]))
    for across, down in sorted(networks, key=lambda each: max(r.end - r.start for r in each[1])):
        yield list(across), down


class _Grid:
    """The places that some rules divide their area into."""

    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self._xs, self._ys = _edges(down, across), _edges(across, down)
        self._across: dict[int, list[Rule]] = {}
        self._down: dict[int, list[Rule]] = {}
        for rules, edges, index in ((across, self._ys, self._across), (down, self._xs, self._down)):
            for rule in rules:
                index.setdefault(bisect(edges, rule.at) - 1, []).append(rule)
        self.has_cells = len(self._xs) > 2 and 0 < (len(self._ys) - 1) * len(self._xs) < _MOST_CELLS

    def holds(self, word: Word) -> bool:
        return (
            self._ys[0] < word.y - 0.3 * word.size < self._ys[-1]
            and self._xs[0] - NEAR < word.x0 < self._xs[-1]
        )

    def table(self, words: list[Word], drawings: Drawings, vocabulary: KnownWords) -> Table | None:
        """Return the table that the words make, if they make one."""
        owners = self._owners()
        held: dict[tuple[int, int], list[Word]] = {}
        for word in words:
            row = bisect(self._ys, word.y - 0.3 * word.size) - 1
            # By its start, as a word that is too long for its cell runs over into the next.
            column = bisect(self._xs, min(word.x0 + NEAR, (word.x0 + word.x1) / 2)) - 1
            place = row, min(max(column, 0), len(self._xs) - 2)
            held.setdefault(owners[place], []).append(word)
        ends = {owner: place for place, owner in owners.items()}
        if len(held) < _LEAST_FILLED * len(ends) or max(map(len, held.values())) > _LONGEST_CELL:
            return None
        rows: dict[int, list[PlacedCell]] = {}
        for (row, column), own in sorted(held.items()):
            rows.setdefault(row, []).append(
                PlacedCell(column, ends[row, column][1], phrases_of(own))
            )
        if len(rows) < 5:
            split = [part for row in rows.values() for part in _split(row, drawings)]
        else:
            split = list(rows.values())
        is_table = sum(len(row) - 1 for row in split) > 1
        return table_of(split, vocabulary) if is_table else None

    def _owners(self) -> dict[tuple[int, int], tuple[int, int]]:
        """Return for each place the first of its cell, which is another where a rule is absent."""
        owners: dict[tuple[int, int], tuple[int, int]] = {}
        for row, column in product(range(len(self._ys) - 1), range(len(self._xs) - 1)):
            x = (self._xs[column] + self._xs[column + 1]) / 2
            y = (self._ys[row] + self._ys[row + 1]) / 2
            if column and not _covers(self._down.get(column, []), y):
                owners[row, column] = owners[row, column - 1]
            elif row and not _covers(self._across.get(row, []), x):
                owners[row, column] = owners[row - 1, column]
            else:
                owners[row, column] = row, column
        return owners


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Return where the rules lie, and where the others end: a table need not have a frame."""
    ends = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    edges: list[float] = []
    for at in sorted({*(rule.at for rule in rules), *ends}):
        if not edges or at - edges[-1] > 1.5 * NEAR:
            edges.append(at)
    return edges


def _covers(rules: list[Rule], point: float) -> bool:
    return any(rule.start <= point <= rule.end for rule in rules)


def _split(row: list[PlacedCell], drawings: Drawings) -> list[list[PlacedCell]]:
    """Return the rows between two rules, of which a table that has few rules has several."""
    by_line: dict[int, list[PlacedCell]] = {}
    for cell in row:
        for line in lines_of(cell.phrases):
            y = round(line.y)
            y = next((near for near in (y - 1, y + 1) if near in by_line), y)
            by_line.setdefault(y, []).append(cell._replace(phrases=line.phrases))
    lines = [by_line[y] for y in sorted(by_line)]
    full = [line for line in lines if len(line) == len(row) > 1]
    starts = sum(not line[-1].phrases[0].text[0].islower() for line in full)
    return rows_of(lines, drawings) if starts > 2 or len(full) == len(lines) > 2 else [row]
