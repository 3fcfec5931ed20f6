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
from sitecomb.extract.sections.marks import HEADINGS, fragment_for, mark
from sitecomb.extract.sections.outline import Outline, Section, blocks_in
from sitecomb.extract.sections.splitting import Splitter

__all__ = ["Chunker", "Outline", "SectionPart", "cut_again", "mark"]


class SectionPart(NamedTuple):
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

    def pieces(self, content: Simplified, page: int | None = None) -> Iterator[SectionPart]:
        """Yield the pieces of the content, which is used up. `page` is the number of a PDF's."""
        splitter = Splitter(content.code_blocks, self._size)
        for section in self._outline.sections(content, page):
            # Nothing in it may depend on another section, unless that has the very same place.
            place = json.dumps([self._url, section.own_anchor, section.headings])
            self._seen[place] += 1
            for position, anchor, (markdown, text) in splitter.split(section):
                # The last `#` starts the fragment, though a file may have one in its name.
                fragment = fragment_for(anchor) or ("#" if "#" in self._url else "")
                own_id = _id_of(f"{place} {self._seen[place]} {position}")
                yield SectionPart(own_id, fragment, section.headings, markdown, text)


def cut_again(piece: SectionPart, content: Simplified, size: int) -> Iterator[SectionPart]:
    """Yield the parts of a piece that has been read back as `content`. The first keeps its id."""
    blocks = blocks_in(content.tree)
    while len(blocks) == 1 and blocks[0].tag == "div":
        blocks = blocks_in(blocks[0])
    title = [each for each in blocks[:1] if each.tag in HEADINGS]
    section = Section(piece.headings, "", "", title, blocks[len(title) :])
    for position, _, (markdown, text) in Splitter(content.code_blocks, size).split(section):
        own_id = _id_of(f"{piece.id} {position}") if position else piece.id
        yield piece._replace(id=own_id, markdown=markdown, text=text)


def _id_of(place: str) -> str:
    return hashlib.sha256(place.encode(errors="replace")).hexdigest()[:32]
