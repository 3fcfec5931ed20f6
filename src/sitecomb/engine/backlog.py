"""All that is fetched and not yet saved: with the parsers, the committer or the publisher."""

from collections.abc import Sized

from sitecomb.engine import file_names, session_probes
from sitecomb.engine.commit import Committer
from sitecomb.engine.fetching.recorder import Recorder
from sitecomb.engine.parsing.pool import Pool
from sitecomb.engine.run import Run
from sitecomb.model import Capture, Outcome, Problem, Verdict

# A kill costs these, and the commit under way.
_MOST_UNCOMMITTED = 384
_MOST_UNPUBLISHED = 10_000


class Backlog:
    def __init__(
        self, run: Run, pool: Pool, committer: Committer, moves: Sized, recorder: Recorder | None
    ) -> None:
        self._run = run
        self._pool, self._committer, self._moves = pool, committer, moves
        self._recorder = recorder

    def __bool__(self) -> bool:
        return bool(self.uncommitted or self._moves)

    @property
    def uncommitted(self) -> int:
        return len(self._pool) + len(self._committer)

    @property
    def has_room(self) -> bool:
        is_long = self.uncommitted >= _MOST_UNCOMMITTED or len(self._moves) >= _MOST_UNPUBLISHED
        return not (is_long or self._pool.is_full or self._run.error)

    def deliver(self, outcome: Outcome) -> None:
        outcome = file_names.settled(self._run.plan, session_probes.settled(outcome))
        self._committer.add(outcome)
        if self._run.plan.job.halt_on_error and outcome.reason.verdict is Verdict.FAILED:
            cause = outcome.detail or outcome.reason.phrase
            error = f"--halt-on-error: {outcome.task.url} failed ({cause})"
            self._run.error = self._run.error or error

    def deliver_with(self, outcome: Outcome, remains: Capture) -> None:
        """A URL has failed, and what there is of its last response goes into the archive."""
        assert self._recorder
        if isinstance(remains.body, bytes):
            self._recorder.record(remains, outcome.task)
            self.deliver(outcome)
        else:
            verdict = Problem(outcome.reason, outcome.detail)
            self._pool.submit(outcome.task, remains._replace(verdict=verdict))
