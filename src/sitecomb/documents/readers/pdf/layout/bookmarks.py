"""Finds the lines on a page that its bookmarks and its tags say are headings."""

import re
from collections.abc import Iterator, Sequence

from sitecomb.documents.readers.pdf.layout.geometry import BodyText, PlacedLine
from sitecomb.documents.readers.pdf.layout.outline import Bookmark
from sitecomb.documents.readers.pdf.layout.signs import CHAPTER, key_of

_MOST_LINES = 4
_MOST_BOOKMARKS = 200  # on one page
# What one of a title and its bookmark may have before the other: "2.1", "B", "Chapter 3".
_NUMBERING = re.compile(
    r"[^\W\d]{0,10}\d{1,8}[^\W\d]?|[ivxlc]{1,6}|[a-z]|(?:appendix|annexe?|part)\w{1,4}"
)


def mark_tagged(lines: Sequence[PlacedLine]) -> None:
    """Mark the lines whose words are all tagged as a heading."""
    above = None
    for index, line in enumerate(lines):
        level = line.words[-1].level
        # The number before a heading is often tagged apart.
        if level and not line.table and all(word.level == level for word in line.words[1:]):
            line.heading = level, index
            if above and above.heading and above.heading[0] == level:
                line.heading = (
                    above.heading if 0 < line.y - above.y < 1.7 * line.size else line.heading
                )
        above = line


def mark_bookmarked(
    lines: Sequence[PlacedLine],
    bookmarks: Sequence[Bookmark],
    body: BodyText,
    *,
    only_prominent: bool = False,
) -> list[Bookmark]:
    """Mark the lines that have the bookmarks' titles, and return the bookmarks that none has."""
    if not bookmarks:
        return []
    keys = ["" if line.table or line.has_leader else key_of(line.text) for line in lines]
    missing = []
    for bookmark in bookmarks[:_MOST_BOOKMARKS]:
        # The same words may be in a running head or a sentence too, in a plainer font.
        best = max(
            _places(lines, keys, key_of(bookmark.title)),
            key=lambda place: (lines[place[-1]].size, lines[place[-1]].is_bold, -place[-1]),
            default=None,
        )
        last = lines[best[-1]] if best else None
        least = 1.1 if only_prominent and last and not last.is_bold else 0.8
        if not best or not last or last.size < least * body.size:
            missing.append(bookmark)
            continue
        level = last.heading[0] if last.heading else bookmark.level
        for index in best:
            lines[index].heading, keys[index] = (level, best.start), ""
    return missing


def _places(lines: Sequence[PlacedLine], keys: list[str], title: str) -> Iterator[range]:
    """Yield the runs of lines that say the title, give or take its number."""
    for last, key in enumerate(keys):
        if not (title and key and (title.endswith(key) or key.endswith(title))):
            continue
        found, text = None, ""
        for first in range(last, max(last - _MOST_LINES, -1), -1):
            if not keys[first] or (first < last and not _is_above(lines[first], lines[first + 1])):
                break
            text = keys[first] + text
            # Or the end of the section before, with the title's number, would pass for numbering.
            is_label = first == last or CHAPTER.fullmatch(lines[first].text)
            if _is_same(text, title) and (is_label or not found):
                found = range(first, last + 1)
        if found:
            yield found


def _is_above(line: PlacedLine, below: PlacedLine) -> bool:
    return 0 < below.y - line.y < 4 * below.size and line.size > 0.55 * below.size


def _is_same(text: str, title: str) -> bool:
    short, long = sorted((text, title), key=len)
    if short == long:
        return True
    extra = long.removesuffix(short)
    return extra != long and not short.isdecimal() and bool(_NUMBERING.fullmatch(extra))
