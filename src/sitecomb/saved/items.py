"""Defines what a source yields when all its documents are read in turn, and what picks them."""

import itertools
import os
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from sitecomb.common.model import Capture, Head, Problem, Reason
from sitecomb.common.units import printable

MARKDOWN = "text/markdown; charset=utf-8"
PAGE = Head(200, {"content-type": "text/html; charset=utf-8"})


class Wishes(Protocol):
    """Says which documents are wanted, so that the others need not be read."""

    # If not, converted links are undone only where that is cheap, and a corpus gives plain text.
    wants_links: bool

    def refuses(self, url: str, head: Head, start: bytes, size: int) -> Problem | None:
        """Say why a record is not wanted, by its URL, headers, first bytes and size."""

    def too_big(self, size: int) -> Problem | None:
        """Say why a body that has reached this size is not wanted."""


class Item(NamedTuple):
    """Holds one of the many documents in an archive or a corpus, or why it was not read."""

    url: str
    mark: str  # tells it from other copies of the URL: its date in an archive, or a corpus's path
    content: Capture | Problem
    is_outdated: bool = False

    @classmethod
    def unreadable(cls, path: str, why: str) -> "Item":
        """Stand for a file, or the rest of one, that cannot be read."""
        return cls(printable(path), "", Problem(Reason.UNREADABLE, printable(why)))

    @property
    def size(self) -> int:
        return self.content.size if isinstance(self.content, Capture) else 0

    def discard(self) -> None:
        """Delete a large body's temporary file, as the archive's reader waits until it has gone."""
        if isinstance(self.content, Capture) and isinstance(self.content.body, str):
            os.unlink(self.content.body)

    def names(self) -> Iterator[str]:
        """Yield the URL if this is its newest copy, then what tells it from the others."""
        if not self.is_outdated:
            yield self.url
        if self.mark:
            yield f"{self.url}#{self.mark}"
        yield from (f"{self.url}#{self.mark}~{number}" for number in itertools.count(2))


# None is a pause in a long stretch of reading, in which Ctrl-C can be heard.
Items = Iterator[Item | None]


def as_a_page(text: Iterator[bytes]) -> Iterator[bytes]:
    """Wrap plain text as a page, which it then is for the filters, whatever its URL ends in."""
    yield b"<html><pre>\n"
    yield from (piece.replace(b"&", b"&amp;").replace(b"<", b"&lt;") for piece in text)
