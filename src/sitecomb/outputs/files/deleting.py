"""Plugs `--delete` into a crawl: the questions that it must ask first, and its summary."""

from sitecomb.common.model import Role
from sitecomb.engine.end_of_pass import EndStep, Phase, StepContext, Work
from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.outputs.files.deletion import Deletion
from sitecomb.outputs.files.storage import FileStorage
from sitecomb.refresh import gone
from sitecomb.store import notes
from sitecomb.store.state import State


class Deleting(Feature):
    """Adds the step that an output's storage needs before it deletes, and sums up what went."""

    def __init__(self, output: str) -> None:
        self._output = output

    def install(self, worker: Worker) -> None:
        storage = worker.workspace.storages[self._output]
        assert isinstance(storage, FileStorage)
        assert storage.deletion
        worker.end_of_pass.add(_Unlinked(worker.end_of_pass.context, storage.deletion))

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        summary.deleted = state.get(notes.DELETED)
        summary.is_undone = state.get(notes.DELETION_REFUSED)


class _Unlinked(EndStep):
    """Asks the server about the files that would be deleted because nothing links to them."""

    phase = Phase.FOLLOW_UP

    def __init__(self, context: StepContext, deletion: Deletion) -> None:
        super().__init__(context)
        self._deletion = deletion

    @property
    def is_due(self) -> bool:
        return not self.is_done

    def run(self) -> Work:
        current_pass, refuses = self.context.current_pass, self.plan.pages.refuses_request
        with self.context.transaction():
            self.note_done()
            if not current_pass.waits_for_a_site():
                current_pass.compare()
                asked = (url for url in self._deletion.doubts() if not refuses(url, Role.FILE))
                current_pass.discovery.accept(map(gone.task_for, asked))
        yield None
