"""Has a mirror's files checked against their checksums, once a pass has nothing else to fetch."""

from sitecomb.engine.end_of_pass import EndStep, Phase, StepContext, Work
from sitecomb.outputs.mirror.checksums.storage import CheckedStorage
from sitecomb.store import notes


class Audit(EndStep):
    """Runs the storage's audit, and again whenever that has queued a URL for a second try."""

    phase = Phase.VERIFY

    def __init__(self, context: StepContext, storage: CheckedStorage) -> None:
        super().__init__(context)
        self._storage = storage

    @property
    def is_due(self) -> bool:
        return not self.is_done and self._storage.needs_audit()

    def run(self) -> Work:
        yield from self._storage.read_filtered(self.context)
        checked, has_queued = yield from self._storage.audit(self.context)
        with self.context.transaction():
            self.state.set(notes.CHECKSUMMED, checked)
            if not has_queued:
                self.note_done()
