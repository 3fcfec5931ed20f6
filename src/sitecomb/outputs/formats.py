"""JSON, CSV and a drawing of folders, a line at a time, so that results can stream."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.common.model import Facts
from sitecomb.common.patterns import lazy_regex
from sitecomb.common.units import printable, show_count, show_size

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_NUMBER = lazy_regex(r" *[+-](?:\d+(?:[.,]\d+)*\.?|\.\d+)(?:[eE][+-]?\d+)?%? *", re.ASCII)


def csv_line(cells: Iterable[object]) -> str:
    safe = (inert(printable(cell)) if isinstance(cell, str) else cell for cell in cells)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(safe)
    return line.getvalue()


def csv_record(values: Iterable[object]) -> str:
    """Return a row of data. Unlike `csv_line`, it keeps line ends and no-break spaces."""
    row = io.StringIO()
    csv.writer(row).writerow(inert(each) if isinstance(each, str) else each for each in values)
    return row.getvalue().removesuffix("\r\n")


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


@dataclass(slots=True)
class _Folder:
    folders: dict[str, "_Folder"] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    count: int = 0
    size: int | None = None
    exact: bool = True


def draw_tree(files: Iterable[tuple[str, Facts]]) -> Iterator[str]:
    top = _Folder()
    for url, facts in files:
        *segments, name = urls.path(url).split("/")[1:]
        folder = top
        for segment in (urls.origin(url), *segments):
            folder = folder.folders.get(segment) or folder.folders.setdefault(segment, _Folder())
            folder.count += 1
            folder.exact &= facts.size_exact
            if facts.size is not None:
                folder.size = (folder.size or 0) + facts.size
        label = printable(unquote(f"{name}?{urls.query(url)}".removesuffix("?"))) or "(index)"
        folder.files.append(f"{label}  {_size(facts.size, facts.size_exact)}".rstrip())
    for address, folder in top.folders.items():
        while len(folder.folders) == 1 and not folder.files:
            ((segment, folder),) = folder.folders.items()
            address += f"/{segment}"
        yield from _draw(address, folder)


def _draw(address: str, root: _Folder) -> Iterator[str]:
    # A stack, because a site chooses how deep its folders go.
    pending: list[tuple[str, str, str, _Folder | None]] = [("", "", address, root)]
    while pending:
        branch, indent, name, folder = pending.pop()
        if folder is None:
            yield branch + name
            continue
        size, count = _size(folder.size, folder.exact), show_count(folder.count, "file")
        total = f"{size}, {count}" if size else count
        yield f"{branch}{printable(unquote(name))}/  {total}"
        children = [*folder.folders.items(), *((label, None) for label in folder.files)]
        for place, (label, child) in enumerate(reversed(children)):
            fork, stem = ("├── ", "│   ") if place else ("└── ", "    ")
            pending.append((indent + fork, indent + stem, label, child))


def _size(size: int | None, exact: bool) -> str:
    return "" if size is None else ("" if exact else "~") + show_size(size)
