"""Hands a file, and each file in it, to the reader of its format.

Whatever goes wrong becomes a reason, and costs only the file that it is in. Members are read one at
a time, in memory: none is ever written to disk.
"""

import io
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitecomb.common import limits, media
from sitecomb.common.model import NOT_UNPACKED, Passage, Text
from sitecomb.common.units import printable
from sitecomb.documents import deadline, formats, progress
from sitecomb.documents.body import Body, first, peek, pieces_of, whole
from sitecomb.documents.formats import START, Format
from sitecomb.documents.passages import Allowance, Member, TooManyError, damaged, failure, too_large

# These wrap no lines, and a lone line end would let a match run from one cell into the next.
_IN_PARAGRAPHS = (Format.RTF, Format.ZIP, Format.COMPOUND, Format.FLAT_OPENDOCUMENT)
_LINE_END = re.compile(r"\n+")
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


class File(NamedTuple):
    """A file to read: the one that was fetched, or one inside it."""

    body: Body
    name: str
    content_type: str
    path: tuple[str, ...] = ()  # the names of the members that lead to it
    depth: int = 0
    document: int = 0  # the number of the member that it is, or is attached to
    is_attached: bool = False  # to a message or a document, at whatever depth


class Part(NamedTuple):
    """Some of a file's own text, or why some is missing. A file's parts come together."""

    file: File
    format: Format
    text: Text


class Extraction:
    """Reads a file with all that it holds, once, and remembers what could not be read.

    A `str` body is a path. Bad content never raises; a path that cannot be opened does. `ocr` names
    Tesseract's models, if scans and pictures are to be read.
    """

    def __init__(self, body: Body, name: str, content_type: str, ocr: str = "") -> None:
        self._file, self._ocr = File(body, name, content_type), ocr
        self._allowance = Allowance()
        self._members = self._gap_count = 0
        self._gaps: list[str] = []
        self.has_parts = self.has_text = self.is_too_large = False
        self.title = ""

    @property
    def gap(self) -> str | None:
        """Why some of what has been read so far is missing."""
        more = self._gap_count - len(self._gaps)
        return "; ".join(self._gaps + [f"and {more:,} more"] * bool(more)) or None

    def passages(self) -> Iterator[Passage]:
        """Yield the text, with places that start with the path of the member."""
        for file, _, text in self.parts():
            path = self._shown(file.path)
            for passage in text.passages:
                place = ", ".join(filter(None, [path, passage.place]))
                yield passage._replace(place=place, document=file.document) if path else passage

    def parts(self) -> Iterator[Part]:
        """Yield the text of each file, with places within that file."""
        try:
            for part in self._read(self._file):
                yield self._noted(part)
        except TooManyError as error:
            # It comes first, as it matters most and the list of gaps is cut.
            self._gaps.insert(0, str(error))
            self._gap_count += 1
            self.has_parts = self.is_too_large = True

    def _shown(self, path: tuple[str, ...]) -> str:
        names = (self._file.name or "download", *path) if path else ()
        return "!/".join(printable(name[-_LONGEST_NAME:]) for name in names)

    def _noted(self, part: Part) -> Part:
        text = part.text._replace(passages=[p for p in part.text.passages if p.text.strip()])
        self.has_parts = True
        self.has_text |= bool(text.passages)
        self.is_too_large |= text.is_too_large
        if not part.file.path:
            self.title = self.title or text.title
        gap = text.gap and ": ".join(filter(None, [self._shown(part.file.path), text.gap]))
        if gap and gap not in self._gaps:
            self._gap_count += 1
            self._gaps += [gap] * (len(self._gaps) < _GAPS_SHOWN)
        return part._replace(text=text)

    def _read(self, file: File) -> Iterator[Part]:
        start = first(file.body, START)
        promised = formats.promised_format(file.name, file.content_type)
        kind = _format_of(file, start, promised)
        is_read = False
        try:
            for item in _contents(kind, file, self._allowance, self._ocr):
                is_read = True
                if isinstance(item, Member):
                    yield from self._read_member(file, item)
                else:
                    yield Part(file, kind, _in_paragraphs(item) if kind in _IN_PARAGRAPHS else item)
        except (ImportError, TooManyError):
            raise
        except Exception as error:  # parsers meet hostile bytes with errors of every class
            yield Part(file, kind, failure(error))
        else:
            if not start:
                gap = promised and damaged("the file is empty")
            else:
                gap = _broken_promise(file, kind, promised, is_read)
            if gap:
                yield Part(file, kind, Text([], gap))

    def _read_member(self, holder: File, member: Member) -> Iterator[Part]:
        self._members += 1
        if self._members > limits.MEMBERS:
            raise TooManyError
        deadline.extend(_SECONDS_A_MEMBER)
        name = member.name.rpartition("/")[2]
        path = holder.path if member.is_layer else (*holder.path, member.name)
        content_type = holder.content_type if member.is_layer else member.content_type
        is_attached = holder.is_attached or not (member.stands_alone or member.is_layer)
        document = holder.document if is_attached or member.is_layer else self._members
        file = File(b"", name, content_type, path, holder.depth + 1, document, is_attached)
        with progress.reading(path):
            yield from self._read_unpacked(file, member)

    def _read_unpacked(self, file: File, member: Member) -> Iterator[Part]:
        if file.depth > limits.NESTING:
            lost: Text | None = too_large(f"nested over {limits.NESTING} deep")
        elif file.path in progress.left_out:
            lost = Text([], progress.left_out[file.path])
        else:
            body, lost = self._unpack(member)
            file = file._replace(body=body)
        is_read = False
        if file.body or not lost:
            for part in self._read(file):
                is_read = True
                # What is cut short is bound to seem damaged too.
                is_own = lost and part.file is file
                yield part._replace(text=part.text._replace(gap=None)) if is_own else part
        if lost or (member.is_document and not is_read):
            yield Part(file, Format.UNKNOWN, lost or Text([], "no text is read from this file"))

    def _unpack(self, member: Member) -> tuple[bytes, Text | None]:
        """Return as much of a member as is of use, and why the rest is missing if it is."""
        content = io.BytesIO()
        try:
            start, pieces = peek(member.pieces, START)
            kind = formats.recognise(start)
            if kind in (Format.FOREIGN, Format.CLOSED) or (
                kind is Format.PICTURE and not self._ocr
            ):
                return start, None
            self._allowance.check(member.size - len(start))
            for piece in pieces:
                # One of no known format is only checked, as damage may be what made it so.
                if kind is not Format.UNKNOWN or content.tell() < START:
                    content.write(piece)
        except ImportError:
            raise
        except Exception as error:
            lost = failure(error)
            return b"" if lost.is_too_large else content.getvalue(), lost
        return content.getvalue(), None


def read_text(body: Body, name: str, content_type: str, ocr: str = "") -> Text | None:
    """Return all the text of a file at once, or None when it holds none that we read."""
    extraction = Extraction(body, name, content_type, ocr)
    passages = list(extraction.passages())
    text = Text(passages, extraction.gap, extraction.is_too_large, extraction.title)
    return text if extraction.has_parts else None


def _format_of(file: File, start: bytes, promised: str | None) -> Format:
    is_mail = formats.promises_mail(file.name, file.content_type)
    kind = formats.recognise(start, promised, is_mail=is_mail)
    # A page may start with anything. One that is fetched by itself never comes here.
    is_page = media.by_name(file.name).family == "page" or "text/html" in file.content_type.lower()
    return Format.HTML if file.depth and is_page and kind is Format.PLAIN else kind


def _in_paragraphs(text: Text) -> Text:
    # The rows of a sheet are laid out already.
    apart = [
        p if p.values else p._replace(text=_LINE_END.sub("\n\n", p.text)) for p in text.passages
    ]
    return text._replace(passages=apart)


def _broken_promise(file: File, kind: Format, promised: str | None, is_read: bool) -> str | None:
    """Say what is missed, if the file's name or format announces more than was read."""
    ending, named = media.extension(file.name), media.by_name(file.name)
    if kind is Format.CLOSED or (not is_read and media.is_closed(named)):
        return NOT_UNPACKED
    if file.path and ending == "warc":
        return "a WARC file, whose records are not decoded here"
    if is_read:
        is_text = kind in (Format.PLAIN, Format.MAIL) and promised not in _MAY_BE_PLAIN
        is_false = promised and is_text and not _LEFTOVER.match(file.name)
        return damaged(f"not a valid .{promised} file") if is_false else None
    if kind in _ARCHIVES or _LEFTOVER.match(file.name):
        return None
    if kind in (Format.COMPOUND, Format.UNKNOWN) and ending in _UNREAD_NAMES:
        return f"no text is read from a .{ending} file"
    is_junk = kind is Format.UNKNOWN and ending in _PLAIN_NAMES
    if is_junk or named.family == "archive" or (promised and kind is not Format.PICTURE):
        return damaged(f"not a valid .{promised or ending} file")
    if file.path and media.promises_text(named):
        return f"no text could be read from this .{ending}"
    return None


def _contents(kind: Format, file: File, allowance: Allowance, ocr: str) -> Iterable[Text | Member]:
    body, name, content_type = file.body, file.name, file.content_type
    match kind:
        case Format.PDF:
            from sitecomb.documents.pdf import read_pdf

            return read_pdf(body, allowance, ocr)
        case Format.RTF:
            from sitecomb.documents.rtf import read_rtf

            return [read_rtf(whole(body))]
        case Format.ZIP:
            from sitecomb.documents.zipped import read_zipped

            promised = formats.promised_format(name, content_type)
            return read_zipped(body, promised, allowance, reads_pictures=bool(ocr))
        case Format.TAR:
            from sitecomb.documents.tar import read_tar

            return read_tar(pieces_of(body))
        case Format.COMPRESSED:
            from sitecomb.documents.compression import read_compressed

            return read_compressed(body, name, allowance)
        case Format.COMPOUND:
            from sitecomb.documents.office import read_compound

            return read_compound(whole(body), allowance)
        case Format.FLAT_OPENDOCUMENT:
            from sitecomb.documents.opendocument import read_flat

            return read_flat(body, allowance)
        case Format.HTML:
            from sitecomb.documents.plain import read_html

            return [read_html(whole(body), content_type)]
        case Format.PLAIN:
            from sitecomb.documents.plain import read_plain

            return [read_plain(whole(body), name, content_type)]
        case Format.MAIL:
            from sitecomb.documents.mail import read_mail

            return read_mail(whole(body), content_type)
        case Format.PICTURE if ocr:
            from sitecomb.documents.ocr import read_picture

            return [read_picture(whole(body), ocr)]
    return []
