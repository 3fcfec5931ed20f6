"""Splits a page into columns, in the order in which they are read.

A gutter runs between the columns of a table too. Two things tell them apart. A table is drawn row
by row, so where one side is drawn whole before the other, they are columns. And where both sides
are running text, they are columns in whatever order they are drawn.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from sitecomb.documents.readers.pdf.layout.drawings import Drawings
from sitecomb.documents.readers.pdf.layout.geometry import Phrase
from sitecomb.documents.readers.pdf.layout.signs import ELLIPSIS, MARKER, NUMBER, POSTCODE
from sitecomb.documents.structure import Style

_NARROWEST_GUTTER = 0.6
_NARROWEST_PROSE = 9
_BAND_GAP = 0.7
_MOST_GUTTERS = 10  # that are tried in one region
_DEEPEST = 12


class _Sides(NamedTuple):
    """The phrases in a stretch of the page, to the left and to the right of a gutter."""

    left: list[Phrase]
    right: list[Phrase]

    def plus(self, other: "_Sides") -> "_Sides":
        return _Sides(self.left + other.left, self.right + other.right)

    @property
    def rows(self) -> int:
        """The number of lines that one side has beside the other, for the side with fewer."""
        top = max(min(phrase.top for phrase in side) for side in self)
        bottom = min(max(phrase.bottom for phrase in side) for side in self)
        level = ([p for p in side if p.bottom > top - p.size and p.top < bottom] for side in self)
        return min(len({round(phrase.y) for phrase in side}) for side in level) * (top < bottom)

    @property
    def switches(self) -> int:
        """How often the drawing goes from one side to the other."""
        drawn = sorted((phrase.order, n) for n, side in enumerate(self) for phrase in side)
        return sum(one[1] != other[1] for one, other in pairwise(drawn))

    @property
    def is_drawn_in_turn(self) -> bool:
        if not (self.left and self.right):
            return True
        left, right = ([phrase.order for phrase in side] for side in self)
        return max(left) < min(right) or max(right) < min(left)

    @property
    def is_prose(self) -> bool:
        return _is_prose(self.left) and _is_prose(self.right)


def columns_of(phrases: list[Phrase], drawings: Drawings, depth: int = 0) -> list[list[Phrase]]:
    """Return the stretches of the page that are each read from the top down."""
    phrases = sorted(phrases, key=lambda phrase: phrase.top)
    found = (
        sides
        for x in (_gutters(phrases) if depth < _DEEPEST else ())
        for bands in _beside(phrases, x)
        for sides in _columns_in(bands, x, drawings)
    )
    best = max(found, key=_merit, default=None)
    if best is None:
        return [phrases] if phrases else []
    taken = {id(phrase) for side in best for phrase in side}
    top = min(phrase.top for side in best for phrase in side)
    above = [phrase for phrase in phrases if id(phrase) not in taken and phrase.top <= top]
    below = [phrase for phrase in phrases if id(phrase) not in taken and phrase.top > top]
    parts = (above, best.left, best.right, below)
    return [column for part in parts for column in columns_of(part, drawings, depth + 1)]


def _merit(sides: _Sides) -> tuple[int, int]:
    return sum(len(phrase.text) for side in sides for phrase in side), sides.rows


def _gutters(phrases: list[Phrase]) -> list[float]:
    """Return where a gutter may be: just before the phrases that have another to their left."""
    starts: dict[Phrase, float] = {}  # of the gap before each
    for index, phrase in enumerate(phrases):
        for other in phrases[index + 1 : index + 16]:
            if other.top > phrase.bottom:
                break
            left, right = (phrase, other) if phrase.x0 < other.x0 else (other, phrase)
            if right.x0 - left.x1 > _NARROWEST_GUTTER * right.size:
                starts[right] = max(left.x1, starts.get(right, left.x1))
    # By the length of the text, or the edges in a table would crowd out that of a column.
    edges: Counter[int] = Counter()
    for phrase in starts:
        edges[round(phrase.x0) - 2] += len(phrase.text)
    # Centred text has no common edge, so all the gaps that a place lies in count.
    return [
        x
        for x, _ in edges.most_common(_MOST_GUTTERS)
        if sum(start < x < phrase.x0 for phrase, start in starts.items()) > 1 or len(edges) < 3
    ]


def _beside(phrases: list[Phrase], x: float) -> Iterator[list[_Sides]]:
    """Yield each stretch in which nothing crosses x, cut into bands where both sides are blank."""
    bands: list[_Sides] = []
    bottom = -float("inf")
    crossed = {round(phrase.y) for phrase in phrases if phrase.x0 < x < phrase.x1}
    for phrase in phrases:
        if round(phrase.y) in crossed:
            if bands:
                yield bands
            bands = []
            continue
        if not bands or phrase.top - bottom > _BAND_GAP * phrase.size:
            bands.append(_Sides([], []))
        bands[-1][phrase.x0 >= x].append(phrase)
        bottom = max(bottom, phrase.bottom)
    if bands:
        yield bands


def _columns_in(bands: list[_Sides], x: float, drawings: Drawings) -> Iterator[_Sides]:
    """Yield the runs of bands that are columns."""
    groups = [bands[0]]
    for index, band in enumerate(bands[1:], 2):
        last, both = groups[-1], groups[-1].plus(band)
        if last.is_drawn_in_turn:
            belongs = both.is_drawn_in_turn
        else:
            # A single line at the end is more likely the heading of what follows.
            is_end = index == len(bands) and len(band.left + band.right) < 3
            belongs = not is_end and last.is_prose and both.is_prose
        groups[-1:] = [both] if belongs else [last, band]
    groups = [group for group in groups if group.left and group.right]
    for group in groups:
        gutter = min(p.x0 for p in group.right) - max(p.x1 for p in group.left)
        if gutter < _NARROWEST_GUTTER * min(group.left[0].size, group.right[0].size):
            continue
        if group.is_drawn_in_turn:
            # So is each row of a table whose cells have several lines.
            is_apart = group.rows >= (2 if len(groups) == 1 else 3) or (
                group.rows and _has_table(group)
            )
            is_row = len(groups) > 1 and group.rows < 8 and _is_ruled_off(group, x, drawings)
            if is_apart and not is_row and not _is_tabular(group):
                yield group
        elif group.rows >= 3 and not _rules_across(group, x, drawings, 0):
            has_labels = _are_labels(group.right) and not _are_labels(group.left)
            # Figures and notes are often drawn out of turn.
            is_in_turn = 3 * group.switches < group.rows
            if is_in_turn or group.is_prose or has_labels or all(map(_is_address, group)):
                yield group


def _has_table(sides: _Sides) -> bool:
    return any(phrase.table for side in sides for phrase in side)


def _rules_across(sides: _Sides, x: float, drawings: Drawings, reach: float) -> int:
    """Count the rules that cross the gutter, among these phrases or within reach of them."""
    both = sides.left + sides.right
    top, bottom = min(p.top for p in both) - reach, max(p.bottom for p in both) + reach
    return sum(rule.start < x < rule.end for rule in drawings.rules_between(top, bottom))


def _is_ruled_off(sides: _Sides, x: float, drawings: Drawings) -> bool:
    return _rules_across(sides, x, drawings, 1.2 * sides.left[0].size) > 1


def _is_prose(side: list[Phrase]) -> bool:
    """Return whether most lines are long, and many start in the middle of a sentence."""
    long = [
        phrase
        for phrase in side
        if phrase.width > _NARROWEST_PROSE * phrase.size and ELLIPSIS not in phrase.text
    ]
    if len(long) < 0.6 * len(side) or len(long) < 2:
        return False
    full = sorted(phrase.width for phrase in long)[len(long) * 3 // 4]
    return (
        2 * sum(phrase.width > 0.8 * full for phrase in long) >= len(side)
        and 4 * sum(not phrase.text[0].isupper() for phrase in long) >= len(long)
        and 2 * sum(Style.CODE in phrase.words[0].styles for phrase in long) < len(long)
    )


def _is_address(side: list[Phrase]) -> bool:
    """Return whether these are a few lines with a postcode near their end, and only there."""
    codes = [bool(POSTCODE.search(phrase.text)) for phrase in side]
    has_words = all(any(map(str.isalpha, phrase.text)) for phrase in side)
    return has_words and len(side) < 9 and any(codes[-3:]) and not codes[0] and sum(codes) < 3


def _are_labels(side: list[Phrase]) -> bool:
    """Return whether the lines start with labels, as "Date:" is one."""
    edge = min(phrase.x0 for phrase in side) + side[0].size
    first = [phrase for phrase in side if phrase.x0 < edge]
    return len(first) > 1 and all(":" in phrase.text[:25] for phrase in first)


def _is_tabular(sides: _Sides) -> bool:
    """Return whether the sides are read across although they are drawn in turn."""
    fewer, more = sorted(({round(phrase.y) for phrase in side} for side in sides), key=len)
    if sum(bool({y - 1, y, y + 1} & more) for y in fewer) < 0.8 * len(fewer):
        return False
    left, right = ([phrase.text for phrase in side] for side in sides)
    counts = [int(text) for text in left if text.isdecimal() and len(text) < 6]
    if len(counts) == len(left) > 9 and all(b == a + 1 for a, b in pairwise(counts)):
        return False  # the lines of a manuscript or a listing are numbered
    return (
        all(text.endswith(":") or MARKER.fullmatch(text) for text in left)
        or sum(bool(NUMBER.fullmatch(text)) for text in right) > 0.6 * len(right)
        or (len(fewer) == len(more) > 5 and not any(map(_is_prose, sides)) and not _listed(right))
    )


def _listed(texts: list[str]) -> bool:
    return 2 * sum(bool(MARKER.fullmatch(text.partition(" ")[0])) for text in texts) > len(texts)
