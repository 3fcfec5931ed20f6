"""Holds the part of a document's links that its own URL is not enough to resolve."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Needs(NamedTuple):
    """Holds what a document's scripts need that only other documents, or a browser, can resolve."""

    prefixes: list[tuple[str, str]]  # from its import maps: a name or a URL, and its folder's URL
    bare: list[str]  # imports such as `lib/a.js`, which may start with one of those names
    of_page: list[str]  # workers and the like, relative to whichever page runs it
    unknown: str  # what it asks for that only a browser can find, such as `/api/*`
    data: Sequence[str] = ()  # the files that it fetches, relative to the page too
    pages: Sequence[str] = ()  # those that its data names, relative to the script or to the page
    menus: Sequence[str] = ()  # the scripts of a page that seems to leave its menu to them

    def pack(self) -> str | None:
        """Return the form in which a `Document` holds it."""
        return json.dumps(self) if any(self) else None

    @classmethod
    def unpack(cls, packed: str) -> "Needs":
        """Read what `pack` returned."""
        needs = cls(*json.loads(packed))
        # Version 1 of the links had a flag there.
        return needs if isinstance(needs.unknown, str) else needs._replace(unknown="")


def mapped(name: str, prefixes: Iterable[tuple[str, str]]) -> list[str]:
    """Return the URLs that the folders of import maps give to a module's name or URL."""
    return [
        folder + name.removeprefix(prefix)
        for prefix, folder in prefixes
        if name.startswith(prefix) and not (folder.startswith(prefix) and name.startswith(folder))
    ]
