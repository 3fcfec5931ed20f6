"""Plugs trusted listings and the adoption of other programs' files into a crawl."""

from sitecomb.common.model import TaskKind
from sitecomb.engine.end_of_pass import EndStep, Phase, Work
from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.outputs.mirror.storage import MirrorStorage
from sitecomb.outputs.mirror.sync.adoption import Adoption
from sitecomb.outputs.mirror.sync.fetching import SyncHook
from sitecomb.outputs.mirror.sync.listings import Listings
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_QUEUED_AT_ONCE = 1_000


class Sync(Feature):
    """Spares a mirror requests and downloads. With `recheck`, no listing spares a request."""

    def __init__(self, output: str, *, recheck: bool) -> None:
        self._output, self._recheck = output, recheck

    def install(self, worker: Worker) -> None:
        # An archive holds only what the server has really answered.
        if worker.recorder:
            return
        storage, handler = (
            worker.workspace.storages[self._output],
            worker.page_handlers[TaskKind.PAGE],
        )
        assert isinstance(storage, MirrorStorage)
        listings = Listings(worker.plan, worker.state, worker.observer)
        parts = worker.state, worker.revalidator, listings, Adoption(storage)
        hook = SyncHook(handler, *parts, recheck=self._recheck)
        handler.hooks.append(hook)
        worker.backlog.before_parsing.append(hook.vouch)
        worker.backlog.on_outcome.append(hook.note_entry)
        worker.end_of_pass.add(_StaleListings(worker.end_of_pass.context))

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        if summary.totals.unchanged:
            summary.totals.as_listed = state.frontier.count_as_listed()


class _StaleListings(EndStep):
    """Requests the files that an origin's listings vouched for, once one of them proves stale."""

    phase = Phase.WALK

    @property
    def is_due(self) -> bool:
        return bool(self._wrongly_trusted(1))

    def run(self) -> Work:
        with self.context.transaction():
            for record in self._wrongly_trusted(_QUEUED_AT_ONCE):
                self.context.queue_again(record)
        yield None

    def _wrongly_trusted(self, limit: int) -> list[Record]:
        origins = self.state.get(notes.STALE_LISTINGS)
        return [each for origin in origins for each in self.frontier.vouched_for(origin, limit)]
