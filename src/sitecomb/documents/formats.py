"""Has the one table of formats, and tells a file's format from its bytes."""

import codecs
import re
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.common import media
from sitecomb.common.patterns import lazy_regex

if TYPE_CHECKING:
    from sitecomb.documents.files import ReaderItem

START = 2048  # bytes that are enough to tell a format


class _Spec(NamedTuple):
    """Says what reads a format, and how a file of that format is known."""

    reader: str = ""  # a module in `readers`, and the function in it
    signature: bytes = b""  # a verbose pattern for the first bytes
    roots: str = ""  # the root elements of its markup
    # What its container lists, in lower case. A plus means "and", and a bar "or".
    in_zip: str = ""
    in_compound: str = ""
    extension: str = ""  # of an Office file, for naming one that was sent without a name


class Format(Enum):
    """The formats that are told apart. Of two that fit a file, the earlier one counts."""

    # First, as it starts with a member's name, which may be anything. See also `_is_tar_header`.
    TAR = _Spec("tar:read_tar", rb".{257}ustar(\0|\ \ \0)")
    PDF = _Spec("pdf.pages:read_pdf", rb"(\xef\xbb\xbf)?\s*%PDF-")
    RTF = _Spec("rtf:read_rtf", rb"(\xef\xbb\xbf)?\s*\{\\rtf")
    COMPRESSED = _Spec(
        "compression:read_compressed",
        rb"""\x1f\x8b\x08 | BZh\d(1AY|\x17rE) | \xfd7zXZ
        | \x28\xb5\x2f\xfd | [\x50-\x5f]\x2a\x4d\x18""",
    )

    ZIP = _Spec("zip:read_zip", rb"(\xef\xbb\xbf)?\s*PK(\x03\x04|\x05\x06|\x07\x08)")
    EPUB = _Spec("epub:read_epub", in_zip="meta-inf/container.xml")
    OPENDOCUMENT = _Spec(
        "opendocument:read_zipped", in_zip="content.xml+mimetype|content.xml+meta-inf/manifest.xml"
    )
    PPTX = _Spec("pptx:read_pptx", in_zip="[content_types].xml+ppt/", extension="pptx")
    DOCX = _Spec("word.docx:read_docx", in_zip="[content_types].xml+word/", extension="docx")
    XLSX = _Spec(
        "sheets.xlsx:read_xlsx", in_zip="[content_types].xml+xl/workbook.xml", extension="xlsx"
    )
    OTHER_WORKBOOK = _Spec(
        "sheets.other:read_other_workbook", in_zip="[content_types].xml+xl/", extension="xlsx"
    )

    COMPOUND = _Spec("compound:read_compound", rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    DOC = _Spec("word.doc:read_doc", in_compound="worddocument", extension="doc")
    PPT = _Spec("ppt:read_ppt", in_compound="powerpoint document", extension="ppt")
    XLS = _Spec("sheets.xls:read_xls", in_compound="workbook|book", extension="xls")

    FLAT_OPENDOCUMENT = _Spec(
        "opendocument:read_flat", roots="office:document office:document-content"
    )
    HTML = _Spec("html:read_html", roots="html head body")
    MAIL = _Spec("mail:read_mail")  # known by its headers
    PLAIN = _Spec("plain:read_plain")  # any other text

    # The kinds that Tesseract reads.
    PICTURE = _Spec(
        "picture:read_picture",
        rb"""(?=.{12}) (\x89PNG\r\n\x1a\n | \xff\xd8\xff | GIF8[79]a | II\*\0 | MM\0\*
        | RIFF....WEBP | BM....\0\0\0\0..\0\0 | \0\0\0\x0cjP\ \ \r\n\x87\n)""",
    )
    # Well-known formats that hold no text which is read here.
    FOREIGN = _Spec(
        signature=rb"""
        \x89PNG | 8BPS\0 | AT&TFORM | SIMPLE\ \ = | RIFF....(WAVE|AVI) | \0...ftyp | \x1aE\xdf\xa3
        | OggS\0 | fLaC | ID3[\2-\4] | \x7fELF | MZ.\0 | \0asm | wOF[F2] | !<arch>\n | %!PS""",
        roots="svg",
    )
    # Archives that cannot be opened here. The last are Outlook's mailbox and its winmail.dat.
    CLOSED = _Spec(
        signature=rb"""7z\xbc\xaf | Rar!\x1a | \x1f\x9d | LZIP\x01 | \x04\x22\x4d\x18
        | \x5d\0\0..\xff{8} | MSCF\0 | !BDN | \x78\x9f\x3e\x22"""
    )
    UNKNOWN = _Spec()

    def read(self, *arguments: object) -> "Iterator[ReaderItem]":
        """Import the format's reader and call it. A format that has none yields nothing."""
        if not self.value.reader:
            return iter(())
        module, _, function = self.value.reader.partition(":")
        reader = getattr(import_module(f"sitecomb.documents.readers.{module}"), function)
        items: Iterator[ReaderItem] = reader(*arguments)
        return items


_DOCUMENTS = frozenset(
    ("pdf", "rtf", "epub", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp")
)
_SIGNATURES = {
    kind: lazy_regex(kind.value.signature, re.DOTALL | re.VERBOSE)
    for kind in Format
    if kind.value.signature
}
_LATE_PDF = lazy_regex(rb"%PDF-\d\.\d\s*[\r\n](%.*\s+)*+\d+ \d+ obj")
# Thunderbird may write no sender or date.
MAILBOX_LINE = rb"From\ (?:\S.*\d\d:\d\d.*|-?\ *\r?)\n[!-9;-~]+:"
_MAIL = lazy_regex(
    b"(?ix)"
    + MAILBOX_LINE
    + rb"""
    | (?=[a-z][\w-]*:) (?:[\w-]+:.*\n | [ \t].*\n)*?
      (?:mime-version|content-transfer-encoding|message-id|received|return-path|delivered-to
      |subject):"""
)
_HEADER = lazy_regex(rb"From |(\d+ *\n)?[!-9;-~]+:")
_ROOT = lazy_regex(r"\ufeff?(?:\s|<\?[^>]*>|<!--.*?-->)*+<(?:!doctype\s+)?([\w:]+)[\s>]", re.S)
_WITHOUT_TEXT = (Format.CLOSED, Format.FOREIGN, Format.PICTURE, Format.UNKNOWN)
_ROOTS = {root: kind for kind in Format for root in kind.value.roots.split()}
# Markdown and XML may start with these too, so they count only in a file that claims to be more.
_FRAGMENT_ROOTS = frozenset(("table", "div", "p", "meta", "style", "title", "h1"))
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONTROL = lazy_regex(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
# ISO-2022-KR shifts out of ASCII and back for each word.
_SHIFTED = lazy_regex(r"\x0e[ -~]++\x0f")
_TAR_CHECKSUM = lazy_regex(rb" *([0-7]{3,7})[\0 ]+")
# Random bytes have 9%, most binary formats far more, and a log with a few stray codes far less.
_MOST_CONTROLS = 0.04


def may_hold_text(start: bytes, *, with_ocr: bool = False) -> bool:
    """Return False only if the first 2 kB show that this is neither text nor a readable file."""
    kind = _under_gzip(start)
    return kind not in _WITHOUT_TEXT or (with_ocr and kind is Format.PICTURE)


def is_closed_archive(start: bytes) -> bool:
    """Return whether this packs other files, in a format that cannot be opened here."""
    return _under_gzip(start) is Format.CLOSED


def promised_extension(name: str, content_type: str) -> str | None:
    """Return the extension of the document that a name or a type announces, such as `pdf`."""
    stated = media.identify(content_type, "", None) or media.UNKNOWN
    claims = (media.by_name(name).extension, stated.extension)
    return next((claim for claim in claims if claim in _DOCUMENTS), None)


def promises_mail(name: str, content_type: str) -> bool:
    """Return whether a name or a type announces a message or a mailbox."""
    is_typed = content_type.lower().startswith(("message/rfc822", "application/mbox"))
    return is_typed or media.extension(name) in ("eml", "emlx", "mbox", "mht", "mhtml")


def recognise(start: bytes, promised: str | None = None, *, is_mail: bool = False) -> Format:
    """Return the format that a file's first bytes show. For a container, that is its own.

    `promised` and `is_mail` are what its name and type announce, and decide only doubtful cases.
    """
    if _is_tar_header(start[:512]):
        return Format.TAR
    for kind, pattern in _SIGNATURES.items():
        if pattern.match(start):
            return kind
    # Readers accept a PDF after up to 1 kB of anything, such as a script's warning.
    if (late := _LATE_PDF.search(start)) and late.start() <= 1024:
        return Format.PDF
    text = start.decode(unicode_form(start) or "latin-1", "replace")
    if len(_CONTROL.findall(_SHIFTED.sub("", text))) > _MOST_CONTROLS * len(text):
        return Format.UNKNOWN
    # The headers that tell may come after more than these first bytes.
    headers = text.lstrip().encode()
    if _MAIL.match(headers) or (is_mail and _HEADER.match(headers)):
        return Format.MAIL
    root = found[1] if (found := _ROOT.match(text.lower())) else ""
    if promised and root in _FRAGMENT_ROOTS:
        return Format.HTML
    return _ROOTS.get(root, Format.PLAIN)


def _is_tar_header(block: bytes) -> bool:
    """Know a header by its checksum, as a volume's label and an old tar file have no mark."""
    stated = _TAR_CHECKSUM.fullmatch(block, 148, 156) if b"\0" in block else None
    return stated is not None and int(stated[1], 8) == sum(block[:148] + b" " * 8 + block[156:])


def format_in_zip(names: Iterable[str]) -> Format | None:
    """Return the format of the document that a zip file with these members is, if it is one."""
    listed = set(map(normal_name, names))
    listed |= {name.partition("/")[0] + "/" for name in listed}
    return next((kind for kind in Format if _is_met(kind.value.in_zip, listed)), None)


def format_in_compound(streams: Container[str]) -> Format | None:
    """Return the format of the document that a compound file with these streams is, if any."""
    return next((kind for kind in Format if _is_met(kind.value.in_compound, streams)), None)


def normal_name(member: str) -> str:
    """Return a zip member's name in one spelling, as writers are careless of case and slashes."""
    return member.replace("\\", "/").lower()


def _is_met(condition: str, listed: Container[str]) -> bool:
    options = condition.split("|") if condition else ()
    return any(all(name in listed for name in option.split("+")) for option in options)


def unicode_form(start: bytes) -> str | None:
    """Return the codec that a byte-order mark names, or that unmarked UTF-16 gives away."""
    for mark, codec in _MARKS:
        if start.startswith(mark):
            return codec
    if b"\0" not in start:
        return None
    for codec, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        # The world's alphabets lie below U+1000.
        if sum(byte < 0x10 for byte in high_bytes) > 0.8 * len(high_bytes):
            text = start.decode(codec, "ignore")
            if (" " in text or "\n" in text or text.isascii()) and not _CONTROL.search(text):
                return codec
    return None


def _under_gzip(start: bytes) -> Format:
    """Return the format, or that of what is gzipped. The other compressions show too little."""
    start = start[:START]
    if start.startswith(b"\x1f\x8b"):
        # Damage is for the reader to report.
        with suppress(zlib.error):
            return recognise(zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, START))
    return recognise(start)
