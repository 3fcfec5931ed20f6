"""Plugs the end of a mirror's pass into a crawl: its checksums, and what `--delete` must ask."""

from sitecomb.common.model import Role
from sitecomb.engine.end_of_pass import EndStep, Phase, StepContext, Work
from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.outputs.mirror.checksums.audit import Audit
from sitecomb.outputs.mirror.deletion import Deletion
from sitecomb.outputs.mirror.storage import MirrorStorage
from sitecomb.refresh import gone
from sitecomb.store import notes
from sitecomb.store.state import State


class Mirror(Feature):
    """Adds the steps that the storage of `get` needs before it finishes, and sums them up."""

    def __init__(self, output: str) -> None:
        self._output = output

    def install(self, worker: Worker) -> None:
        storage, context = worker.workspace.storages[self._output], worker.end_of_pass.context
        assert isinstance(storage, MirrorStorage)
        worker.end_of_pass.add(Audit(context, storage))
        if storage.deletion:
            worker.end_of_pass.add(_Unlinked(context, storage.deletion))

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        summary.checksummed = state.get(notes.CHECKSUMMED)
        summary.deleted = state.get(notes.DELETED)
        summary.is_undone = state.get(notes.DELETION_REFUSED)
        summary.totals.entry_page = state.get(notes.ENTRY_PAGE)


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
