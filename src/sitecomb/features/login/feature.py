"""Plugs `--login` into a crawl."""

from contextlib import closing

from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker
from sitecomb.features.login.session import Session


class LoggingIn(Feature):
    """Has a `Session` see every request, so that it can log in first and again when needed."""

    def install(self, worker: Worker) -> None:
        job = worker.plan.job
        assert job.logins.form
        parts = worker.state, worker.scheduler, worker.stop, worker.observer
        session = worker.stack.enter_context(closing(Session(job, job.logins.form, *parts)))
        worker.scheduler.interceptors.append(session)
