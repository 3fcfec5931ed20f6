"""Counts what a run has done, for the observer, the state's log and the closing summary."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from math import inf
from pathlib import Path
from time import perf_counter

from sitecomb.common import urls
from sitecomb.common.model import OUTAGES, Outcome, Problem, Reason, Role, Verdict
from sitecomb.config.job import Job
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.observer import LargeFile, Observer, Progress
from sitecomb.engine.parse import redaction
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.queue_growth import QueueGrowth
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.engine.schedule.retries import REFUSALS
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.summary import PassTotals, RunSummary
from sitecomb.engine.workspace import own_folders
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.run_log import JobInfo, RunLog
from sitecomb.store.state import State
from sitecomb.store.variations import Variations

_LARGE = 1_000_000
_LONG = 60.0
_WRITE_EVERY, _SHOW_LIFE_EVERY = 1.0, 30.0
_PASSED_OVER = (Reason.MAX_BYTES, Reason.UNSEARCHED, Reason.UNSEARCHED_LARGE)
_NAMED = 5
_FILTERS = ("accept", "reject", "type", "reject_type")
_OF_THE_JOB = (
    *("scope", "external", "seeds_only", "follow", "skip", "language", "language_share"),
    *("newer_than", "older_than", "min_bytes", "max_bytes", "ignore_robots", "rate", "render"),
)


class RunStats:
    """Counts a run's requests and outcomes, and holds its budget."""

    def __init__(self, plan: Plan, state: State, budget: Budget, observer: Observer) -> None:
        self._plan, self._state, self.budget, self.observer = plan, state, budget, observer
        self._has_warned = False
        self._told_missing: set[int] = set()  # the tasks that are asked for again to be sure
        self._growth = QueueGrowth(Variations(state.db))
        self._started_at = self._shown_life_at = perf_counter()
        self.done = self.failed = self.queued = self.requests = 0
        # Of the other workers, in a shared crawl.
        self.requests_elsewhere = self.bytes_elsewhere = 0

    def count_earlier_runs(self) -> None:
        """Start from what the pass has done before this run."""
        for reason, _, number in self._state.frontier.tally():
            self._count(reason, number)

    def open_log(self, roots: Sequence[str], *, is_new_run: bool) -> None:
        """Start logging to the state, once the pass has begun, as a new pass empties the log."""
        self._log = RunLog(self._state, perf_counter())
        if is_new_run:
            self._log.begin_run(_job_info(self._plan, roots), perf_counter())

    def close_log(self, cause: str | None) -> None:
        """Log how the run ended: by that cause, by a budget, or at the end of its pass."""
        self._state.set(notes.ACTIVE_AT, time.time())
        now = perf_counter()
        self._log.write(now, cause or self.budget.ended_by(now) or "end")

    def count_request(self, exchange: Exchange, host: str) -> None:
        """Count an exchange before it is acted on, so the pace noted is the one it was sent at."""
        self.requests += 1
        is_refusal = exchange.head is not None and exchange.head.status in REFUSALS
        gap = exchange.pacer.seconds_a_request
        self._log.count(host, exchange.sent_at, gap, exchange.received, is_refusal)

    def committed(self, outcomes: list[Outcome]) -> None:
        """Count a batch, and tell the observer of its failures."""
        self.queued -= len(outcomes)
        for outcome in outcomes:
            self._count(outcome.reason, 1)
            self.tell(outcome)

    def tell(self, outcome: Outcome) -> None:
        """Tell the observer of an outcome, if it is worth a line."""
        reason, task = outcome.reason, outcome.task
        if outcome.remark:
            self.observer.note(outcome.remark)
        if reason.verdict is Verdict.FAILED and self._plan.pages.is_reported(task, reason):
            return
        if reason is Reason.MISSING and task.id in self._told_missing:
            return
        if reason is Reason.UNRENDERED:
            self.observer.note(f"not fully rendered: {task.url} ({outcome.detail})")
        elif (reason.verdict is Verdict.FAILED or reason in _PASSED_OVER) and reason not in OUTAGES:
            parent = self._state.frontier.get(task.parent) if task.parent else None
            source = urls.without_fragment(parent.url) if parent else None
            self._tell_failure(task.url, task.role, Problem(reason, outcome.detail), source)

    def revise(self, record: Record, reason: Reason | None) -> None:
        """Count a URL anew that is about to get another reason, or to be queued again."""
        self._count(record.reason, -1)
        if reason is None and record.reason is Reason.MISSING:
            self._told_missing.add(record.id)
        self._count(reason, 1)
        if reason:
            self._tell_failure(record.url, record.role, Problem(reason, record.detail), None)

    def report(self, scheduler: Scheduler, now: float) -> None:
        """Give the observer the progress, and keep the state's log current."""
        if now - self._log.written_at >= _WRITE_EVERY:
            self._log.write(now)
        if now - self._shown_life_at > _SHOW_LIFE_EVERY:
            self._shown_life_at = now
            self._state.set(notes.ACTIVE_AT, time.time())
        seconds, left, waiting_for = now - self._started_at, 0.0, None
        for host in scheduler.hosts.values():
            pacer = host.pacer
            wait = max(0.0, pacer.paused_until - now) + host.queued * pacer.seconds_a_request
            if wait > left:
                left, waiting_for, slowest = wait, pacer.explain(now), host
        # The URLs of a host that has not answered yet may all be refused without a request.
        has_answered = left and any(each.health.last_answer > -inf for each in slowest.origins)
        if has_answered and not self._has_warned and slowest.pacer.paused_until <= now:
            self._warn_if_slow(slowest.name, waiting_for, seconds + left)
        large = [
            LargeFile(download.task.url, download.size, download.total)
            for download in scheduler.active
            if isinstance(download, Download) and max(download.size, download.total or 0) > _LARGE
        ]
        size = self.budget.bytes + self.bytes_elsewhere
        counts, growing = (
            (self.done, self.queued, self.failed),
            self._growth.lately(self.queued, now),
        )
        self.observer.progress(Progress(*counts, size, seconds, left, waiting_for, large, growing))

    def summary(
        self, roots: list[str], budget: str | None, error: str | None, *, waits_for_a_site: bool
    ) -> RunSummary:
        """Sum up the pass so far, and the cost of this run."""
        logins = self._plan.job.logins
        has_secrets = logins or logins.secrets
        with_secrets = redaction.stored_with_secrets(self._state) if has_secrets else ()
        return RunSummary(
            PassTotals.of(self._plan, self._state),
            roots,
            self.requests + self.requests_elsewhere,
            self.budget.bytes + self.bytes_elsewhere,
            perf_counter() - self._started_at,
            budget,
            error,
            waits_for_a_site,
            with_secrets=tuple(with_secrets),
            growing=self._growth.parameters(self.queued),
        )

    def _tell_failure(self, url: str, role: Role, problem: Problem, source: str | None) -> None:
        is_harmless = role < Role.FORWARDED and not self._plan.job.halt_on_error
        is_known = is_harmless and self._dead_before.get(url) == problem.reason.name
        tell = self.observer.known_failure if is_known else self.observer.failure
        tell(urls.without_fragment(url), problem, source)

    @cached_property
    def _dead_before(self) -> dict[str, str]:
        return self._state.get(notes.DEAD_BEFORE)

    def _warn_if_slow(self, host: str, cause: str | None, seconds: float) -> None:
        job = self._plan.job
        chosen = job.rate != Job.rate and not (cause or "").startswith("robots.txt")
        cut_short = (job.max_time or _LONG + 1) <= _LONG or (job.max_pages or 1e9) <= _LONG * 2
        if seconds > _LONG and not chosen and not cut_short:
            self._has_warned = True
            self.observer.note(f"{host} will take over a minute: {cause}")

    def _count(self, reason: Reason | None, number: int) -> None:
        if reason and reason.verdict is Verdict.DONE:
            self.done += number
        elif reason and reason.verdict is Verdict.FAILED:
            self.failed += number


def _job_info(plan: Plan, roots: Sequence[str]) -> JobInfo:
    """Describe the job for the state. Options are named one by one, so no secret comes along."""
    job, outputs = plan.job, plan.outputs
    options = {name: getattr(job, name) for name in _OF_THE_JOB} | {"depth": job.depth_limit}
    for name in _FILTERS:
        filters = (job, *(output.filters for output in outputs))
        options[name] = list(dict.fromkeys(v for each in filters for v in getattr(each, name)))
    options |= {name: getattr(output, name) for output in outputs for name in output.shown_options}
    state = job.state_folder if job.state else next(iter(own_folders(plan)), None)
    return JobInfo(
        seeds=[urls.identity(seed) for seed in job.seeds[:_NAMED]],
        seed_count=len(job.seeds),
        roots=list(roots[:_NAMED]),
        root_count=len(roots),
        outputs=[output.name for output in outputs],
        options=options,
        folders={output.name: _seen_from(state, output.home) for output in outputs if output.home},
    )


def _seen_from(start: Path | None, folder: Path) -> str:
    """Return a relative path if there is one, as it holds when the two are moved together."""
    with suppress(ValueError):
        if start:
            return os.path.relpath(folder.resolve(), start.resolve())
    return str(folder.resolve())
