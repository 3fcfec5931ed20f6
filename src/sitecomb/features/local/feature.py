"""Plugs files on this machine into a crawl, in the place of a site."""

from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker
from sitecomb.features.local.source import Documents, LocalFiles


class Local(Feature):
    """Feeds the job's files to the parsers, unless an output reads them as a site of its own."""

    def __init__(self, documents: Documents | None = None) -> None:
        """`documents` picks some of them, in the place of all."""
        self._documents = documents

    def install(self, worker: Worker) -> None:
        if not worker.plan.local_site:
            backlog = worker.backlog
            worker.feeder = LocalFiles(
                worker.plan, worker.state, backlog.parsers.submit, backlog.deliver, self._documents
            )
