"""Plugs the end of a mirror's pass into a crawl, which checks its checksums."""

from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.outputs.mirror.checksums.audit import Audit
from sitecomb.outputs.mirror.checksums.filtered import ChecksumsPolicy
from sitecomb.outputs.mirror.naming import count_renamed
from sitecomb.outputs.mirror.storage import MirrorStorage
from sitecomb.store import notes
from sitecomb.store.state import State


class Mirror(Feature):
    """Adds the step that the storage of `get` needs before it finishes, and sums it up."""

    def __init__(self, output: str, tree: str | None, cut_dirs: int | None) -> None:
        """`tree` is the name of the layout, if that follows the server's folders."""
        self._output, self._tree, self._cut_dirs = output, tree, cut_dirs

    def extend(self, plan: Plan) -> None:
        plan.add(ChecksumsPolicy())

    def install(self, worker: Worker) -> None:
        storage, context = worker.workspace.storages[self._output], worker.end_of_pass.context
        assert isinstance(storage, MirrorStorage)
        worker.end_of_pass.add(Audit(context, storage))

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        summary.checksummed = state.get(notes.CHECKSUMMED)
        if self._tree:
            summary.renamed = count_renamed(state, self._output, self._tree, self._cut_dirs)
        summary.totals.entry_page = state.get(notes.ENTRY_PAGE)
