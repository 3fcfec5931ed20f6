"""Reads all that a report shows from one snapshot. Only a very long list is cut."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from sitecomb import links
from sitecomb.common import limits, urls
from sitecomb.common.model import UNUSABLE, Reason, Verdict
from sitecomb.engine.policy.session_ids import SessionIds
from sitecomb.inspect import source
from sitecomb.inspect.changes import Changes, read_changes
from sitecomb.inspect.settings import rule_for
from sitecomb.inspect.sizes import Sizes
from sitecomb.inspect.status import Status, read_status
from sitecomb.outputs.grep.output import Found
from sitecomb.rules.link_verdicts import verdict_on
from sitecomb.store import notes
from sitecomb.store.queries import Interval, StateQueries, UrlStatus
from sitecomb.store.reader import Snapshot
from sitecomb.store.run_log import JobInfo, RunHistory
from sitecomb.store.state import State

_HOSTS, _WITH_EXCERPTS, _EXAMPLES, _INTERVALS = 3, 25, 3, 120
_LISTED, _LINKS_READ = limits.REPORTED_ROWS, 2_000_000
_LINKING_PAGES = 50_000  # for all broken links together; past that, each has a few examples
_NOT_REACHED = "not reached, as a page that may lead to it was not read"
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600)


class BrokenLink(NamedTuple):
    """Names a URL that failed, and the pages that link to it."""

    target: UrlStatus
    pages: list[str]
    page_count: int
    via: str | None  # a URL that redirects to it, which may be what the pages have


class UrlGroup(NamedTuple):
    """Counts the URLs that ended in one way, and names them."""

    total: int
    first: list[UrlStatus]
    rule: str | None = None


class Traffic(NamedTuple):
    """Counts one host's requests in intervals of `seconds`."""

    host: str
    seconds: int
    intervals: list[Interval]


class Matches(NamedTuple):
    """Counts the documents searched, those that match and the matches, and names the best."""

    searched: int
    matching: int
    total: int
    best: list[tuple[str, Found]]


@dataclass(frozen=True, kw_only=True)
class Report:
    """Holds what the page of `sitecomb report` shows."""

    status: Status
    seeds: list[str]
    causes: dict[str, UrlGroup]  # by each reason that makes it incomplete, the largest first
    changes: Changes | None  # None until two passes are complete
    unchecked: UrlGroup  # what `changes` could not compare; only a count once another pass begins
    sizes: Sizes
    traffic: list[Traffic]  # of the busiest hosts
    restarts: list[float]  # the seconds of crawling at which later runs began
    matches: Matches | None
    broken: list[BrokenLink]  # the most linked first
    broken_count: int
    has_all_pages: bool  # False if the site is too large to look for them on every page
    blocked: UrlGroup
    unusable: UrlGroup
    skipped: dict[str, UrlGroup]  # by reason, the largest first


def report(state: str | Path) -> Report:
    """Return a crawl's traffic, sizes, matches and broken links, and what it left out."""
    return source.read(state, _read_report)


def round_seconds(least: float) -> int:
    """Return the shortest round length of time that is at least so long."""
    return next((n for n in _ROUND_SECONDS if n >= least), math.ceil(least / 3_600) * 3_600)


def _read_report(snapshot: Snapshot) -> Report:
    status, queries = read_status(snapshot), StateQueries(snapshot.state)
    counts = Counter({Reason[name.upper()]: number for name, number in status.reasons.items()})
    options = JobInfo.of(snapshot.state).options

    def group(reasons: tuple[Reason, ...], rule: str | None = None) -> UrlGroup:
        total = sum(counts[reason] for reason in reasons)
        # Asking for no more than there are ends the scan at the last of them.
        return UrlGroup(total, queries.ended_as(reasons, min(_LISTED, total)), rule)

    broken, blocked = _failures(queries)
    ranked, has_all_pages = _broken_links(queries, broken.first) if broken.total else ([], True)
    others = _other_faults(snapshot.state, status, options.get("skip", ()))
    ranked = sorted(ranked + others, key=lambda link: -link.page_count)
    changes, has_all_seeds = _changes(snapshot), len(status.seeds) >= status.seed_count
    by_reason = {
        reason: group((reason,), rule_for(reason, options))
        for reason, _ in counts.most_common()
        if reason.incomplete or reason.verdict is Verdict.SKIPPED
    }
    return Report(
        status=status,
        seeds=status.seeds if has_all_seeds else queries.seeds(_LISTED),
        causes={
            reason.name.lower(): each for reason, each in by_reason.items() if reason.incomplete
        },
        changes=changes,
        unchecked=_unchecked(snapshot.state, changes),
        sizes=Sizes.of(queries.sizes()),
        traffic=[_traffic(queries, h.host, status) for h in status.hosts[:_HOSTS] if h.requests],
        restarts=RunHistory.of(snapshot.state).restarts,
        matches=_matches(queries) if "grep" in status.outputs else None,
        broken=ranked[:_LISTED],
        broken_count=broken.total + len(others),
        has_all_pages=has_all_pages,
        blocked=blocked,
        unusable=group(UNUSABLE),
        skipped={
            reason.name.lower(): each
            for reason, each in by_reason.items()
            if reason.verdict is Verdict.SKIPPED
        },
    )


def _changes(snapshot: Snapshot) -> Changes | None:
    found = read_changes(snapshot, most=_LISTED)
    return None if found is None or found.before is None else found


def _unchecked(state: State, changes: Changes | None) -> UrlGroup:
    total = 0 if changes is None else changes.counts.unchecked
    if not (total and state.get(notes.IS_FINISHED)):
        return UrlGroup(total, [])
    met = [UrlStatus.of(*each) for each in islice(state.versions.unchecked(), _LISTED)]
    hidden = state.versions.unreached(state.get(notes.CONFIG_HASH))
    unmet = (UrlStatus(url, "skipped", None, "", _NOT_REACHED) for url in hidden)
    return UrlGroup(total, list(islice(chain(met, unmet), min(total, _LISTED))))


def _traffic(queries: StateQueries, host: str, status: Status) -> Traffic:
    # An interval too brief for two requests would seem to break a slow pace that was in fact kept.
    pace = queries.fastest_pace(host)
    seconds = round_seconds(max(status.seconds / _INTERVALS, round(2 / pace, 6) if pace else 0))
    return Traffic(host, seconds, queries.traffic(host, seconds))


def _matches(queries: StateQueries) -> Matches:
    found = ((url, Found.of(data)) for url, data in queries.highest("grep", _LISTED))
    best = [
        (url, each._replace(matches=each.matches[: _EXAMPLES if rank < _WITH_EXCERPTS else 0]))
        for rank, (url, each) in enumerate(found)
    ]
    return Matches(*queries.counts("grep"), best)


def _failures(queries: StateQueries) -> tuple[UrlGroup, UrlGroup]:
    """Return the URLs that are broken, and those that were blocked, as a link check sees them."""
    totals, first = Counter[object](), defaultdict[object, list[UrlStatus]](list)
    for reason, url in queries.failures():
        totals[verdict := verdict_on(reason, url.detail)] += 1
        first[verdict] += [url] * (totals[verdict] <= _LISTED)
    blocked = UrlGroup(totals["unchecked"], first["unchecked"])
    return UrlGroup(totals["broken"], first["broken"]), blocked


def _other_faults(state: State, status: Status, skip: Sequence[str]) -> list[BrokenLink]:
    """Return what a link check found broken though no URL failed, such as a missing anchor."""
    if not StateQueries(state).has_own_rows():
        return []
    from sitecomb.outputs.check.formats import FaultGroups
    from sitecomb.outputs.check.judge import Judge

    groups, output = FaultGroups(), "check" if "check" in status.outputs else "map"
    pages = _LinkingPages()
    for finding, fault in Judge(state, SessionIds(state).name_of, skip).everything(output):
        if fault.verdict == "broken" and not fault.has_failed:
            pages.add(id(groups.add(finding, fault)), finding.page)
    return [
        BrokenLink(
            UrlStatus(url, "failed", "missing", reason, reason),
            pages.of(id(group)),
            group.pages,
            None,
        )
        for (url, reason), group in groups.items()
    ]


class _LinkingPages:
    """Collects the pages that have each broken link, in bounded memory."""

    def __init__(self) -> None:
        self._pages, self._room = defaultdict[object, list[str]](list), _LINKING_PAGES

    def add(self, target: object, page: str) -> None:
        pages = self._pages[target]
        if pages[-1:] != [page] and len(pages) < (_LISTED if self._room > 0 else _EXAMPLES):
            pages.append(page)
            self._room -= 1

    def of(self, target: object) -> list[str]:
        return self._pages[target]


def _broken_links(queries: StateQueries, failed: list[UrlStatus]) -> tuple[list[BrokenLink], bool]:
    """Rank the failed URLs by the pages that link to them, and say whether all pages were read.

    A URL's record names only one page that led to it. The others are found in the stored links.
    """
    ends, via = {target.url: target.url for target in failed}, dict[str, str]()
    reached = newest = failed
    # A link to a redirect is as broken as its end.
    for _ in range(limits.REDIRECTS):
        newest = [r for r in queries.redirects_to([n.url for n in newest]) if r.url not in ends]
        ends |= {redirect.url: ends[redirect.detail] for redirect in newest}
        via |= {ends[redirect.url]: redirect.url for redirect in newest}
        reached = reached + newest
        if not newest:
            break
    pages, counts, left, has_all_pages = _LinkingPages(), Counter[str](), _LINKS_READ, True
    for page, packed in queries.links():
        if not (has_all_pages := left > 0):
            break
        lines = links.unpack(packed)
        left -= len(lines) + 10
        targets = (urls.identity(line[1:].partition("\t")[0]) for line in lines)
        targets = (url if url in ends else urls.without_tokens(url) for url in targets)
        for end in {ends[url] for url in targets if url in ends}:
            counts[end] += 1
            pages.add(end, page)
    for each in reached:
        if each.parent and each.parent not in ends and not counts[end := ends[each.url]]:
            counts[end] = 1
            pages.add(end, each.parent)
    broken = [BrokenLink(t, pages.of(t.url), counts[t.url], via.get(t.url)) for t in failed]
    return sorted(broken, key=lambda link: -link.page_count), has_all_pages
