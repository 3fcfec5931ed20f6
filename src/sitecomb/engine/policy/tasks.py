"""Defines what a policy says of one kind of task."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence

from sitecomb.common.media import FileType
from sitecomb.common.model import (
    Document,
    Facts,
    Head,
    Need,
    Outcome,
    Problem,
    Reason,
    Task,
    TaskKind,
)
from sitecomb.engine.output.base import Output
from sitecomb.extract.fetched import Fetched
from sitecomb.links import Link
from sitecomb.rules.scope import Scope
from sitecomb.store.frontier import Record

# Queues are served lowest rank first.
NO_REQUEST, REDIRECTED, ORDINARY = 0, 1, 2


class TaskPolicy(ABC):
    """Says what is wanted of one kind of task. The defaults suit a kind that is never a result."""

    kind = TaskKind.PAGE
    asks_as_a_browser = False  # with the Accept header of a page or a stylesheet
    unpacks_files = False  # a `.gz` is wanted for what it says, and not as a file

    def admit(self, task: Task) -> Reason | None:
        """Say why the URL is not to be queued, if it is not."""
        return None

    def rank(self, task: Task) -> int:
        """Return the queue that it waits in."""
        return REDIRECTED

    def need(self, task: Task) -> Need:
        """Say what to request, going by the URL alone."""
        return Need.BODY

    @abstractmethod
    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType | None:
        """Return the type of a response, or None when its first bytes are needed to tell."""

    @abstractmethod
    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        """Say whether to read a response's body, or why not. None if its first bytes must tell."""

    def refuses_body(self, task: Task, kind: FileType, facts: Callable[[], Facts]) -> Reason | None:
        """Say why the size or the date in the headers makes the body needless, if it does."""
        return None

    def read(self, task: Task, document: Document, fetched: Fetched) -> Outcome | None:
        """Return the outcome of a body that is not to be read as a page or a file."""
        return None

    @abstractmethod
    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        """Return the outcome. Without `fetched`, the document is all there is to go by."""

    def takers(self, task: Task, document: Document) -> Sequence[Output] | Reason:
        """Return the outputs of which this is a result, or why it is of none."""
        return Reason.CHECKED

    def amend(self, outcome: Outcome) -> Outcome:
        """Return the outcome as it is to be committed."""
        return outcome

    def is_status_only(self, task: Task) -> bool:
        """Whether nothing is wanted of the URL but that it answers."""
        return False

    def needs_no_file(self, task: Task) -> bool:
        """Whether a success with no content, such as a 204, leaves nothing missing."""
        return False

    def is_due_again(self, record: Record, before: Task) -> bool:
        """Whether a URL that has ended must be fetched again, now that it is entitled to more."""
        return False

    def tasks_for_seed(self, seed: str) -> Iterable[Record]:
        """Return the tasks of this kind that a seed calls for."""
        return ()

    def offers(self, source: Record, found: list[Link], scope: Scope) -> Iterable[Record | Link]:
        """Yield what its links lead to: further tasks, or links that count as a seed's would."""
        return ()
