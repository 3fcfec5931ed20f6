"""Says what has changed on a site between two of the passes that its state remembers."""

import difflib
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import groupby
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from sitecomb.config import options
from sitecomb.errors import UsageError
from sitecomb.inspect import source
from sitecomb.model import ChangeCounts
from sitecomb.store import versions
from sitecomb.store.reader import Snapshot
from sitecomb.store.versions import Comparison, Side, Step
from sitecomb.units import parse_moment

_NOTHING = Side(None, None, None)
_CONTEXT = 3
# Lining two texts up takes the square of their length at worst, so long ones go in parts.
_LINES_AT_ONCE = 1_000
_HUNK = re.compile(r"@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@")


class UrlChange(NamedTuple):
    """Says how one URL has changed. A size or a digest is None where there was no body."""

    url: str
    change: str  # new, changed or gone
    size_before: int | None
    sha256_before: str | None
    size_after: int | None
    sha256_after: str | None
    diff: str | None = None  # unified, if it was asked for and both texts are known


@dataclass(frozen=True, kw_only=True)
class Changes:
    """Holds what differs between two complete passes. Iterate over it for the rows, by URL."""

    rows: list[UrlChange]
    counts: ChangeCounts
    before: datetime | None  # when the earlier pass ended; None if there has been only one
    after: datetime
    is_latest: bool  # False if a later pass has begun, and is unfinished

    @property
    def is_complete(self) -> bool:
        """Whether the rows are all that has changed: the latest pass has checked every URL."""
        return self.is_latest and not self.counts.unchecked

    def __iter__(self) -> Iterator[UrlChange]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def changes(state: str | Path, *, since: str | date | None = None, diff: bool = False) -> Changes:
    """Return what the last complete pass found new, changed or gone.

    With `since`, which is a date or an age such as "7d", it is compared with the last pass that
    had ended by then. With `diff`, each changed page or document has a diff of its text.
    """
    start = (
        None
        if since is None
        else parse_moment(options.checked("since", options.moment, since), time.time())
    )
    found = source.read(state, lambda snapshot: read_changes(snapshot, start, diff=diff))
    if found is None:
        raise UsageError("no complete pass is recorded yet; run the crawl to its end")
    return found


def read_changes(
    snapshot: Snapshot, since: float | None = None, *, diff: bool = False, most: float = inf
) -> Changes | None:
    """Return the changes, with at `most` so many rows of a kind. None if no pass is complete."""
    history = snapshot.state.versions
    if not (passes := history.comparisons()):
        return None
    first, last = _earlier_pass(passes, since), passes[-1]
    by_url = groupby(history.steps(after=first.number), attrgetter("url"))
    rows, kinds = list[UrlChange](), Counter[str]()
    for url, change, old, new in filter(None, (_net(list(steps)) for _, steps in by_url)):
        kinds[change] += 1
        if kinds[change] > most:
            continue
        row = UrlChange(url, change, old.size, old.sha256, new.size, new.sha256)
        if diff and old.text and new.text and len(texts := history.texts([old.text, new.text])) > 1:
            before, after = (versions.unpack(texts[t]).splitlines() for t in (old.text, new.text))
            hunks = "\n".join(_hunks(before, after))
            row = row._replace(diff=hunks and f"--- {url}\n+++ {url}\n{hunks}\n")
        rows.append(row)
    return Changes(
        rows=rows,
        counts=_counts(kinds, last),
        before=None if last.counts is None else _moment(first),
        after=_moment(last),
        is_latest=bool(snapshot.state.get("finished")),
    )


def _earlier_pass(passes: list[Comparison], since: float | None) -> Comparison:
    if since is None:
        return passes[max(len(passes) - 2, 0)]
    if earlier := [each for each in passes if int(each.ended) <= since]:
        return earlier[-1]
    if passes[0].counts is None:
        return passes[0]
    reach = f"{_moment(passes[0]):%Y-%m-%dT%H:%M:%SZ}"
    raise UsageError(f"the history reaches back only to {reach}; give that or a later date")


def _net(steps: list[Step]) -> Step | None:
    """Return what one URL's changes come to, unless they cancel out."""
    first, last = steps[0], steps[-1]
    if len(steps) == 1:
        return first
    if first.change == "new":
        return None if last.change == "gone" else last._replace(change="new", old=_NOTHING)
    old, new = first.old, last.new
    if last.change == "gone":
        return last._replace(old=old)
    is_same = old.text == new.text if old.text and new.text else old.sha256 == (new.sha256 or "")
    return None if is_same else Step(last.url, "changed", old, new)


def _counts(kinds: Counter[str], last: Comparison) -> ChangeCounts:
    if last.counts is None:
        return ChangeCounts(0, 0, 0, 0, 0)
    new, changed, gone = kinds["new"], kinds["changed"], kinds["gone"]
    present = last.counts.new + last.counts.changed + last.counts.unchanged
    return ChangeCounts(new, changed, gone, max(present - new - changed, 0), last.counts.unchecked)


def _moment(comparison: Comparison) -> datetime:
    return datetime.fromtimestamp(int(comparison.ended), UTC)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    """Yield the lines of a unified diff, after its header."""
    for (start, stop), (new_start, new_stop) in _parts(old, new):
        pair = old[start:stop], new[new_start:new_stop]
        for line in list(difflib.unified_diff(*pair, n=_CONTEXT, lineterm=""))[2:]:
            if at := _HUNK.fullmatch(line):
                was, now = int(at[1]) + start, int(at[3]) + new_start
                yield f"@@ -{was}{at[2] or ''} +{now}{at[4] or ''} @@"
            else:
                yield line


def _parts(old: list[str], new: list[str]) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Cut two texts into short spans that belong together, at lines that both have."""
    places = {line: number for number, line in enumerate(new)}
    start = new_start = 0
    while len(old) - start > _LINES_AT_ONCE:
        cuts = range(start + _LINES_AT_ONCE, start, -1)
        pairs = ((cut, places.get(old[cut], -1)) for cut in cuts)
        near = (pair for pair in pairs if 0 <= pair[1] - new_start <= 20 * _LINES_AT_ONCE)
        stop, new_stop = next(near, (cuts[0], new_start))
        yield (start, stop), (new_start, new_stop)
        start, new_start = stop, new_stop
    yield (start, len(old)), (new_start, len(new))
