"""Telling a file's format from its first bytes."""

import codecs
import re
import zlib
from contextlib import suppress
from enum import Enum, auto

from sitecomb.common import media

START = 2048


class Format(Enum):
    PDF = auto()
    RTF = auto()
    ZIP = auto()
    COMPOUND = auto()  # the container of doc, xls and ppt
    COMPRESSED = auto()  # with gzip, bzip2, xz or Zstandard
    TAR = auto()
    FLAT_OPENDOCUMENT = auto()
    HTML = auto()
    MAIL = auto()
    PLAIN = auto()
    PICTURE = auto()  # of a kind that Tesseract reads
    CLOSED = auto()  # an archive that we cannot open
    FOREIGN = auto()  # a well-known format that holds no text we read
    UNKNOWN = auto()


_DOCUMENTS = frozenset(
    ("pdf", "rtf", "epub", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp")
)
_SIGNATURES = {
    # First, as it starts with a member's name, which may be anything. Old ones have no mark.
    Format.TAR: rb""".{257}ustar(\0|\ \ \0)
        | [^\0].{98}\0 ([\ 0-7]{7}[\0\ ]|[\ 0-7]{6}\ \0){3} ([\ 0-7]{11}[\0\ ]){2} [\ 0-7]{6}\0""",
    Format.PDF: rb"(\xef\xbb\xbf)?\s*%PDF-",
    Format.RTF: rb"(\xef\xbb\xbf)?\s*\{\\rtf",
    Format.ZIP: rb"(\xef\xbb\xbf)?\s*PK(\x03\x04|\x05\x06|\x07\x08)",
    Format.COMPOUND: rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    Format.COMPRESSED: rb"""\x1f\x8b\x08 | BZh\d(1AY|\x17rE) | \xfd7zXZ
        | \x28\xb5\x2f\xfd | [\x50-\x5f]\x2a\x4d\x18""",
    Format.PICTURE: rb"""
        (?=.{12}) (\x89PNG\r\n\x1a\n | \xff\xd8\xff | GIF8[79]a | II\*\0 | MM\0\* | RIFF....WEBP
        | BM....\0\0\0\0..\0\0 | \0\0\0\x0cjP\ \ \r\n\x87\n)""",
    Format.FOREIGN: rb"""
        \x89PNG | 8BPS\0 | AT&TFORM | SIMPLE\ \ = | RIFF....(WAVE|AVI) | \0...ftyp | \x1aE\xdf\xa3
        | OggS\0 | fLaC | ID3[\2-\4] | \x7fELF | MZ.\0 | \0asm | wOF[F2] | !<arch>\n | %!PS""",
    # The last are Outlook's: a mailbox, and the winmail.dat in which it wraps attachments.
    Format.CLOSED: rb"""7z\xbc\xaf | Rar!\x1a | \x1f\x9d | LZIP\x01 | \x04\x22\x4d\x18
        | \x5d\0\0..\xff{8} | MSCF\0 | !BDN | \x78\x9f\x3e\x22""",
}
_PATTERNS = {kind: re.compile(sign, re.DOTALL | re.VERBOSE) for kind, sign in _SIGNATURES.items()}
_LATE_PDF = re.compile(rb"%PDF-\d\.\d\s*[\r\n](%.*\s+)*+\d+ \d+ obj")
# Thunderbird may write no sender or date.
MAILBOX_LINE = rb"From\ (?:\S.*\d\d:\d\d.*|-?\ *\r?)\n[!-9;-~]+:"
_MAIL = re.compile(
    b"(?ix)"
    + MAILBOX_LINE
    + rb"""
    | (?=[a-z][\w-]*:) (?:[\w-]+:.*\n | [ \t].*\n)*?
      (?:mime-version|content-transfer-encoding|message-id|received|return-path|delivered-to
      |subject):"""
)
_HEADER = re.compile(rb"From |(\d+ *\n)?[!-9;-~]+:")
_ROOT = re.compile(r"\ufeff?(?:\s|<\?[^>]*>|<!--.*?-->)*+<(?:!doctype\s+)?([\w:]+)[\s>]", re.S)
_WITHOUT_TEXT = (Format.CLOSED, Format.FOREIGN, Format.PICTURE, Format.UNKNOWN)
_ROOTS = {"svg": Format.FOREIGN}
_ROOTS |= dict.fromkeys(("office:document", "office:document-content"), Format.FLAT_OPENDOCUMENT)
_ROOTS |= dict.fromkeys(("html", "head", "body"), Format.HTML)
# Markdown and XML may start with these too, so they count only in a file that claims to be more.
_FRAGMENT_ROOTS = frozenset(("table", "div", "p", "meta", "style", "title", "h1"))
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
# Random bytes have 9%, most binary formats far more, and a log with a few stray codes far less.
_MOST_CONTROLS = 0.04


def may_hold_text(start: bytes, *, with_ocr: bool = False) -> bool:
    """False only when the first 2 kB show that this is neither text nor a file we read."""
    kind = _under_gzip(start)
    return kind not in _WITHOUT_TEXT or (with_ocr and kind is Format.PICTURE)


def is_closed_archive(start: bytes) -> bool:
    """Whether it packs other files, which may hold text, in a format that we cannot open."""
    return _under_gzip(start) is Format.CLOSED


def promised_format(name: str, content_type: str) -> str | None:
    """The extension of the document that a name or a type announces, such as `pdf`."""
    stated = media.identify(content_type, "", None) or media.UNKNOWN
    claims = (media.by_name(name).extension, stated.extension)
    return next((claim for claim in claims if claim in _DOCUMENTS), None)


def promises_mail(name: str, content_type: str) -> bool:
    """Whether a name or a type announces a message or a mailbox."""
    is_typed = content_type.lower().startswith(("message/rfc822", "application/mbox"))
    return is_typed or media.extension(name) in ("eml", "emlx", "mbox", "mht", "mhtml")


def recognise(start: bytes, promised: str | None = None, *, is_mail: bool = False) -> Format:
    for kind, pattern in _PATTERNS.items():
        if pattern.match(start):
            return kind
    # Readers accept a PDF after up to 1 kB of anything, such as a script's warning.
    if (late := _LATE_PDF.search(start)) and late.start() <= 1024:
        return Format.PDF
    text = start.decode(unicode_form(start) or "latin-1", "replace")
    if len(_CONTROL.findall(text)) > _MOST_CONTROLS * len(text):
        return Format.UNKNOWN
    # The headers that tell may come after more than these first bytes.
    headers = text.lstrip().encode()
    if _MAIL.match(headers) or (is_mail and _HEADER.match(headers)):
        return Format.MAIL
    root = found[1] if (found := _ROOT.match(text.lower())) else ""
    if promised and root in _FRAGMENT_ROOTS:
        return Format.HTML
    return _ROOTS.get(root, Format.PLAIN)


def unicode_form(start: bytes) -> str | None:
    """The codec that a byte-order mark names, or that unmarked UTF-16 gives away."""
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
