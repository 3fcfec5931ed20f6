"""Defines the task that asks for a URL once more, for evidence. Its answer is never a result."""

from sitecomb.common import limits
from sitecomb.common.media import FileType
from sitecomb.common.model import Document, Head, Need, Outcome, Problem, Reason, Task, TaskKind
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.refresh import error_pages
from sitecomb.refresh.comparison import Comparison

SECOND_REQUESTS = TaskKind.AGAIN, TaskKind.AS_VISITOR
_MEANINGS = {Reason.MISSING: error_pages.NOT_FOUND, Reason.FORBIDDEN: error_pages.DENIED}


class SecondRequestPolicy(TaskPolicy):
    """Compares the answer with the URL's stored document. No answer fails the crawl."""

    asks_as_a_browser = True

    def __init__(self, plan: Plan, kind: TaskKind) -> None:
        self.plan, self.kind = plan, kind

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType | None:
        return self.plan.pages.identify(task, head, start)

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem:
        return Problem(Reason.ASKED_AGAIN) if (size or 0) > limits.HELD_BYTES else Need.BODY

    def read(self, task: Task, document: Document, fetched: Fetched) -> Outcome:
        comparison = Comparison(self.plan, task, document, fetched)
        change = comparison.change()
        return Outcome(task, Reason.ASKED_AGAIN, change=change, texts=comparison.new_text())

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        return Outcome(task, Reason.ASKED_AGAIN)

    def amend(self, outcome: Outcome) -> Outcome:
        task, reason = outcome.task, outcome.reason
        if reason is Reason.ASKED_AGAIN:
            return outcome
        if reason is Reason.REDIRECT:
            meaning = error_pages.meaning_of_redirect(task.spelling, outcome.detail)
        else:
            meaning = _MEANINGS.get(reason, error_pages.FAILED)
        return Outcome(task, Reason.ASKED_AGAIN, change=error_pages.of_status(meaning))
