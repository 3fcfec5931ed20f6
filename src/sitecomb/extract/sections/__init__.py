"""Cuts a page or a document into sections, each with its headings and a link of its own.

`marks` notes anchors and boxes on the parsed page, while it still has its ids and classes. Once the
content has been chosen and simplified for Markdown, `outline` finds its sections, and `splitting`
cuts those that are too long. A search needs no Markdown, and takes them from `passages`.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.extract.markdown.rendering import Simplified
from sitecomb.extract.sections.marks import fragment_for, mark
from sitecomb.extract.sections.outline import Outline
from sitecomb.extract.sections.splitting import Splitter

__all__ = ["Chunker", "Outline", "Piece", "mark"]


class Piece(NamedTuple):
    """A section, or a part of a long one."""

    id: str
    fragment: str  # with its `#`, or empty
    headings: list[str]
    markdown: str
    text: str


class Chunker:
    """Cuts one page, or the pages of one document in their order."""

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size = url, size
        self._outline = Outline()
        self._seen = Counter[str]()

    def pieces(self, content: Simplified, page: int | None = None) -> Iterator[Piece]:
        """Yield the pieces of the content, which is used up. `page` is the number of a PDF's."""
        splitter = Splitter(content.code_blocks, self._size)
        for section in self._outline.sections(content, page):
            # Nothing in it may depend on another section, unless that has the very same place.
            place = json.dumps([self._url, section.own_anchor, section.headings])
            self._seen[place] += 1
            for position, anchor, (markdown, text) in splitter.split(section):
                name = f"{place} {self._seen[place]} {position}"
                digest = hashlib.sha256(name.encode()).hexdigest()[:32]
                yield Piece(digest, fragment_for(anchor), section.headings, markdown, text)
