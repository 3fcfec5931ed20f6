"""Putting right what a worker has left: its hosts, its staged files and its archive files.

A worker that was given up may only be frozen, and may wake with its files still open. So its
archive files are not cut in place. What it committed is copied, and the originals are deleted.
"""

import shutil
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future

from sitecomb import urls
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.workspace import Stores, queue_again
from sitecomb.store.postgres.state import SharedState, Totals
from sitecomb.store.postgres.workers import Hosts, Worker, WorkerRegistry


class Recovery:
    def __init__(self, plan: Plan, state: SharedState) -> None:
        self._plan = plan
        self._state = state
        self._under_way: dict[int, tuple[Stores, Future[None]]] = {}

    def advance(self, everyone: Sequence[Worker]) -> list[Worker]:
        """Returns the dead whose repair has begun just now."""
        dead = [w for w in everyone if not w.is_alive and w.id not in self._under_way]
        for worker in dead:
            with self._state.transaction():
                stores = recover(self._plan, self._state, worker.id)
            self._under_way[worker.id] = stores, self._start_copying(stores)
        for worker_id, (stores, copying) in list(self._under_way.items()):
            if copying.done():
                copying.result()
                strike(self._state, stores)
                del self._under_way[worker_id]
        return dead

    def _start_copying(self, stores: Stores) -> Future[None]:
        """In a thread: a gigabyte takes long enough to hold up the hosts just taken over."""
        future, segments = Future[None](), stores.segments
        drafts = segments.unsealed() if segments else []

        def copy() -> None:
            try:
                for name, size in drafts:
                    assert segments
                    segments.seal_a_copy(name, size)
                future.set_result(None)
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=copy, daemon=True).start()
        return future


def stores_of(plan: Plan, state: SharedState, worker: int) -> Stores:
    return Stores.of(plan, state, worker, state.scratch)


def recover(plan: Plan, state: SharedState, worker: int) -> Stores:
    """Within a transaction: free its hosts, finish its moves, and queue again what was spoiled."""
    stores, hosts = stores_of(plan, state, worker), Hosts(state.db, worker)
    # The files of a finished crawl are all in place, and may have been taken away since.
    again = [] if state.get("finished") else queue_again(state, stores.recover())
    hosts.post(Counter((urls.origin(record.url), record.rank) for record in again))
    hosts.release_all()
    state.totals = state.totals.plus(Totals(done=-len(again), queued=len(again)))
    return stores


def strike(state: SharedState, stores: Stores) -> None:
    """Once its archive files are sealed."""
    shutil.rmtree(stores.staging.folder, ignore_errors=True)
    with state.transaction():
        WorkerRegistry(state.db).strike(stores.worker)
