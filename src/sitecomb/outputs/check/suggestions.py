"""Finds the anchor or the file that a broken link was probably meant to name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from itertools import islice
from urllib.parse import unquote

from sitecomb.common import urls

# In all, so that a site with a great many faults is not slow to report.
_MOST_COMPARISONS = 200_000
_LONGEST_NAME = 200
_ALIKE = 75  # in a hundred


class Suggestions:
    """Suggests a name only where one stands out. `working` gives the URLs that answered."""

    def __init__(self, working: Callable[[], list[str]]) -> None:
        self._working, self._left = working, _MOST_COMPARISONS
        self._last: tuple[Collection[str], dict[str, str]] = (), {}

    def name(self, wanted: str, names: Collection[str]) -> str | None:
        """Return the one name that is nearly the wanted one."""
        if len(names) > self._left or len(wanted) > _LONGEST_NAME:
            return None
        self._left -= len(names)
        if names is not self._last[0]:
            short = (name for name in names if len(name) <= 2 * _LONGEST_NAME)
            self._last = names, {_loosely(name): name for name in sorted(short)}
        by_spelling = self._last[1]
        if (spelling := _loosely(wanted)) in by_spelling:
            return by_spelling[spelling]
        from rapidfuzz import fuzz, process

        alike = process.extract_iter(
            spelling, by_spelling.keys(), scorer=fuzz.ratio, score_cutoff=_ALIKE
        )
        close = [each[0] for each in islice(alike, 2)]
        # `part7` is no misspelling of `part1`.
        is_obvious = len(close) == 1 and _numbers(close[0]) == _numbers(spelling)
        return by_spelling[close[0]] if is_obvious else None

    def other_case(self, url: str) -> str | None:
        """Return the URL that differs from this one only in letter case."""
        same = self._by_name.get(_loosely(urls.name(url)), ())
        if len(same) > self._left:
            return None
        self._left -= len(same)
        return next(
            (each for each in same if _loosely(unquote(each)) == _loosely(unquote(url))), None
        )

    def file(self, url: str) -> str | None:
        """Return a URL with nearly this name in the same folder, or with this name in another."""
        name, siblings = urls.name(url), self._by_folder.get(urls.folder(url), {})
        if found := self.other_case(url):
            return found
        stem, dot, ending = name.rpartition(".")
        if len(siblings) <= self._left:
            stems = (
                {
                    each.removesuffix(dot + ending): found
                    for each, found in siblings.items()
                    if each.endswith(dot + ending)
                }
                if stem
                else siblings
            )
            if (near := self.name(stem or name, stems)) and stems[near] != url:
                return stems[near]
        same = self._by_name.get(_loosely(name), []) if stem and stem != "index" else []
        is_moved = len(same) == 1 and urls.site(same[0]) == urls.site(url) and same[0] != url
        return same[0] if is_moved else None

    @cached_property
    def _urls(self) -> list[str]:
        return [url for url in self._working() if "?" not in url]

    @cached_property
    def _by_folder(self) -> dict[str, dict[str, str]]:
        found = defaultdict[str, dict[str, str]](dict)
        for url in self._urls:
            found[urls.folder(url)][urls.name(url)] = url
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for url in self._urls:
            found[_loosely(urls.name(url))].append(url)
        return found


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _numbers(name: str) -> list[str]:
    return re.findall(r"\d+", name)
