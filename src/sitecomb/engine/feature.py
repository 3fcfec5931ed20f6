"""Defines how anything that only some jobs need plugs into a crawl.

The engine calls features and knows none. An option of the job turns one on in `jobs.registry`, and
an output brings its own in `Output.features`. Hooks, rules and steps are added to those of the
other features, so that they work together. A job has only one page policy and one backend.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from sitecomb.config.job import Job
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Output
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Stop
from sitecomb.engine.summary import RunSummary
from sitecomb.engine.worker import Worker
from sitecomb.store.state import State


class Opening(NamedTuple):
    """Holds what there is of a run before its state is open."""

    plan: Plan
    features: Sequence["Feature"]  # the job's own, without those of its outputs
    observer: Observer
    stop: Stop
    stack: ExitStack  # is closed when the run ends


class Feature:
    """Adds something to a crawl. The methods are in the order of a run, and do nothing here."""

    def page_policy(self, job: Job, outputs: Sequence[Output]) -> PagePolicy | None:
        """Return a policy for pages and files, if the usual one will not do. A job has only one."""
        return None

    def extend(self, plan: Plan) -> None:
        """Add rules to the plan. It is copied to the parser processes, so they must be pure."""

    def backend(self, opening: Opening) -> Backend | None:
        """Open the state, if that is not simply a folder on this machine."""
        return None

    def install(self, worker: Worker) -> None:
        """Add hooks, handlers and end-of-pass steps to the parts that do the crawling."""

    def sum_up(self, summary: RunSummary, plan: Plan, state: State) -> None:
        """Fill in its part of the closing summary."""
