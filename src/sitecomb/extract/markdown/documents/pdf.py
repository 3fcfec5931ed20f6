"""PDF pages as paragraphs, rebuilt from their lines."""

import re
from html import escape
from itertools import groupby

from sitecomb.common.model import Text
from sitecomb.documents.body import Body
from sitecomb.documents.pdf import read_properties
from sitecomb.extract.markdown.documents.hyphens import LINE_END_HYPHEN, Vocabulary
from sitecomb.extract.markdown.documents.margins import without_margins
from sitecomb.extract.markdown.documents.sections import Section, Structure, iso_date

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


def pdf_structure(body: Body, text: Text) -> Structure:
    """Return each page up to the last that has text, without its running header and footer."""
    by_page = groupby(text.passages, lambda passage: passage.page or 0)
    texts = {number: "\n\n".join(p.text for p in passages) for number, passages in by_page}
    # The place of a page that OCR has read says so.
    marks = {passage.page: passage.place for passage in text.passages}
    pages = [
        [_LEADER.sub(" … ", line).strip() for line in texts.get(number, "").strip().split("\n")]
        for number in range(1, max(texts) + 1)
    ]
    vocabulary = Vocabulary("\n".join(texts.values()))
    sections = [
        Section(_html(_paragraphs(lines), vocabulary), marks.get(number, f"page {number}"))
        for number, lines in enumerate(without_margins(pages), 1)
    ]
    author, created = read_properties(body, b"Author", b"CreationDate")
    return Structure(sections, author=author, published=iso_date(created))


def _paragraphs(lines: list[str]) -> list[str]:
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


def _html(paragraphs: list[str], vocabulary: Vocabulary) -> str:
    pieces, was_item = [], False
    for paragraph in map(vocabulary.dehyphenated, paragraphs):
        bullet = _BULLET.match(paragraph)
        if bool(bullet) != was_item:
            pieces.append("<ul>" if bullet else "</ul>")
        was_item = bool(bullet)
        words = escape(paragraph[bullet.end() :] if bullet else paragraph)
        pieces.append(f"<li>{words}</li>" if bullet else f"<p>{words}</p>")
    return "".join(pieces)
