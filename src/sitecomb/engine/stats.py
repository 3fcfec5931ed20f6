"""Counting what a run has done, for the observer and for the state's logbook."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import perf_counter

from sitecomb import urls
from sitecomb.config.job import Job
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.engine.schedule.retries import REFUSALS
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.sitemaps import MARK
from sitecomb.layout import OWN_FOLDER
from sitecomb.model import OUTAGES, Outcome, Problem, Reason, Verdict
from sitecomb.observer import LargeFile, Observer, Progress
from sitecomb.store.frontier import Frontier, Record
from sitecomb.store.run_log import JobInfo, RunLog
from sitecomb.store.state import State

_LARGE = 1_000_000
_LONG = 60.0
_WRITE_EVERY = 1.0
_PASSED_OVER = (Reason.MAX_BYTES, Reason.UNSEARCHED, Reason.UNSEARCHED_LARGE)
_NAMED = 5
_FILTERS = ("accept", "reject", "type", "reject_type")
_OF_THE_JOB = (
    *("scope", "external", "seeds_only", "follow", "skip", "language", "language_share"),
    *("max_bytes", "ignore_robots", "rate", "render"),
)
_OF_AN_OUTPUT = ("keyword", "mode", "layout")


class RunStats:
    _logbook: RunLog

    def __init__(self, job: Job, frontier: Frontier, observer: Observer, now: float) -> None:
        self._frontier = frontier
        self._job = job
        self._observer = observer
        self._has_warned = False
        self.started_at = now
        self.done = self.failed = self.queued = self.requests = 0
        # Of the other workers, in a shared crawl.
        self.requests_elsewhere = self.bytes_elsewhere = 0

    def count_earlier_runs(self) -> None:
        for reason, _, number in self._frontier.tally():
            self._count(reason, number)

    def open_logbook(
        self, state: State, plan: Plan, roots: Sequence[str], *, is_new_run: bool
    ) -> None:
        """Once the pass has begun, as a new pass empties it."""
        self._logbook = RunLog(state, perf_counter())
        if is_new_run:
            self._logbook.begin_run(brief_of(plan, roots), perf_counter())

    def close_logbook(self, ending: str, now: float) -> None:
        self._logbook.write(now, ending)

    def ended(self, exchange: Exchange) -> None:
        """Before the answer is acted on, so the pace noted is the one it was sent at."""
        if exchange.was_held_back:
            return
        self.requests += 1
        host, head = exchange.site.host, exchange.head
        is_refusal = head is not None and head.status in REFUSALS
        gap = host.pacer.seconds_a_request
        self._logbook.count(host.name, exchange.sent_at, gap, exchange.received, is_refusal)

    def committed(self, outcomes: list[Outcome]) -> None:
        self.queued -= len(outcomes)
        for outcome in outcomes:
            reason = outcome.reason
            self._count(reason, 1)
            is_missed = reason.verdict is Verdict.FAILED or reason in _PASSED_OVER
            if is_missed and reason not in OUTAGES:
                task = outcome.task
                source = self._frontier.get(task.parent).url if task.parent else None
                url, source = task.url.removesuffix(MARK), source and source.removesuffix(MARK)
                self._observer.failure(url, Problem(reason, outcome.detail), source)
            elif reason is Reason.UNRENDERED:
                self._observer.note(f"not fully rendered: {outcome.task.url} ({outcome.detail})")

    def revised(self, record: Record, reason: Reason | None) -> None:
        """A URL that was counted is about to get another reason, or to be queued again."""
        self._count(record.reason, -1)
        self._count(reason, 1)
        if reason:
            self._observer.failure(record.url, Problem(reason, record.detail), None)

    def report(self, scheduler: Scheduler, budget: Budget, now: float) -> None:
        if now - self._logbook.written_at >= _WRITE_EVERY:
            self._logbook.write(now)
        seconds, left, waiting_for = now - self.started_at, 0.0, None
        for host in scheduler.hosts.values():
            pacer = host.pacer
            wait = max(0.0, pacer.paused_until - now) + host.queued * pacer.seconds_a_request
            if wait > left:
                left, waiting_for, slowest = wait, pacer.explain(now), host
        if left and not self._has_warned and slowest.pacer.paused_until <= now:
            self._warn_if_slow(slowest.name, waiting_for, seconds, left)
        large = [
            LargeFile(download.task.url, download.size, download.total)
            for download in scheduler.active
            if isinstance(download, Download) and max(download.size, download.total or 0) > _LARGE
        ]
        size = budget.bytes + self.bytes_elsewhere
        self._observer.progress(
            Progress(self.done, self.queued, self.failed, size, seconds, left, waiting_for, large)
        )

    def _warn_if_slow(self, host: str, cause: str | None, seconds: float, left: float) -> None:
        job = self._job
        chosen = job.rate != Job.rate and not (cause or "").startswith("robots.txt")
        cut_short = (job.max_time or _LONG + 1) <= _LONG or (job.max_pages or 1e9) <= _LONG * 2
        if seconds + left > _LONG and not chosen and not cut_short:
            self._has_warned = True
            self._observer.note(f"{host} will take over a minute: {cause}")

    def _count(self, reason: Reason | None, number: int) -> None:
        if reason and reason.verdict is Verdict.DONE:
            self.done += number
        elif reason and reason.verdict is Verdict.FAILED:
            self.failed += number


def brief_of(plan: Plan, roots: Sequence[str]) -> JobInfo:
    job = plan.job
    options = {name: getattr(job, name) for name in _OF_THE_JOB} | {"depth": job.depth_limit}
    for name in _FILTERS:
        all_filters = (job, *(output.filters for output in plan.outputs))
        options[name] = list(dict.fromkeys(v for each in all_filters for v in getattr(each, name)))
    for output in plan.outputs:
        options |= {name: getattr(output, name) for name in _OF_AN_OUTPUT if hasattr(output, name)}
    files = next((o.destination.folder for o in plan.outputs if o.destination), None)
    archive = next((o.home for o in plan.outputs if o.name == "archive"), None)
    state = job.state_folder if job.state else (files or archive or Path()) / OWN_FOLDER
    return JobInfo(
        seeds=[urls.identity(seed) for seed in job.seeds[:_NAMED]],
        seed_count=len(job.seeds),
        roots=list(roots[:_NAMED]),
        root_count=len(roots),
        outputs=[output.name for output in plan.outputs],
        options=options,
        files=_seen_from(state, files) if files else None,
        archive=_seen_from(state, archive) if archive else None,
    )


def _seen_from(start: Path | None, folder: Path) -> str:
    """Relative where it can be, so that it holds when the two are moved together."""
    with suppress(ValueError):
        if start:
            return os.path.relpath(folder.resolve(), start.resolve())
    return str(folder.resolve())
