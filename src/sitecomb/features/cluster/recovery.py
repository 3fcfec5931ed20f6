"""Recovers what a worker has left: its hosts, its staged files and its archive files.

A worker that was given up may only be frozen, and may wake with its files still open. So its
archive files are not cut in place. What it committed is copied, and the originals are deleted.
"""

import shutil
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future

from sitecomb.common import urls
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.workspace import Workspace, queue_again
from sitecomb.store import notes
from sitecomb.store.postgres.state import SharedState, Totals
from sitecomb.store.postgres.workers import Hosts, WorkerRegistry, WorkerRow


class Recovery:
    """Puts right what lost workers have left, while the crawl goes on."""

    def __init__(self, plan: Plan, state: SharedState) -> None:
        self._plan, self._state = plan, state
        self._under_way: dict[int, tuple[Workspace, Future[None]]] = {}

    def advance(self, everyone: Sequence[WorkerRow]) -> list[WorkerRow]:
        """Go on with each recovery, and return the dead workers whose recovery has just begun."""
        dead = [w for w in everyone if not w.is_alive and w.id not in self._under_way]
        for worker in dead:
            with self._state.transaction():
                workspace = recover(self._plan, self._state, worker.id)
            self._under_way[worker.id] = workspace, self._start_copying(workspace)
        for worker_id, (workspace, copying) in list(self._under_way.items()):
            if copying.done():
                copying.result()
                remove_worker(self._state, workspace)
                del self._under_way[worker_id]
        return dead

    def _start_copying(self, workspace: Workspace) -> Future[None]:
        """Copy in a thread, as a gigabyte would hold up the hosts just taken over."""
        future = Future[None]()
        steps = [storage.rescue() for storage in workspace.storages.values()]

        def copy() -> None:
            try:
                for step in steps:
                    step()
                future.set_result(None)
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=copy, daemon=True).start()
        return future


def workspace_of(plan: Plan, state: SharedState, worker: int) -> Workspace:
    """Return the workspace of a worker, alive or dead."""
    return Workspace(plan, state, worker, state.scratch)


def recover(plan: Plan, state: SharedState, worker: int) -> Workspace:
    """Free a worker's hosts, finish its moves and queue its lost writes, within a transaction."""
    workspace, hosts = workspace_of(plan, state, worker), Hosts(state.db, worker)
    # The files of a finished crawl are all in place, and may have been taken away since.
    storages = () if state.get(notes.IS_FINISHED) else workspace.storages.values()
    again = queue_again(state, [url for storage in storages for url in storage.recover()])
    hosts.post(Counter((urls.origin(record.url), record.rank) for record in again))
    hosts.release_all()
    state.totals = state.totals.plus(Totals(done=-len(again), queued=len(again)))
    return workspace


def remove_worker(state: SharedState, workspace: Workspace) -> None:
    """Delete a worker's staging folder and its row, once its files have their final names."""
    shutil.rmtree(workspace.staging.folder, ignore_errors=True)
    with state.transaction():
        WorkerRegistry(state.db).strike(workspace.worker)
