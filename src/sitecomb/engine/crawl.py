"""One run of a job, as its caller holds it. `engine.loop` does the work.

Everything runs on the calling thread. It installs no signal handler: call `interrupt`.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from sitecomb.config.cluster import DatabaseUrl
from sitecomb.config.job import Job
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.loop import Loop, Run
from sitecomb.engine.parse import redaction
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.stats import RunStats
from sitecomb.engine.summary import ExitCode, PassTotals, Summary
from sitecomb.engine.workspace import storage_errors
from sitecomb.errors import CrawlError, StorageError
from sitecomb.observer import Observer
from sitecomb.outputs.archive.segments import Abandoned
from sitecomb.outputs.base import Output
from sitecomb.outputs.results import Results
from sitecomb.store.database import LeaseLost, require_postgres

_TRIES_TO_REJOIN = 120


@contextmanager
def open_crawl(
    job: Job,
    outputs: Sequence[Output],
    observer: Observer,
    *,
    leader: str | None = None,
    on_opening: Callable[[Callable[[], None]], None] = lambda _interrupt: None,
) -> Iterator["Crawl"]:
    """`leader` is for a worker that was sent for: see `engine.cluster.ray_workers`.

    `on_opening` is given the way to interrupt it at once, as joining a shared crawl can be slow.
    """
    plan = Plan(job, outputs)
    run = Run(plan, observer, Budget(job, time.perf_counter()))
    on_opening(lambda: setattr(run, "is_interrupted", True))
    with storage_errors(plan), ExitStack() as stack:
        crawl = Crawl(run, stack, leader)
        yield crawl
        crawl.conclude()


class Crawl:
    def __init__(self, run: Run, stack: ExitStack, leader: str | None) -> None:
        self._run, self.plan = run, run.plan
        self._station = _station(run, stack, leader)
        self.state = self._station.state
        self._stats = RunStats(run.plan.job, self.state.frontier, run.observer, time.perf_counter())
        self._posting = stack.enter_context(ExitStack())
        try:
            self._enter()
        except LeaseLost as cause:
            if not self._enter_again(cause):
                raise CrawlError(run.error or str(cause)) from None

    def run(self) -> Iterator[bool]:
        """Crawl, pausing after each commit for the caller to read `results`. The last is True."""
        while True:
            try:
                with self._noting_errors(), suppress(Abandoned):
                    yield from self._loop.crawl()
                with self._noting_errors():
                    self._loop.finish()
                break
            except LeaseLost as cause:
                if not self._enter_again(cause):
                    break
        yield True

    def conclude(self) -> None:
        """End the pass, once the caller has written all that it makes of the results.

        Until then it is unfinished, so after a kill or a failure here, the next run resumes it
        and writes them again, at the cost of no request.
        """
        if self.is_finisher:
            with suppress(StorageError), storage_errors(self.plan):
                self._loop.conclude()

    def leave_unfinished(self) -> None:
        """The caller has not dealt with every result, so the next run must give them again."""
        self._run.is_finished = False

    def interrupt(self) -> None:
        """Make `run` end soon, with all that is done committed. Safe in a signal handler."""
        self._run.is_interrupted = True
        self._loop.interrupt()

    def results(self, output: Output) -> Results:
        return Results(self.state, output)

    def summary(self) -> Summary:
        totals = PassTotals.of(self.state)
        now, stats, budget = time.perf_counter(), self._stats, self._run.budget
        return Summary(
            totals,
            self._loop.scope.roots,
            stats.requests + stats.requests_elsewhere,
            budget.bytes + stats.bytes_elsewhere,
            now - stats.started_at,
            self.ended_by_budget if self._loop.has_work_left else None,
            self.error,
            self._run.waits_for_a_site,
            tuple(self.plan.job.logins.means),
            tuple(redaction.stored_with_secrets(self.state) if self._has_secrets else ()),
        )

    @property
    def _has_secrets(self) -> bool:
        return bool(self.plan.job.logins or self.plan.job.logins.secrets)

    @property
    def error(self) -> str | None:
        """Why it had to stop, if it did."""
        return self._run.error

    @property
    def ended_by_budget(self) -> str | None:
        """The option that allows no more, if one does."""
        return self._run.budget.ended_by(time.perf_counter())

    @property
    def is_whole(self) -> bool:
        """Whether its results may take the place of an earlier pass's."""
        if self._run.is_interrupted or self._loop.has_work_left:
            return False
        is_stopped = self.summary().exit_code is ExitCode.STOPPED
        return not (is_stopped or self._loop.current_pass.may_lack_results())

    @property
    def is_finisher(self) -> bool:
        """Whether it has finished the outputs. In a shared crawl, only one worker does."""
        return self._run.is_finisher

    def _enter(self) -> None:
        posting = self._posting.enter_context(self._station.enter())
        self._loop = self._posting.enter_context(closing(Loop(self._run, self._stats, posting)))
        self._loop.begin()
        self._station.has_begun()

    def _enter_again(self, cause: LeaseLost) -> bool:
        """As a new worker. What the old one had not committed is still in the frontier."""
        run = self._run
        run.is_finisher = False
        if not run.is_interrupted:
            run.observer.note(f"{cause}; joining again")
        for _ in range(_TRIES_TO_REJOIN):
            if run.is_interrupted or run.error:
                return False
            try:
                with self._noting_errors():
                    self._posting.close()
                    self._enter()
                    return True
            except LeaseLost as again:
                cause = again
                time.sleep(0.5)
        run.error = str(cause)
        return False

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            with storage_errors(self.plan):
                yield
        except CrawlError as error:
            if self._station.has_lost_lease(error):
                raise error if isinstance(error, LeaseLost) else LeaseLost.by_the_others() from None
            self._run.error = self._run.error or str(error)


def _station(run: Run, stack: ExitStack, leader: str | None) -> Backend:
    if not isinstance(run.plan.job.state, DatabaseUrl):
        return Backend(run.plan, stack)
    require_postgres()
    from sitecomb.engine.cluster.backend import ClusterBackend

    return ClusterBackend(run.plan, run.observer, stack, lambda: run.is_interrupted, leader)
