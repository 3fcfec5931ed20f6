"""Reads a file of search terms: one a line, or one column that a spreadsheet saved.

A name may hold a comma, so a line is cut into cells only where every line bears that out.
"""

import csv
import io
import re
from pathlib import Path

from sitecomb.common.errors import UsageError
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import text_file

_SAMPLE = 1_000  # lines that the layout is judged by
_TITLE_ROWS = 6
_FENCE = lazy_regex(r"^```\w* *$", re.MULTILINE)
_DECLARED_DELIMITER = lazy_regex(r'\A"?sep=(.)"?\n', re.IGNORECASE)
_HEADING = lazy_regex(r"(full |last |search )?((sur)?name|term|keyword|phrase)s?:?", re.IGNORECASE)
_QUOTED = lazy_regex(r'"((?:[^"]|"")*+)"')


def read_terms(path: Path | None, *, are_patterns: bool = False) -> list[str]:
    """Read the terms in a file, or with None standard input. Raises ValueError if it has none."""
    name = text_file.name_of(path)
    try:
        text = text_file.read_text(path, "save the column of terms as CSV").replace("\ufeff", "")
    except UsageError as error:
        raise ValueError(str(error)) from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{name} is not text in a known encoding; save it as UTF-8")
    text = _FENCE.sub("", text)
    is_sheet = path is not None and path.suffix.lower() in (".csv", ".tsv")
    try:
        # In a pattern, quotes and commas are meant.
        cells = text.split("\n") if are_patterns and not is_sheet else _cells(text, is_sheet)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{name}: {error}") from None
    cells = [cell.strip() for cell in cells]
    terms = list(filter(None, _below_heading(cells) if is_sheet else cells))
    if not terms:
        raise ValueError(f"{name} holds no terms")
    return terms


def _below_heading(cells: list[str]) -> list[str]:
    """Drop a sheet's heading, with any titles that a blank row or a `#` sets apart above it."""
    for row, cell in enumerate(cells[:_TITLE_ROWS]):
        if _HEADING.fullmatch(cell):
            if row == 0 or not cells[row - 1] or all(c.startswith("#") for c in cells[:row] if c):
                # It comes again where two files were joined.
                return [each for each in cells[row:] if each != cell]
            break
    return cells


def _cells(text: str, is_sheet: bool) -> list[str]:
    if declared := _DECLARED_DELIMITER.match(text):
        return _only_column(text[declared.end() - 1 :], declared[1])
    # A quoted cell may hold anything, line ends too.
    masked = re.sub(rf"(?m)(?:^|(?<=[\t;,])){_QUOTED.pattern}(?=[\t;,]| *$)", "x", text)
    lines = [line for line in masked.split("\n", _SAMPLE)[:_SAMPLE] if line.strip()]
    for delimiter in "\t;,":
        if _parts_columns(delimiter, lines, is_sheet):
            return _only_column(text, delimiter)
    if is_sheet:
        return _only_column(text, "\0")
    lines = [line.strip() for line in text.split("\n")]
    return [cell[1].replace('""', '"') if (cell := _QUOTED.fullmatch(x)) else x for x in lines]


def _parts_columns(delimiter: str, lines: list[str], is_sheet: bool) -> bool:
    if delimiter == "\t":
        return any("\t" in line.strip() for line in lines) or all("\t" in x for x in lines)
    if is_sheet:
        # People put a space after a comma, and spreadsheets do not.
        between = re.compile(f"{delimiter}(?! +[^ ])")
        return 2 * sum(bool(between.search(line)) for line in lines) > len(lines)
    return len(lines) > 1 and all(line.strip().endswith(delimiter) for line in lines)


def _only_column(text: str, delimiter: str) -> list[str]:
    lines = (line.strip(" \n") + "\n" for line in io.StringIO(text))
    reader, cells = csv.reader(lines, delimiter=delimiter, strict=True), []
    try:
        for row in reader:
            filled = [" ".join(cell.split("\n")) for cell in row if cell.strip()]
            if len(filled) > 1:
                raise ValueError(
                    f"line {reader.line_num} has {len(filled)} columns; keep only the column of "
                    f"terms, and put quotes around a term that holds {delimiter!r}"
                )
            cells += filled or [""]
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: check its quotes ({error})") from None
    return cells
