"""One run of a job: the main loop.

    frontier ─▶ scheduler ─▶ fetcher ─▶ answers ─▶ pool ─▶ committer ─▶ frontier

Everything here runs on the calling thread. It installs no signal handler: call `interrupt`.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from time import perf_counter

from sitecomb.engine.answers import Answers
from sitecomb.engine.budget import Budget
from sitecomb.engine.commit import Committer
from sitecomb.engine.discovery import Discovery
from sitecomb.engine.download import Download, Supplies
from sitecomb.engine.finishing import finish_outputs
from sitecomb.engine.local import LocalFiles
from sitecomb.engine.memory import Memory
from sitecomb.engine.meter import Meter
from sitecomb.engine.observer import Observer
from sitecomb.engine.parsers import Engine, open_parsers
from sitecomb.engine.passes import Pass
from sitecomb.engine.plan import Plan
from sitecomb.engine.recorder import Recorder
from sitecomb.engine.results import Results
from sitecomb.engine.scheduler import Scheduler
from sitecomb.engine.summary import Census, ExitCode, Summary
from sitecomb.engine.trouble import Troubles
from sitecomb.engine.workspace import Workspace, open_workspace, storage_errors
from sitecomb.errors import CrawlError
from sitecomb.job import Job
from sitecomb.model import Capture, Outcome, Problem, Verdict
from sitecomb.net.fetcher import Fetcher
from sitecomb.net.guard import AddressGuard
from sitecomb.outputs.archive import archive_among
from sitecomb.outputs.base import Output
from sitecomb.scope import Scope
from sitecomb.store.segments import Abandoned

# The most URLs fetched and not yet committed, which is also the most that a kill costs.
_BACKLOG = 384
_UNPUBLISHED = 10_000
_TICK = 0.2
_WIND_DOWN = 1.0
_VERSIONS_KNOWN = 100


@contextmanager
def open_crawl(job: Job, outputs: Sequence[Output], observer: Observer) -> Iterator["Crawl"]:
    plan = Plan(job, outputs)
    with ExitStack() as stack:
        workspace = stack.enter_context(open_workspace(plan))
        with storage_errors(plan):
            crawl = Crawl(plan, workspace, observer, stack)
        yield crawl


class Crawl:
    def __init__(self, plan: Plan, space: Workspace, observer: Observer, stack: ExitStack) -> None:
        job, state = plan.job, space.state
        self._plan, self._space, self._state, self._observer = plan, space, state, observer
        self._is_interrupted = self._is_stopping = False
        self._error: str | None = None
        self._budget = Budget(job, perf_counter())
        self._guard = AddressGuard(job.seeds, allow_private=job.allow_private)
        archive = archive_among(plan.outputs)
        fetcher = Fetcher(job, self._guard, transcribes=archive is not None)
        self._fetcher = stack.enter_context(closing(fetcher))
        self._pool = stack.enter_context(closing(open_parsers(plan, space.staging, fetcher.wake)))
        self._scope = Scope(job)
        self._discovery = Discovery(plan, state, self._scope, observer)
        self._committer = Committer(
            state, self._discovery, space.shelf, space.staging, observer, space.segments
        )
        ledger = space.segments.ledger if space.segments else None
        recall = Memory(plan, state, space.shelf, ledger).recall
        supplies = Supplies(plan, space.staging, self._budget, recall)
        self._recorder = None
        if archive and archive.writes_warc and ledger:
            supplies = supplies._replace(is_recorded=True, original=ledger.original)
            self._recorder = Recorder(archive, supplies, self._committer.append)
        self._scheduler = Scheduler(supplies, state, fetcher, self, resumed=space.was_just_used)
        troubles = Troubles(job, state, self._scheduler, observer)
        self._answers = Answers(
            plan,
            self._scope,
            self._scheduler,
            troubles,
            self._pool.submit,
            observer,
            self._recorder,
        )
        engine = Engine(supplies, self._scope, self._scheduler, troubles, observer, self._recorder)
        self._pool.connect(engine)
        self._local = LocalFiles(plan, state, self._pool.submit, self.deliver)
        self._meter = Meter(job, state.frontier, observer, perf_counter())
        self._knows_private, self._noted_at = self._guard.is_open, perf_counter()
        self._pass = Pass(state, self._scope, self._discovery)
        self._begin()

    def run(self) -> Iterator[bool]:
        """Crawl, pausing after each commit for the caller to read `results`. The last is True."""
        try:
            with storage_errors(self._plan), suppress(Abandoned):
                yield from self._loop()
                yield from self._wind_down()
        except CrawlError as error:
            self._error = str(error)
        self._leave_downloads()
        try:
            with storage_errors(self._plan):
                self._finish()
        except CrawlError as error:
            self._error = self._error or str(error)
        yield True

    def interrupt(self) -> None:
        """Make `run` end soon, with all that is done committed. Safe in a signal handler."""
        self._is_interrupted = True
        if self._space.segments:
            self._space.segments.is_interrupted = True
        self._fetcher.wake()

    def results(self, output: Output) -> Results:
        return Results(self._state, output)

    def note_written(self, name: str, sha256: str) -> None:
        """Remember a result file that the caller wrote, to tell it later from a user's edit."""
        with storage_errors(self._plan):
            written = self._state.recall("written") or {}
            earlier = [digest for digest in written.get(name, []) if digest != sha256]
            self._state.note("written", written | {name: [*earlier[-_VERSIONS_KNOWN:], sha256]})

    def has_written(self, name: str, sha256: str) -> bool:
        return sha256 in (self._state.recall("written") or {}).get(name, [])

    def summary(self) -> Summary:
        with storage_errors(self._plan):
            census = Census.of(self._state.frontier)
        now, meter = perf_counter(), self._meter
        budget = self._budget.ended_by(now)
        return Summary(
            census,
            self._scope.roots,
            meter.requests,
            self._budget.bytes,
            now - meter.started_at,
            budget if census.queued or self._local.has_more else None,
            self._error,
        )

    @property
    def was_cut_short(self) -> bool:
        return self._is_interrupted or self.summary().exit_code is ExitCode.STOPPED

    @property
    def has_room(self) -> bool:
        backlog = len(self._pool) + len(self._committer)
        is_behind = backlog >= _BACKLOG or self._unpublished >= _UNPUBLISHED
        return not (is_behind or self._pool.is_full or self._error)

    def deliver(self, outcome: Outcome) -> None:
        self._committer.add(outcome)
        if self._plan.job.halt_on_error and outcome.reason.verdict is Verdict.FAILED:
            cause = outcome.detail or outcome.reason.phrase
            self._error = self._error or f"--halt-on-error: {outcome.task.url} failed ({cause})"

    def deliver_with(self, outcome: Outcome, remains: Capture) -> None:
        """A URL has failed, and what there is of its last response goes into the archive."""
        assert self._recorder
        if isinstance(remains.body, bytes):
            self._recorder.record(remains, outcome.task)
            self.deliver(outcome)
        else:
            verdict = Problem(outcome.reason, outcome.detail)
            self._pool.submit(outcome.task, remains._replace(verdict=verdict))

    @property
    def _can_commit(self) -> bool:
        return self._committer.is_ready(0 if self._is_stopping else len(self._pool))

    @property
    def _unpublished(self) -> int:
        return len(self._space.shelf.publisher) if self._space.shelf else 0

    @property
    def _has_unsaved(self) -> bool:
        return bool(self._pool or self._committer or self._unpublished)

    def _loop(self) -> Iterator[bool]:
        next_tick = 0.0
        while not (self._is_interrupted or self._error):
            now = perf_counter()
            if now >= self._budget.deadline:
                return
            if now >= next_tick:
                next_tick = now + _TICK
                self._tick(now)
            has_committed = self._advance()
            if has_committed:
                yield False
            due = self._scheduler.dispatch()
            if self._local.has_more and self.has_room and not self._budget.spent:
                self._meter.queued += self._local.feed(self._budget)
            elif self._scheduler.is_idle and not self._has_unsaved:
                if not self._pass.must_replay:
                    return
                self._pass.replay_some()
                self._announce()
            else:
                self._fetcher.poll(0.0 if self._can_commit else min(due, next_tick))

    def _advance(self) -> bool:
        """Move what has finished one stage on. True if anything was committed."""
        for exchange in self._scheduler.ended():
            self._meter.ended(exchange)
            (exchange.errand.caller or self._answers).take(exchange, perf_counter())
        for outcome in self._pool.collect():
            self.deliver(outcome)
        committed = self._committer.commit() if self._can_commit else []
        if self._space.shelf:
            is_last = not (self._pool or self._committer) and (
                self._scheduler.is_idle or self._is_stopping
            )
            self._space.shelf.publisher.step(self._fetcher.wake, hurry=is_last)
        if committed:
            self._meter.committed(committed)
            self._announce()
        return bool(committed)

    def _wind_down(self) -> Iterator[bool]:
        """Give what has been fetched a moment to be committed."""
        deadline, self._is_stopping = perf_counter() + _WIND_DOWN, True
        self._leave_downloads()
        while True:
            if self._advance():
                yield False
            is_urgent = self._is_interrupted and perf_counter() > deadline
            if is_urgent or not self._has_unsaved:
                return
            self._fetcher.poll(perf_counter() + 0.01)

    def _leave_downloads(self) -> None:
        self._fetcher.drop_all()
        self._pool.leave()
        while self._scheduler.active:
            exchange, _ = self._scheduler.active.popitem()
            if isinstance(exchange, Download):
                # On a full disk, the part that did fit is still good.
                with suppress(OSError):
                    exchange.abandon()

    def _tick(self, now: float) -> None:
        for exchange in self._scheduler.active:
            if isinstance(exchange, Download) and now - exchange.started_at > _TICK:
                exchange.checkpoint()
        if now - self._noted_at > 30:
            self._noted_at = now
            self._state.note("active_at", time.time())
        if self._guard.is_open and not self._knows_private:
            self._knows_private = True
            self._state.note("seed_is_private", True)
        self._meter.report(self._scheduler, self._budget, now)

    def _announce(self) -> None:
        for (origin, rank), count in self._discovery.queued.items():
            self._scheduler.announce(origin, rank, count)
            self._meter.queued += count
        self._discovery.queued.clear()

    def _begin(self) -> None:
        self._pass.begin(self._space.shape)
        self._guard.is_open |= bool(self._state.recall("seed_is_private"))
        self._meter.count_earlier_runs()
        self._announce()
        self._pass.introduce(self._observer, self._meter.done, self._meter.queued)
        self._meter.open_logbook(self._state, self._plan, self._scope.roots)

    def _finish(self) -> None:
        is_finished = finish_outputs(
            self._plan,
            self._space,
            self._observer,
            is_crawled=not (self._error or self._has_unsaved or self._state.frontier.queues()),
            must_stop=lambda: self._is_interrupted or bool(self._error),
        )
        self._pass.end(is_finished=is_finished)
        self._state.note("active_at", time.time())
        now = perf_counter()
        budget = self._budget.ended_by(now)
        cause = "error" if self._error else "interrupt" if self._is_interrupted else budget
        self._meter.close_logbook(cause or "end", now)
        if is_finished and not self._meter.failed:
            self._space.staging.clear()
