"""Hands a compound file to the reader of the document in it, and reads its title and author."""

import re
import struct
from collections.abc import Iterator
from datetime import date, timedelta

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.body import opened, size
from sitecomb.documents.compound_file import CompoundFile
from sitecomb.documents.files import InputFile, Member, ReaderItem
from sitecomb.documents.formats import START, Format, format_in_compound, recognise
from sitecomb.documents.gaps import EMBEDS_FILES, LockedError
from sitecomb.documents.structure import Properties

# What shows an embedded document, as opposed to a formula or a picture.
_EMBEDDED_STREAMS = ("worddocument", "workbook", "powerpoint document", "package")
_WRAPPERS = ("package", "package_stream", "contents")
_ATTACHED = "\x01ole10native"
# Its name is followed by the path that it came from, and by a temporary one.
_ATTACHED_HEADER = re.compile(
    rb".{4}\x02\0(?P<name>[^\0]*+)\0[^\0]*+\0\0\0\x03\0.{4}[^\0]*+\0(?P<size>.{4})", re.DOTALL
)
_SUMMARY = "\x05summaryinformation"
_CODE_PAGE, _TITLE, _AUTHOR, _CREATED = 1, 2, 4, 12
_NARROW_STRING, _WIDE_STRING, _TIME = 30, 31, 64
_CODECS = {1200: "utf-16-le", 10000: "mac-roman", 65001: "utf-8"}
_TICKS_A_DAY = 864_000_000_000  # counted from 1601
_MOST_PROPERTIES = 100


def read_compound(file: InputFile) -> Iterator[ReaderItem]:
    """Yield the content of a doc, ppt or xls file, or the file that an OLE object wraps."""
    Allowance().check(size(file.body))
    with opened(file.body) as stream:
        compound = CompoundFile(stream)
        if "encryptedpackage" in compound.streams:
            raise LockedError
        if (kind := format_in_compound(compound.streams)) is None:
            yield from _wrapped_file(compound)
            return
        yield from kind.read(file, compound)
        if not compound.deeper_streams.isdisjoint(_EMBEDDED_STREAMS):
            yield EMBEDS_FILES
        try:
            properties = _properties(compound.stream(_SUMMARY))
        except (LookupError, ValueError, OverflowError, struct.error):
            return  # it may have none, and damage here loses none of the text
        yield properties


def _wrapped_file(compound: CompoundFile) -> Iterator[Member]:
    """Yield the document or the attached file that Office has embedded as an object."""
    for name in _WRAPPERS:
        content = compound.stream(name) if name in compound.streams else b""
        if recognise(content[:START]) in (Format.ZIP, Format.PDF):
            yield Member("", iter([content]), is_layer=True)
            return
    content = compound.stream(_ATTACHED) if _ATTACHED in compound.streams else b""
    if header := _ATTACHED_HEADER.match(content):
        end = header.end() + int.from_bytes(header["size"], "little")
        name = header["name"].decode("cp1252", "replace")
        yield Member(name, iter([content[header.end() : end]]))


def _properties(summary: bytes) -> Properties:
    """Read a property set, which lists the number and the offset of each typed value."""
    (start,) = struct.unpack_from("<I", summary, 44)
    (count,) = struct.unpack_from("<I", summary, start + 4)
    listing = summary[start + 8 : start + 8 + 8 * min(count, _MOST_PROPERTIES)]
    offsets = {key: start + offset for key, offset in struct.iter_unpack("<II", listing)}
    code_page = 1252
    if _CODE_PAGE in offsets:
        (code_page,) = struct.unpack_from("<4xH", summary, offsets[_CODE_PAGE])

    def text(key: int) -> str:
        kind, length = struct.unpack_from("<H2xI", summary, offsets[key])
        if kind not in (_NARROW_STRING, _WIDE_STRING):
            return ""
        is_wide = kind == _WIDE_STRING
        written = summary[offsets[key] + 8 :][: length * (1 + is_wide)]
        try:
            codec = "utf-16-le" if is_wide else _CODECS.get(code_page, f"cp{code_page}")
            return written.decode(codec, "replace").partition("\0")[0]
        except LookupError:
            return written.decode("cp1252", "replace").partition("\0")[0]

    def day(key: int) -> str:
        kind, ticks = struct.unpack_from("<H2xQ", summary, offsets[key])
        is_set = kind == _TIME and ticks
        return (date(1601, 1, 1) + timedelta(ticks // _TICKS_A_DAY)).isoformat() if is_set else ""

    readers = ((_TITLE, text), (_AUTHOR, text), (_CREATED, day))
    return Properties(*(read(key) if key in offsets else "" for key, read in readers))
