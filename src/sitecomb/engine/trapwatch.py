"""Applies the trap rules that need the crawl's history."""

from collections.abc import Collection

from sitecomb import traps, urls
from sitecomb.model import Document, Hop
from sitecomb.read import links
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# Honest trees nest folders of the same names, so a listing with no file must repeat more often.
_REPEATS_WITHOUT_FILES = 3
_REPEATS_OF_A_PAGE = 2
_LONGEST_TRAIL = 16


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
        cut = set()
        if document.wording:
            cut = self._barren_variants(page, document.wording, new, count)
        if new and document.outline and not document.is_listing and self._is_maze(page, document):
            folder = urls.folder(page.url)
            cut |= {url for url in new if url.startswith(folder)}
        return cut

    def _barren_variants(
        self, page: Record, wording: str, new: Collection[str], count: bool
    ) -> set[str]:
        family = traps.family(page.url)
        drought = self._state.drought(family)
        idle = {url for url in new if not traps.is_news(page.url, url)}
        if count:
            new_words = self._state.add_wording(family, wording)
            if new or new_words:
                new_links = len(idle) < len(new) or (new_words and any(map(traps.is_titled, new)))
                drought = drought.after(new_links=new_links, new_words=new_words)
                self._state.set_drought(family, drought)
        return idle if drought.ends(family) else set()

    def _is_maze(self, page: Record, document: Document) -> bool:
        """A server that answers any path with one page turns its relative links into a maze.

        The sign is a trail of like pages that leads here from further and further up.
        """
        level, repeats = urls.path(page.url).count("/"), 0
        for _ in range(_LONGEST_TRAIL):
            if page.parent is None:
                break
            page = self._state.frontier.get(page.parent)
            before = self._state.document(page.url)
            if before is None or (above := urls.path(page.url).count("/")) >= level:
                continue
            if before.sha256 != document.sha256 and before.outline != document.outline:
                break
            level, repeats = above, repeats + 1
        return repeats >= _REPEATS_OF_A_PAGE
