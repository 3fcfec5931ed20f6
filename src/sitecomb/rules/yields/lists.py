"""Remembers what each list has shown on all its pages, to tell whether narrower views only repeat.

A filter or an order of a whole list shows nothing that the list does not. If a combination shows
a row that all its wider views lack, those are cut short, and the combinations that were not tried
may hide rows that no page has shown yet.
"""

from collections.abc import Iterable

from sitecomb.rules.yields import page_lines
from sitecomb.rules.yields.page_lines import UNFILTERED, PageLines
from sitecomb.store.state import State

_FIRST = "first "


class Lists:
    """Holds the rows of one origin's lists, in the state."""

    def __init__(self, state: State, origin: str) -> None:
        self._state, self._family = state, f"{origin}#lists"

    def add(self, page: PageLines, news: Iterable[str]) -> None:
        """Add the page's rows to those of its list, and note those that it was first to show."""
        for own in page.lists[:1]:
            firsts = [] if own == UNFILTERED else [_FIRST + own + piece for piece in news]
            self._state.add_digests(self._family, [own + piece for piece in page.content] + firsts)

    def missing_from_wider(self, page: PageLines, trail: Iterable[str]) -> list[str]:
        """Return what the page shows and its wider lists do not.

        Where every link names every filter, as in `colour=any`, the wider lists are known only by
        the trail of URLs that has led to the page.
        """
        above = {own for url in trail if (lines := self._lines(url)) for own in lines.lists[:1]}
        return self._missing(page, {UNFILTERED, *page.lists[1:], *above})

    def has_rows_of_its_own(self, url: str) -> bool:
        """Whether a page that has been read starts a list, with news that no unfiltered one has."""
        if "?" not in url:
            return True
        page = self._lines(url)
        if not (page and page.starts_list(url)):
            return False
        rows = [_FIRST + page.lists[0] + piece for piece in self._missing(page, {UNFILTERED})]
        return bool(self._state.known_digests(self._family, rows))

    def _lines(self, url: str) -> PageLines | None:
        document = self._state.document(url)
        return document and page_lines.of(document.text_hash)

    def _missing(self, page: PageLines, lists: set[str]) -> list[str]:
        rows = {each + piece: piece for each in lists for piece in page.content}
        shown = {rows[row] for row in self._state.known_digests(self._family, rows)}
        return [piece for piece in page.content if piece not in shown]
