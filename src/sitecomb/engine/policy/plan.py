"""Holds a job together with its outputs and policies. It is pure, and the parsers share it."""

from collections.abc import Iterable, Sequence

from sitecomb.common import urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Document, Facts, Reason, Task, TaskKind
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Output
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.rules import parameters


class Plan:
    """Holds a job, its outputs, and the policy for each kind of task."""

    def __init__(
        self, job: Job, outputs: Sequence[Output], pages: PagePolicy, others: Iterable[TaskPolicy]
    ) -> None:
        self.job, self.outputs, self.pages = job, outputs, pages
        self.others = {policy.kind: policy for policy in others}
        self.names_parents = any(output.names_parents for output in outputs)
        self.is_dry = any(output.is_dry for output in outputs)
        self.keeps_history = pages.keeps_state and not job.paths
        # Only then can an answer be judged against what its URL held.
        self.keeps_copies = self.keeps_history and any(output.keeps for output in outputs)
        self.recorder: Output | None = next(
            (output for output in outputs if output.records_responses), None
        )

    def policy(self, kind: TaskKind) -> TaskPolicy:
        """Return the policy for tasks of that kind."""
        return self.others[kind] if kind else self.pages

    def is_recorded(self, task: Task, kind: FileType) -> bool:
        """Whether the filters let the output that records responses have such a URL."""
        takers = self.policy(task.kind).takers(task, Document(kind, Facts()))
        return not isinstance(takers, Reason) and self.recorder in takers

    def identity(self, url: str) -> str:
        """Return the spelling under which this job's frontier knows a link's target."""
        return self.identity_of_seed(parameters.without(url, self.job.drop_param))

    def identity_of_seed(self, url: str) -> str:
        """Return that of a seed, which keeps the parameters that links lose."""
        return urls.identity(url, self.job.keep_empty_query)
