"""JSON and CSV a line at a time, so that results can stream."""

import csv
import io
from collections.abc import Iterable, Iterator

from sitecomb.units import printable

_STARTS_A_FORMULA = ("=", "+", "-", "@")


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
    """What a spreadsheet would run as a formula gets an apostrophe in front."""
    return "'" + text if text.lstrip().startswith(_STARTS_A_FORMULA) else text
