"""Defines words, phrases and lines with their places on a page, and builds each from the last."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from sitecomb.documents.readers.pdf.layout.signs import ELLIPSIS, WIDE
from sitecomb.documents.structure import Style, Table

_PHRASE_GAP = 0.8
_WIDEST_SPACE = 1.5  # in a justified line


@dataclass(slots=True)
class Piece:
    """The part of a word that is in one font. `y` is its baseline."""

    text: str
    x0: float
    x1: float
    y: float
    size: float
    styles: tuple[Style, ...]
    link: str = ""


@dataclass(slots=True)
class Word:
    """Characters with no space between them, which the layout never parts."""

    text: str
    x0: float
    x1: float
    y: float
    size: float
    styles: tuple[Style, ...]  # of its longest piece
    pieces: list[Piece]
    order: int  # the index of its first character on the page
    line: int  # which of the lines in the page's text it is in, not counting blank ones
    level: int = 0  # of the heading that the PDF's tags put it in


class Rule(NamedTuple):
    """A line drawn across or down the page. `at` is its y or its x."""

    at: float
    start: float
    end: float


class BodyText(NamedTuple):
    """The font of a document's running text."""

    size: float
    is_monospaced: bool


class Phrase:
    """Words that stand close together on one baseline, or else all those of a ruled table."""

    __slots__ = ("bottom", "order", "size", "table", "text", "top", "words", "x0", "x1", "y")

    def __init__(self, words: list[Word], table: Table | None = None) -> None:
        self.words, self.table = words, table
        self.text = " ".join([word.text for word in words])
        self.x0 = min([word.x0 for word in words])
        self.x1 = max([word.x1 for word in words])
        self.order = words[0].order
        self.size, self.y = _usual_size_and_baseline(words)
        self.top, self.bottom = self.y - 0.8 * self.size, self.y + 0.2 * self.size
        if table:
            self.y = min(word.y for word in words)
            self.top, self.bottom = self.y - self.size, max(word.y for word in words)

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    def share(self, style: Style) -> float:
        """Return the share of the characters that have a style."""
        styled = sum([len(word.text) for word in self.words if style in word.styles])
        return styled / (len(self.text) - len(self.words) + 1)


class PlacedLine(Phrase):
    """The phrases of one column that share a baseline."""

    __slots__ = ("bullet", "heading", "is_bold", "is_code", "phrases")

    def __init__(self, phrases: list[Phrase]) -> None:
        super().__init__([word for phrase in phrases for word in phrase.words], phrases[0].table)
        self.phrases = phrases
        self.bullet: float | None = None  # the x of one that is drawn, and so is no word
        self.heading: tuple[int, int] | None = None  # its level, and what tells it from the next
        # Code and symbols in a bold line often have no bold font.
        prose = [w for w in self.words if Style.CODE not in w.styles and w.text[0].isalpha()]
        self.is_bold = all(Style.BOLD in word.styles for word in prose or self.words)
        self.is_code = Style.CODE in self.words[0].styles and self._is_monospaced()

    @property
    def has_leader(self) -> bool:
        """Whether dots lead to its last word, as in a table of contents."""
        return any(word.text == ELLIPSIS for word in self.words[-3:-1]) and self.text[-1] != "."

    def _is_monospaced(self) -> bool:
        others = (p for word in self.words for p in word.pieces if Style.CODE not in p.styles)
        return not any(c.isalnum() and not WIDE.match(c) for piece in others for c in piece.text)


def phrases_of(words: Iterable[Word]) -> list[Phrase]:
    """Group words that are drawn one after another, up to a gap that is more than a space."""
    runs: list[list[Word]] = []
    last = None
    for word in words:
        if last and word.x0 > last.x0 and abs(word.y - last.y) < 0.6 * max(word.size, last.size):
            runs[-1].append(word)
        else:
            runs.append([word])
        last = word
    return [Phrase(part) for run in runs for part in _split_at_gaps(run)]


def lines_of(phrases: Iterable[Phrase]) -> list[PlacedLine]:
    """Group phrases by their baselines, from the top down."""
    rows: list[list[Phrase]] = []
    for phrase in sorted(phrases, key=lambda phrase: phrase.y):
        if rows and _is_beside(phrase, rows[-1]):
            rows[-1].append(phrase)
        else:
            rows.append([phrase])
    return [PlacedLine(_closed_up(row)) for row in rows]


def _is_beside(phrase: Phrase, row: list[Phrase]) -> bool:
    first = max(row[:3], key=lambda other: other.size)
    small, large = sorted((phrase.size, first.size))
    reach = 0.5 * large if 0.5 * large < small < 0.85 * large else 0.35 * small
    if phrase.table or first.table or phrase.y - first.y > reach:
        return False
    # Text that is printed over other text would have its words shuffled with the other's.
    return not any(
        min(phrase.x1, other.x1) - max(phrase.x0, other.x0) > 2 * small for other in row[-8:]
    )


def _closed_up(row: list[Phrase]) -> list[Phrase]:
    """Sort a line's phrases, and join those that are apart only in the order of drawing."""
    if len(row) == 1:
        return row
    row.sort(key=lambda phrase: phrase.x0)
    groups = [[row[0]]]
    for before, phrase in pairwise(row):
        if phrase.x0 - before.x1 < 0.5 * phrase.size:
            groups[-1].append(phrase)
        else:
            groups.append([phrase])
    return [
        Phrase([word for phrase in group for word in phrase.words]) if group[1:] else group[0]
        for group in groups
    ]


def _split_at_gaps(run: list[Word]) -> list[list[Word]]:
    gaps = [(after.x0 - word.x1) / max(word.size, after.size) for word, after in pairwise(run)]
    if not gaps or max(gaps) <= _PHRASE_GAP:
        return [run]
    widest = _PHRASE_GAP
    is_prose = 2 * sum(word.text[0].islower() for word in run) > len(run) > 3
    if is_prose and (space := median(gaps)) < _WIDEST_SPACE:
        widest = max(widest, 1.3 * space)
    parts = [[run[0]]]
    for gap, word in zip(gaps, run[1:], strict=True):
        if gap > widest:
            parts.append([])
        parts[-1].append(word)
    return parts


def _usual_size_and_baseline(words: Sequence[Word]) -> tuple[float, float]:
    places = [(word.size, word.y) for word in words]
    if places.count(places[0]) == len(places):
        return places[0]
    # Code within a sentence is often smaller, and may be the most of a line.
    prose = [word for word in words if Style.CODE not in word.styles and len(word.text) > 1]
    counts: Counter[tuple[float, float]] = Counter()
    for word in prose or words:
        counts[word.size, word.y] += len(word.text)
    return max(counts, key=lambda place: (counts[place], place))
