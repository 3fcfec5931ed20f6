"""Finds damage in what a PDF's pages draw.

PDFium reads such a page as blank, or up to the damage, and gives neither a sign nor the stream.
"""

import base64
import re
import zlib
from collections.abc import Iterator

from sitecomb.common import limits

_OBJECT = re.compile(rb"(?<![0-9])([0-9]{1,10})\s++[0-9]{1,5}\s++obj")
_END_OF_HEAD = re.compile(rb"endobj|>>\s*+stream[ \t]*+(?:\r\n|\r|\n)")
_CONTENTS = re.compile(rb"/Contents\s*+(\[[0-9R\s]*+\]|[0-9]++\s++[0-9]++\s++R)")
_FONT_PART = re.compile(rb"/(?:ToUnicode|FontFile[23]?)\s++([0-9]{1,10})\s++[0-9]++\s++R")
_REFERENCE = re.compile(rb"(?<![0-9])([0-9]{1,10})\s++[0-9]++\s++R")
_FILTER = re.compile(rb"/Filter\s*+(\[[^\]]{0,200}\]|/\w++|[0-9])")
_FORM = re.compile(rb"/Subtype\s*+/Form\b")
_OPERAND = re.compile(rb"\((?:\\.|[^\\)])*+\)?|<[^>]*+>?|/[^\s/\[(<]*+|%.*|[-+.0-9\[\]>\0]")
_OPERATOR = re.compile(
    rb"""[bBfW]\*?|[cdFGghijJKklmMnqQsSvwy'"]|B[DM]C|B[ITX]|E[ITX]|EMC|cm|cs|CS|d[01]|Do|DP|gs|MP
    |r[egi]|RG|scn?|SCN?|sh|T[*cdDfjJLmrswz]|true|false|null""",
    re.VERBOSE,
)
_SAMPLE = 2048


def has_damaged_content(file: bytes, has_blank_page: bool) -> bool:
    """Return whether a stream of a page or font is missing, does not unpack, or draws nothing.

    The file must not be encrypted. The slower checks are made only if a page has come out blank.
    """
    objects = {number: (head, stream) for number, head, stream in _objects(file)}
    heads, defined = [head for head, _ in objects.values()], set(objects)
    room = limits.UNPACKED_BYTES
    try:
        for head, stream in objects.values():
            if stream is not None and b"/ObjStm" in head and _filters(head) == [b"FlateDecode"]:
                heads.append(packed := _inflate(stream, room))
                room -= len(packed)
                index = re.match(rb"[0-9\s]*", packed)
                defined.update(map(int, index[0].split()[::2] if index else ()))
        drawn = {number for head in heads for number in _contents(head, objects)}
        if has_blank_page and drawn - defined:
            return True
        fonts = {int(number) for head in heads for number in _FONT_PART.findall(head)}
        for number, (head, stream) in objects.items():
            is_drawn = number in drawn or _FORM.search(head)
            if stream is not None and room > 0 and (is_drawn or number in fonts):
                content = _unpack(_filters(head), stream, room, has_blank_page)
                room -= len(content)
                if has_blank_page and is_drawn and not _is_drawing(content[:_SAMPLE]):
                    return True
    except (zlib.error, ValueError):
        return True
    return False


def _objects(file: bytes) -> Iterator[tuple[int, bytes, memoryview | None]]:
    """Yield each object's number, all of it but its stream, and its stream."""
    position = 0
    while (start := _OBJECT.search(file, position)) and (
        end := _END_OF_HEAD.search(file, start.end())
    ):
        position, stream = end.end(), None
        if end[0] != b"endobj":
            if (position := file.find(b"endstream", position)) < 0:
                return
            stream = memoryview(file)[end.end() : position]
        yield int(start[1]), file[start.end() : end.start()], stream


def _contents(head: bytes, objects: dict[int, tuple[bytes, memoryview | None]]) -> Iterator[int]:
    for number in map(int, _REFERENCE.findall(b" ".join(_CONTENTS.findall(head)))):
        yield number
        target, _ = objects.get(number, (b"", None))
        if target.lstrip().startswith(b"["):
            yield from map(int, _REFERENCE.findall(target))


def _filters(head: bytes) -> list[bytes]:
    named = _FILTER.search(head)
    return re.findall(rb"\w+", named[1]) if named else []


def _unpack(filters: list[bytes], stream: memoryview, most: int, is_thorough: bool) -> bytes:
    """Return the stream's content, or nothing if a filter is not one that is checked."""
    content: bytes | memoryview = stream
    for name in filters:
        if name == b"FlateDecode":
            content = _inflate(content, most)
        elif name == b"ASCII85Decode" and is_thorough:
            content = base64.a85decode(bytes(content).removeprefix(b"<~").partition(b"~")[0])
        else:
            return b""
    return bytes(content)


def _inflate(stream: bytes | memoryview, most: int) -> bytes:
    if most <= 0 or not bytes(stream[:8]).strip():
        return b""
    # Without its wrapper, as some writers leave out the checksum.
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    content = inflater.decompress(stream[2:], most)
    if len(content) < most:
        checksum = inflater.unused_data[:4]
        is_wrong = len(checksum.strip()) == 4 and int.from_bytes(checksum) != zlib.adler32(content)
        if is_wrong or not inflater.eof:
            raise zlib.error
    return content


def _is_drawing(start: bytes) -> bool:
    # An inline picture's bytes may be anything.
    words = _OPERAND.sub(b" ", re.split(rb"\bBI\b", start)[0]).split()
    return 2 * sum(bool(_OPERATOR.fullmatch(word)) for word in words) >= len(words)
