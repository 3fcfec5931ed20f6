"""Joins the lines of a page's columns into paragraphs and blocks of code."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from sitecomb.documents.readers.pdf.layout import signs
from sitecomb.documents.readers.pdf.layout.geometry import BodyText, PlacedLine
from sitecomb.documents.readers.pdf.layout.hyphens import LINE_END_HYPHEN, KnownWords
from sitecomb.documents.readers.pdf.layout.spans import is_split, spans_of
from sitecomb.documents.structure import Block, CodeBlock, Paragraph, Style

_SHORT_LINE = 18  # an address or a label is no wider
_FAR_APART = 4  # phrases on one line that have nothing to do with each other
_USUAL_PITCH = 1.25
_MOST_SPACES = 200
_CONTACT = re.compile(r"(?:www\.|https?:|[^\s@]+@)\S+")


class Draft(NamedTuple):
    """A block, with what is needed to tell whether it is a heading or lies in a list."""

    block: Block
    indent: float  # from the edge of its column
    size: float
    lines: int = 1
    is_bold: bool = False
    is_italic: bool = False
    is_centred: bool = False
    is_entry: bool = False  # in a table of contents
    has_bullet: bool = False  # one that is drawn
    level: int = 0  # as the PDF declares it


class _Column(NamedTuple):
    x0: float
    x1: float


@dataclass(slots=True)
class _Group:
    """The lines of one block."""

    lines: list[PlacedLine]
    column: _Column
    is_code: bool
    breaks: set[int] = field(default_factory=set)  # the lines that start anew, as an address's do


def drafts_of(
    columns: list[list[PlacedLine]], body: BodyText, vocabulary: KnownWords
) -> list[Draft]:
    """Return the blocks of a page, with its footnotes last."""
    pitches = _pitches(columns)
    foot = max((lines[-1].y for lines in columns), default=0)
    groups: list[_Group] = []
    footnotes: list[_Group] = []
    for lines in columns:
        column = _Column(min(map(_start, lines)), max(line.x1 for line in lines))
        own = [
            group
            for run in _close_runs(list(_parted(_unstacked(lines))), pitches)
            for group in _groups(run, column, body)
        ]
        # Authors' addresses are marked and small too, but have the text under them.
        first = _first_footnote(own, body) if lines[-1].y > foot - 8 * body.size else len(own)
        own, footnotes = own[:first], footnotes + own[first:]
        if groups and own and _goes_on(groups[-1], own[0]):
            groups[-1].lines += own.pop(0).lines
        for group in own:
            if groups and _is_more_code(groups[-1], group):
                groups[-1].lines += group.lines
            else:
                groups.append(group)
    return [_draft(group, vocabulary) for group in groups + footnotes]


def _start(line: PlacedLine) -> float:
    return line.x0 if line.bullet is None else line.bullet


def _is_entry(line: PlacedLine) -> bool:
    """Return whether the line ends in a page number that stands apart."""
    return line.has_leader or (len(line.phrases) > 1 and line.phrases[-1].text.isdecimal())


def _unstacked(lines: list[PlacedLine]) -> Iterator[PlacedLine]:
    """Make one line, in the order of drawing, of those that overlap, as a formula's parts do."""
    stacks = [[lines[0]]]
    for above, line in pairwise(lines):
        is_text = not any(each.table or each.heading or each.bullet for each in (above, line))
        if is_text and line.y - above.y < 0.8 * max(above.size, line.size):
            stacks[-1].append(line)
        else:
            stacks.append([line])
    for stack in stacks:
        phrases = sorted((p for line in stack for p in line.phrases), key=lambda p: p.order)
        yield PlacedLine(phrases) if stack[1:] else stack[0]


def _parted(lines: Iterable[PlacedLine]) -> Iterator[PlacedLine]:
    """Yield the lines, with two for one whose ends are far apart and unrelated."""
    for line in lines:
        if len(line.phrases) == 2 and not (line.is_code or line.heading):
            left, right = line.phrases
            is_far = right.x0 - left.x1 > _FAR_APART * line.size
            is_label = min(len(left.words), len(right.words)) < 3  # with its value
            if is_far and not (is_label and _same_size(left.size, right.size)):
                yield from (PlacedLine([left]), PlacedLine([right]))
                continue
        yield line


def _same_size(one: float, other: float, slack: float = 0.07) -> bool:
    return abs(one - other) < slack * max(one, other)


def _pitches(columns: list[list[PlacedLine]]) -> dict[float, float]:
    """Return for each size of font the distance between the lines of its paragraphs."""
    found: dict[float, list[float]] = {}
    for lines in columns:
        for above, line in pairwise(lines):
            pitch = (line.y - above.y) / line.size
            is_wrap = above.width > _SHORT_LINE * line.size and not line.text[0].isupper()
            is_wrap = is_wrap and not (_starts_item(line) or above.is_code or above.table)
            is_wrap = is_wrap and not signs.SENTENCE_END.search(above.text[-2:])
            if is_wrap and above.size == line.size and 0.9 < pitch < 2.6:
                found.setdefault(line.size, []).append(pitch)
    return {size: sorted(each)[len(each) // 3] for size, each in found.items()}


def _close_runs(lines: list[PlacedLine], pitches: dict[float, float]) -> Iterator[list[PlacedLine]]:
    """Split lines where there is space between them, or another size of font."""
    run = [lines[0]]
    for above, line in pairwise(lines):
        size = max(line.size, above.size)
        pitch = pitches.get(size, _USUAL_PITCH)
        is_close = 0.1 * size < line.y - above.y < (pitch + 0.27) * size
        is_mixed = above.is_code != line.is_code or line.text[0].islower()
        is_alike = _same_size(above.size, line.size, 0.2 if is_mixed else 0.07)
        if above.heading or line.heading:
            is_together = above.heading == line.heading
        else:
            is_together = is_close and is_alike and not (above.table or line.table)
        if not is_together:
            yield run
            run = []
        run.append(line)
    yield run


def _starts_item(line: PlacedLine) -> bool:
    return line.bullet is not None or bool(signs.BULLET.match(line.text))


def _may_start_item(line: PlacedLine) -> bool:
    return bool(signs.DASH.match(line.text) or signs.LABELLED.match(line.text))


def _groups(run: list[PlacedLine], column: _Column, body: BodyText) -> Iterator[_Group]:
    """Split lines that are evenly spaced into blocks."""
    edge = max(line.x1 for line in run)
    # One long line shows no margin, but several that end together do.
    if sum(line.x1 > edge - 2 * line.size for line in run) < 2:
        edge = column.x1
    group = _Group([run[0]], column, _is_code(run[0]))
    for line in run[1:]:
        if line.heading or (group.is_code and line.is_code):
            group.lines.append(line)
        elif _wraps(group, line, edge, body):
            group.lines.append(line)
            group.is_code = False
        elif _is_next_in_address(group, line, body):
            group.breaks.add(len(group.lines))
            group.lines.append(line)
        else:
            yield group
            group = _Group([line], column, _is_code(line))
    yield group


def _is_code(line: PlacedLine) -> bool:
    return line.is_code and not (
        line.heading or line.table or _starts_item(line) or line.has_leader
    )


def _wraps(group: _Group, line: PlacedLine, edge: float, body: BodyText) -> bool:
    """Return whether the line goes on with the sentence or the paragraph above it."""
    above, size = group.lines[-1], line.size
    if _starts_item(line) or above.has_leader or (_is_entry(above) and above.is_bold):
        return False
    if is_split(above.words[-1].text) and not group.is_code:
        return True
    has_ended = bool(signs.SENTENCE_END.search(above.text[-2:]))
    shift = (line.x0 - above.x0) / size
    is_first = len(group.lines) == 1
    if _may_start_item(line) and (has_ended or (_may_start_item(group.lines[0]) and shift < 0.5)):
        return False
    first = line.words[0]
    needed = size if signs.WIDE.match(first.text) else first.x1 - first.x0
    # A phrase of right-to-left text is one word here.
    needed = min(needed, 5 * size) if " " in first.text else needed
    is_full = above.x1 + needed + 1.5 * size > edge
    if group.is_code:
        return is_first and is_full and shift < 0.5 and line.text[0].islower()
    if line.is_code:
        is_open = is_full and not has_ended and not above.is_bold
        return is_open and (shift < 0.5 or _starts_item(group.lines[0]))
    is_centred = abs(line.x0 + line.x1 - above.x0 - above.x1) < size and abs(shift) > 0.3
    is_title = size > 1.15 * body.size or (above.is_bold and line.is_bold)
    if is_title and signs.SECTION_NUMBER.match(line.text):
        return False
    if is_title and is_centred and above.text[-1] != ".":
        return True
    if _CONTACT.fullmatch(line.text) and above.width < _SHORT_LINE * size:
        return False
    if not (is_first or is_centred) and (shift < -0.8 or shift > 0.8) and has_ended:
        return False
    if line.text[0].islower() and not has_ended and above.is_bold == line.is_bold:
        is_long = above.width > max(0.7 * line.width, 8 * size) and " " in above.text
        return is_full or (is_long and shift < 3 and (is_first or shift > -0.8))
    if above.is_bold != line.is_bold and above.x1 < edge - size:
        return False
    is_running = not is_first and not group.breaks
    is_wide = above.width > _SHORT_LINE * size or is_title or signs.WIDE.match(above.text[-1])
    return is_full and bool(is_wide or is_running) and shift < 6


def _is_next_in_address(group: _Group, line: PlacedLine, body: BodyText) -> bool:
    """Return whether the line is one of several short ones that make a block."""
    above = group.lines[-1]
    if len(group.lines) > len(group.breaks) + 1 or line.size > 1.15 * body.size:
        return False
    for each in (above, line):
        is_other = each.is_code or _starts_item(each) or _may_start_item(each) or _is_entry(each)
        is_sentence = each.text[-1] in ".!?。" or (
            signs.SECTION_NUMBER.match(each.text) and each.is_bold
        )
        if is_other or is_sentence or each.width > _SHORT_LINE * each.size:
            return False
    return True


def _first_footnote(groups: list[_Group], body: BodyText) -> int:
    """Return where the small print that ends a column starts, if it starts with a mark."""
    first = len(groups)
    for index in range(len(groups) - 1, 0, -1):
        line = groups[index].lines[0]
        if line.size > 0.93 * body.size or line.table or line.heading or groups[index].is_code:
            break
        mark = line.words[0].pieces[0]
        # Some fonts have raised digits of their own. "12." starts a reference.
        is_number = mark.text[0].isdigit() and not signs.LABELLED.match(line.text)
        if is_number or mark.y < line.y - 0.2 * line.size or mark.text[0] in "*∗†‡":
            first = index
    # The notes of a table stay with it.
    return len(groups) if groups[first - 1].lines[0].table else first


def _goes_on(before: _Group, after: _Group) -> bool:
    """Return whether a paragraph that ends one column goes on at the top of the next."""
    above, line = before.lines[-1], after.lines[0]
    if any(
        g.is_code or g.breaks or g.lines[0].table or g.lines[0].heading for g in (before, after)
    ):
        return False
    if not _same_size(above.size, line.size) or _starts_item(line) or _is_entry(above):
        return False
    if is_split(above.words[-1].text):
        return True
    is_full = above.x1 > before.column.x1 - 4 * above.size and len(before.lines) > 1
    is_open = not signs.SENTENCE_END.search(above.text[-2:])
    return is_full and is_open and not line.text[0].isupper() and not _may_start_item(line)


def _is_more_code(before: _Group, after: _Group) -> bool:
    above, line = before.lines[-1], after.lines[0]
    return before.is_code and after.is_code and 0 < line.y - above.y < 3.8 * line.size


def _draft(group: _Group, vocabulary: KnownWords) -> Draft:
    first, column = group.lines[0], group.column
    indent = _start(first) - column.x0
    if first.table:
        return Draft(first.table, indent, first.size)
    if group.is_code:
        return Draft(CodeBlock(_code(group.lines)), indent, first.size)
    return Draft(
        Paragraph(spans_of(group.lines, vocabulary, group.breaks)),
        indent,
        group.lines[-1].size if first.heading else first.size,
        len(group.lines) + 3 * len(group.breaks),
        is_bold=all(line.is_bold for line in group.lines),
        is_italic=first.share(Style.ITALIC) > 0.8,
        is_centred=abs(indent - (column.x1 - first.x1)) < 2 * first.size,
        is_entry=_is_entry(group.lines[-1]),
        has_bullet=first.bullet is not None,
        level=first.heading[0] if first.heading else 0,
    )


def _code(lines: Sequence[PlacedLine]) -> str:
    """Return the lines with the spaces and blank lines that their places imply."""
    widths = Counter(round((w.x1 - w.x0) / len(w.text), 1) for line in lines for w in line.words)
    width = max(median(widths.elements()), 0.3 * lines[0].size)
    left = min(line.x0 for line in lines)
    pitch = min([b.y - a.y for a, b in pairwise(lines)] + [1.4 * lines[0].size])
    pitch = max(pitch, lines[0].size)
    parts = []
    for index, line in enumerate(lines):
        if index:
            parts.append("\n" * max(round((line.y - lines[index - 1].y) / pitch), 1))
        end = left
        for place, word in enumerate(line.words):
            spaces = max(round((word.x0 - end) / width), bool(place))
            parts += [" " * min(spaces, _MOST_SPACES), word.text]
            end = word.x1
    return "".join(parts).replace(LINE_END_HYPHEN, "-")
