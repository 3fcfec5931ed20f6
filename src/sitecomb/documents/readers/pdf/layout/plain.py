"""Rebuilds paragraphs and lists from a page's lines alone, where positions are of no use."""

import re
from collections.abc import Iterable
from itertools import groupby

from sitecomb.documents.readers.pdf.layout.hyphens import LINE_END_HYPHEN, KnownWords
from sitecomb.documents.readers.pdf.layout.signs import SENTENCE_END, WIDE
from sitecomb.documents.structure import Block, ItemList, paragraphs

_BULLET = re.compile(r"[•◦▪■●‣\uf0b7\uf0a7] ?")
_ENUMERATOR = re.compile(r"(?:\d{1,3}(?:\.\d{1,3})*[.)]|\d{1,3}(?:\.\d{1,3})+|[-–*$#]) ")
# As shares of a full line: what a line must fill to run on, by how it ends and the next begins.
_FILL_BEFORE_LOWER_CASE = 0.55
_FILL_WITHIN_SENTENCE = 0.75
_FILL_AFTER_SENTENCE = 0.92
_SHORTEST_FULL_LINE = 30


def plain_blocks(lines: list[str], vocabulary: KnownWords) -> list[Block]:
    """Return the paragraphs and lists that these lines make."""
    return _blocks(map(vocabulary.dehyphenated, _unwrapped(lines)))


def _unwrapped(lines: list[str]) -> list[str]:
    """Join each line that was wrapped to the next."""
    widths = sorted(_width(part) for line in lines for part in line.split(LINE_END_HYPHEN))
    full = max(widths[len(widths) * 17 // 20] if widths else 0, _SHORTEST_FULL_LINE)
    pieces = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if not _runs_on(line, following, full):
            joint = "\n"
        elif line.endswith("-") and line[-2:-1].isalpha() and following[0].isalpha():
            line, joint = line[:-1], LINE_END_HYPHEN
        else:
            joint = "" if WIDE.match(line[-1]) and WIDE.match(following) else " "
        pieces += [line, joint]
    return [paragraph for paragraph in "".join(pieces).split("\n") if paragraph]


def _runs_on(line: str, following: str, full: int) -> bool:
    if not line or not following or " … " in line or _BULLET.match(following):
        return False
    if following.isdecimal():
        return False
    fill = _width(line.rpartition(LINE_END_HYPHEN)[2]) / full
    if SENTENCE_END.search(line[-2:]):
        return fill >= _FILL_AFTER_SENTENCE and not _ENUMERATOR.match(following)
    return fill >= (_FILL_BEFORE_LOWER_CASE if following[0].islower() else _FILL_WITHIN_SENTENCE)


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(WIDE.findall(line))


def _blocks(texts: Iterable[str]) -> list[Block]:
    """Return a paragraph for each text, with those that start with a bullet gathered into lists."""
    blocks: list[Block] = []
    for is_list, run in groupby(texts, lambda text: bool(_BULLET.match(text))):
        if is_list:
            blocks.append(ItemList([paragraphs([_BULLET.sub("", text, 1)]) for text in run]))
        else:
            blocks += paragraphs(run)
    return blocks
