"""Telling a file's format from its first bytes."""

import codecs
import re
import zlib
from enum import Enum, auto

from sitecomb import media

START = 2048


class Format(Enum):
    PDF = auto()
    RTF = auto()
    ZIP = auto()
    COMPOUND = auto()  # the container of doc, xls and ppt
    GZIP = auto()
    FLAT_OPENDOCUMENT = auto()
    HTML = auto()
    MAIL = auto()
    PLAIN = auto()
    ARCHIVE = auto()  # other than zip
    FOREIGN = auto()  # a well-known format that holds no text we read
    UNKNOWN = auto()


_DOCUMENTS = frozenset(
    ("pdf", "rtf", "epub", "doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp")
)
_SIGNATURES = {
    Format.PDF: rb"(\xef\xbb\xbf)?\s*%PDF-",
    Format.RTF: rb"(\xef\xbb\xbf)?\s*\{\\rtf",
    Format.ZIP: rb"PK(\x03\x04|\x05\x06)",
    Format.COMPOUND: rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    Format.GZIP: rb"\x1f\x8b\x08",
    Format.FOREIGN: rb"""
        \x89PNG | \xff\xd8\xff | GIF8[79]a | II\*\0 | MM\0\* | 8BPS\0 | AT&TFORM | SIMPLE\ \ =
        | RIFF....(WEBP|WAVE|AVI) | \0...ftyp | \x1aE\xdf\xa3 | OggS\0 | fLaC | ID3[\2-\4]
        | \x7fELF | MZ.\0 | \0asm | wOF[F2] | !<arch>\n | %!PS""",
    Format.ARCHIVE: rb"""
        .{257}ustar(\0|\ \ \0) | BZh\d1AY | \xfd7zXZ | \x28\xb5\x2f\xfd | 7z\xbc\xaf | Rar!\x1a
        | \x1f\x9d | LZIP\x01 | \x04\x22\x4d\x18 | \x5d\0\0..\xff{8} | MSCF\0 | PK\x07\x08""",
}
_PATTERNS = {kind: re.compile(sign, re.DOTALL | re.VERBOSE) for kind, sign in _SIGNATURES.items()}
_LATE_PDF = re.compile(rb"%PDF-\d\.\d\s*[\r\n](%.*\s+)*+\d+ \d+ obj")
_MAIL = re.compile(
    rb"""(?ix) From\ \S.*\d\d:\d\d.*\n [!-9;-~]+:
    | (?=[a-z][\w-]*:) (?:[\w-]+:.*\n | [ \t].*\n)*?
      (?:mime-version|content-transfer-encoding|message-id|received|return-path|delivered-to
      |subject):"""
)
_ROOT = re.compile(r"\ufeff?(?:\s|<\?[^>]*>|<!--.*?-->)*+<(?:!doctype\s+)?([\w:]+)[\s>]", re.S)
_WITHOUT_TEXT = (Format.ARCHIVE, Format.FOREIGN, Format.UNKNOWN)
_ROOTS = {"svg": Format.FOREIGN, "office:document": Format.FLAT_OPENDOCUMENT}
_ROOTS |= dict.fromkeys(("html", "head", "body"), Format.HTML)
# Markdown and XML may start with these too, so they count only in a file that claims to be more.
_FRAGMENT_ROOTS = frozenset(("table", "div", "p", "meta", "style", "title", "h1"))
# Office documents and books may put their members in any order, but all have one of these first.
_DOCUMENT_MEMBER = re.compile(
    rb"""(?ix) mimetype | \[content_types\] | \[trash\] | _rels | docprops | docmetadata | customxml
    | (word|xl|ppt|oebps|ops|epub|pictures|thumbnails|configurations2|basic)[/\\] | object\ \d
    | meta-inf/(?!manifest\.mf) | (content|styles|meta|settings)\.xml | manifest\.rdf
    | layout-cache | .*\.(opf|ncx|xhtml)$"""
)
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


def may_hold_text(start: bytes) -> bool:
    """False only when the first 2 kB show that this is neither text nor a document we read."""
    start = start[:START]
    kind = recognise(start)
    if kind is Format.GZIP:
        inner = gunzipped_start(start)
        return recognise(inner) not in _WITHOUT_TEXT
    if kind is Format.ZIP:
        name = start[30 : 30 + int.from_bytes(start[26:28], "little")]
        return bool(_DOCUMENT_MEMBER.match(name))
    return kind not in _WITHOUT_TEXT


def is_archive(start: bytes) -> bool:
    """Whether a file from which no text is read packs other files, which may hold some."""
    kind = recognise(start[:START])
    if kind is Format.GZIP:
        kind = recognise(gunzipped_start(start))
    return kind in (Format.ARCHIVE, Format.ZIP)


def promised_format(name: str, content_type: str) -> str | None:
    """The extension of the document that a name or a type announces, such as `pdf`."""
    stated = media.identify(content_type, "", None) or media.UNKNOWN
    claims = (media.by_name(name).extension, stated.extension)
    return next((claim for claim in claims if claim in _DOCUMENTS), None)


def recognise(start: bytes, promised: str | None = None) -> Format:
    for kind, pattern in _PATTERNS.items():
        if pattern.match(start):
            return kind
    # Readers accept a PDF after up to 1 kB of anything, such as a script's warning.
    if (late := _LATE_PDF.search(start)) and late.start() <= 1024:
        return Format.PDF
    text = start.decode(unicode_form(start) or "latin-1", "replace")
    if len(_CONTROL.findall(text)) > _MOST_CONTROLS * len(text):
        return Format.UNKNOWN
    if _MAIL.match(start):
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


def gunzipped_start(start: bytes) -> bytes:
    """Empty when it is damaged, which is for the reader to report."""
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, START)
    except zlib.error:
        return b""
