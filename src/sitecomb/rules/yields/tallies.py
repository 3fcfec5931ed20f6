"""Holds what the samples of a pass have brought, by term, by parameter and by trial."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.rules import parameters
from sitecomb.rules.parameters import Term
from sitecomb.rules.yields import page_lines
from sitecomb.store.variations import Variations

# A trial goes on for this many times as long as it took to bring the last find, or the last hint.
_PATIENCE, _PATIENCE_WITH_HINTS = 3, 1
# One page with words of its own may be a notice, such as "No results".
_FINDS_FOR_DOUBT = 2
# A counter or a random number makes a hint of every page.
_MOST_HINTS = 10_000


class Yield(IntEnum):
    """Says what a sample has brought."""

    COPY = 0  # just what another page at its address has
    REORDERED = 1  # the same, in another order
    NOTHING = 2  # another selection of what is known
    HINT = 3  # new figures, a new line that has known words or repeats its query, or a new item
    CONTENT = 4  # a new word
    TARGET = 5  # a new link or picture


@dataclass(slots=True)
class Tally:
    """Counts the samples of one term, parameter or trial."""

    samples: int = 0
    copies: int = 0  # the reordered ones too
    reordered: int = 0
    hints: int = 0
    finds: int = 0
    targets: int = 0  # the finds that were links or pictures
    earned: int = 0  # how many samples its hints and finds have paid for

    def add(self, found: Yield) -> None:
        """Count one more sample."""
        self.samples += 1
        self.copies += found <= Yield.REORDERED
        self.reordered += found is Yield.REORDERED
        self.hints += found is Yield.HINT
        self.finds += found >= Yield.CONTENT
        self.targets += found is Yield.TARGET
        if found >= Yield.CONTENT:
            self._prolong(_PATIENCE)
        elif found is Yield.HINT and self.hints <= _MOST_HINTS:
            self._prolong(_PATIENCE_WITH_HINTS)

    def credit(self, page: "Tally") -> None:
        """Count a find that one of its samples has led to. `page` is that sample's own tally."""
        self.finds += not page.finds
        self._prolong(_PATIENCE)

    def _prolong(self, patience: int) -> None:
        self.earned = max(self.earned, (1 + patience) * self.samples)

    def room(self, least: int) -> int:
        """Return how many more samples may bring nothing, if that many always may."""
        return least + self.earned - self.samples

    @property
    def only_copies(self) -> bool:
        """Whether it has samples, and each was a copy."""
        return 0 < self.samples == self.copies

    @property
    def only_reorders(self) -> bool:
        """Whether it has shown the same rows in two orders, and no content but a heading."""
        return bool(self.reordered) and self.finds < _FINDS_FOR_DOUBT

    @property
    def is_in_doubt(self) -> bool:
        """Whether what a trial leaves out may be more than repeats."""
        return self.targets > 0 or self.finds >= _FINDS_FOR_DOUBT or self.hints > _MOST_HINTS


class Tallies(dict[str, Tally]):
    """Holds the tallies that a round has read from the state."""

    def __init__(self, table: Variations) -> None:
        self._table = table

    def __missing__(self, key: str) -> Tally:
        self.load([key])
        return self[key]

    def load(self, keys: Iterable[str]) -> None:
        """Read these in one query."""
        if wanted := set(keys) - self.keys():
            stored = self._table.counts(wanted)
            self.update({key: Tally(*stored.get(key, ())) for key in wanted})


class Keys(NamedTuple):
    """Names the tallies that one URL counts towards."""

    terms: dict[Term, str]  # at its address
    site_terms: dict[Term, str]
    names: dict[str, str]  # at its address
    site_names: dict[str, str]

    @classmethod
    def of(cls, url: str) -> "Keys":
        """Return the keys for each term and each parameter of the URL."""
        terms, stem, origin = parameters.terms(url), parameters.stem(url), urls.origin(url)
        return cls(
            {term: key_of("term", stem, *term) for term in terms},
            {term: key_of("site", origin, *term) for term in terms},
            {name: key_of("name", stem, name) for name, _ in terms},
            {name: key_of("site name", origin, name) for name, _ in terms},
        )

    def all(self) -> list[str]:
        """Return all the keys in one list."""
        return [key for keys in self for key in keys.values()]


def page_key(url: str) -> str:
    """Return the key of a tally that has a sample if this page has brought anything."""
    return key_of("page", url)


def item_key(url: str) -> str:
    """Return the key of a tally that has a sample if this page is no view, and no selection."""
    return key_of("item", url)


def paging_key(url: str, name: str = "") -> str:
    """Return the key of a tally that has a sample if the parameter, or any, numbers pages here."""
    return key_of("paging", parameters.stem(url), name)


def strays_key(url: str) -> str:
    """Return the key of the tally whose finds are combinations with rows that wider views lack."""
    return key_of("strays", parameters.stem(url))


def variety_key(url: str, name: str, is_noisy: bool) -> str:
    """Return the key of a tally that has a find once the parameter has shown a variety of pages.

    Until then its samples have mostly been one page, such as "No posts", which proves nothing.
    Where noise has been found, the count starts again.
    """
    return key_of("variety", urls.origin(url), name, str(is_noisy))


def keys_of_a_view(url: str) -> list[str]:
    """Return the keys by which its later pages will know it, with or without its own numbers."""
    terms = parameters.terms(url)
    numbered = [None, *(term.name for term in terms if term.word.isdecimal())]
    parts = ([term for term in terms if term.name != name] for name in numbered)
    return list({key: None for rest in parts if rest for key in view_keys(url, rest)})


def view_keys(url: str, terms: list[Term]) -> tuple[str, str]:
    """Return the key of the view that has these terms, and of all that have their parameters."""
    stem, names = parameters.stem(url), sorted({name for name, _ in terms})
    return key_of("view", stem, *map("=".join, sorted(terms))), key_of("views", stem, *names)


def order_of(url: str) -> tuple[int, bool, str]:
    """Put simple URLs first and a page before its exports, and shuffle the rest in a fixed way."""
    shuffled = urls.digest(url.removeprefix(urls.origin(url)))
    return len(parameters.terms(url)), page_lines.names_export(url), shuffled


def key_of(*parts: str) -> str:
    """Return a key of a fixed length."""
    return urls.digest("\n".join(parts))
