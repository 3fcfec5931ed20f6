"""Plugs `--render` into a crawl."""

from contextlib import closing
from functools import partial

from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker


class Rendering(Feature):
    """Puts a `Renderer` in front of the parsers, in each worker that fetches pages."""

    def install(self, worker: Worker) -> None:
        plan, backlog, site = worker.plan, worker.backlog, worker.plan.local_site
        if not site and (plan.job.paths or plan.job.ray):
            return
        from sitecomb.features.render.renderer import Renderer

        local = partial(site.answer, worker.state.frontier) if site else None
        parts = worker.scope, worker.scheduler, worker.recorder, worker.stats, worker.fetcher.wake
        renderer = Renderer(plan, backlog.parsers, *parts, local)
        backlog.parsers = worker.stack.enter_context(closing(renderer))
