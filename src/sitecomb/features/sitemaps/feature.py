"""Plugs `--sitemaps` into a crawl."""

from sitecomb.common.model import TaskKind
from sitecomb.engine.feature import Feature
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.worker import Worker
from sitecomb.features.sitemaps.tasks import SitemapHandler, SitemapPolicy


class Sitemaps(Feature):
    """Adds sitemaps as a kind of task, with a policy and a handler of their own."""

    def extend(self, plan: Plan) -> None:
        plan.add(SitemapPolicy(plan.pages))

    def install(self, worker: Worker) -> None:
        parts = worker.plan, worker.scheduler, worker.downloads, worker.backlog, worker.boundary
        worker.scheduler.handlers[TaskKind.SITEMAP] = SitemapHandler(*parts)
