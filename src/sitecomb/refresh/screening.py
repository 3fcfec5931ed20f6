"""Compares each page or file with what its URL held before, in a parser process."""

from sitecomb.common import limits
from sitecomb.common.model import TAKEN, Document, Outcome, Reason, Task
from sitecomb.engine.output.base import Keeps
from sitecomb.engine.policy.plan import Plan
from sitecomb.extract.fetched import Fetched
from sitecomb.refresh.comparison import Comparison
from sitecomb.refresh.suspicion import Suspicion
from sitecomb.rules.wrong_types import is_binary
from sitecomb.store import versions


class Screening:
    """Adds to an outcome both texts if they differ, its `Change` if it must be held, and a copy."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._suspicion = plan, Suspicion(plan)
        self._may_copy = plan.keeps_copies and any(o.keeps is Keeps.TEXT for o in plan.outputs)

    def __call__(self, outcome: Outcome, fetched: Fetched) -> None:
        task, document, capture = outcome.task, outcome.document, fetched.capture
        if not (document and capture.is_compared):
            return
        comparison = Comparison(self._plan, task, document, fetched)
        is_read_at_once = capture.rendered is not None and self._plan.keeps_history
        is_compared = is_read_at_once or (capture.earlier and comparison.differs)
        if is_compared and outcome.reason in TAKEN:
            outcome.texts = comparison.texts()
        outcome.change = self._suspicion.change_of(task, document, comparison, fetched)
        if self._may_copy and outcome.reason in TAKEN and self._needs_copy(task, document, fetched):
            body, secrets = capture.rendered or fetched.body.read(), self._plan.job.logins.secrets
            body = secrets.hide_bytes(body) if secrets else body
            outcome.document = document._replace(copy=versions.pack_bytes(body))

    def _needs_copy(self, task: Task, document: Document, fetched: Fetched) -> bool:
        """Whether it is a text of which some output keeps the words, and none the body."""
        takers, body = self._plan.pages.takers(task, document), fetched.body
        if isinstance(takers, Reason) or body.size > limits.COMPARED_BYTES or is_binary(body.start):
            return False
        return max(output.keeps for output in takers) is Keeps.TEXT
