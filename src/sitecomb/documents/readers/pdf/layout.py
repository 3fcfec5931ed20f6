"""Rebuilds the paragraphs and lists of a PDF's pages from their lines."""

import re
from collections.abc import Iterable
from itertools import groupby

from sitecomb.documents.readers.pdf.hyphens import LINE_END_HYPHEN, Vocabulary
from sitecomb.documents.readers.pdf.margins import without_margins
from sitecomb.documents.structure import (
    Block,
    Division,
    ItemList,
    Part,
    has_text,
    paragraphs,
    plain_text,
)

_WIDE = re.compile("[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]")
_LEADER = re.compile(r" ?\.(?: ?\.){5,}+ ?")
_BULLET = re.compile(r"[•◦▪■●‣\uf0b7\uf0a7] ?")
_ENUMERATOR = re.compile(r"(?:\d{1,3}(?:\.\d{1,3})*[.)]|\d{1,3}(?:\.\d{1,3})+|[-–*$#]) ")
_SENTENCE_END = re.compile(r"[.!?:。！？：][\"'”’)]?$")
# As shares of a full line: what a line must fill to run on, by how it ends and the next begins.
_FILL_BEFORE_LOWER_CASE = 0.55
_FILL_WITHIN_SENTENCE = 0.75
_FILL_AFTER_SENTENCE = 0.92
_SHORTEST_FULL_LINE = 30


def laid_out(parts: list[Part]) -> list[Part]:
    """Return one part for each page up to the last with text, less running headers and footers.

    `parts` hold the lines of each page, and then those that OCR has read on it.
    """
    by_page: dict[int, list[Part]] = {}
    for part in parts:
        if part.division and has_text(part.blocks):
            by_page.setdefault(part.division.number, []).append(part)
    found = [by_page.get(number, []) for number in range(1, max(by_page, default=0) + 1)]
    texts = ["\n\n".join(plain_text(part.blocks) for part in page) for page in found]
    pages = [[_LEADER.sub(" … ", line).strip() for line in t.strip().split("\n")] for t in texts]
    if any(map(any, bodies := without_margins(pages))):
        pages = bodies
    vocabulary = Vocabulary("\n".join(texts))
    return [
        Part(
            _blocks(map(vocabulary.dehyphenated, _unwrapped(lines))),
            Division("page", index + 1),
            is_ocr=any(part.is_ocr for part in found[index]),
        )
        for index, lines in enumerate(pages)
    ]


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
            joint = "" if _WIDE.match(line[-1]) and _WIDE.match(following) else " "
        pieces += [line, joint]
    return [paragraph for paragraph in "".join(pieces).split("\n") if paragraph]


def _runs_on(line: str, following: str, full: int) -> bool:
    if not line or not following or " … " in line or _BULLET.match(following):
        return False
    if following.isdecimal():
        return False
    fill = _width(line.rpartition(LINE_END_HYPHEN)[2]) / full
    if _SENTENCE_END.search(line[-2:]):
        return fill >= _FILL_AFTER_SENTENCE and not _ENUMERATOR.match(following)
    return fill >= (_FILL_BEFORE_LOWER_CASE if following[0].islower() else _FILL_WITHIN_SENTENCE)


def _width(line: str) -> int:
    return len(line) if line.isascii() else len(line) + len(_WIDE.findall(line))


def _blocks(texts: Iterable[str]) -> list[Block]:
    """Return a paragraph for each text, with those that start with a bullet gathered into lists."""
    blocks: list[Block] = []
    for is_list, run in groupby(texts, lambda text: bool(_BULLET.match(text))):
        if is_list:
            blocks.append(ItemList([paragraphs([_BULLET.sub("", text, 1)]) for text in run]))
        else:
            blocks += paragraphs(run)
    return blocks
