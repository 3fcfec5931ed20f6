"""Applies the trap rules that need the crawl's history."""

from collections.abc import Collection

from sitecomb import traps, urls
from sitecomb.model import Document, Hop
from sitecomb.read import links
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# Honest trees nest folders of the same names, so a listing with no file must repeat more often.
_REPEATS_WITHOUT_FILES = 3


class TrapWatch:
    def __init__(self, state: State) -> None:
        self._state = state

    def repeated_listing(self, url: str, listing: Document) -> str | None:
        """The ancestor that this listing repeats, as a symbolic link upwards makes it."""
        if not (listing.is_listing and listing.links) or urls.query(url):
            return None
        same = []
        folder = url.removesuffix("/")
        while folder.count("/") > 2:
            folder = folder.rpartition("/")[0]
            if self._state.outline(folder + "/") == listing.outline:
                same.append(folder + "/")
        if not same:
            return None
        hops = {line[0] for line in links.unpack(listing.links)}
        enough = 1 if Hop.FILE in hops else _REPEATS_WITHOUT_FILES
        return same[0] if Hop.FOLDER in hops and len(same) >= enough else None

    def cut(
        self, page: Record, document: Document, new: Collection[str], *, count: bool
    ) -> set[str]:
        """Which of a page's new links lead deeper into a trap. `count` is false on a replay."""
        if document.wording:
            return self._barren_variants(page, document.wording, new, count)
        if new and not document.is_listing and self._repeats_its_parent(page, document):
            return {url for url in new if url.startswith(urls.folder(page.url))}
        return set()

    def _barren_variants(
        self, page: Record, wording: str, new: Collection[str], count: bool
    ) -> set[str]:
        family = traps.family(page.url)
        drought = self._state.drought(family)
        idle = {url for url in new if not traps.is_news(page.url, url)}
        if count:
            new_words = self._state.add_wording(family, wording)
            if new or new_words:
                drought = drought.after(new_links=len(idle) < len(new), new_words=new_words)
                self._state.set_drought(family, drought)
        return idle if drought.ends(family) else set()

    def _repeats_its_parent(self, page: Record, document: Document) -> bool:
        """A server that answers any path with one page turns its relative links into a maze."""
        if page.parent is None or not traps.repeats_a_segment(page.url):
            return False
        parent = self._state.frontier.get(page.parent).url
        before = self._state.document(parent)
        own, above = urls.folder(page.url), urls.folder(parent)
        if before is None or own == above or not own.startswith(above):
            return False
        return before.sha256 == document.sha256 or before.outline == document.outline
