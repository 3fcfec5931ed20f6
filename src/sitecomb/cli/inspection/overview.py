"""A crawl at a glance: its condition, its job, and its counts by outcome and by host."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sitecomb import urls
from sitecomb.cli.wording import show_scope, show_seeds_only
from sitecomb.model import Reason, Verdict
from sitecomb.store.logbook import Brief, History
from sitecomb.store.reader import Colleague, Snapshot
from sitecomb.store.survey import Load, Survey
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
    brief: Brief
    history: History
    reasons: Counter[Reason]
    verdicts: Counter[Verdict]
    hosts: list[HostCounts]  # the busiest first
    load: Load
    scope: str
    workers: Sequence[Colleague]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Overview":
        state, survey = snapshot.state, Survey(snapshot.state)
        brief, history = Brief.of(state), History.of(state)
        reasons, verdicts = Counter[Reason](), Counter[Verdict]()
        by_host: defaultdict[str, Counter[Verdict]] = defaultdict(Counter)
        for origin, reason, number in survey.tally():
            verdict = reason.verdict if reason else Verdict.QUEUED
            verdicts[verdict] += number
            by_host[urls.host(origin + "/")][verdict] += number
            if reason:
                reasons[reason] += number
        loads, holds = survey.loads(), state.holds()
        hosts = [
            HostCounts(name, by_host[name], loads.get(name, Load()), holds.get(name, 0.0))
            for name in {*by_host, *loads}
        ]
        hosts.sort(key=lambda host: (-host.load.requests, -host.verdicts.total(), host.name))
        return cls(
            condition_of(snapshot),
            brief,
            history,
            Counter({reason: reasons[reason] for reason in Reason if reasons[reason]}),
            verdicts,
            hosts,
            Load(*map(sum, zip(*loads.values(), strict=True))),
            _scope(brief, list(state.roots().values())),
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
    if snapshot.state.recall("finished"):
        return "finished"
    return "stopped" if History.of(snapshot.state).ending else "killed"


def show_time(moment: float | None) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC" if moment else "unknown"


def _scope(brief: Brief, grown: list[str]) -> str:
    if brief.options.get("seeds_only"):
        return show_seeds_only(brief.seed_count)
    if not (roots := list(dict.fromkeys(brief.roots + grown))):
        return "unknown"
    scope, depth = brief.options.get("scope", ""), brief.options.get("depth")
    return show_scope(scope, depth, roots, max(len(roots), brief.root_count))
