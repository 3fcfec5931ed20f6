"""Reads a crawl's condition, its job, and its counts by outcome and by host."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Reason, Verdict
from sitecomb.inspect import source
from sitecomb.inspect.settings import show_scope, show_seeds_only
from sitecomb.store.queries import StateQueries
from sitecomb.store.reader import Snapshot, WorkerInfo
from sitecomb.store.run_log import JobInfo, RunHistory

_OUTCOMES = (Verdict.DONE, Verdict.QUEUED, Verdict.SKIPPED, Verdict.FAILED)


class HostStatus(NamedTuple):
    """Counts one host's URLs by outcome, and its traffic."""

    host: str
    done: int
    queued: int
    skipped: int
    failed: int
    requests: int
    refusals: int  # answers of 429, 502 or 503
    bytes: int
    paused_for: float  # seconds left of a pause after a refusal


@dataclass(frozen=True, kw_only=True)
class Status:
    """Describes a crawl's current pass. The fields are the keys of `status --format json`."""

    condition: str  # running, finished, stopped or killed
    stopped_by: str | None  # interrupt, error, or a budget such as --max-pages
    incomplete: bool  # something is missing that no option left out
    seeds: list[str]  # the first few
    seed_count: int
    scope: str
    outputs: list[str]
    keyword: str | None
    started: datetime | None
    updated: datetime | None
    seconds: float
    runs: int
    requests: int
    refusals: int
    bytes: int
    urls: dict[str, int]  # by outcome: done, queued, skipped and failed
    reasons: dict[str, int]
    workers: list[WorkerInfo]
    hosts: list[HostStatus]  # the busiest first


def status(state: str | Path) -> Status:
    """Return how far the crawl has got whose output folder, or `state` option, is given."""
    return source.read(state, read_status)


def read_status(snapshot: Snapshot) -> Status:
    state, queries = snapshot.state, StateQueries(snapshot.state)
    job, history, condition = JobInfo.of(state), RunHistory.of(state), snapshot.condition
    reasons = Counter[Reason | None]()
    by_host: defaultdict[str, Counter[Verdict]] = defaultdict(Counter)
    for origin, reason, number in queries.tally():
        name = urls.host(origin + "/") if urls.is_web(origin) else origin
        by_host[name][reason.verdict if reason else Verdict.QUEUED] += number
        reasons[reason] += number
    loads, holds = queries.loads(), state.waits()
    hosts = []
    for name in {*by_host, *loads}:
        counts = [*(by_host[name][outcome] for outcome in _OUTCOMES), *loads.get(name, (0, 0, 0))]
        hosts.append(HostStatus._make([name, *counts, round(holds.get(name, 0.0), 1)]))
    hosts.sort(key=lambda host: (-host.requests, -by_host[host.host].total(), host.host))
    return Status(
        condition=condition,
        stopped_by=history.ending if condition == "stopped" else None,
        incomplete=any(reason and reason.incomplete for reason in reasons),
        seeds=job.seeds,
        seed_count=job.seed_count,
        scope=_scope(job, list(state.roots().values())),
        outputs=job.outputs,
        keyword=job.options.get("subject") or job.options.get("keyword"),
        started=datetime.fromtimestamp(history.started, UTC) if history.started else None,
        updated=datetime.fromtimestamp(history.updated, UTC) if history.updated else None,
        seconds=round(history.seconds, 3),
        runs=history.runs,
        requests=sum(host.requests for host in hosts),
        refusals=sum(host.refusals for host in hosts),
        bytes=sum(host.bytes for host in hosts),
        urls={o.name.lower(): sum(counts[o] for counts in by_host.values()) for o in _OUTCOMES},
        reasons={reason.name.lower(): reasons[reason] for reason in Reason if reasons[reason]},
        workers=list(snapshot.workers),
        hosts=hosts,
    )


def _scope(job: JobInfo, added_roots: list[str]) -> str:
    if job.options.get("seeds_only"):
        return show_seeds_only(job.seed_count)
    if not (roots := list(dict.fromkeys(job.roots + added_roots))):
        return "unknown"
    scope, depth = job.options.get("scope", ""), job.options.get("depth")
    return show_scope(scope, depth, roots, max(len(roots), job.root_count))
