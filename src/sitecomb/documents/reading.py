"""Hands a file, and each file in it, to the reader of its format.

Whatever goes wrong becomes a reason, and costs only the file that it is in. Members are read one at
a time, in memory: none is ever written to disk.
"""

import io
import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from sitecomb.common import limits, media
from sitecomb.common.model import NOT_UNPACKED, Passage, Text
from sitecomb.common.units import printable
from sitecomb.documents import deadline, formats, progress
from sitecomb.documents.allowance import Allowance
from sitecomb.documents.body import Body, first, peek
from sitecomb.documents.files import InputFile, Member
from sitecomb.documents.formats import START, Format
from sitecomb.documents.gaps import UNREAD_COVER, Gap, TooManyError, damaged, gap_of
from sitecomb.documents.progress import MemberPath
from sitecomb.documents.structure import Part, Properties, has_text

# Word and Excel open plain text under these names, and exporters rely on it.
_MAY_BE_PLAIN = ("doc", "xls", "rtf")
# Documents and databases for which there is no reader.
_UNREAD_NAMES = (
    *("msg", "vsd", "pub", "mpp", "wps", "hwp", "wpd", "one", "chm", "iwa"),
    *("mdb", "accdb", "dbf", "sqlite", "sqlite3", "parquet"),
)
_PLAIN_NAMES = ("txt", "md", "csv", "tsv")
_ARCHIVES = (Format.ZIP, Format.TAR, Format.COMPRESSED)
# What macOS and Office leave beside a document, under much the same name.
_LEFTOVER = re.compile(r"\._|~\$")
_LONGEST_NAME = 300
_GAPS_SHOWN = 50
_SECONDS_A_MEMBER = 0.1


class _Position(NamedTuple):
    """Where a file lies within the one that was fetched."""

    path: MemberPath = ()  # the names of the members that lead to it
    depth: int = 0
    document: int = 0  # the number of the member that it is, or is attached to
    is_attached: bool = False  # to a message or a document, at whatever depth


class _Found(NamedTuple):
    """Something that a reader has yielded, with the file that it is about."""

    file: InputFile
    position: _Position
    item: Part | Properties | Gap


class Extraction:
    """Reads a file with all that it holds, once, and remembers what could not be read.

    Call either `passages` or `structures`. The attributes are complete when that has ended.

    A `str` body is a path. Bad content never raises; a path that cannot be opened does. `ocr` names
    Tesseract's models, if scans and pictures are to be read.
    """

    def __init__(self, body: Body, name: str, content_type: str, ocr: str = "") -> None:
        self._file = InputFile(body, name, content_type, Allowance(), ocr)
        self._members = self._gap_count = 0
        self._gaps: list[str] = []
        self.properties = Properties()
        self.has_parts = False  # some reader took the file or a member, if only to report a gap
        self.has_text = False
        self.is_document = False  # the file is one itself, unlike an archive or a picture
        self.is_too_large = False
        self.has_unread_cover = False

    @property
    def gap(self) -> str | None:
        """Why some of what has been read so far is missing."""
        more = self._gap_count - len(self._gaps)
        return "; ".join(self._gaps + [f"and {more:,} more"] * bool(more)) or None

    def passages(self) -> Iterator[Passage]:
        """Yield the plain text, with places that start with the path of the member."""
        for _, position, part in self._parts(self._file):
            passage = part.passage()
            if not passage.text or passage.text.isspace():
                continue
            self.has_text = True
            if position.path:
                place = ", ".join(filter(None, [self._shown(position.path), passage.place]))
                passage = passage._replace(place=place, document=position.document)
            yield passage

    def structures(self) -> Iterator[tuple[MemberPath, list[Part]]]:
        """Yield the path and the parts, with their layout, of each file that has text to show."""
        found = self._parts(self._file._replace(with_layout=True))
        for (file, position), group in groupby(found, lambda each: each[:2]):
            # A page saved as MHTML, or zipped, carries its styles and scripts along.
            named = media.identify(file.content_type, file.name, None) or media.UNKNOWN
            if position.path and named.extension in ("css", "js"):
                continue
            parts = [part for _, _, part in group]
            # The end of a file shows only when the next has begun, which must not be blamed.
            with progress.reading(position.path):
                if any(has_text(part.blocks) for part in parts):
                    self.has_text = True
                    yield position.path, parts

    def _parts(self, fetched: InputFile) -> Iterator[tuple[InputFile, _Position, Part]]:
        """Yield the parts of all the files, and take note of their gaps and properties."""
        try:
            for file, position, item in self._read(fetched, _Position()):
                self.has_parts = True
                if isinstance(item, Part):
                    yield file, position, item
                elif item is UNREAD_COVER:
                    self.has_unread_cover = True
                elif isinstance(item, Gap):
                    self._add_gap(position.path, item)
                elif not position.path:
                    pairs = zip(self.properties, item, strict=True)
                    self.properties = Properties(*(known or new for known, new in pairs))
        except TooManyError as error:
            # It comes first, as it matters most and the list of gaps is cut.
            self._gaps.insert(0, str(error))
            self._gap_count += 1
            self.has_parts = self.is_too_large = True

    def _shown(self, path: MemberPath) -> str:
        names = (self._file.name or "download", *path) if path else ()
        return "!/".join(printable(name[-_LONGEST_NAME:]) for name in names)

    def _add_gap(self, path: MemberPath, gap: Gap) -> None:
        self.is_too_large |= gap.is_too_large
        line = ": ".join(filter(None, [self._shown(path), gap.reason]))
        if line not in self._gaps:
            self._gap_count += 1
            self._gaps += [line] * (len(self._gaps) < _GAPS_SHOWN)

    def _read(self, file: InputFile, position: _Position) -> Iterator[_Found]:
        start = first(file.body, START)
        promised = formats.promised_extension(file.name, file.content_type)
        kind = _format_of(file, start, promised, is_inside=bool(position.depth))
        is_read = False
        try:
            for item in kind.read(file):
                is_read = True
                if isinstance(item, Member):
                    yield from self._read_member(file, position, item)
                else:
                    self.is_document |= not position.path and kind is not Format.PICTURE
                    yield _Found(file, position, item)
        except (ImportError, TooManyError):
            raise
        except Exception as error:  # parsers meet hostile bytes with errors of every class
            yield _Found(file, position, gap_of(error))
        else:
            if not start:
                gap = damaged("the file is empty") if promised else None
            else:
                gap = _broken_promise(file.name, bool(position.path), kind, promised, is_read)
            if gap:
                yield _Found(file, position, gap)

    def _read_member(self, holder: InputFile, outer: _Position, member: Member) -> Iterator[_Found]:
        self._members += 1
        if self._members > limits.MEMBERS:
            raise TooManyError
        deadline.extend(_SECONDS_A_MEMBER)
        name = member.name.rpartition("/")[2]
        path = outer.path if member.is_layer else (*outer.path, member.name)
        content_type = holder.content_type if member.is_layer else member.content_type
        is_attached = outer.is_attached or not (member.stands_alone or member.is_layer)
        document = outer.document if is_attached or member.is_layer else self._members
        file = holder._replace(body=b"", name=name, content_type=content_type)
        position = _Position(path, outer.depth + 1, document, is_attached)
        with progress.reading(path):
            yield from self._read_unpacked(file, position, member)

    def _read_unpacked(
        self, file: InputFile, position: _Position, member: Member
    ) -> Iterator[_Found]:
        if position.depth > limits.NESTING:
            lost: Gap | None = Gap(f"nested over {limits.NESTING} deep", is_too_large=True)
        elif position.path in progress.left_out:
            lost = Gap(progress.left_out[position.path])
        else:
            body, lost = self._unpack(member)
            file = file._replace(body=body)
        is_read = False
        if file.body or not lost:
            for found in self._read(file, position):
                is_read = True
                if lost and found.file is file and isinstance(found.item, Gap):
                    # What is cut short is bound to seem damaged too.
                    self.is_too_large |= found.item.is_too_large
                else:
                    yield found
        if lost or (member.is_document and not is_read):
            yield _Found(file, position, lost or Gap("no text is read from this file"))

    def _unpack(self, member: Member) -> tuple[bytes, Gap | None]:
        """Return as much of a member as is of use, and why the rest is missing if it is."""
        content = io.BytesIO()
        try:
            start, pieces = peek(member.pieces, START)
            kind = formats.recognise(start)
            if kind in (Format.FOREIGN, Format.CLOSED) or (
                kind is Format.PICTURE and not self._file.ocr
            ):
                return start, None
            self._file.allowance.check(member.size - len(start))
            for piece in pieces:
                # One of no known format is only checked, as damage may be what made it so.
                if kind is not Format.UNKNOWN or content.tell() < START:
                    content.write(piece)
        except ImportError:
            raise
        except Exception as error:
            lost = gap_of(error)
            return b"" if lost.is_too_large else content.getvalue(), lost
        return content.getvalue(), None


def read_text(body: Body, name: str, content_type: str, ocr: str = "") -> Text | None:
    """Return all the text of a file at once, or None when it holds none that is read here."""
    extraction = Extraction(body, name, content_type, ocr)
    passages = list(extraction.passages())
    text = Text(passages, extraction.gap, extraction.is_too_large, extraction.properties.title)
    return text if extraction.has_parts else None


def _format_of(file: InputFile, start: bytes, promised: str | None, *, is_inside: bool) -> Format:
    is_mail = formats.promises_mail(file.name, file.content_type)
    kind = formats.recognise(start, promised, is_mail=is_mail)
    # A page may start with anything. One that is fetched by itself never comes here.
    is_page = media.by_name(file.name).family == "page" or "text/html" in file.content_type.lower()
    return Format.HTML if is_inside and is_page and kind is Format.PLAIN else kind


def _broken_promise(
    name: str, is_member: bool, kind: Format, promised: str | None, is_read: bool
) -> Gap | None:
    """Return what is missed, if the file's name or format announces more than was read."""
    ending, named = media.extension(name), media.by_name(name)
    if kind is Format.CLOSED or (not is_read and media.is_closed(named)):
        return Gap(NOT_UNPACKED)
    if is_member and ending == "warc":
        return Gap("a WARC file, whose records are not decoded here")
    if is_read:
        is_text = kind in (Format.PLAIN, Format.MAIL) and promised not in _MAY_BE_PLAIN
        is_false = promised and is_text and not _LEFTOVER.match(name)
        return damaged(f"not a valid .{promised} file") if is_false else None
    if kind in _ARCHIVES or _LEFTOVER.match(name):
        return None
    if kind in (Format.COMPOUND, Format.UNKNOWN) and ending in _UNREAD_NAMES:
        return Gap(f"no text is read from a .{ending} file")
    is_junk = kind is Format.UNKNOWN and ending in _PLAIN_NAMES
    if is_junk or named.family == "archive" or (promised and kind is not Format.PICTURE):
        return damaged(f"not a valid .{promised or ending} file")
    if is_member and media.promises_text(named):
        return Gap(f"no text could be read from this .{ending}")
    return None
