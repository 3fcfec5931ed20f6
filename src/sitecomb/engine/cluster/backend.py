"""Joining a shared crawl, again if need be, and leaving it."""

import dataclasses
import hashlib
import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sitecomb import urls
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.engine import workspace
from sitecomb.engine.cluster import recovery
from sitecomb.engine.cluster.coordinator import ClusterCoordinator, Seat
from sitecomb.engine.cluster.ray_workers import RayWorkers
from sitecomb.engine.coordinator import Backend, Posting
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.workspace import Stores, Workspace, config_hash_of, take_up_outputs
from sitecomb.errors import CrawlError, StorageError
from sitecomb.observer import Observer
from sitecomb.store import sqlite
from sitecomb.store.database import LeaseLost
from sitecomb.store.postgres import lease, schema
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.postgres.state import SharedState
from sitecomb.store.postgres.workers import Stage, WorkerRegistry

_ASK_EVERY = 0.1
_WORTH_A_NOTE = 2.0


class ClusterBackend(Backend):
    state: SharedState

    def __init__(
        self,
        plan: Plan,
        observer: Observer,
        stack: ExitStack,
        must_stop: Callable[[], bool],
        leader: str | None,
    ) -> None:
        url = plan.job.state
        assert isinstance(url, DatabaseUrl)
        self._plan, self._observer, self._leader = plan, observer, leader
        self._url = url = dataclasses.replace(url, crawl=url.crawl or default_name(plan))
        self._db = db = stack.enter_context(closing(Connection(url, waits=bool(leader))))
        db.must_stop = must_stop
        db.on_outage = lambda error: observer.note(f"{error}; waiting for it")
        self._ray_workers = (
            stack.enter_context(closing(RayWorkers(plan, observer))) if plan.job.ray else None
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
    def enter(self) -> Iterator[Posting]:
        if self._lease:
            self._lease.surrender()
        self._lease = own = lease.Lease(self._db, fetches=not self._ray_workers)
        self.state.worker = own.worker
        with ExitStack() as stack:
            stack.callback(self._leave, own)
            is_first = self._wait_to_be_let_in()
            stores = recovery.stores_of(self._plan, self.state, own.worker)
            if stores.segments:
                stack.enter_context(closing(stores.segments))
            if is_first:
                self._open_the_crawl(stores)
            for folder in workspace.own_folders(self._plan):
                stack.enter_context(sqlite.locked(folder, shared=True))
            stores.staging.open()
            space = Workspace(self.state, *stores[1:], self._shape(), was_just_used=False)
            seat = Seat(self.state, own, is_first, self._ray_workers, self._leader)
            yield Posting(space, partial(ClusterCoordinator, seat=seat))

    def has_begun(self) -> None:
        if self._pass is None and self._ray_workers:
            self._ray_workers.launch()
        self._pass = self.state.get("pass")

    def has_lost_lease(self, error: CrawlError) -> bool:
        """A worker that was given up may find its files gone before the database tells it."""
        if isinstance(error, LeaseLost) or not isinstance(error, StorageError):
            return isinstance(error, LeaseLost)
        with suppress(StorageError):
            return self._workers.has_lapsed(self.state.worker)
        return False

    def _wait_to_be_let_in(self) -> bool:
        """True for the first worker, which has the state to itself until it has begun the pass."""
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
        if self._pass is not None and state.get("pass") != self._pass:
            raise CrawlError("the crawl has ended without this worker, and another has begun")
        # Whoever comes back, or was sent for, must not start a refresh.
        if self._pass is None and not self._leader:
            if not stages:
                return Stage.OPENING
            if stages == {Stage.LEAVING} or state.get("finished"):
                return None
        if state.get("shape") == self._shape():
            return Stage.CRAWLING
        if is_patient and not self._leader:
            return None
        if state.get("folders") != workspace.marks_of(self._plan):
            raise CrawlError(
                f"this worker does not see the output folder of the others in {self._url}; "
                "mount one folder on every machine, and give it as --output"
            )
        raise CrawlError(
            f"the workers in {self._url} are running a different job; give the same command, "
            "or end the URL with ?crawl=NAME for a crawl of its own"
        )

    def _open_the_crawl(self, stores: Stores) -> None:
        plan, state = self._plan, self.state
        for folder in workspace.own_folders(plan):
            if not workspace.is_ours(folder, state):
                # Only to see that no other crawl is at work there.
                with sqlite.locked(folder):
                    pass
        with state.transaction():
            state.set("folders", workspace.marks_of(plan))
            dead = [worker.id for worker in self._workers.everyone() if not worker.is_alive]
            take_up_outputs(plan, state, stores, [recovery.stores_of(plan, state, w) for w in dead])

    def _shape(self) -> str:
        return config_hash_of(self._plan, workspace.marks_of(self._plan))

    def _leave(self, own: lease.Lease) -> None:
        """What it cannot put right itself, the others will."""
        try:
            with suppress(StorageError, OSError):
                with self.state.transaction():
                    stores = recovery.recover(self._plan, self.state, own.worker)
                if stores.segments:
                    stores.segments.seal_all()
                recovery.strike(self.state, stores)
        finally:
            own.drop()
        with suppress(StorageError):
            own.surrender()


def default_name(plan: Plan) -> str:
    """The same on every machine, and through any change of options."""
    seeds = sorted(plan.job.seeds)
    what = json.dumps([seeds, sorted(output.name for output in plan.outputs)])
    host = re.sub("[^a-z0-9]", "_", urls.host(seeds[0]))[:30]
    return f"{host}_{hashlib.sha256(what.encode()).hexdigest()[:8]}"
