"""A crawl at a glance: its condition, its job, and its counts by outcome and by host."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sitecomb import urls
from sitecomb.cli.wording import show_scope, show_seeds_only
from sitecomb.model import Reason, Verdict
from sitecomb.store.queries import Load, StateQueries
from sitecomb.store.reader import Snapshot, WorkerInfo
from sitecomb.store.run_log import History, JobInfo
from sitecomb.units import show_count, show_duration, show_size

_ENDINGS = {"interrupt": "Interrupted", "error": "Stopped by an error"}
VERDICTS = (Verdict.DONE, Verdict.QUEUED, Verdict.SKIPPED, Verdict.FAILED)
HOST_COLUMNS = (
    "Host",
    *(v.name.capitalize() for v in VERDICTS),
    "Requests",
    "Refusals",
    "Received",
)


@dataclass(slots=True)
class HostCounts:
    name: str
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    load: Load = field(default_factory=Load)
    held_for: float = 0.0  # seconds left of a pause after a refusal

    @property
    def cells(self) -> list[str]:
        """Under `HOST_COLUMNS`."""
        numbers = [*(self.verdicts[v] for v in VERDICTS), self.load.requests, self.load.refusals]
        return [self.name, *(f"{number:,}" for number in numbers), show_size(self.load.bytes)]


@dataclass(frozen=True, slots=True)
class Overview:
    condition: str  # running, finished, stopped or killed
    job_info: JobInfo
    history: History
    reasons: Counter[Reason]
    verdicts: Counter[Verdict]
    hosts: list[HostCounts]  # the busiest first
    load: Load
    scope: str
    workers: Sequence[WorkerInfo]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Overview":
        state, queries = snapshot.state, StateQueries(snapshot.state)
        job_info, history = JobInfo.of(state), History.of(state)
        reasons, verdicts = Counter[Reason](), Counter[Verdict]()
        by_host: defaultdict[str, Counter[Verdict]] = defaultdict(Counter)
        for origin, reason, number in queries.tally():
            verdict = reason.verdict if reason else Verdict.QUEUED
            verdicts[verdict] += number
            by_host[urls.host(origin + "/")][verdict] += number
            if reason:
                reasons[reason] += number
        loads, holds = queries.loads(), state.holds()
        hosts = [
            HostCounts(name, by_host[name], loads.get(name, Load()), holds.get(name, 0.0))
            for name in {*by_host, *loads}
        ]
        hosts.sort(key=lambda host: (-host.load.requests, -host.verdicts.total(), host.name))
        return cls(
            condition_of(snapshot),
            job_info,
            history,
            Counter({reason: reasons[reason] for reason in Reason if reasons[reason]}),
            verdicts,
            hosts,
            Load(*map(sum, zip(*loads.values(), strict=True))),
            _scope(job_info, list(state.roots().values())),
            snapshot.workers,
        )

    @property
    def is_incomplete(self) -> bool:
        return any(reason.incomplete for reason in self.reasons)

    @property
    def headline(self) -> str:
        if self.condition == "finished":
            return "Finished, but incomplete" if self.is_incomplete else "Finished"
        left = f"{show_count(self.verdicts[Verdict.QUEUED], 'URL')} queued"
        ending = self.history.ending or ""
        if self.condition != "stopped":
            return f"{self.condition.capitalize()}, with {left}"
        cause = f"Stopped at {ending}" if ending.startswith("--") else _ENDINGS.get(ending)
        return f"{cause or 'Stopped'}, with {left}"

    @property
    def time_taken(self) -> str:
        runs = f" over {self.history.runs:,} runs" if self.history.runs > 1 else ""
        return show_duration(self.history.seconds) + runs


def condition_of(snapshot: Snapshot) -> str:
    if snapshot.is_running:
        return "running"
    if snapshot.state.get("finished"):
        return "finished"
    return "stopped" if History.of(snapshot.state).ending else "killed"


def show_time(moment: float | None) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else "unknown"


def _scope(job_info: JobInfo, grown: list[str]) -> str:
    if job_info.options.get("seeds_only"):
        return show_seeds_only(job_info.seed_count)
    if not (roots := list(dict.fromkeys(job_info.roots + grown))):
        return "unknown"
    scope, depth = job_info.options.get("scope", ""), job_info.options.get("depth")
    return show_scope(scope, depth, roots, max(len(roots), job_info.root_count))
