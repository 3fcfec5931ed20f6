"""Where a fetched body goes: straight to the parsers or, with --render, by way of a browser."""

from collections.abc import Callable
from typing import NamedTuple

from sitecomb.engine.fetch.download import Supplies
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.parse.pool import Pool
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.retries import RetryPolicy
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.observer import Observer
from sitecomb.scope import Scope
from sitecomb.store.staging import Staging


class Engine(NamedTuple):
    """The parts of a crawl that a browser's requests go through."""

    supplies: Supplies
    scope: Scope
    scheduler: Scheduler
    troubles: RetryPolicy
    observer: Observer
    recorder: Recorder | None


class Parsers(Pool):
    def connect(self, engine: Engine) -> None:
        """Called before the first request. Parsers alone make none of their own."""

    def leave(self) -> None:
        """The run is ending, and no further request will be made."""


def open_parsers(plan: Plan, staging: Staging, wake: Callable[[], None]) -> Parsers:
    if not plan.job.render or plan.job.paths or plan.job.ray:
        return Parsers(plan, staging.folder, wake)
    from sitecomb.engine.render.renderer import RenderingParsers

    return RenderingParsers(plan, staging.folder, wake)
