"""Lays out a document's pages, and makes sure that none loses any of its text by it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from time import process_time
from typing import Any, NamedTuple, TypeVar

from sitecomb.documents import deadline, progress
from sitecomb.documents.readers.pdf.layout import margins
from sitecomb.documents.readers.pdf.layout.geometry import BodyText
from sitecomb.documents.readers.pdf.layout.headings import mark_headings
from sitecomb.documents.readers.pdf.layout.hyphens import KnownWords
from sitecomb.documents.readers.pdf.layout.lists import with_lists
from sitecomb.documents.readers.pdf.layout.outline import Tags, read_bookmarks
from sitecomb.documents.readers.pdf.layout.page import PageArrangement, PageContent, read_content
from sitecomb.documents.readers.pdf.layout.paragraphs import Draft
from sitecomb.documents.readers.pdf.layout.plain import plain_blocks
from sitecomb.documents.readers.pdf.layout.signs import ELLIPSIS, LEADER
from sitecomb.documents.readers.pdf.layout.spans import split_words
from sitecomb.documents.structure import (
    Division,
    Part,
    Style,
    has_text,
    paragraphs,
    plain_text,
)

_Result = TypeVar("_Result")

_PUNCTUATION = re.compile(r"[^\w\s]|_")
_SAMPLED_PAGES = 12
# The layout has time of its own, of which a page needs a tenth. Later pages go without.
_SECONDS_AT_FIRST = 20.0
_SECONDS_A_PAGE = 0.2
_SECONDS_TO_RENDER = 0.01  # that a page's tables and styles add to the writing of its Markdown


class _PageText(NamedTuple):
    """A page as a search reads it."""

    lines: list[str]  # less running headers and footers
    running: tuple[int, int]  # how many lines those are, at the start and at the end
    annotations: list[str]  # which the lines end with


def laid_out(
    document: Any, parts: list[Part], annotations: Mapping[int, list[str]]
) -> Iterator[Part]:
    """Yield one part for each page up to the last with text, less running headers and footers.

    `parts` hold the lines of each page, with its annotations, and then those that OCR has read.
    """
    texts, with_ocr = _texts(parts)
    vocabulary = KnownWords("\n".join(texts))
    all_lines = [_lines(text) for text in texts]
    pages = {}
    for number, (lines, body) in enumerate(
        zip(all_lines, margins.bodies(all_lines), strict=True), 1
    ):
        notes = annotations.get(number, [])
        running = body.start, 0 if notes else len(lines) - body.stop
        pages[number] = _PageText(lines[body], running, notes)
    typeset = {n: page for n, page in pages.items() if any(page.lines) and n not in with_ocr}
    drafts: dict[int, list[Draft]] = {}
    seconds = _SECONDS_AT_FIRST + _SECONDS_A_PAGE * len(typeset)
    with progress.optional_step("layout") as may_run, deadline.paused(2 * seconds):
        if may_run:
            drafts = _drafts(document, typeset, vocabulary, process_time() + seconds)
    deadline.extend(_SECONDS_TO_RENDER * len(drafts))
    for number, page in pages.items():
        found = drafts.pop(number, None)
        blocks = with_lists(found) if found else plain_blocks(page.lines, vocabulary)
        yield Part(blocks, Division("page", number), is_ocr=number in with_ocr)


def _drafts(
    document: Any, pages: dict[int, _PageText], vocabulary: KnownWords, until: float
) -> dict[int, list[Draft]]:
    """Return the blocks of those pages that can be laid out whole, by a time on the CPU's clock."""
    tags, bookmarks = Tags(), read_bookmarks(document)
    # Only the few pages that show the body's font are held with all their words at once.
    sampled = list(pages)[:: len(pages) // _SAMPLED_PAGES + 1]
    sample = {number: _or_none(read_content, document, number, tags) for number in sampled}
    body = _body(filter(None, sample.values()))
    layout = PageArrangement(body, vocabulary)
    drafts = {}
    for number, page in pages.items():
        if process_time() > until:
            break
        content = sample.pop(number, None) or _or_none(read_content, document, number, tags)
        found = content and _or_none(
            layout.drafts, content, page.running, bookmarks.get(number, [])
        )
        if content and found:
            notes = (line.strip() for text in page.annotations for line in text.splitlines())
            found += [Draft(note, 0, body.size) for note in paragraphs(notes)]
            if _has_all(page.lines, content, plain_text(draft.block for draft in found)):
                drafts[number] = found
    _or_none(mark_headings, list(drafts.values()), body)
    return drafts


def _or_none(step: Callable[..., _Result], *arguments: object) -> _Result | None:
    try:
        return step(*arguments)
    except Exception:  # a page's places may be any numbers at all, and its text is read already
        return None


def _texts(parts: list[Part]) -> tuple[list[str], set[int]]:
    """Return the text of each page up to the last that has any, and the pages that OCR has read."""
    by_page: dict[int, list[str]] = {}
    with_ocr = set()
    for part in parts:
        if part.division and has_text(part.blocks):
            by_page.setdefault(part.division.number, []).append(plain_text(part.blocks))
            if part.is_ocr:
                with_ocr.add(part.division.number)
    numbers = range(1, max(by_page, default=0) + 1)
    return ["\n\n".join(by_page.get(number, ())) for number in numbers], with_ocr


def _lines(text: str) -> list[str]:
    lines = text.strip().split("\n")
    return [f" {ELLIPSIS} ".join(map(str.strip, LEADER.split(line))).strip() for line in lines]


def _body(sample: Iterable[PageContent]) -> BodyText:
    """Return the font that most of the text is in. Code counts only if there is little else."""
    prose: Counter[float] = Counter()
    code: Counter[float] = Counter()
    for content in sample:
        for word in content.words:
            is_code = Style.CODE in word.styles
            (code if is_code else prose)[word.size] += len(word.text)
    is_monospaced = code.total() > 9 * prose.total()
    sizes = code if is_monospaced else prose
    return BodyText(max(sizes, key=lambda size: sizes[size], default=10), is_monospaced)


def _has_all(lines: list[str], content: PageContent, text: str) -> bool:
    """Return whether the text has the lines' letters and digits, and their split words whole."""
    if any(character.isalnum() for character in Counter("".join(lines)) - Counter(text)):
        return False
    solid = _PUNCTUATION.sub("", text)
    return all(word in solid for word in split_words(content.words))
