"""Widens the scope as the seeds' answers call for, and says which sites may be contacted."""

from collections.abc import Callable
from dataclasses import dataclass

from sitecomb.common import media, urls
from sitecomb.common.model import Document, Problem, Reason, Role, Task
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.plan import Plan
from sitecomb.rules.scope import Scope
from sitecomb.rules.traps import TrapRules
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State


@dataclass(eq=False)
class ScopeExpander:
    """Adds to the scope when a seed redirects, or proves to be a page."""

    plan: Plan
    state: State
    scope: Scope
    observer: Observer
    forget_offers: Callable[[], None]

    def follow(self, seed: str, target: str) -> None:
        """Widen the scope to where a seed redirects, unless that is a file."""
        if self.plan.job.reads_sitemaps and media.names_sitemap(urls.name(seed)):
            seed, target = urls.folder(seed), urls.folder(target)
        if media.names_file(urls.name(target)) and not target.endswith("/"):
            return
        added = [root for root in self.scope.roots_after(seed, target) if self._grow(root)]
        if added:
            self.observer.note(f"{seed} redirects to {target}; the scope follows it to {added[0]}")

    def say_if_outside(self, target: str) -> None:
        """Tell the user if a seed has led to a page that the scope has not followed it to."""
        if target not in self.scope:
            self.observer.note(
                f"a seed redirects to {target}; the scope does not grow from a folder to a "
                "whole site, so give that URL if you mean it"
            )

    def take_in_folder(self, seed: Record, document: Document) -> None:
        """Add `/a/` to the scope when a seed such as `/a/report.v2` proves to be a page."""
        is_page = document.type.family == "page"
        if is_page and seed.url in self.scope and media.extension(urls.name(seed.url)):
            self._grow(urls.folder(seed.url))

    def _grow(self, root: str) -> bool:
        if not self.scope.add(root):
            return False
        self.state.add_root(root)
        if self.state.get(notes.HAS_WALKED):
            # Pages already walked may link into the new root.
            self.state.set(notes.REPLAY_AFTER, 0)
            self.forget_offers()
        return True


class Boundary:
    """Has the last word on a queued URL, as it is about to be requested.

    It keeps `--external none` to the scope, the seeds' sites and those that they redirect to, and
    drops what was queued in a trap before the trap was found.
    """

    def __init__(
        self, job: Job, scope: Scope, state: State, traps: TrapRules | None = None
    ) -> None:
        self._traps = traps
        self._is_closed = job.external == "none"
        self._seed_sites = set(map(urls.site, job.seeds)) if self._is_closed else set()
        self._scope = scope
        self._state = state

    def allows(self, url: str) -> bool:
        """Whether the URL's site may be contacted."""
        if not self._is_closed or urls.site(url) in self._seed_sites or url in self._scope:
            return True
        return self._scope.is_home(url) or self._state.get(_note(url))

    def refusal(self, task: Task | None, url: str, robots_elsewhere: str | None) -> Problem | None:
        """Say why the URL may not be requested. A seed is followed wherever it leads.

        `robots_elsewhere` is the host that has the robots.txt of the URL's origin, if that host
        may not be asked. The rules are then unknown, which is not the same as there being none.
        """
        if task and self._traps and self._traps.has_cut(task):
            return Problem(Reason.TRAP)
        if not self._is_closed or (task and task.role >= Role.FORWARDED):
            return None
        if not self.allows(url):
            # The rest of a mirror's URL may be a signature.
            return Problem(Reason.EXTERNAL, urls.origin(url) + "/")
        if robots_elsewhere and task and task.kind:
            # A sitemap goes ahead of the seed, and is queued again if the seed redirects there too.
            return Problem(Reason.EXTERNAL, robots_elsewhere)
        if robots_elsewhere:
            cause = f"robots.txt redirects to {robots_elsewhere}, and --external is none"
            return Problem(Reason.NO_ROBOTS, f"{cause}; see --ignore-robots")
        return None

    def add(self, target: str) -> bool:
        """Take in the site that a seed redirects to, and return whether it was off limits."""
        was_allowed = self.allows(target)
        # Noted in any case, as the crawl may be resumed with the option.
        self._state.set(_note(target), True)
        return not was_allowed


def _note(url: str) -> notes.Note[bool]:
    return notes.IS_SEED_SITE.of(urls.site(url))
