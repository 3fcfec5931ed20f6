"""Formats what has changed, for people and for programs."""

import json
from collections.abc import Iterator

from sitecomb.cli.inspection.text import show_time
from sitecomb.common.units import printable, show_count, show_size
from sitecomb.inspect.changes import Changes, UrlChange
from sitecomb.outputs.formats import csv_line, inert, json_array


def lines(found: Changes, style: str, *, diff: bool) -> Iterator[str]:
    """Yield the rows in that format. Nothing in them can drive a terminal."""
    names = UrlChange._fields[: None if diff else -1]
    objects = (json.dumps(dict(zip(names, row, strict=False))) for row in found)
    if style in ("json", "jsonl"):
        yield from json_array(objects) if style == "json" else objects
    elif style == "csv":
        yield csv_line(names)
        for row in found:
            cell = inert("\n".join(_diff_lines(row))).replace('"', '""')
            yield csv_line(row[:-1]) + (f',"{cell}"' if diff else "")
    else:
        for row in found:
            yield f"{row.change:<8} {printable(row.url)}  {sizes(row)}".rstrip()
            yield from _diff_lines(row)


def sizes(row: UrlChange) -> str:
    """Say how large the URL was and is, as far as that is known."""
    known = (size for size in (row.size_before, row.size_after) if size is not None)
    shown = " -> ".join(dict.fromkeys(map(show_size, known)))
    is_redirect = row.change == "changed" and row.sha256_before and row.size_after is None
    return f"{shown} -> a redirect" if is_redirect else shown


def summary(found: Changes) -> str:
    """Say which passes were compared, and what came of it."""
    if found.before is None:
        return f"Nothing to compare: the only complete pass ended {show_time(found.after)}."
    return f"{found.counts}, from {show_time(found.before)} to {show_time(found.after)}."


def disregarded(found: Changes) -> Iterator[str]:
    """Say what is counted as unchanged although it differs, or was not asked about."""
    if found.noise:
        pages = show_count(found.noise, "page")
        yield f"Unchanged but for noise, the template or --ignore: {pages}; see --all."
    if found.as_listed:
        files = show_count(found.as_listed, "file")
        yield f"Unchanged by a listing's word, with no request: {files}; see get --recheck."


def gaps(found: Changes) -> Iterator[str]:
    """Say why there may be more changes than are listed."""
    if count := found.counts.unchecked:
        yield f"{show_count(count, 'URL')} could not be checked; `sitecomb report` says why."
    if not found.is_latest:
        yield "A later pass is unfinished; its changes are listed once it ends."


def _diff_lines(row: UrlChange) -> Iterator[str]:
    return ("\t".join(map(printable, line.split("\t"))) for line in (row.diff or "").splitlines())
