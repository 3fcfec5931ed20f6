"""Runs a job: it makes the plan, opens the state, plugs the features in and drives the writers.

Everything runs on the calling thread. It installs no signal handler: call `interrupt`.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from sitecomb.common.errors import Abandoned, CrawlError, StorageError
from sitecomb.common.model import ExitCode
from sitecomb.config.job import Job
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.feature import Feature, Opening
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Ending, Output, OutputSummary, Writer, targets_of
from sitecomb.engine.output.result_files import Sink, file_sink
from sitecomb.engine.output.results import Results
from sitecomb.engine.policy.named_pages import MenuPolicy
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.session_ids import ProbePolicy, ResamplePolicy, SessionIds
from sitecomb.engine.schedule.budget import Budget, Stop
from sitecomb.engine.stats import RunStats
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.engine.workspace import storage_errors
from sitecomb.store import parking
from sitecomb.store.database import LeaseLost

_TRIES_TO_REJOIN = 120


def make_plan(job: Job, outputs: Sequence[Output], features: Sequence[Feature]) -> Plan:
    """Choose a policy for each kind of task, and add the rules of these features."""
    brought = (feature.page_policy(job, outputs) for feature in features)
    pages = next(filter(None, brought), None) or PagePolicy(job, outputs)
    plan = Plan(pages)
    plan.add(ProbePolicy(pages), ResamplePolicy(pages), MenuPolicy(pages))
    for feature in features:
        feature.extend(plan)
    return plan


class Crawl:
    """Lets a caller run a crawl, interrupt it, and read its results and summary."""

    @classmethod
    @contextmanager
    def open(
        cls,
        job: Job,
        outputs: Sequence[Output],
        features: Sequence[Feature],
        observer: Observer,
        on_opening: Callable[[Callable[[], None]], None] = lambda _interrupt: None,
    ) -> Iterator["Crawl"]:
        """Open a crawl, and end its pass when the caller is done with the results.

        The outputs' own features come after these. `on_opening` is given the way to interrupt the
        crawl at once, as joining a shared crawl can be slow.
        """
        # Two outputs may bring the same feature, and one of it is enough.
        brought = {type(each): each for output in outputs for each in output.features()}
        all_features = [*features, *brought.values()]
        plan, stop = make_plan(job, outputs, all_features), Stop()
        on_opening(lambda: setattr(stop, "is_interrupted", True))
        with storage_errors(plan), ExitStack() as stack:
            crawl = cls(Opening(plan, features, observer, stop, stack), all_features)
            yield crawl
            crawl.conclude()

    def __init__(self, opening: Opening, features: Sequence[Feature]) -> None:
        plan, _, observer, stop, stack = opening
        self.plan, self._features, self._observer, self._stop = plan, features, observer, stop
        budget = Budget(plan.job, time.perf_counter())
        backends = (feature.backend(opening) for feature in features)
        self._backend = next(filter(None, backends), None) or Backend(plan, stack)
        self.state = self._backend.state
        self.stats = RunStats(plan, self.state, budget, observer)
        self.is_finisher = False  # it has finished the outputs; of a shared crawl's, only one does
        self._is_finished = self._is_whole = self._waits_for_a_site = False
        self._session = stack.enter_context(ExitStack())
        try:
            self._join()
        except LeaseLost as cause:
            if not self._join_again(cause):
                raise CrawlError(stop.error or str(cause)) from None

    def run(
        self,
        *,
        stream: Sink | None = None,
        may_replace: bool = True,
        writer_for: Callable[[Output, Results, Sink], Writer | None] = lambda *_: None,
        on_commit: Callable[[bool], None] = lambda _is_last: None,
    ) -> list[OutputSummary]:
        """Crawl, and write each output's rows to its file or else to `stream`.

        `writer_for` may give another writer than the output's own.
        """
        writers = []
        with ExitStack() as stack:
            for output in self.plan.outputs:
                sink, results = stream, self.results(output)
                for target in targets_of([output]):
                    judges = partial(self._is_whole_beside, output), lambda: self.is_finisher
                    opened = file_sink(
                        target,
                        self.state,
                        self._observer,
                        *judges,
                        output.entries,
                        may_replace=may_replace,
                    )
                    sink = stack.enter_context(opened)
                if sink:
                    writers.append(
                        writer_for(output, results, sink) or output.writer(results, sink)
                    )
            for is_last in self.steps():
                on_commit(is_last)
                for writer in writers:
                    writer.results.is_whole = self._is_whole
                    writer.step(is_last)
                    if writer.has_enough and not is_last:
                        self.interrupt()
        return [writer.summary() for writer in writers]

    def steps(self) -> Iterator[bool]:
        """Crawl, yielding False after each commit and True once the outputs are finished."""
        while True:
            try:
                with self._noting_errors(), suppress(Abandoned):
                    for _ in self._loop.run():
                        yield False
                with self._noting_errors():
                    self._finish()
                break
            except LeaseLost as cause:
                if not self._join_again(cause):
                    break
        yield True

    def conclude(self) -> None:
        """End the pass, once the caller has written all that it makes of the results.

        Until then it is unfinished, so after a kill or a failure here, the next run resumes it
        and writes them again, at the cost of no request.
        """
        if self.is_finisher:
            with suppress(StorageError), storage_errors(self.plan):
                self._coordinator.end(is_finished=self._is_finished)

    def leave_unfinished(self) -> None:
        """Have the next run give the results again, as the caller has not dealt with them all."""
        self._is_finished = False

    def interrupt(self) -> None:
        """End the run soon, with all that is done committed. It is safe in a signal handler."""
        self._stop.is_interrupted = True
        for storage in self._coordinator.workspace.storages.values():
            storage.interrupt()
        self._loop.wake()

    def results(self, output: Output) -> Results:
        """Return a reader of the output's committed rows."""
        name_of = SessionIds(self.state).name_of
        return Results(self.plan.job, self.state, output.name, self._observer, name_of)

    def summary(self) -> RunSummary:
        """Sum up the pass so far, and the cost of this run."""
        budget = self.stats.budget.ended_by(time.perf_counter())
        summary = self.stats.summary(
            self._coordinator.current_pass.roots,
            budget if budget and self._loop.has_work_left else None,
            self.error,
            waits_for_a_site=self._waits_for_a_site,
        )
        for feature in self._features:
            feature.sum_up(summary, self.plan, self.state)
        return summary

    @property
    def error(self) -> str | None:
        """This is why the crawl had to stop, if it did."""
        return self._stop.error

    def _join(self) -> None:
        """Become a worker of the crawl, with new parts, and begin or resume the pass."""
        worker = Worker(self._backend, self.stats, self._stop, self._session)
        for feature in self._features:
            feature.install(worker)
        self._coordinator, self._loop = worker.coordinator, worker.make_loop()
        self._coordinator.begin()
        self._backend.has_begun()

    def _finish(self) -> None:
        """Have the storages write what describes the whole, if this is the worker to do it."""
        stop, workspace = self._stop, self._coordinator.workspace
        self._loop.close()
        self.state.db.make_room_for_sorts()
        if self._coordinator.claim_finish(stop.error):
            current_pass = self._coordinator.current_pass
            self._waits_for_a_site = current_pass.waits_for_a_site()
            is_crawled = not (stop.error or self._waits_for_a_site or self._loop.has_work_left)
            if is_crawled:
                with self.state.transaction():
                    current_pass.compare()
            is_whole = is_crawled and not current_pass.may_lack_results()
            name_of, stand_in = SessionIds(self.state).name_of, self.plan.applications.stand_in
            stops = stop.__bool__, lambda: stop.is_interrupted
            known = is_crawled, is_whole, *stops, self._observer
            ending = Ending(*known, lambda url: name_of(stand_in(url) or url))
            done = [storage.finish(ending) for storage in workspace.storages.values()]
            self._is_finished, self.is_finisher = is_crawled and all(done), True
            self._is_whole = is_whole and not stop
            if self._is_finished and not parking.has_any(self.state):
                workspace.staging.holding.clear()
                if not self.stats.failed:
                    workspace.staging.clear()
        self.stats.close_log("error" if stop.error else "interrupt" if stop else None)

    def _is_whole_beside(self, output: Output, earlier: Path, draft: Path) -> bool:
        """Whether the draft may take the place of the file that an earlier run wrote."""
        listeners = self._coordinator.current_pass.listeners if self._is_whole else ()
        if any(each.doubts_result_file(output, earlier, draft) for each in listeners):
            self._is_whole = False
            with self.state.transaction():
                self._coordinator.current_pass.compare()
        return self._is_whole and self.summary().exit_code is not ExitCode.STOPPED

    def _join_again(self, cause: LeaseLost) -> bool:
        """Join as a new worker. What the old one had not committed is still in the frontier."""
        self.is_finisher = False
        if not self._stop.is_interrupted:
            self._observer.note(f"{cause}; joining again")
        for _ in range(_TRIES_TO_REJOIN):
            if self._stop:
                return False
            try:
                with self._noting_errors():
                    self._session.close()
                    self._join()
                    return True
            except LeaseLost as again:
                cause = again
                time.sleep(0.5)
        self._stop.error = str(cause)
        return False

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            with storage_errors(self.plan):
                yield
        except CrawlError as error:
            if self._backend.has_lost_lease(error):
                raise error if isinstance(error, LeaseLost) else LeaseLost.by_the_others() from None
            self._stop.error = self._stop.error or str(error)
