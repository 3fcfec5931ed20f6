"""JSON and CSV a line at a time, so that results can stream."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from sitecomb.units import printable

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_NUMBER = re.compile(r" *[+-](?:\d+(?:[.,]\d+)*\.?|\.\d+)(?:[eE][+-]?\d+)?%? *", re.ASCII)


def csv_line(cells: Iterable[object]) -> str:
    safe = (inert(printable(cell)) if isinstance(cell, str) else cell for cell in cells)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(safe)
    return line.getvalue()


def json_array(objects: Iterable[str], before: str = "", after: str = "") -> Iterator[str]:
    remaining = iter(objects)
    previous = next(remaining, None)
    if previous is None:
        yield f"{before}[]{after}"
        return
    yield before + "["
    for following in remaining:
        yield f"  {previous},"
        previous = following
    yield f"  {previous}\n]{after}"


def inert(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. A number is none."""
    is_formula = text.lstrip().startswith(_STARTS_A_FORMULA) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula else text
