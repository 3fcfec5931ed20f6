"""Keeps a crawl that was given `--external none` from contacting any other host."""

from sitecomb import urls
from sitecomb.engine import sitemaps
from sitecomb.job import Job
from sitecomb.model import Problem, Reason, Role, Task
from sitecomb.scope import Scope
from sitecomb.store.state import State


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
        return self._scope.is_home(url) or bool(self._state.recall(_key(url)))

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
        self._state.note(_key(target), True)
        return not was_allowed


def _key(url: str) -> str:
    return f"seed site {urls.site(url)}"
