"""The results' sizes, added up by folder and by type."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sitecomb import media, urls

# Past this many folders, the deepest are merged into their parents, which bounds memory.
_MOST_FOLDERS = 20_000
_DEEPEST = 12
ROWS = 10


@dataclass(slots=True)
class Heap:
    files: int = 0
    bytes: int = 0


class Sizes(NamedTuple):
    """Each list has the largest first."""

    base: str  # what all the folders' names would start with
    folders: list[tuple[str, Heap]]
    types: list[tuple[str, Heap]]
    unknown: int  # results of no known size

    @classmethod
    def of(cls, results: Iterable[tuple[str, int | None, str | None]]) -> "Sizes":
        folders: defaultdict[str, Heap] = defaultdict(Heap)
        types: defaultdict[str, Heap] = defaultdict(Heap)
        depth, unknown = _DEEPEST, 0
        for url, size, extension in results:
            unknown += size is None
            kind = extension or media.extension(urls.name(url)) or "other"
            if len(types) > _MOST_FOLDERS and kind not in types:
                kind = "other"
            for heap in (folders[_cut(url.partition("?")[0], depth)], types[kind]):
                heap.files += 1
                heap.bytes += size or 0
            while len(folders) > _MOST_FOLDERS and depth:
                depth -= 1
                folders = _merged(folders, depth)
        base, telling = _telling(folders, depth)
        return cls(base, _ranked(telling), _ranked(types), unknown)


def _cut(address: str, depth: int) -> str:
    """Its folder, at most that far below the site's top."""
    return "/".join(address.split("/", 3 + depth)[:-1]) + "/"


def _merged(folders: dict[str, Heap], depth: int) -> defaultdict[str, Heap]:
    merged: defaultdict[str, Heap] = defaultdict(Heap)
    for folder, heap in folders.items():
        parent = merged[_cut(folder, depth)]
        parent.files += heap.files
        parent.bytes += heap.bytes
    return merged


def _telling(folders: dict[str, Heap], deepest: int) -> tuple[str, dict[str, Heap]]:
    """The highest level at which no one folder holds nearly everything."""
    base, level = "", folders
    total = sum(heap.bytes + heap.files for heap in folders.values())
    for depth in range(deepest + 1):
        level = _merged(folders, depth)
        if len(level) == 1:
            base = next(iter(level))
        elif len(level) >= ROWS or all(h.bytes + h.files < 0.9 * total for h in level.values()):
            break
    return base, level


def _ranked(heaps: dict[str, Heap]) -> list[tuple[str, Heap]]:
    return sorted(heaps.items(), key=lambda pair: (-pair[1].bytes, -pair[1].files, pair[0]))
