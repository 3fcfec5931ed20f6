"""Joins a shared crawl, again if need be, and leaves it."""

import dataclasses
import hashlib
import json
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.errors import CrawlError, StorageError
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.coordinator import Backend, Coordinator
from sitecomb.engine.observer import Observer
from sitecomb.engine.passes import Pass
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Stop
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.engine.workspace import Workspace, marks_of, own_folders, was_last_used_by
from sitecomb.features.cluster import recovery
from sitecomb.features.cluster.coordinator import ClusterCoordinator
from sitecomb.features.cluster.ray_workers import RayWork, RayWorkers
from sitecomb.store import notes, sqlite
from sitecomb.store.database import LeaseLost
from sitecomb.store.postgres import lease, schema
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.postgres.state import SharedState
from sitecomb.store.postgres.workers import Stage, WorkerRegistry

_ASK_EVERY = 0.1
_WORTH_A_NOTE = 2.0


class ClusterBackend(Backend):
    """Keeps the state in PostgreSQL, where each worker holds a lease."""

    state: SharedState

    def __init__(
        self,
        plan: Plan,
        observer: Observer,
        stop: Stop,
        stack: ExitStack,
        leader: str | None,
        work: RayWork,
    ) -> None:
        url = plan.job.state
        assert isinstance(url, DatabaseUrl)
        self._plan, self._observer, self._leader = plan, observer, leader
        self._url = url = dataclasses.replace(url, crawl=url.crawl or default_name(plan))
        self._db = db = stack.enter_context(closing(Connection(url, waits=bool(leader))))
        db.must_stop = lambda: stop.is_interrupted
        db.on_outage = lambda error: observer.note(f"{error}; waiting for it")
        self._ray_workers = (
            stack.enter_context(closing(RayWorkers(plan, observer, work))) if plan.job.ray else None
        )
        schema.prepare(db, url)
        scratch = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="sitecomb", ignore_cleanup_errors=True)
        )
        self.state = SharedState(db, Path(scratch))
        self._workers = WorkerRegistry(db)
        self._lease: lease.Lease | None = None
        self._pass: int | None = None

    @contextmanager
    def join(self) -> Iterator[Workspace]:
        if self._lease:
            self._lease.surrender()
        self._lease = own = lease.Lease(self._db, fetches=not self._ray_workers)
        self.state.worker = own.worker
        with ExitStack() as stack:
            stack.callback(self._leave, own)
            self._workspace = recovery.workspace_of(self._plan, self.state, own.worker)
            stack.callback(self._workspace.close)
            self._is_first = self._wait_for_admission()
            if self._is_first:
                self._open_the_crawl()
            for folder in own_folders(self._plan):
                stack.enter_context(sqlite.locked(folder, shared=True))
            self._workspace.open()
            yield self._workspace

    def coordinator(
        self, current_pass: Pass, scheduler: Scheduler, committer: Committer, stats: RunStats
    ) -> Coordinator:
        assert self._lease
        return ClusterCoordinator(
            self._workspace,
            current_pass,
            scheduler,
            committer,
            stats,
            lease=self._lease,
            is_first=self._is_first,
            ray_workers=self._ray_workers,
            leader=self._leader,
        )

    def has_begun(self) -> None:
        if self._pass is None and self._ray_workers:
            self._ray_workers.launch()
        self._pass = self.state.get(notes.PASS)

    def has_lost_lease(self, error: CrawlError) -> bool:
        """Ask the database too, as a worker may find its files gone before it hears of that."""
        if isinstance(error, LeaseLost) or not isinstance(error, StorageError):
            return isinstance(error, LeaseLost)
        with suppress(StorageError):
            return self._workers.has_lapsed(self.state.worker)
        return False

    def _wait_for_admission(self) -> bool:
        """Wait to join, and say whether this worker is the first, which begins the pass alone."""
        asked_at, has_said = time.monotonic(), False
        while True:
            with self.state.transaction():
                # A worker that has just been killed still looks alive for a while.
                stage = self._admission(is_patient=time.monotonic() < asked_at + lease.SECONDS + 2)
                if stage:
                    self._workers.move(self.state.worker, stage)
                    return stage is Stage.OPENING
            if self._db.must_stop():
                raise LeaseLost("interrupted while waiting for the other workers")
            if not has_said and time.monotonic() > asked_at + _WORTH_A_NOTE:
                has_said = True
                self._observer.note(f"waiting for the other workers in {self._url}")
            time.sleep(_ASK_EVERY)

    def _admission(self, *, is_patient: bool) -> Stage | None:
        state = self.state
        stages = {w.stage for w in self._workers.everyone() if w.is_alive} - {Stage.WAITING}
        if stages & {Stage.OPENING, Stage.FINISHING}:
            return None
        if self._pass is not None and state.get(notes.PASS) != self._pass:
            raise CrawlError("the crawl has ended without this worker, and another has begun")
        # Whoever comes back, or was sent for, must not start a refresh.
        if self._pass is None and not self._leader:
            if not stages:
                return Stage.OPENING
            if stages == {Stage.LEAVING} or state.get(notes.IS_FINISHED):
                return None
        if state.get(notes.CONFIG_HASH) == self._workspace.config_hash:
            return Stage.CRAWLING
        if is_patient and not self._leader:
            return None
        if state.get(notes.SHARED_FOLDERS) != marks_of(self._plan):
            raise CrawlError(
                f"this worker does not see the output folder of the others in {self._url}; "
                "mount one folder on every machine, and give it as --output"
            )
        raise CrawlError(
            f"the workers in {self._url} are running a different job; give the same command, "
            "or end the URL with ?crawl=NAME for a crawl of its own"
        )

    def _open_the_crawl(self) -> None:
        plan, state = self._plan, self.state
        for folder in own_folders(plan):
            if not was_last_used_by(state, folder):
                # Only to see that no other crawl is at work there.
                with sqlite.locked(folder):
                    pass
        with state.transaction():
            state.set(notes.SHARED_FOLDERS, marks_of(plan))
            dead = [worker.id for worker in self._workers.everyone() if not worker.is_alive]
            self._workspace.take_up([recovery.workspace_of(plan, state, w) for w in dead])

    def _leave(self, own: lease.Lease) -> None:
        """Recover this worker's hosts and files. What it cannot put right, the others will."""
        try:
            with suppress(StorageError, OSError):
                with self.state.transaction():
                    workspace = recovery.recover(self._plan, self.state, own.worker)
                workspace.seal()
                recovery.remove_worker(self.state, workspace)
        finally:
            own.drop()
        with suppress(StorageError):
            own.surrender()


def default_name(plan: Plan) -> str:
    """Name the crawl alike on every machine, and through any change of options."""
    seeds = sorted(plan.job.seeds)
    what = json.dumps([seeds, sorted(output.name for output in plan.outputs)])
    host = re.sub("[^a-z0-9]", "_", urls.host(seeds[0]))[:30]
    return f"{host}_{hashlib.sha256(what.encode()).hexdigest()[:8]}"
