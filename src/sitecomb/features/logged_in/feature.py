"""Plugs the precautions of a logged-in crawl into it."""

from sitecomb.engine.feature import Feature
from sitecomb.engine.passes import NewNotes, PassListener
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.features.logged_in import buttons
from sitecomb.features.logged_in.guard import ButtonGuard
from sitecomb.features.logged_in.report import LoginReport
from sitecomb.features.logged_in.rule import LoggedInRule
from sitecomb.store import notes
from sitecomb.store.state import State


class LoggedIn(Feature):
    """Leaves buttons alone, when a link is found and when it is due, and reports on the login."""

    def extend(self, plan: Plan) -> None:
        plan.safety = LoggedInRule(plan.job)

    def install(self, worker: Worker) -> None:
        worker.scheduler.guards.append(ButtonGuard(worker.plan, worker.state, worker.backlog))
        worker.current_pass.listeners.append(_MarkedPasses(worker.state))

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        report = LoginReport.of(plan.job, state, summary.totals, has_stopped=bool(summary.error))
        summary.logged_in_with, summary.login_warnings = report
        summary.totals.buttons = buttons.shapes(state.frontier)


class _MarkedPasses(PassListener):
    """Resumes a pass only if its pages were read for buttons, as it may have queued some."""

    def __init__(self, state: State) -> None:
        self._state = state

    def objection_to_resuming(self) -> str | None:
        is_marked = self._state.get(notes.BUTTONS_ARE_MARKED)
        return None if is_marked else "an earlier version began this logged-in pass"

    def before_new_pass(self) -> NewNotes:
        return {notes.BUTTONS_ARE_MARKED: True}
