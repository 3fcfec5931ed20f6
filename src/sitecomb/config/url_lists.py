"""Finds the URLs in a list: one a line, a column of a sheet, or the JSON that a command wrote.

A URL may hold commas and semicolons, so a list is taken for a sheet only on evidence: a heading,
or lines that read as cells and not as URLs. A URL is checked later, by `seeds`.
"""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from sitecomb.common import media
from sitecomb.common.patterns import lazy_regex

_DELIMITERS = "\t;,"
# How many rows the layout is judged by.
_SAMPLE = 1_000
_JSON = lazy_regex(r'[\s,]*(?:\{|\[\s*(?:[\[\]{"]|$))')
_BETWEEN_VALUES = lazy_regex(r"[\s,\ufeff]*")
_COMMENT = lazy_regex(r"\s*#(?![\t;,])")
_DECLARED_DELIMITER = lazy_regex(r'"?sep=(.)"?', re.IGNORECASE)
_HEADING = lazy_regex(
    r"([\w ]+[ _])?(url|uri|link|href|address|(web ?)?site|domain|seed)s?:?", re.IGNORECASE
)
_TOTAL = lazy_regex(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_SCHEME = lazy_regex(r"[a-z]+://", re.IGNORECASE)
_HOST_FIRST = lazy_regex(
    r"(localhost|\[[\da-f:]+\]|(\d+\.){3}\d+|([\w-]+\.)+[^\W\d]{2}[\w-]*|[a-z][\w-]*(?=:\d))"
    r"(:\d+)?([/?#].*)?",
    re.IGNORECASE,
)
# What follows the URL in a row of list, map or grep, once a filter has taken the heading away.
_OUR_CELLS = lazy_regex(r",\d*,(true|false),|,(asset|link|broken),\"?http|,,,$|,,.+,$|,page \d+$")


class ListedUrl(NamedTuple):
    line: int
    url: str


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class ListError(ValueError):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def entries(text: str, *, is_named_csv: bool = False) -> Iterator[ListedUrl]:
    """Yield each URL as it is spelled, with its line. Blank lines and comments are passed over."""
    if _JSON.match(text):
        return _from_json(text)
    lines = [
        "" if _COMMENT.match(line) else line for line in text.replace("\ufeff", "").split("\n")
    ]
    if declared := _DECLARED_DELIMITER.fullmatch(lines[0].rstrip(" ")):
        return _from_sheet(list(_rows(["", *lines[1:]], declared[1])))
    if delimiter := _delimiter(lines, is_named_csv):
        return _from_sheet(list(_rows(lines, delimiter)))
    rows = [_Row(number, [cell]) for number, line in enumerate(lines, 1) if (cell := _whole(line))]
    if is_named_csv or any(map(_is_heading, rows[:_SAMPLE])):
        return _from_sheet(rows)
    return (ListedUrl(line, cells[0]) for line, cells in rows)


def _from_json(text: str) -> Iterator[ListedUrl]:
    """Read one value after another, which covers JSON Lines and what a filter left of an array."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while (gap := _BETWEEN_VALUES.match(text, end)) and gap.end() < len(text):
        line, start = line + text.count("\n", start, gap.end()), gap.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise ListError(error.lineno, f"this is not whole JSON ({error.msg})") from None
        except RecursionError:
            raise ListError(line, "this JSON is nested too deeply") from None
        if isinstance(value, dict) and "url" not in value:
            value = value.get("results", value)  # grep's report
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                item = next((item[key] for key in item if key.lower() == "url"), None)
            if not isinstance(item, str):
                raise ListError(line, 'expected URLs, or objects that each have a "url"')
            yield ListedUrl(line, item)


def _whole(line: str) -> str:
    """Return the line as one cell, without its quotes or its comment."""
    cell = _uncommented(line)
    is_quoted = cell.startswith('"') and cell.endswith('"')
    return cell[1:-1].replace('""', '"').strip() if is_quoted else cell


def _uncommented(line: str) -> str:
    return (re.split(r"\s#", line, maxsplit=1)[0] if "#" in line else line).strip()


def _rows(lines: Sequence[str], delimiter: str, *, strict: bool = True) -> Iterator[_Row]:
    ended = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ListError(line, f"this row cannot be read; check its quotes ({error})") from None


def _delimiter(lines: Sequence[str], is_named_csv: bool) -> str | None:
    """Return what separates the columns, or None if each line is one cell."""
    stripped = islice(filter(None, map(str.strip, lines)), _SAMPLE)
    sample = [_uncommented(line) if _may_be_url(line.split()[0]) else line for line in stripped]
    layouts = {each: list(_rows(sample, each, strict=False)) for each in _DELIMITERS}
    for delimiter, rows in layouts.items():
        if any(len(row.cells) > 1 and _is_heading(row) for row in rows):
            return delimiter
    if any(map(_is_heading, layouts[","])):
        return None
    if any(_OUR_CELLS.search(line) for line in sample):
        return ","
    best = max(layouts, key=lambda each: _fit(layouts[each], each))
    return best if _reads_as_cells(layouts[best], best, sample, is_named_csv) else None


def _fit(rows: Sequence[_Row], delimiter: str) -> tuple[int, bool, int]:
    """Rank a delimiter by the rows in which it sets a URL apart, then by its cells."""
    split = [row.cells for row in rows if len(row.cells) > 1 and _has_url(row)]
    cells = sum(not re.match(r"\w+=", cell) for row in split for cell in row)
    return len(split), delimiter == "\t", cells


def _reads_as_cells(
    rows: Sequence[_Row], delimiter: str, lines: Sequence[str], is_named_csv: bool
) -> bool:
    """Whether rows with no known heading are a sheet's, and not URLs that hold the delimiter."""
    data = [row.cells for row in rows if _has_url(row)]
    split = [cells for cells in data if len(cells) > 1]
    if not split:
        return False
    has_quotes = any(line.startswith('"') or f'{delimiter}"' in line for line in lines)
    if delimiter == "\t" or has_quotes or not all(_is_url(cells[0]) for cells in split):
        return True
    if len(set(map(len, data))) > 1:
        # A spreadsheet gives every row the same number of cells.
        return False
    if any(len(row.cells) == len(data[0]) and not _has_url(row) for row in rows):
        return True  # a heading or a title
    if all(not cells[-1] for cells in data) or any(map(_is_bare_host, data)):
        return True
    # A space after the delimiter is how a name is written, and not how a spreadsheet saves.
    if any(map(_has_more_than_a_url, data)) and not all(f"{delimiter} " in each for each in lines):
        return True
    if is_named_csv and any(map(_may_go_on, data)):
        raise ValueError(
            f"the {delimiter!r} in its URLs may separate columns; "
            "add a first row that heads the column of URLs with 'url'"
        )
    return is_named_csv


def _is_bare_host(cells: Sequence[str]) -> bool:
    return not re.search("[/?]", cells[0].split("://")[-1])


def _has_more_than_a_url(cells: Sequence[str]) -> bool:
    """Whether words or another URL follow a first cell that looks whole. A query never does."""
    is_whole = "?" not in cells[0] and not _may_go_on(cells)
    return is_whole and any(" " in cell or _SCHEME.match(cell) for cell in cells[1:])


def _may_go_on(cells: Sequence[str]) -> bool:
    """Whether the row is much like one URL: the cut is in its query, a parameter or a file name."""
    if "?" in cells[0]:
        return not any(" " in cell for cell in cells[1:])
    is_cut_in_name = _names_file(cells[-1]) and not _names_file(cells[0])
    return bool(re.match(r"\w+=", cells[1])) or (is_cut_in_name and not _SCHEME.match(cells[-1]))


def _from_sheet(rows: Sequence[_Row]) -> Iterator[ListedUrl]:
    if not rows:
        return
    heading = next((row for row in rows[:_SAMPLE] if _headed_url(row)), None)
    column = _column(rows, heading)
    if not heading:
        first = next((r.line for r in rows if _may_be_url(r.cell(column))), rows[-1].line + 1)
        above = [row for row in rows if row.line < first and row.cell(column)]
        heading = next(filter(_is_heading, above), above[-1] if above else None)
    below, found = [], False
    for row in rows:
        cell = row.cell(column)
        if heading and row.line <= heading.line:
            # Titles are passed over, but `sort` puts the heading of our own CSV below its rows.
            if column or not (_may_be_url(cell) or re.match(r"\S*(:/|//)", cell)):
                continue
        elif heading and row.cells == heading.cells:
            continue  # where two files were joined
        elif row is rows[-1] and _TOTAL.fullmatch(cell):
            continue
        below.append(row.line)
        if cell and not (_may_be_url(cell) or "//" in cell):
            # Or "n/a" would be looked up as a host. It is not echoed: a sheet may hold passwords.
            raise ListError(row.line, f"column {column + 1} holds something that is not a URL")
        if cell:
            found = True
            yield ListedUrl(row.line, cell)
    if below and not found:
        raise ListError(below[0], f"column {column + 1}, which should hold the URLs, is empty")


def _column(rows: Sequence[_Row], heading: _Row | None) -> int:
    """Return the column that is headed `url`, or else the only one that holds URLs."""
    columns = (
        (_headed_url(heading) if heading else None)
        or {n for row in rows for n, cell in enumerate(row.cells) if _SCHEME.match(cell)}
        or {n for row in rows for n, cell in enumerate(row.cells) if _is_url(cell)}
        or {n for row in rows for n, cell in enumerate(row.cells) if _HEADING.fullmatch(cell)}
    )
    if not columns:
        raise ValueError("no column holds URLs")
    first, *others = sorted(columns)
    if others:
        raise ValueError(
            f"columns {first + 1} and {others[0] + 1} both hold URLs; "
            "head the one to use, and no other, with 'url'"
        )
    return first


def _headed_url(row: _Row) -> set[int]:
    columns = {number for number, cell in enumerate(row.cells) if cell.lower() == "url"}
    return columns if columns and not _has_url(row) else set()


def _is_heading(row: _Row) -> bool:
    return not _has_url(row) and any(map(_HEADING.fullmatch, row.cells))


def _has_url(row: _Row) -> bool:
    return any(map(_is_url, row.cells))


def _may_be_url(cell: str) -> bool:
    return bool(_SCHEME.match(cell) or _HOST_FIRST.fullmatch(cell))


def _is_url(cell: str) -> bool:
    """Whether a cell is meant as a URL. `example.org` is, and `report.pdf` is not."""
    if _SCHEME.match(cell):
        return True
    return bool(_HOST_FIRST.fullmatch(cell)) and ("/" in cell or not _names_file(cell))


def _names_file(cell: str) -> bool:
    name = cell.rpartition("/")[2]
    return media.names_file(name) or media.by_name(name).family == "page"
