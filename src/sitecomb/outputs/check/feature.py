"""Plugs the link check into a crawl, for `check` and for `map --check`."""

from collections import deque
from collections.abc import Sequence

from sitecomb.common.model import TaskKind
from sitecomb.config.job import Job
from sitecomb.engine.end_of_pass import EndStep, Phase, StepContext, Work
from sitecomb.engine.feature import Feature
from sitecomb.engine.output.base import Output
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.session_ids import SessionIds
from sitecomb.engine.summary import RunSummary, ends_at_the_seeds
from sitecomb.engine.worker import Worker
from sitecomb.outputs.check import recent, targets
from sitecomb.outputs.check.build_folder import BuildFolder, FolderSite
from sitecomb.outputs.check.fetching import CheckHook
from sitecomb.outputs.check.judge import Judge
from sitecomb.outputs.check.policy import LinkCheckPolicy
from sitecomb.store import notes
from sitecomb.store.queries import StateQueries
from sitecomb.store.state import State


class LinkCheck(Feature):
    """Requests what pages link to and embed, and stores each page's targets and anchors."""

    def page_policy(self, job: Job, outputs: Sequence[Output]) -> PagePolicy:
        return LinkCheckPolicy(job, outputs)

    def extend(self, plan: Plan) -> None:
        assert isinstance(plan.pages, LinkCheckPolicy)
        if folder := plan.pages.folder:
            plan.local_site = FolderSite(folder)

    def install(self, worker: Worker) -> None:
        plan, handler, backlog = worker.plan, worker.page_handlers[TaskKind.PAGE], worker.backlog
        assert isinstance(plan.pages, LinkCheckPolicy)
        hook = CheckHook(plan, plan.pages, worker.state, worker.scope)
        handler.hooks.append(hook)
        worker.scheduler.patience = hook.patience
        worker.committer.on_record.append(hook.commit)
        if plan.pages.options:
            worker.end_of_pass.add(_AskAgain(worker.end_of_pass.context, plan.pages.options.name))
        if folder := plan.pages.folder:
            feed = backlog.parsers.submit, backlog.deliver
            worker.feeder = BuildFolder(folder, plan, worker.state, *feed)

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        # A link check does its work on a nofollow page too, but an output beside it does not.
        assert isinstance(plan.pages, LinkCheckPolicy)
        if plan.pages.is_alone:
            summary.totals.ends_at_nofollow = False
        elif len(plan.outputs) > 1 and StateQueries(state).having(targets.NOFOLLOW_ROW):
            summary.totals.ends_at_nofollow = ends_at_the_seeds(plan.job, state)


class _AskAgain(EndStep):
    """Requests a URL after all, if an answer of an earlier run makes a link to it broken.

    A page may have gained the anchor since, and a redirect may now lead elsewhere.
    """

    phase = Phase.FOLLOW_UP

    def __init__(self, context: StepContext, output: str) -> None:
        super().__init__(context)
        self._output = output

    @property
    def is_due(self) -> bool:
        return self.state.get(notes.HAS_RECALLED)

    def run(self) -> Work:
        state = self.state
        with self.context.transaction():
            state.set(notes.HAS_RECALLED, False)
            judge = Judge(state, SessionIds(state).name_of, self.plan.job.skip)
            deque(judge.everything(self._output), maxlen=0)
            recalled = judge.doubted.intersection(StateQueries(state).having(targets.RECALLED_ROW))
            records = list(self.frontier.find_all(sorted(recalled)))
            recent.forget(state.db, records)
            for record in records:
                self.context.queue_again(record)
        yield None
