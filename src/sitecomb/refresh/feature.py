"""Plugs the refresh into a crawl. Every crawl has it, as a first pass can meet error pages too.

in a parser       `Screening` compares an answer with the saved copy, and may have it held
at the pass's end `Review` judges what is held, `Losses` what is missing, `Noise` what differs
after those       `ChangeHistory` writes what has changed
"""

from functools import partial

from sitecomb.common.model import TaskKind
from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.refresh import copies, gone
from sitecomb.refresh.fetching import Anonymous, Conditional, DoubtfulStatuses
from sitecomb.refresh.history import ChangeHistory
from sitecomb.refresh.losses import Losses
from sitecomb.refresh.noise_step import Noise
from sitecomb.refresh.review import Review
from sitecomb.refresh.screening import Screening
from sitecomb.refresh.second_requests import SECOND_REQUESTS, SecondRequestPolicy
from sitecomb.store import notes
from sitecomb.store.state import State


class Refresh(Feature):
    """Keeps a bad night from replacing good copies, and finds what has changed."""

    def extend(self, plan: Plan) -> None:
        plan.add(gone.UnlinkedPolicy(), *(SecondRequestPolicy(plan, k) for k in SECOND_REQUESTS))
        plan.after_parsing.append(Screening(plan))

    def install(self, worker: Worker) -> None:
        plan, state, handlers = worker.plan, worker.state, worker.page_handlers
        storages = worker.workspace.storages.values()
        worker.backlog.before_parsing.append(partial(copies.attach, plan, state, storages))
        if plan.keeps_copies:
            handlers[TaskKind.PAGE].hooks.append(DoubtfulStatuses(plan))
        handlers[TaskKind.AGAIN].hooks.append(Conditional(state))
        handlers[TaskKind.AS_VISITOR].hooks.append(Anonymous())
        context = worker.end_of_pass.context
        worker.end_of_pass.add(Review(context), Losses(context), Noise(context))
        worker.current_pass.listeners.append(ChangeHistory(plan, state))

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        summary.changes, summary.noise = state.change_counts, state.get(notes.NOISY_PAGES)
