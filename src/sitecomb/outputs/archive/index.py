"""The files that are rendered from the crawl's state: the CDXJ index, and the log of failures."""

import json
import re
from collections.abc import Iterable, Iterator

from sitecomb.model import Filed, Problem

_DATE_MARKS = str.maketrans("", "", "-T:")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def cdxj(records: Iterable[Filed]) -> Iterator[bytes]:
    """The records come sorted by key and date. Those of one second are put in byte order here."""
    group: list[bytes] = []
    last = None
    for entry, name, offset, length in records:
        start = f"{entry.key} {entry.date[:19].translate(_DATE_MARKS)} "
        if start != last:
            yield from sorted(group)
            group, last = [], start
        # pywb needs the numbers as strings.
        fields = {
            "url": entry.target,
            "mime": entry.mime,
            "status": str(entry.status),
            "digest": entry.digest,
            "length": str(length),
            "offset": str(offset),
            "filename": name,
        }
        group.append(f"{start}{json.dumps(fields)}\n".encode())
    yield from sorted(group)


def failures(problems: Iterable[tuple[str, Problem]]) -> Iterator[bytes]:
    for url, problem in problems:
        yield f"{url}\t{_CONTROL.sub(' ', problem.describe())}\n".encode(errors="replace")
