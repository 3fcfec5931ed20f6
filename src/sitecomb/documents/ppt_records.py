"""What office-oxide leaves out of a ppt file: comments, footers, and boxes on notes and masters."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

_DOCUMENT, _NOTES, _NOTES_OF, _LISTED_SLIDE, _MASTER = 1000, 1008, 1009, 1011, 1016
_TEXT_KIND, _WIDE_TEXT, _NARROW_TEXT, _STRING, _FOOTERS, _LIST = 3999, 4000, 4008, 4026, 4057, 4080
_TAG_DATA, _DIRECTORY, _COMMENT = 5003, 6002, 12000
_FREE_TEXT = b"\x04\0\0\0"  # as against a title, a body or another placeholder
_DEEPEST = 32


class _Record(NamedTuple):
    kind: int
    instance: int
    is_container: bool
    content: memoryview


def slide_extras(stream: bytes) -> dict[int | None, list[str]]:
    """Lines by slide number, and under None those that belong to no one slide."""
    parts = _current_parts(memoryview(stream))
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


def _current_parts(stream: memoryview) -> dict[int, _Record]:
    """Each save appends the parts it changed, and a directory that overrides earlier ones."""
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
