"""Plugs `--dry-run` into a crawl, which then runs on a temporary copy of its state."""

import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from sitecomb.common.model import Need, TaskKind
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.end_of_pass import Phase
from sitecomb.engine.feature import Feature, Opening
from sitecomb.engine.fetch.hooks import FetchHook
from sitecomb.engine.fetch.revalidation import Revalidator
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.engine.workspace import Workspace, own_folders, was_last_used_by
from sitecomb.store import reader, sqlite
from sitecomb.store.state import State


class DryRun(Feature):
    """Keeps a crawl from changing anything on disk, and from making requests that tell nothing."""

    def backend(self, opening: Opening) -> Backend:
        return _CopiedState(opening.plan, opening.stack)

    def install(self, worker: Worker) -> None:
        worker.page_handlers[TaskKind.PAGE].hooks.append(_Listed(worker.plan, worker.revalidator))
        # No body was read, so there is nothing to check or to compare.
        worker.end_of_pass.end_before(Phase.VERIFY)

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        summary.changes = None


class _CopiedState(Backend):
    """Opens a copy of the state, and takes no lock."""

    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        temporary = tempfile.TemporaryDirectory(prefix="sitecomb", ignore_cleanup_errors=True)
        scratch, own = Path(stack.enter_context(temporary)), own_folders(plan)
        if ((kept := plan.job.state_folder or own[0]) / "state.db").exists():
            reader.read(kept, lambda snapshot: _copy(snapshot.state, scratch))
        self.state = State(stack.enter_context(sqlite.connect(scratch, durable=False)))
        workspace = Workspace(plan, self.state, self.state.worker, scratch, is_read_only=True)
        self._workspace = stack.enter_context(closing(workspace))
        is_ours = all(was_last_used_by(self.state, folder) for folder in own)
        with self.state.transaction():
            for storage in workspace.storages.values():
                storage.take_up((), was_used_by_another=not is_ours)
        workspace.open()


class _Listed(FetchHook):
    """Asks for no headers of a file that is not on disk and whose listing gives its size."""

    def __init__(self, plan: Plan, revalidator: Revalidator) -> None:
        self._bounds, self._revalidator = plan.pages.bounds, revalidator

    def spares_request(self, pending: PendingRequest) -> bool:
        task = pending.task
        assert task
        if pending.need is Need.BODY or pending.subject or task.facts.size is None:
            return False
        if self._bounds and not self._bounds.can_decide(task.facts):
            return False
        stored = self._revalidator.baseline(task).document
        return self._revalidator.recall(task, pending.url, stored) is None


def _copy(state: State, folder: Path) -> None:
    assert isinstance(state.db, sqlite3.Connection)
    with closing(sqlite3.connect(folder / "state.db")) as copy:
        state.db.backup(copy)
