"""Reads the footnotes and endnotes of a doc file from Word 97 or later, and finds their marks.

office-oxide drops the marks, and runs two notes together if the second has a mark of its author's.
So each of its paragraphs is given the marks of the file's paragraph that has the same letters.
"""

import re
import struct
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sitecomb.documents.compound_file import CompoundFile
from sitecomb.documents.readers.notes import LONGEST_MARK, NoteMarks, Numbering, mark_span
from sitecomb.documents.structure import (
    Annotation,
    Block,
    Heading,
    ItemList,
    Paragraph,
    Span,
    Table,
    paragraphs,
)

_WORD_97 = 0xC1
# The text is that of the body, the footnotes, the margins, nothing, the comments and the endnotes.
_STORY_LENGTHS = struct.Struct("<76x6I")
_TABLES = 154  # where the header starts to list the offset and the size of each table
_SETTINGS, _PIECES = 31, 33
_STYLES = ("decimal", "upperRoman", "lowerRoman", "upperLetter", "lowerLetter")
_IS_NARROW = 1 << 30
_FIELD_MARKS = re.compile("([\x13-\x15])")
_PARAGRAPH = re.compile("[^\r\x07\x0c]+")
_CONTROLS = dict.fromkeys(range(32)) | {9: "\t", 11: "\n", 13: "\n", 7: "\n", 30: "-"}
_NO_LETTERS = re.compile(r"[\s\x00-\x1f\xad\u2011-]+")


class _Kind(NamedTuple):
    """Where a file keeps what it has on footnotes, or on endnotes."""

    name: str
    story: int
    references: int  # the number of a table; the next one has where each note's text starts
    first_number: int  # an offset in the settings
    style: int  # likewise


_KINDS = (_Kind("footnote", 1, 2, 2, 492), _Kind("endnote", 5, 46, 52, 494))


class _Mark(NamedTuple):
    letters_before: int  # in its paragraph
    written: str  # by the author, and so among the letters
    mark: str


class Notes:
    """A file's notes, and the marks in each of its paragraphs."""

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.annotations: list[Annotation] = []
        # By a paragraph's letters, for each of the paragraphs that have them.
        self.marks: dict[str, deque[list[_Mark]]] = defaultdict(deque)

    def with_marks(self, blocks: Sequence[Block]) -> list[Block]:
        """Return the body's blocks with the marks put in."""
        return [self._with_marks(block) for block in blocks] if self.marks else list(blocks)

    def _with_marks(self, block: Block) -> Block:
        match block:
            case Paragraph(spans) | Heading(_, spans):
                waiting = self.marks.get(_letters("".join(span.text for span in spans)))
                if waiting and (marks := waiting.popleft()):
                    return block._replace(spans=list(_marked_spans(spans, marks)))
            case ItemList(items):
                return block._replace(items=[self.with_marks(item) for item in items])
            case Table(rows):
                cells = [[c._replace(blocks=self.with_marks(c.blocks)) for c in r] for r in rows]
                return block._replace(rows=cells)
        return block


def read_notes(stream: bytes, compound: CompoundFile) -> Notes:
    """Return the notes of the file whose main stream this is. Damage raises an error."""
    notes = Notes()
    version, flags = struct.unpack_from("<2xH6xH", stream)
    lengths = _STORY_LENGTHS.unpack_from(stream)
    if version < _WORD_97 or not any(lengths[kind.story] for kind in _KINDS):
        return notes
    tables = compound.stream("1table" if flags & 0x200 else "0table")

    def table(number: int) -> bytes:
        offset, size = struct.unpack_from("<II", stream, _TABLES + 8 * number)
        return tables[offset : offset + size]

    text, marks = _text(stream, table(_PIECES)), NoteMarks()
    places: dict[int, tuple[str, str]] = {}
    for kind in (kind for kind in _KINDS if lengths[kind.story]):
        if len(settings := table(_SETTINGS)) >= kind.style + 2:
            first, style = (_short(settings, at) for at in (kind.first_number, kind.style))
            name = _STYLES[style] if style < len(_STYLES) else "decimal"
            marks.numberings[kind.name] = Numbering(name, first >> 2 or 1)
        story = text[sum(lengths[: kind.story]) :][: lengths[kind.story]]
        references = table(kind.references)
        count = (len(references) - 4) // 6
        starts = struct.unpack_from(f"<{count + 1}I", table(kind.references + 1))
        if count < 1 or starts[0] or list(starts) != sorted(starts):
            raise ValueError("its notes are out of order")
        ranges = pairwise([*starts[:-1], len(story)])
        positions = struct.unpack_from(f"<{count}I", references)
        for place, (start, end) in zip(positions, ranges, strict=True):
            note = story[start:end]
            written = _written_mark(text[place : place + LONGEST_MARK], note)
            mark = marks.take(kind.name, written)
            places[place] = written, mark
            lines = _paired(_without_instructions(note.removeprefix(written))).translate(_CONTROLS)
            notes.annotations.append(Annotation(paragraphs(lines.split("\n")), mark=mark))
        notes.kinds.add(kind.name)
    for letters, found in _marks_by_paragraph(text[: lengths[0]], places):
        notes.marks[letters].append(found)
    return notes


def _short(content: bytes, offset: int) -> int:
    return int.from_bytes(content[offset : offset + 2], "little")


def _text(stream: bytes, pieces: bytes) -> str:
    """Return all of a file's text, with a character for each position that its tables count."""
    at = 0
    while pieces[at] == 1:  # formatting comes first
        at += 3 + _short(pieces, at + 1)
    count = (len(pieces) - at - 9) // 12
    positions = struct.unpack_from(f"<{count + 1}I", pieces, at + 5)
    offsets = struct.iter_unpack("<2xI2x", pieces[at + 9 + 4 * count :][: 8 * count])
    if positions[-1] > len(stream) or list(positions) != sorted(positions):
        raise ValueError("its text is out of order")
    texts = []
    for (start, end), (offset,) in zip(pairwise(positions), offsets, strict=True):
        if offset & _IS_NARROW:
            offset = (offset ^ _IS_NARROW) // 2
            texts.append(stream[offset : offset + end - start].decode("cp1252", "replace"))
        else:
            texts += map(chr, struct.unpack_from(f"<{end - start}H", stream, offset))
    return "".join(texts)


def _written_mark(at_reference: str, note: str) -> str:
    """Return the author's own mark, with which both the reference and the note start."""
    word = next(iter(note[:LONGEST_MARK].split()), "")
    common = (word[:n] for n in range(len(word), 0, -1) if at_reference.startswith(word[:n]))
    written = next(common, "")
    return written if written.isprintable() else ""


def _without_instructions(text: str) -> str:
    """Blank out the instruction of each field, which leaves its result and every position."""
    pieces = []
    fields: list[bool] = []  # whether each open one has come to its result
    instructions = 0
    for piece in _FIELD_MARKS.split(text):
        if piece == "\x13":
            fields.append(False)
            instructions += 1
        elif piece in ("\x14", "\x15") and fields:
            instructions -= not fields.pop()
            fields += [True] * (piece == "\x14")
        pieces.append("\0" * len(piece) if instructions else piece)
    return "".join(pieces)


def _paired(text: str) -> str:
    """Join the two halves of each character beyond U+FFFF."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _letters(text: str) -> str:
    return _NO_LETTERS.sub("", text)


def _marks_by_paragraph(
    body: str, places: dict[int, tuple[str, str]]
) -> Iterator[tuple[str, list[_Mark]]]:
    """Yield the letters and the marks of each paragraph."""
    body = _without_instructions(body)
    waiting = deque(sorted(places))
    for paragraph in _PARAGRAPH.finditer(body):
        marks, count, start = [], 0, paragraph.start()
        while waiting and waiting[0] < paragraph.end():
            place = waiting.popleft()
            count += len(_letters(_paired(body[start:place])))
            marks.append(_Mark(count, *places[place]))
            start = max(start, place)
        if letters := _letters(_paired(paragraph[0])):
            yield letters, marks


def _marked_spans(spans: Sequence[Span], marks: list[_Mark]) -> Iterator[Span]:
    """Yield the spans, with each mark after the letter that it follows in the file."""
    waiting = deque(marks)
    count = hidden = 0
    for span in spans:
        kept: list[str] = []
        for character in span.text:
            while waiting and waiting[0].letters_before <= count and not hidden:
                due = waiting.popleft()
                yield from (span._replace(text="".join(kept)), mark_span(due.mark))
                kept, hidden = [], len(_letters(due.written))
            is_letter = not _NO_LETTERS.match(character)
            count += is_letter
            if hidden and is_letter:
                hidden -= 1
            else:
                kept.append(character)
        yield span._replace(text="".join(kept))
    yield from (mark_span(due.mark) for due in waiting)
