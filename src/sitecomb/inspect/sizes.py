"""Adds up the results' sizes by folder and by type."""

from collections.abc import Iterable
from typing import NamedTuple

from sitecomb.common import media, urls

# Past this many folders, the deepest are merged into their parents, which bounds memory.
_MOST_FOLDERS = 20_000
_DEEPEST = 12
_ENOUGH_FOLDERS = 10

_Totals = dict[str, tuple[int, int]]  # files and bytes, by name


class Total(NamedTuple):
    """Counts the results in one folder, or of one type."""

    name: str
    files: int
    bytes: int


class Sizes(NamedTuple):
    """Holds the totals, the largest first. Folders are at the highest level where they differ."""

    folders: list[Total]
    types: list[Total]
    unknown: int  # results of no known size

    @classmethod
    def of(cls, results: Iterable[tuple[str, int | None, str | None]]) -> "Sizes":
        folders: _Totals = {}
        types: _Totals = {}
        deepest, unknown = _DEEPEST, 0
        for url, size, extension in results:
            unknown += size is None
            kind = extension or media.extension(urls.name(url)) or "other"
            _add(types, kind if kind in types or len(types) <= _MOST_FOLDERS else "other", 1, size)
            _add(folders, _cut(url.partition("?")[0], deepest), 1, size)
            while len(folders) > _MOST_FOLDERS and deepest:
                deepest -= 1
                folders = _merged(folders, deepest)
        most = 0.9 * sum(map(sum, folders.values()))
        for depth in range(deepest + 1):
            level = _merged(folders, depth)
            if len(level) >= _ENOUGH_FOLDERS or all(sum(pair) < most for pair in level.values()):
                break
        return cls(_ranked(level), _ranked(types), unknown)


def _add(totals: _Totals, name: str, files: int, size: int | None) -> None:
    files_before, size_before = totals.get(name, (0, 0))
    totals[name] = files_before + files, size_before + (size or 0)


def _cut(address: str, depth: int) -> str:
    """Return its folder, at most that far below the site's top."""
    return "/".join(address.split("/", 3 + depth)[:-1]) + "/"


def _merged(folders: _Totals, depth: int) -> _Totals:
    merged: _Totals = {}
    for folder, (files, size) in folders.items():
        _add(merged, _cut(folder, depth), files, size)
    return merged


def _ranked(totals: _Totals) -> list[Total]:
    unsorted = (Total(name, *pair) for name, pair in totals.items())
    return sorted(unsorted, key=lambda total: (-total.bytes, -total.files, total.name))
