"""Holds the part of a document's links that its own URL is not enough to resolve."""

import json
from typing import NamedTuple


class Needs(NamedTuple):
    """Holds what a document's scripts need that only other documents, or a browser, can resolve."""

    prefixes: list[tuple[str, str]]  # from its import maps: a name, and its folder's URL
    bare: list[str]  # imports such as `lib/a.js`, which may start with one of those names
    of_page: list[str]  # workers and the like, relative to whichever page runs it
    loads_more: bool  # it makes requests whose URLs it works out as it runs

    def pack(self) -> str | None:
        """Return the form in which a `Document` holds it."""
        return json.dumps(self) if any(self) else None

    @classmethod
    def unpack(cls, packed: str) -> "Needs":
        """Read what `pack` returned."""
        return cls(*json.loads(packed))
