"""Says what has changed on a site between two of the passes that its state remembers."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import groupby
from math import inf
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from sitecomb.common.errors import UsageError
from sitecomb.common.model import ChangeCounts
from sitecomb.common.units import parse_moment
from sitecomb.config import options
from sitecomb.inspect import source
from sitecomb.inspect.texts import Pair, Texts
from sitecomb.refresh import diffs
from sitecomb.store import notes
from sitecomb.store.reader import Snapshot
from sitecomb.store.versions import NOISE, ComparedPass, Side, UrlStep, digest_of_text

_NOTHING = Side(None, None, None)


class UrlChange(NamedTuple):
    """Says how one URL has changed. A size or a digest is None where there was no body."""

    url: str
    change: str  # new, changed or gone; with `all` also noise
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
    noise: int = 0  # how many of the unchanged differ in noise, the template or what is ignored
    as_listed: int = 0  # how many of them the last pass took on a listing's word

    @property
    def is_complete(self) -> bool:
        """Whether the rows are all that has changed: the latest pass has checked every URL."""
        return self.is_latest and not self.counts.unchecked

    def __iter__(self) -> Iterator[UrlChange]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def changes(
    state: str | Path,
    *,
    since: str | date | None = None,
    diff: bool = False,
    ignore: str | Iterable[str] = (),
    all: bool = False,
) -> Changes:
    """Return what the last complete pass found new, changed or gone.

    With `since`, which is a date or an age such as "7d", it is compared with the last pass that
    had ended by then. With `diff`, each changed page or document has a diff of its text. Text
    that matches a regular expression in `ignore` does not count. With `all`, the pages that differ
    only in that, in noise or in the site's template have a row too.
    """
    start = (
        None
        if since is None
        else parse_moment(options.checked("since", options.past_moment, since), time.time())
    )
    ignored = [re.compile(each) for each in options.checked("ignore", options.patterns, ignore)]
    found = source.read(
        state, lambda snapshot: read_changes(snapshot, start, ignored, diff=diff, with_noise=all)
    )
    if found is None:
        raise UsageError("no complete pass is recorded yet; run the crawl to its end")
    return found


def read_changes(
    snapshot: Snapshot,
    since: float | None = None,
    ignored: Sequence[re.Pattern[str]] = (),
    *,
    diff: bool = False,
    with_noise: bool = False,
    most: float = inf,
    until_pass: float = inf,
) -> Changes | None:
    """Return the changes, with at `most` so many rows of a kind. None if no pass is complete.

    Passes with a higher number than `until_pass` are left out.
    """
    history = snapshot.state.versions
    if not (passes := [each for each in history.comparisons() if each.number <= until_pass]):
        return None
    first, last = _earlier_pass(passes, since), passes[-1]
    by_url = groupby(history.steps(first.number, last.number), attrgetter("url"))
    rows, kinds, texts = list[UrlChange](), Counter[str](), Texts(snapshot)
    for steps in (list(some) for _, some in by_url):
        real = [step for step in steps if step.change != NOISE]
        if (net := _net(real or steps)) is None:
            continue
        url, change, old, new, _ = net if real else net._replace(change=NOISE)
        is_read = change == "changed" and (diff or ignored or len(real) > 1)
        pair = texts.without_noise(real) if is_read else None
        if pair and _counts_for_nothing(pair, ignored, is_undone=len(real) > 1 and _is_page(real)):
            change = NOISE
        kinds[change] += 1
        if kinds[change] > most or (change == NOISE and not with_noise):
            continue
        row = UrlChange(url, change, old.size, old.sha256, new.size, new.sha256)
        if diff and (pair := texts.whole(net) if with_noise else pair):
            hunks = "\n".join(diffs.unified(pair.old, pair.new))
            row = row._replace(diff=hunks and f"--- {url}\n+++ {url}\n{hunks}\n")
        rows.append(row)
    is_latest = snapshot.state.get(notes.IS_FINISHED)
    return Changes(
        rows=rows,
        counts=_counts(kinds, last),
        before=None if last.counts is None else _moment(first),
        after=_moment(last),
        is_latest=is_latest,
        noise=kinds[NOISE],
        as_listed=snapshot.state.frontier.count_as_listed() if is_latest else 0,
    )


def _earlier_pass(passes: list[ComparedPass], since: float | None) -> ComparedPass:
    if since is None:
        return passes[max(len(passes) - 2, 0)]
    if earlier := [each for each in passes if int(each.ended) <= since]:
        return earlier[-1]
    if passes[0].counts is None:
        return passes[0]
    reach = f"{_moment(passes[0]):%Y-%m-%dT%H:%M:%SZ}"
    raise UsageError(f"the history reaches back only to {reach}; give that or a later date")


def _counts_for_nothing(pair: Pair, ignored: Sequence[re.Pattern[str]], *, is_undone: bool) -> bool:
    """Whether all that differs is noise, or text that is ignored.

    Equal texts count for nothing only if an edit `is_undone`, as a file has more than its text.
    """

    def rest(lines: list[str], marked: Mapping[str, str]) -> list[str]:
        left = (_less(marked.get(line, line), ignored).split() for line in lines)
        return [" ".join(words) for words in left if words]

    if pair.old == pair.new:
        return is_undone
    # A pattern may need the words that a mark stands for.
    return any(rest(pair.old, marked) == rest(pair.new, marked) for marked in ({}, pair.marked))


def _less(line: str, ignored: Sequence[re.Pattern[str]]) -> str:
    for pattern in ignored:
        line = pattern.sub("", line)
    return line


def _is_page(steps: list[UrlStep]) -> bool:
    """Whether its text decides. A document's digest is made of its bytes."""
    return steps[-1].new.text != digest_of_text(steps[-1].new.sha256 or "")


def _net(steps: list[UrlStep]) -> UrlStep | None:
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
    return None if is_same else UrlStep(last.url, "changed", old, new)


def _counts(kinds: Counter[str], last: ComparedPass) -> ChangeCounts:
    if last.counts is None:
        return ChangeCounts(0, 0, 0, 0, 0)
    new, changed, gone = kinds["new"], kinds["changed"], kinds["gone"]
    present = last.counts.new + last.counts.changed + last.counts.unchanged
    return ChangeCounts(new, changed, gone, max(present - new - changed, 0), last.counts.unchecked)


def _moment(comparison: ComparedPass) -> datetime:
    return datetime.fromtimestamp(int(comparison.ended), UTC)
