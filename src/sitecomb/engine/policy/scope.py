"""Letting the scope follow a seed that redirects, or that proves to be a page."""

from collections.abc import Callable

from sitecomb import media, urls
from sitecomb.config.job import Job
from sitecomb.engine import sitemaps
from sitecomb.engine.policy.plan import Plan
from sitecomb.model import Document, Problem, Reason, Role, Task
from sitecomb.observer import Observer
from sitecomb.scope import Scope
from sitecomb.store.frontier import Record
from sitecomb.store.state import State


class ScopeExpander:
    def __init__(
        self,
        plan: Plan,
        state: State,
        scope: Scope,
        observer: Observer,
        forget_offers: Callable[[], None],
    ) -> None:
        self._plan = plan
        self._state = state
        self._scope = scope
        self._observer = observer
        self._forget_offers = forget_offers

    def follow(self, seed: str, target: str) -> None:
        if self._plan.job.reads_sitemaps and media.names_sitemap(urls.name(seed)):
            seed, target = urls.folder(seed), urls.folder(target)
        if media.names_file(urls.name(target)) and not target.endswith("/"):
            return
        added = [root for root in self._scope.roots_after(seed, target) if self._grow(root)]
        if added:
            self._observer.note(f"{seed} redirects to {target}; the scope follows it to {added[0]}")

    def say_if_outside(self, target: str) -> None:
        if target not in self._scope:
            self._observer.note(
                f"a seed redirects to {target}; the scope does not grow from a folder to a "
                "whole site, so give that URL if you mean it"
            )

    def take_in_folder(self, seed: Record, document: Document) -> None:
        """A seed such as `/a/report.v2` has proved to be a page, so its folder is `/a/`."""
        is_page = document.type.family == "page"
        if is_page and seed.url in self._scope and media.extension(urls.name(seed.url)):
            self._grow(urls.folder(seed.url))

    def _grow(self, root: str) -> bool:
        if not self._scope.add(root):
            return False
        self._state.add_root(root)
        if self._state.get("has_walked"):
            # Pages already walked may link into the new root.
            self._state.set("replay_after", 0)
            self._forget_offers()
        return True


class Boundary:
    """The sites that may be contacted: the seeds', those that they redirect to, and the scope's."""

    def __init__(self, job: Job, scope: Scope, state: State) -> None:
        self._is_closed = job.external == "none"
        self._seed_sites = set(map(urls.site, job.seeds)) if self._is_closed else set()
        self._scope = scope
        self._state = state

    def allows(self, url: str) -> bool:
        if not self._is_closed or urls.site(url) in self._seed_sites or url in self._scope:
            return True
        return self._scope.is_home(url) or bool(self._state.get(_key(url)))

    def refusal(self, task: Task | None, url: str, robots_elsewhere: str | None) -> Problem | None:
        """Say why the URL may not be requested. A seed is followed wherever it leads.

        `robots_elsewhere` is the host that has the robots.txt of the URL's site, if that host may
        not be asked. The rules are then unknown, which is not the same as there being none.
        """
        if not self._is_closed or (task and task.role >= Role.FORWARDED):
            return None
        if not self.allows(url):
            # The rest of a mirror's URL may be a signature.
            return Problem(Reason.EXTERNAL, urls.origin(url) + "/")
        if robots_elsewhere and task and task.url.endswith(sitemaps.MARK):
            # It goes ahead of the seed, and is queued again if the seed redirects there too.
            return Problem(Reason.EXTERNAL, robots_elsewhere)
        if robots_elsewhere:
            cause = f"robots.txt redirects to {robots_elsewhere}, and --external is none"
            return Problem(Reason.NO_ROBOTS, f"{cause}; see --ignore-robots")
        return None

    def add(self, target: str) -> bool:
        """Take in the site that a seed redirects to, and return whether it was off limits."""
        was_allowed = self.allows(target)
        # Noted in any case, as the crawl may be resumed with the option.
        self._state.set(_key(target), True)
        return not was_allowed


def _key(url: str) -> str:
    return f"seed site {urls.site(url)}"
