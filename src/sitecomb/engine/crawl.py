"""Runs a job: it builds the engine's parts, plugs the features in, and drives the writers.

Everything runs on the calling thread. It installs no signal handler: call `interrupt`.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sitecomb.common.errors import Abandoned, CrawlError, StorageError
from sitecomb.common.model import ExitCode, TaskKind
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.config.job import Job
from sitecomb.engine.commit.committer import Backlog, Committer
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.fetch.download import Downloads
from sitecomb.engine.fetch.issuers import IssuerHandler
from sitecomb.engine.fetch.pages import PageHandler, SecondRequestHandler, VisitorHandler
from sitecomb.engine.fetch.probes import CookieRestorer, ProbeHandler
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.fetch.revalidation import Revalidator
from sitecomb.engine.fetch.robots import CanaryHandler, RobotsHandler
from sitecomb.engine.loop import Loop, Source
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Ending, Output, OutputSummary, Writer
from sitecomb.engine.output.result_files import Sink, check_writable, file_sink
from sitecomb.engine.output.results import Results
from sitecomb.engine.parse.pool import Parsers, Pool
from sitecomb.engine.passes import Pass
from sitecomb.engine.policy import named_pages, session_ids
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.tasks import ContentRule, TaskPolicy
from sitecomb.engine.schedule.budget import Budget, Stop
from sitecomb.engine.schedule.scheduler import CANARY, ROBOTS, Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.engine.summary import Summary
from sitecomb.engine.workspace import Workspace, storage_errors
from sitecomb.features.languages import LanguageRule
from sitecomb.features.logged_in.guard import ButtonGuard
from sitecomb.features.sitemaps import tasks as sitemaps
from sitecomb.jobs.registry import targets_of
from sitecomb.net.fetcher import Fetcher
from sitecomb.net.guard import AddressGuard
from sitecomb.outputs.check.handler import CheckHandler
from sitecomb.outputs.check.policy import LinkCheckPolicy
from sitecomb.outputs.mirror.dry_run.backend import DryRunBackend, DryRunHandler
from sitecomb.outputs.mirror.sync.adoption import Adoption
from sitecomb.outputs.mirror.sync.handler import SyncHandler
from sitecomb.outputs.mirror.sync.listings import Listings
from sitecomb.refresh import gone
from sitecomb.refresh.dead_ends import fail_dead_ends
from sitecomb.refresh.second_requests import SECOND_REQUESTS, SecondRequestPolicy
from sitecomb.rules.actions import stand_in
from sitecomb.rules.scope import Scope
from sitecomb.store import parking
from sitecomb.store.database import LeaseLost, require_postgres

_TRIES_TO_REJOIN = 120


def make_plan(job: Job, outputs: Sequence[Output]) -> Plan:
    """Choose a policy for each kind of task, with the rules that the job turns on."""
    rule = LanguageRule(job) if job.language else ContentRule()
    checks_links = any(output.checks_links for output in outputs)
    pages = (LinkCheckPolicy if checks_links else PagePolicy)(job, outputs, rule)
    kinds: list[TaskPolicy] = [session_ids.ProbePolicy(pages), gone.UnlinkedPolicy()]
    kinds += [named_pages.MenuPolicy(pages), session_ids.ResamplePolicy(pages)]
    kinds += [sitemaps.SitemapPolicy(pages)] if job.reads_sitemaps else []
    second = [SecondRequestPolicy(kind) for kind in SECOND_REQUESTS]
    plan = Plan(job, outputs, pages, [*kinds, *second])
    for policy in second:
        policy.plan = plan
    return plan


@contextmanager
def open_crawl(
    job: Job,
    outputs: Sequence[Output],
    observer: Observer,
    *,
    leader: str | None = None,
    on_opening: Callable[[Callable[[], None]], None] = lambda _interrupt: None,
) -> Iterator["Crawl"]:
    """Open a crawl, and end its pass when the caller is done with the results.

    `leader` is for a worker on Ray. `on_opening` is given the way to interrupt the crawl at once,
    as joining a shared crawl can be slow.
    """
    for target in () if leader else targets_of(outputs):
        check_writable(target)
    plan, stop = make_plan(job, outputs), Stop()
    on_opening(lambda: setattr(stop, "is_interrupted", True))
    with storage_errors(plan), ExitStack() as stack:
        crawl = Crawl(plan, observer, stop, stack, leader)
        yield crawl
        crawl.conclude()


def work_for(leader: str, job: Job, outputs: Sequence[Output]) -> tuple[str | None, str | None]:
    """Crawl as a worker on Ray, and return the error and the budget at which it stopped."""
    with open_crawl(job, outputs, Observer(), leader=leader) as crawl:
        for _ in crawl.steps():
            pass
        return crawl.error, crawl.stats.budget.ended_by(time.perf_counter())


class Crawl:
    """Lets a caller run a crawl, interrupt it, and read its results and summary."""

    def __init__(
        self, plan: Plan, observer: Observer, stop: Stop, stack: ExitStack, leader: str | None
    ) -> None:
        self.plan, self._observer, self._stop = plan, observer, stop
        budget = Budget(plan.job, time.perf_counter())
        self._backend = self._open_backend(stack, leader)
        self.state = self._backend.state
        if any(output.has_large_rows for output in plan.outputs):
            self.state.db.make_room_for_sorts()  # The smaller cache, from the start.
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
        name_of = session_ids.SessionIds(self.state).name_of
        return Results(self.plan.job, self.state, output.name, self._observer, name_of)

    def summary(self) -> Summary:
        """Sum up the pass so far, and the cost of this run."""
        budget = self.stats.budget.ended_by(time.perf_counter())
        return self.stats.summary(
            self._coordinator.current_pass.roots,
            budget if budget and self._loop.has_work_left else None,
            self.error,
            waits_for_a_site=self._waits_for_a_site,
        )

    @property
    def error(self) -> str | None:
        """This is why the crawl had to stop, if it did."""
        return self._stop.error

    def _open_backend(self, stack: ExitStack, leader: str | None) -> Backend:
        if self.plan.is_dry:
            return DryRunBackend(self.plan, stack)
        if not isinstance(self.plan.job.state, DatabaseUrl):
            return Backend(self.plan, stack)
        require_postgres()
        from sitecomb.features.cluster.backend import ClusterBackend

        return ClusterBackend(self.plan, self._observer, self._stop, stack, leader, work_for)

    def _join(self) -> None:
        self._build(self._session.enter_context(self._backend.join()))
        self._coordinator.begin()
        self._backend.has_begun()

    def _build(self, workspace: Workspace) -> None:
        """Make one worker's parts, from the bottom up. Each is given only parts made before it."""
        plan, state, observer, stack = self.plan, self.state, self._observer, self._session
        job, staging, storages = plan.job, workspace.staging, workspace.storages
        # A folder on this machine is no more public than a seed on it.
        allow_private = job.allow_private or bool(job.paths)
        scope, guard = Scope(job), AddressGuard(job.seeds, allow_private=allow_private)
        fetcher = Fetcher(job, guard, transcribes=any(o.keeps_exchanges for o in plan.outputs))
        stack.callback(fetcher.close)
        discovery = Discovery(plan, state, scope, observer)
        committer = self._committer = Committer(state, staging, storages, discovery)
        recorder = Recorder(plan, storages, staging, committer.add_write)
        boundary, budget = discovery.boundary, self.stats.budget
        scheduler = Scheduler(
            job, state, fetcher, boundary, budget, observer, was_just_used=workspace.was_just_used
        )
        stack.callback(scheduler.close)
        parsers: Parsers = stack.enter_context(closing(Pool(plan, staging.folder, fetcher.wake)))
        folder = plan.pages.folder if isinstance(plan.pages, LinkCheckPolicy) else None
        if job.render and (folder or not (job.paths or job.ray)):
            from sitecomb.features.render.renderer import Renderer
            from sitecomb.outputs.check.folder_host import reply_from

            local = partial(reply_from, folder, state.frontier) if folder else None
            renderer = Renderer(
                plan, parsers, scope, scheduler, recorder, self.stats, fetcher.wake, local
            )
            parsers = stack.enter_context(closing(renderer))
        backlog = Backlog(plan, parsers, committer, storages.values(), self._stop, state)

        probes = ProbeHandler(job, scheduler)
        cookies = CookieRestorer(state, scheduler, probes)
        revalidator = Revalidator(plan, state, storages)
        basics = plan, scheduler, Downloads(plan, staging, budget, revalidator, recorder), backlog
        scheduler.on_new_origin = cookies.prepare
        pages = PageHandler(*basics, scope, recorder, cookies)
        # An archive holds only what the server has really answered.
        if any(output.syncs for output in plan.outputs) and not recorder:
            pages = (DryRunHandler if plan.is_dry else SyncHandler)(
                *(*basics, scope, recorder, cookies),
                state=state,
                revalidator=revalidator,
                listings=Listings(plan, state, observer),
                adoption=Adoption(storages.values()),
            )
        questions = PageHandler(*basics, scope, recorder, cookies, counts_as_page=False)
        scheduler.handlers = {
            "": pages,
            **dict.fromkeys(
                (TaskKind.PROBE, TaskKind.RESAMPLE, TaskKind.UNLINKED, TaskKind.MENU), questions
            ),
            TaskKind.AGAIN: SecondRequestHandler(
                *basics, scope, recorder, cookies, counts_as_page=False
            ),
            TaskKind.AS_VISITOR: VisitorHandler(
                *basics, scope, recorder, cookies, counts_as_page=False
            ),
            TaskKind.SITEMAP: sitemaps.SitemapHandler(*basics, boundary),
            ROBOTS: RobotsHandler(job, state, scheduler, boundary, recorder, observer),
            CANARY: CanaryHandler(job, scheduler),
        }
        if checks_links := isinstance(plan.pages, LinkCheckPolicy):
            checks = CheckHandler(*basics, scope, recorder, cookies, state=state)
            scheduler.handlers[""], scheduler.patience = checks, checks.patience
            committer.on_record = checks.commit
        scheduler.interceptors.append(IssuerHandler(job, scheduler, boundary, fetcher.trust))
        scheduler.guard = ButtonGuard(plan, state, backlog) if job.logins else None
        if form := job.logins.form:
            from sitecomb.features.login.session import Session

            session = Session(job, form, state, scheduler, self._stop, observer)
            scheduler.interceptors.append(stack.enter_context(closing(session)))

        source: Source | None = None
        if job.paths:
            from sitecomb.features.local.source import BuildFolder, LocalFiles

            kind = BuildFolder if checks_links else LocalFiles
            source = kind(plan, state, parsers.submit, backlog.deliver)
        current_pass = Pass(plan, state, scope, guard, discovery, observer, storages.values())
        self._coordinator = self._backend.coordinator(
            current_pass, scheduler, committer, self.stats
        )
        self._loop = Loop(
            self._coordinator, fetcher, backlog, committer, source, self._stop, job.connections
        )
        stack.callback(self._loop.close)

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
            name_of = session_ids.SessionIds(self.state).name_of
            stops = stop.__bool__, lambda: stop.is_interrupted
            ending = Ending(
                is_crawled, is_whole, *stops, self._observer, lambda url: name_of(stand_in(url))
            )
            done = [storage.finish(ending) for storage in workspace.storages.values()]
            self._is_finished, self.is_finisher = is_crawled and all(done), True
            self._is_whole = is_whole and not stop
            if self._is_finished and not parking.has_any(self.state):
                self._committer.holding.clear()
                if not self.stats.failed:
                    workspace.staging.clear()
        self.stats.close_log("error" if stop.error else "interrupt" if stop else None)

    def _is_whole_beside(self, output: Output, earlier: Path, draft: Path) -> bool:
        """Whether the draft may take the place of the file that an earlier run wrote."""
        if self._is_whole and fail_dead_ends(self.plan.job, self.state, output, earlier, draft):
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
