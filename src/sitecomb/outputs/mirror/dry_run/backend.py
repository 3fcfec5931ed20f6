"""Runs a crawl on a temporary copy of its state, so that nothing on disk changes."""

import sqlite3
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from sitecomb.common.model import Need
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.engine.workspace import Workspace, own_folders, was_last_used_by
from sitecomb.outputs.mirror.sync.handler import SyncHandler
from sitecomb.store import reader, sqlite
from sitecomb.store.state import State


class DryRunBackend(Backend):
    """Opens a copy of the state, and takes no lock."""

    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        temporary = tempfile.TemporaryDirectory(prefix="sitecomb", ignore_cleanup_errors=True)
        scratch, own = Path(stack.enter_context(temporary)), own_folders(plan)
        if ((kept := plan.job.state_folder or own[0]) / "state.db").exists():
            reader.read(kept, lambda snapshot: _copy(snapshot.state, scratch))
        self.state = State(stack.enter_context(sqlite.connect(scratch, durable=False)))
        workspace = Workspace(plan, self.state, self.state.worker, scratch)
        self._workspace = stack.enter_context(closing(workspace))
        is_ours = all(was_last_used_by(self.state, folder) for folder in own)
        with self.state.transaction():
            for storage in workspace.storages.values():
                storage.take_up((), was_used_by_another=not is_ours)
        workspace.open()


@dataclass(eq=False, kw_only=True)
class DryRunHandler(SyncHandler):
    """Asks for no headers of a file that is not on disk and whose listing gives its size."""

    def needs_request(self, pending: PendingRequest) -> bool:
        is_needed, task = super().needs_request(pending), pending.task
        if not (is_needed and task) or pending.need is Need.BODY or pending.subject:
            return is_needed
        bounds = self.plan.pages.bounds
        if task.facts.size is None or (bounds and not bounds.can_decide(task.facts)):
            return True
        stored = self.revalidator.baseline(task).document
        return self.revalidator.recall(task, pending.url, stored) is not None


def _copy(state: State, folder: Path) -> None:
    assert isinstance(state.db, sqlite3.Connection)
    with closing(sqlite3.connect(folder / "state.db")) as copy:
        state.db.backup(copy)
