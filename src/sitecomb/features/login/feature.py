"""Plugs `--login` into a crawl."""

from contextlib import closing

from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.features.login.session import Session
from sitecomb.store import notes
from sitecomb.store.state import State


class LoggingIn(Feature):
    """Has a `Session` see every request, so that it can log in first and again when needed."""

    _earlier_refusal = ""

    def install(self, worker: Worker) -> None:
        self._earlier_refusal = worker.state.get(notes.LOGIN_REFUSAL)
        job = worker.plan.job
        assert job.logins.form
        parts = worker.state, worker.scheduler, worker.stop, worker.observer
        session = worker.stack.enter_context(closing(Session(job, job.logins.form, *parts)))
        worker.scheduler.interceptors.append(session)

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        summary.is_login_refused = state.get(notes.LOGIN_REFUSAL) not in ("", self._earlier_refusal)
