"""One run of a job, as its caller holds it. `engine.loop` does the work.

Everything runs on the calling thread. It installs no signal handler: call `interrupt`.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from sitecomb.cluster_options import DatabaseUrl
from sitecomb.engine import secrecy
from sitecomb.engine.budget import Budget
from sitecomb.engine.loop import Loop
from sitecomb.engine.meter import Meter
from sitecomb.engine.observer import Observer
from sitecomb.engine.plan import Plan
from sitecomb.engine.results import Results
from sitecomb.engine.run import Run
from sitecomb.engine.station import Station
from sitecomb.engine.summary import Census, ExitCode, Summary
from sitecomb.engine.workspace import storage_errors
from sitecomb.errors import CrawlError, StorageError
from sitecomb.job import Job
from sitecomb.outputs.base import Output
from sitecomb.store.database import Severed, require_postgres
from sitecomb.store.segments import Abandoned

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
    """`leader` is for a worker that was sent for: see `engine.cluster.fleet`.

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
        self._meter = Meter(run.plan.job, self.state.frontier, run.observer, time.perf_counter())
        self._posting = stack.enter_context(ExitStack())
        try:
            self._enter()
        except Severed as cause:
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
            except Severed as cause:
                if not self._enter_again(cause):
                    break
        yield True

    def conclude(self) -> None:
        """End the pass, once the caller has written all that it makes of the results.

        Until then it is unfinished, so after a kill or a failure here, the next run resumes it
        and writes them again, at the cost of no request.
        """
        if self.had_last_word:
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
        census = Census.of(self.state)
        now, meter, budget = time.perf_counter(), self._meter, self._run.budget
        return Summary(
            census,
            self._loop.scope.roots,
            meter.requests + meter.requests_elsewhere,
            budget.bytes + meter.bytes_elsewhere,
            now - meter.started_at,
            self.ended_by_budget if self._loop.has_work_left else None,
            self.error,
            self._run.waits_for_a_site,
            tuple(self.plan.job.logins.means),
            tuple(secrecy.stored_with_secrets(self.state) if self._has_secrets else ()),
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
    def had_last_word(self) -> bool:
        """Whether it has finished the outputs. In a shared crawl, only one worker does."""
        return self._run.had_last_word

    def _enter(self) -> None:
        posting = self._posting.enter_context(self._station.enter())
        self._loop = self._posting.enter_context(closing(Loop(self._run, self._meter, posting)))
        self._loop.begin()
        self._station.has_begun()

    def _enter_again(self, cause: Severed) -> bool:
        """As a new worker. What the old one had not committed is still in the frontier."""
        run = self._run
        run.had_last_word = False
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
            except Severed as again:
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
            if self._station.is_severed_by(error):
                raise error if isinstance(error, Severed) else Severed.by_the_others() from None
            self._run.error = self._run.error or str(error)


def _station(run: Run, stack: ExitStack, leader: str | None) -> Station:
    if not isinstance(run.plan.job.state, DatabaseUrl):
        return Station(run.plan, stack)
    require_postgres()
    from sitecomb.engine.cluster.station import Cluster

    return Cluster(run.plan, run.observer, stack, lambda: run.is_interrupted, leader)
