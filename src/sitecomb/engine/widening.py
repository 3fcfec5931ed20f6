"""Letting the scope follow a seed that redirects, or that proves to be a page."""

from collections.abc import Callable

from sitecomb import media, urls
from sitecomb.engine.observer import Observer
from sitecomb.engine.plan import Plan
from sitecomb.model import Document
from sitecomb.scope import Scope
from sitecomb.store.frontier import Record
from sitecomb.store.state import State


class Widening:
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
        if self._plan.reads_sitemaps and media.names_sitemap(urls.name(seed)):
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
        if self._state.recall("has_walked"):
            # Pages already walked may link into the new root.
            self._state.note("replay_after", 0)
            self._forget_offers()
        return True
