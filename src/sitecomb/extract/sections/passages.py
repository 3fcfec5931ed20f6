"""Gives sections as plain text alone, which takes a fraction of the time of their Markdown."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from turbohtml import Element

from sitecomb.extract.markdown.rendering import Simplified, render_text
from sitecomb.extract.sections.marks import ANCHOR, fragment_for
from sitecomb.extract.sections.outline import Outline, Section, blocks_in, first_anchor, last_anchor

_SIZE = 2_000
# As much as fits, up to the end of a paragraph, or else of a line, or else of a word.
_STRETCH = re.compile(
    rf"\s*+(.{{1,{_SIZE}}}\Z|.{{{_SIZE // 2},{_SIZE}}}(?=\n\n)|.{{{_SIZE // 2},{_SIZE}}}(?=\n)"
    rf"|.{{1,{_SIZE}}}(?=\s|(?<=。))|.{{1,{_SIZE}}})",
    re.DOTALL,
)


class SectionText(NamedTuple):
    """The text of a section, or of a part of a long one."""

    fragment: str  # with its `#`, or empty
    headings: list[str]
    text: str
    is_start: bool = True  # of its section, with the heading


def section_texts(
    outline: Outline, content: Simplified, page: int | None = None
) -> Iterator[SectionText]:
    """Yield the texts of the content, which is used up. `page` is the number of a PDF's."""
    for section in outline.sections(content, page):
        is_start = bool(section.title)
        for anchor, blocks in _groups(section):
            text = render_text(Element("div", None, blocks), content.code_blocks)
            for stretch in _STRETCH.findall(text) if len(text) > _SIZE else filter(None, [text]):
                yield SectionText(fragment_for(anchor), section.headings, stretch, is_start)
                is_start = False


def plain_texts(lines: Iterable[str]) -> Iterator[SectionText]:
    """Yield lines that belong to no section, such as the values of a record's fields."""
    return (SectionText("", [], each, False) for each in _STRETCH.findall("\n".join(lines)))


def _groups(section: Section) -> Iterator[tuple[str, list[Element]]]:
    """Yield the blocks in groups, each with its anchor. A long section is cut where it has one."""
    if sum(len(block.text) for block in section.blocks) <= _SIZE:
        opening = "" if section.title else first_anchor(section.blocks[0])
        yield opening or section.anchor, [*section.title, *section.blocks]
        return
    anchor, group, length = section.anchor, list(section.title), 0
    latest = anchor
    pending = section.blocks[::-1]
    while pending:
        size = len((block := pending.pop()).text)
        if size > _SIZE and block.tag in ("div", "dd") and block.select_one(f"[{ANCHOR}]"):
            latest = block.attr(ANCHOR) or latest
            pending += reversed(blocks_in(block))
            continue
        if length and length + size > _SIZE:
            yield anchor, group
            group, length = [], 0
        if not group:
            anchor = first_anchor(block) or latest
        group.append(block)
        length += size
        latest = last_anchor(block) or latest
    yield anchor, group
