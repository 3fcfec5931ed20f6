"""Plugs a state in PostgreSQL into a crawl, which makes the run one worker of a cluster."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sitecomb.config.job import Job
from sitecomb.engine.coordinator import Backend
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.feature import Feature, Opening
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Output
from sitecomb.store.database import require_postgres


@dataclass(frozen=True)
class Cluster(Feature):
    """Opens the shared state. On Ray, `leader` is the token of the run that started the worker."""

    leader: str | None = None

    def backend(self, opening: Opening) -> Backend:
        require_postgres()
        from sitecomb.features.cluster.backend import ClusterBackend

        others = [each for each in opening.features if each is not self]
        plan, observer, stop, stack = opening.plan, opening.observer, opening.stop, opening.stack
        return ClusterBackend(plan, observer, stop, stack, self.leader, partial(_work, others))


def _work(
    features: Sequence[Feature], leader: str, job: Job, outputs: Sequence[Output]
) -> tuple[str | None, str | None]:
    """Crawl as a worker on Ray, and return the error and the budget at which it stopped."""
    with Crawl.open(job, outputs, [*features, Cluster(leader)], Observer()) as crawl:
        for _ in crawl.steps():
            pass
        return crawl.error, crawl.stats.budget.ended_by(time.perf_counter())
