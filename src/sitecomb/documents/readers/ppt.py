"""Reads PowerPoint's old ppt.

office-oxide gives the slides. It leaves out comments, footers, and the boxes on notes and masters,
which are read here from the file's records.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.documents.body import whole
from sitecomb.documents.compound_file import CompoundFile
from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import EMBEDS_FILES
from sitecomb.documents.readers.office import blocks_of, gap_in, margin_blocks, open_office
from sitecomb.documents.structure import (
    Annotation,
    Division,
    Part,
    distinct_paragraphs,
    paragraphs,
    plain_text,
)

_DOCUMENT, _NOTES, _NOTES_OF, _LISTED_SLIDE, _MASTER = 1000, 1008, 1009, 1011, 1016
_TEXT_KIND, _WIDE_TEXT, _NARROW_TEXT, _STRING, _FOOTERS, _LIST = 3999, 4000, 4008, 4026, 4057, 4080
_TAG_DATA, _DIRECTORY, _COMMENT = 5003, 6002, 12000
_FREE_TEXT = b"\x04\0\0\0"  # as against a title, a body or another placeholder
_DEEPEST = 32
_EMBEDDED_CLASS = re.compile(
    b"|".join(name.encode("utf-16-le") for name in ("Word.Document", "Excel.Sheet", "AcroExch"))
)


class _Record(NamedTuple):
    kind: int
    instance: int
    is_container: bool
    content: memoryview


def read_ppt(file: InputFile, compound: CompoundFile) -> Iterator[ReaderItem]:
    """Yield a part for each slide, and one for the text that belongs to no one slide."""
    stream = compound.stream("powerpoint document")
    with open_office(whole(file.body), "ppt") as document:
        tree = document.to_ir()
    extras = slide_extras(stream)
    seen: set[str] = set()
    for number, slide in enumerate(tree["sections"], 1):
        blocks = blocks_of(slide["elements"])
        blocks += margin_blocks([slide], "header") + margin_blocks([slide], "footer")
        notes = slide.get("speaker_notes") or []
        # Some versions of the library give them as plain text.
        spoken = paragraphs(notes.splitlines()) if isinstance(notes, str) else blocks_of(notes)
        blocks.append(Annotation(spoken))
        lines = set(plain_text(blocks).splitlines())
        added = [line for line in extras.get(number, ()) if line not in lines]
        seen.update(lines, added)
        yield Part([*blocks, Annotation(paragraphs(added))], Division("slide", number))
    yield Part(distinct_paragraphs(line for line in extras.get(None, ()) if line not in seen))
    if gap := gap_in(tree):
        yield gap
    if _EMBEDDED_CLASS.search(stream):
        yield EMBEDS_FILES


def slide_extras(stream: bytes) -> dict[int | None, list[str]]:
    """Return the lines that the library lacks, by slide number or else under None."""
    parts = _current_objects(memoryview(stream))
    listed = [
        struct.unpack_from("<I8xI", record.content)
        for part in parts.values()
        if part.kind == _DOCUMENT
        for parent, record in _descendants(part)
        if (parent.kind, parent.instance, record.kind) == (_LIST, 0, _LISTED_SLIDE)
    ]
    by_part = {key: number for number, (key, _) in enumerate(listed, 1)}
    by_id = {slide_id: number for number, (_, slide_id) in enumerate(listed, 1)}
    extras: dict[int | None, list[str]] = defaultdict(list)
    for key, part in parts.items():
        number = by_part.get(key)
        for record in _children(part.content) if part.kind == _NOTES else ():
            if record.kind == _NOTES_OF:
                number = by_id.get(int.from_bytes(record.content[:4], "little"))
        if number or part.kind in (_DOCUMENT, _MASTER):
            extras[number] += _lines(part)
    return extras


def _current_objects(stream: memoryview) -> dict[int, _Record]:
    """Return the slides, notes and masters as last saved, by their keys.

    Each save appends those that it changed, and a directory that overrides earlier ones.
    """
    offsets: dict[int, int] = {}
    for record in _children(stream):
        if record.kind == _DIRECTORY:
            numbers = (number for (number,) in struct.iter_unpack("<I", record.content))
            for run in numbers:
                keys = range(run & 0xFFFFF, (run & 0xFFFFF) + (run >> 20))
                offsets.update(zip(keys, numbers, strict=False))
    found = ((key, next(_children(stream[offset:]), None)) for key, offset in offsets.items())
    return {key: part for key, part in found if part and part.is_container}


def _lines(part: _Record) -> Iterator[str]:
    is_free = False
    for parent, record in _descendants(part):
        if record.kind == _TEXT_KIND:
            is_free = record.content == _FREE_TEXT and part.kind in (_NOTES, _MASTER)
        is_box = is_free and record.kind in (_WIDE_TEXT, _NARROW_TEXT)
        is_comment = (parent.kind, record.instance) == (_COMMENT, 1)
        if is_box or (record.kind == _STRING and (is_comment or parent.kind == _FOOTERS)):
            codec = "latin-1" if record.kind == _NARROW_TEXT else "utf-16-le"
            lines = str(record.content, codec, "replace").splitlines()
            yield from (line for line in lines if line != "*")  # stands for a date or a number


def _children(content: memoryview) -> Iterator[_Record]:
    offset = 0
    while offset + 8 <= len(content):
        flags, kind, size = struct.unpack_from("<HHI", content, offset)
        is_container = flags & 0xF == 0xF or kind == _TAG_DATA
        yield _Record(kind, flags >> 4, is_container, content[offset + 8 : offset + 8 + size])
        offset += 8 + size


def _descendants(parent: _Record, depth: int = 0) -> Iterator[tuple[_Record, _Record]]:
    for record in _children(parent.content):
        yield parent, record
        if record.is_container and depth < _DEEPEST:
            yield from _descendants(record, depth + 1)
