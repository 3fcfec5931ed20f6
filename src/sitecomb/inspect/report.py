"""Reads all that a report shows from one snapshot, and cuts each list to a bounded size."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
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
from sitecomb.store.queries import Interval, StateQueries, UrlStatus
from sitecomb.store.reader import Snapshot
from sitecomb.store.run_log import JobInfo, RunHistory
from sitecomb.store.state import State

_HOSTS, _DOCUMENTS, _LISTED, _EXAMPLES, _INTERVALS = 3, 25, 50, 3, 120
_TARGETS_RANKED, _LINKS_READ = 5_000, 2_000_000
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600)


class BrokenLink(NamedTuple):
    """Names a URL that failed, and the first few of the pages that link to it."""

    target: UrlStatus
    pages: list[str]
    page_count: int
    via: str | None  # a URL that redirects to it, which may be what the pages have


class UrlGroup(NamedTuple):
    """Counts the URLs that ended in one way, and names the first few."""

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
    changes: Changes | None  # with the first few of each kind; None until two passes are complete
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

    def group(reasons: tuple[Reason, ...], most: int, rule: str | None = None) -> UrlGroup:
        total = sum(counts[reason] for reason in reasons)
        # Asking for no more than there are ends the scan at the last of them.
        return UrlGroup(total, queries.ended_as(reasons, min(most, total)), rule)

    broken, blocked = _failures(queries)
    ranked, has_all_pages = _broken_links(queries, broken.first) if broken.total else ([], True)
    others = _other_faults(snapshot.state, status, options.get("skip", ()))
    ranked = sorted(ranked + others, key=lambda link: -link.page_count)
    return Report(
        status=status,
        changes=_changes(snapshot),
        sizes=Sizes.of(queries.sizes()),
        traffic=[_traffic(queries, h.host, status) for h in status.hosts[:_HOSTS] if h.requests],
        restarts=RunHistory.of(snapshot.state).restarts,
        matches=_matches(queries) if "grep" in status.outputs else None,
        broken=ranked[:_LISTED],
        broken_count=broken.total + len(others),
        has_all_pages=has_all_pages,
        blocked=blocked,
        unusable=group(UNUSABLE, _LISTED),
        skipped={
            reason.name.lower(): group((reason,), _EXAMPLES, rule_for(reason, options))
            for reason, _ in counts.most_common()
            if reason.verdict is Verdict.SKIPPED
        },
    )


def _changes(snapshot: Snapshot) -> Changes | None:
    found = read_changes(snapshot, most=_LISTED)
    return None if found is None or found.before is None else found


def _traffic(queries: StateQueries, host: str, status: Status) -> Traffic:
    # An interval too brief for two requests would seem to break a slow pace that was in fact kept.
    pace = queries.fastest_pace(host)
    seconds = round_seconds(max(status.seconds / _INTERVALS, round(2 / pace, 6) if pace else 0))
    return Traffic(host, seconds, queries.traffic(host, seconds))


def _matches(queries: StateQueries) -> Matches:
    found = ((url, Found.of(data)) for url, data in queries.highest("grep", _DOCUMENTS))
    best = [(url, each._replace(matches=each.matches[:_EXAMPLES])) for url, each in found]
    return Matches(*queries.counts("grep"), best)


def _failures(queries: StateQueries) -> tuple[UrlGroup, UrlGroup]:
    """Return the URLs that are broken, and those that were blocked, as a link check sees them."""
    totals, first = Counter[object](), defaultdict[object, list[UrlStatus]](list)
    for reason, url in queries.failures():
        totals[verdict := verdict_on(reason, url.detail)] += 1
        first[verdict] += [url] * (totals[verdict] <= _TARGETS_RANKED)
    blocked = UrlGroup(totals["unchecked"], first["unchecked"][:_LISTED])
    return UrlGroup(totals["broken"], first["broken"]), blocked


def _other_faults(state: State, status: Status, skip: Sequence[str]) -> list[BrokenLink]:
    """Return what a link check found broken though no URL failed, such as a missing anchor."""
    if not StateQueries(state).has_own_rows():
        return []
    from sitecomb.outputs.check.formats import FaultGroups
    from sitecomb.outputs.check.judge import Judge

    groups, output = FaultGroups(), "check" if "check" in status.outputs else "map"
    for finding, fault in Judge(state, SessionIds(state).name_of, skip).everything(output):
        groups.add(finding, fault)
    return [
        BrokenLink(
            UrlStatus(url, "failed", "missing", reason, reason),
            list(dict.fromkeys(finding.page for finding in group.first)),
            group.pages,
            None,
        )
        for (url, reason), group in groups.items()
        if group.fault.verdict == "broken" and not group.fault.has_failed
    ]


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
    pages: dict[str, list[str]] = {target.url: [] for target in failed}
    counts, left, has_all_pages = Counter[str](), _LINKS_READ, True
    for page, packed in queries.links():
        if not (has_all_pages := left > 0):
            break
        lines = links.unpack(packed)
        left -= len(lines) + 10
        targets = (urls.identity(line[1:].partition("\t")[0]) for line in lines)
        targets = (url if url in ends else urls.without_tokens(url) for url in targets)
        for end in {ends[url] for url in targets if url in ends}:
            counts[end] += 1
            pages[end] += [page] * (counts[end] <= _EXAMPLES)
    for each in reached:
        if each.parent and each.parent not in ends and not counts[end := ends[each.url]]:
            counts[end], pages[end] = 1, [each.parent]
    broken = [BrokenLink(t, pages[t.url], counts[t.url], via.get(t.url)) for t in failed]
    return sorted(broken, key=lambda link: -link.page_count), has_all_pages
