"""Holds a job together with its outputs and policies. It is pure, and the parsers share it."""

from collections.abc import Callable

from sitecomb.common import urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Document, Facts, Outcome, Reason, Task, TaskKind
from sitecomb.engine.output.base import Output
from sitecomb.engine.policy.extensions import LocalSite, SafetyRule
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.rules import parameters
from sitecomb.rules.application import Applications


class Plan:
    """Holds a job, its outputs, the policy for each kind of task, and the rules of its features."""

    def __init__(self, pages: PagePolicy) -> None:
        job, outputs = pages.job, pages.outputs
        self.job, self.outputs, self.pages = job, outputs, pages
        self.policies: dict[TaskKind, TaskPolicy] = {TaskKind.PAGE: pages}
        self.keeps_history = pages.keeps_state and not job.paths
        # Only then can an answer be judged against what its URL held.
        self.keeps_copies = self.keeps_history and any(output.keeps for output in outputs)
        self.recorder: Output | None = next((o for o in outputs if o.records_responses), None)

        # Features set these.
        self.keeps_exchanges: bool = False  # each response is to come with its `Wire`
        self.applications = Applications()
        self.safety: SafetyRule | None = None
        self.local_site: LocalSite | None = None
        # Each may add to the outcome of a page or a file that has been read, in the parser.
        self.after_parsing: list[Callable[[Outcome, Fetched], None]] = []

    def add(self, *policies: TaskPolicy) -> None:
        """Let the crawl have tasks of these policies' kinds."""
        self.policies.update({policy.kind: policy for policy in policies})

    def is_recorded(self, task: Task, kind: FileType) -> bool:
        """Whether the filters let the output that records responses have such a URL."""
        takers = self.policies[task.kind].takers(task, Document(kind, Facts()))
        return not isinstance(takers, Reason) and self.recorder in takers

    def identity(self, url: str) -> str:
        """Return the spelling under which this job's frontier knows a link's target."""
        return self.identity_of_seed(parameters.without(url, self.job.drop_param))

    def identity_of_seed(self, url: str) -> str:
        """Return that of a seed, which keeps the parameters that links lose."""
        return urls.identity(url, self.job.keep_empty_query)
