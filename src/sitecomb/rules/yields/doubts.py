"""Counts the evidence for or against the claim that untried combinations only repeat.

That samples have brought nothing is not enough: they may all have been blank, or be lists that are
cut short.
"""

from collections.abc import Iterable

from sitecomb.common import urls
from sitecomb.rules import parameters
from sitecomb.rules.yields import page_lines
from sitecomb.rules.yields.lists import Lists
from sitecomb.rules.yields.page_lines import PageLines
from sitecomb.rules.yields.resampling import Resampler
from sitecomb.rules.yields.tallies import (
    Tallies,
    Yield,
    key_of,
    paging_key,
    strays_key,
    variety_key,
)
from sitecomb.store.state import State

# A parameter shows variety if one sample in so many is unlike its others.
_SAMPLES_TO_A_VARIANT = 3


class DoubtCounter:
    """Adds what one round's pages show to the tallies of strays, paging and variety."""

    def __init__(self, state: State, origin: str, tallies: Tallies, resampler: Resampler) -> None:
        self._state, self._tallies, self._resampler = state, tallies, resampler
        self._lists = Lists(state, origin)
        self._changed, self._varied = set[str](), set[str]()

    def add(self, url: str, page: PageLines, news: Iterable[str]) -> None:
        """Take in a page, and what was new of its content."""
        self._lists.add(page, news)
        self._count_page_number(url, page)
        self._count_variety(url, page)

    def count_strays(self, url: str, page: PageLines, trail: Iterable[str]) -> None:
        """Count a combination that shows known rows which its wider views lack, each row once."""
        # A later page may come before those of the wider lists.
        if page.is_view and page.starts_list(url):
            missing = self._lists.missing_from_wider(page, trail)
            if self._state.add_digests(f"{urls.origin(url)}#strays", missing):
                self._count(strays_key(url), Yield.CONTENT)

    def close(self) -> set[str]:
        """Note which parameters have shown variety by now, and return the keys that changed."""
        for tally in (self._tallies[key] for key in self._varied):
            variants = tally.samples - tally.copies
            tally.finds = int(variants > 1 and variants * _SAMPLES_TO_A_VARIANT >= tally.samples)
        return self._changed

    def _count_page_number(self, url: str, page: PageLines) -> None:
        """Count the one number that is no part of a view's list."""
        terms = parameters.terms(url) if page.is_view else []
        for name in {term.name for term in terms if term.word.isdecimal()}:
            rest = [term for term in terms if term.name != name]
            if page.lists[:1] == [page_lines.list_key(url, rest)]:
                self._count(paging_key(url, name), Yield.NOTHING)
                self._count(paging_key(url), Yield.NOTHING)

    def _count_variety(self, url: str, page: PageLines) -> None:
        """Count whether each parameter has given this page before."""
        is_noisy = bool(self._resampler.noisy_lines(url))
        for key in (variety_key(url, name, is_noisy) for name in dict(parameters.terms(url))):
            if not self._tallies[key].finds:
                family = f"{urls.origin(url)}#variety"
                is_new = self._state.add_digests(family, [key_of(key, page.order)])
                self._count(key, Yield.NOTHING if is_new else Yield.COPY)
                self._varied.add(key)

    def _count(self, key: str, found: Yield) -> None:
        self._tallies[key].add(found)
        self._changed.add(key)
