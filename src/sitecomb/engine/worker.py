"""Builds the parts that do the crawling. Features then add to them, before the loop starts."""

from contextlib import ExitStack, closing

from sitecomb.common.model import TaskKind
from sitecomb.engine.commit.committer import Backlog, Committer
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.fetch.download import Downloads
from sitecomb.engine.fetch.issuers import IssuerHandler
from sitecomb.engine.fetch.pages import PageHandler
from sitecomb.engine.fetch.probes import CookieRestorer, ProbeHandler
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.fetch.revalidation import Revalidator
from sitecomb.engine.fetch.robots import CanaryHandler, RobotsHandler
from sitecomb.engine.loop import Feeder, Loop
from sitecomb.engine.parse.pool import Pool
from sitecomb.engine.passes import Pass
from sitecomb.engine.schedule.budget import Stop
from sitecomb.engine.schedule.scheduler import CANARY, ROBOTS, Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.net.fetcher import Fetcher
from sitecomb.net.guard import AddressGuard
from sitecomb.rules.scope import Scope


class Worker:
    """Holds the parts of one worker. A crawl has several workers only in a cluster.

    A feature can add to these:

    - `page_handlers[kind].hooks`, to take part in a fetch or to spare it;
    - `scheduler.handlers`, `.interceptors` and `.guards`, for other requests and for all of them;
    - `backlog.before_parsing`, `backlog.on_outcome` and `committer.on_record`, to see each URL;
    - `end_of_pass` and `current_pass.listeners`, to act when a pass ends or begins;
    - `backlog.parsers`, which it may wrap, and `feeder`, for bodies that need no request.
    """

    def __init__(self, backend: Backend, stats: RunStats, stop: Stop, stack: ExitStack) -> None:
        """Join the crawl, and make each part from those before it. `stack` closes them."""
        self.stats, self.stop, self.stack = stats, stop, stack
        self.workspace = workspace = stack.enter_context(backend.join())
        self.plan, self.state, self.observer = workspace.plan, workspace.state, stats.observer
        plan, state, observer, job = self.plan, self.state, self.observer, self.plan.job
        staging, storages = workspace.staging, workspace.storages

        guard = AddressGuard.of(job)
        self.scope = Scope(job)
        self.fetcher = Fetcher(job, guard, transcribes=plan.keeps_exchanges)
        stack.callback(self.fetcher.close)
        discovery = Discovery(plan, state, self.scope, observer)
        self.boundary = discovery.boundary
        self.committer = Committer(state, staging, storages, discovery)
        self.recorder = Recorder(plan, storages, staging, self.committer.add_write)
        self.scheduler = Scheduler(
            *(job, state, self.fetcher, self.boundary, stats.budget, observer),
            was_just_used=workspace.was_just_used,
        )
        stack.callback(self.scheduler.close)
        pool = stack.enter_context(closing(Pool(plan, staging.folder, self.fetcher.wake)))
        self.backlog = Backlog(plan, pool, self.committer, storages.values(), stop)
        self.revalidator = Revalidator(plan, state, storages)
        self.downloads = Downloads(plan, staging, stats.budget, self.revalidator, self.recorder)
        self._add_handlers()

        self.current_pass = Pass(plan, state, self.scope, guard, discovery, observer)
        self.coordinator = backend.coordinator(
            self.current_pass, self.scheduler, self.committer, stats
        )
        self.end_of_pass = self.coordinator.end_of_pass
        self.feeder: Feeder | None = None

    def make_loop(self) -> Loop:
        """Return the loop that runs the parts, once the features have added theirs."""
        parts = self.coordinator, self.fetcher, self.backlog, self.committer, self.feeder
        loop = Loop(*parts, self.stop, self.plan.job.connections)
        self.stack.callback(loop.close)
        return loop

    def _add_handlers(self) -> None:
        job, state, scheduler = self.plan.job, self.state, self.scheduler
        cookies = CookieRestorer(state, scheduler, ProbeHandler(job, scheduler))
        scheduler.on_new_origin = cookies.prepare
        parts = self.plan, scheduler, self.downloads, self.backlog, self.scope, self.recorder
        self.page_handlers = {
            kind: PageHandler(*parts, cookies, counts_as_page=kind is TaskKind.PAGE)
            for kind in self.plan.policies
        }
        scheduler.handlers.update(self.page_handlers.items())
        scheduler.handlers[ROBOTS] = RobotsHandler(
            job, state, scheduler, self.boundary, self.recorder, self.observer
        )
        scheduler.handlers[CANARY] = CanaryHandler(job, scheduler)
        issuers = IssuerHandler(job, scheduler, self.boundary, self.fetcher.trust)
        scheduler.interceptors.append(issuers)
