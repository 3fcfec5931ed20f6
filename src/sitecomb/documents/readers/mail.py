"""Reads mail and other MIME files: one message, a mailbox, or a page saved as MHTML."""

import base64
import binascii
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import (
    CloseBoundaryNotFoundDefect,
    InvalidBase64LengthDefect,
    NoBoundaryInMultipartDefect,
    StartBoundaryNotFoundDefect,
)
from email.message import Message
from email.parser import BytesHeaderParser
from email.policy import compat32
from email.utils import parsedate_to_datetime
from itertools import chain, groupby, pairwise

from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile, Member, ReaderItem
from sitecomb.documents.formats import MAILBOX_LINE, START, unicode_form
from sitecomb.documents.gaps import LockedError, damaged, gap_of
from sitecomb.documents.readers.alternatives import searched_once, shown_once
from sitecomb.documents.readers.html import read_html
from sitecomb.documents.readers.plain import decode, read_plain
from sitecomb.documents.structure import (
    Block,
    Heading,
    Lines,
    Paragraph,
    Part,
    Properties,
    SearchOnly,
    Span,
)

_MESSAGE = "message/rfc822"
_FORWARDED = (_MESSAGE, "message/global")
_ENCODING = "content-transfer-encoding"
_NEXT_MESSAGE = re.compile(rb"\n(?=%b)" % MAILBOX_LINE)
_APPLE_LENGTH = re.compile(rb"(\d{1,12}) *\n")
_PGP = re.compile(rb"^-----BEGIN PGP MESSAGE-----\r?$", re.MULTILINE)
_UUENCODED = re.compile(rb"^begin [0-7]{3,4} (\S[^\r\n]*+)\r?\n((?:[ -`]*+\r?\n)++)", re.MULTILINE)
_SOFT_LINE_END = re.compile(rb" \r?\n")
_FOLD = re.compile(rb"\r?\n(?=[ \t])")
_ENCODED_WORD = re.compile(r"=\?([^?\s]*+)\?([bBqQ])\?([^?]*+)\?=")
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD.pattern}(?:\s*+{_ENCODED_WORD.pattern})*+")
_LOSSES = (
    CloseBoundaryNotFoundDefect,
    InvalidBase64LengthDefect,
    NoBoundaryInMultipartDefect,
    StartBoundaryNotFoundDefect,
)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SHOWN_HEADERS = ("From", "To", "Cc", "Date")
_LOCKED = gap_of(LockedError("a key"))
_UNCHANGED = compat32.clone(max_line_length=None)


def read_mail(file: InputFile) -> Iterator[ReaderItem]:
    """Yield a message's text and then its attachments, or each message of a mailbox.

    Every header is searched, and few are shown.
    """
    content, outer_type = _as_bytes_sent(whole(file.body)), file.content_type
    if content.startswith(b"From ") and (second := _NEXT_MESSAGE.search(content)):
        # A mailbox is described by its first message.
        first = BytesHeaderParser().parsebytes(content[: second.start()])
        yield _properties(_main_headers(first, outer_type))
        starts = chain([0], (found.end() for found in _NEXT_MESSAGE.finditer(content)), [None])
        for number, (start, end) in enumerate(pairwise(starts), 1):
            pieces, stated = iter([content[start:end]]), f"{_MESSAGE}; {outer_type}"
            yield Member(f"message {number}", pieces, content_type=stated, stands_alone=True)
        return
    message = _parse(content)
    headers = _main_headers(message, outer_type)
    if file.with_layout:
        yield Part(_letterhead(headers))
    attachments: list[Member] = []
    for item in _contents(message, file):
        if isinstance(item, Member):
            name = item.name or f"attachment {len(attachments) + 1}"
            attachments.append(item._replace(name=name))
        else:
            yield item
    yield _properties(headers)
    yield from attachments


def _main_headers(message: Message, outer_type: str) -> dict[str, str]:
    """Return the headers that a person reads. `outer_type` is that of the file as a whole."""
    return {
        name.title(): _header_text(value, outer_type)
        for name, value in message.raw_items()
        if name.title() in ("Subject", *_SHOWN_HEADERS)
    }


def _properties(headers: dict[str, str]) -> Properties:
    published = ""
    with suppress(ValueError, OverflowError):
        published = parsedate_to_datetime(headers.get("Date", "")).date().isoformat()
    return Properties(headers.get("Subject", ""), headers.get("From", ""), published)


def _letterhead(headers: dict[str, str]) -> list[Block]:
    lines = [f"{name}: {headers[name]}" for name in _SHOWN_HEADERS if name in headers]
    return [Heading(1, [Span(headers.get("Subject", ""))]), Paragraph([Span("\n".join(lines))])]


def _parse(content: bytes) -> Message:
    """Parse one message."""
    message = email.message_from_bytes(_as_bytes_sent(content))
    for entity in message.walk():
        # With white space after the name of its encoding, a body would be left undecoded.
        if _ENCODING in entity:
            entity.replace_header(_ENCODING, str(entity[_ENCODING]).strip())
    return message


def _is_attachment(entity: Message) -> bool:
    """Return whether this is a file of its own, and not the message's text or a group."""
    if entity.is_multipart():
        return entity.get_content_type() in _FORWARDED
    is_text = entity.get_content_type() in ("text/plain", "text/html")
    return bool(entity.get_filename()) or not (
        is_text or entity.get_content_maintype() == "multipart"
    )


def _as_bytes_sent(content: bytes) -> bytes:
    """Undo what an editor or Apple Mail may have done in saving it."""
    if codec := unicode_form(content[:START]):
        content = content.decode(codec, "replace").encode()
    if length := _APPLE_LENGTH.match(content):
        content, end = content[length.end() :], int(length[1])
        content = content[:end] if content.startswith(b"<?xml", end) else content
    return content.lstrip()


def _contents(entity: Message, file: InputFile, *, is_body: bool = False) -> Iterator[ReaderItem]:
    """Yield what a message, or one of the MIME entities in it, holds.

    `is_body` says that this is a version of the message's text, whatever its type.
    """
    outer_type = file.content_type
    lines = [f"{name}: {_header_text(value, outer_type)}" for name, value in entity.raw_items()]
    around = (entity.get_unixfrom(), entity.preamble, entity.epilogue)
    lines += [decode(_as_sent(text), outer_type) for text in around if text]
    yield Part([SearchOnly([Lines("\n\n".join(lines))])])
    kind, content_type = entity.get_content_type(), str(entity.get("content-type", outer_type))
    if charset := entity.get_content_charset():
        content_type = f"{kind}; charset={charset}"  # which the header may spell as in RFC 2231
    if kind in _ENCRYPTED:
        yield _LOCKED
    elif _is_attachment(entity) and not is_body:
        name = _header_text(entity.get_filename(""), outer_type)
        yield Member(name, _payload(entity), content_type=content_type)
    elif isinstance(body := entity.get_payload(decode=True), bytes):
        inner = file._replace(body=body, name="", content_type=content_type)
        if kind.endswith("html"):
            # A page saved as MHTML says where it came from. No other message has an address.
            yield from read_html(inner, "".join(str(entity.get("content-location", "")).split()))
        else:
            yield from _plain_contents(entity, inner)
    elif kind == "multipart/alternative":
        yield from _alternatives(entity, file)
    else:
        for child in _children(entity):
            yield from _contents(child, file)
    if any(isinstance(defect, _LOSSES) for defect in entity.defects):
        yield damaged("a part of the message is cut short")


def _children(entity: Message) -> list[Message]:
    return [child for child in entity.get_payload() if isinstance(child, Message)]


def _alternatives(entity: Message, file: InputFile) -> Iterator[ReaderItem]:
    """Yield the versions of a body as one, and the files that come with any of them."""
    # They come in rising order of richness, but for those that few programs show, such as AMP.
    children = sorted(_children(entity), key=_rank)[::-1]
    versions: list[list[Part]] = []
    for child in children:
        is_body = child.get_content_maintype() == "text" and not child.get_filename()
        # An invitation says more than the text does, in a format of its own.
        is_body &= not (file.with_layout and child.get_content_subtype() == "calendar")
        versions.append([])
        for item in _contents(child, file, is_body=is_body):
            if isinstance(item, Part):
                versions[-1].append(item)
            else:
                yield item
    yield from shown_once(versions) if file.with_layout else searched_once(versions)


def _rank(version: Message) -> int:
    kind = version.get_content_type()
    return 2 if version.is_multipart() or kind == "text/html" else int(kind == "text/plain")


def _plain_contents(entity: Message, file: InputFile) -> Iterator[ReaderItem]:
    """Yield a plain body, and what older programs put there in place of an entity of its own."""
    body = whole(file.body)
    is_flowed = str(entity.get_param("delsp")).lower() == "yes"
    yield from read_plain(file._replace(body=_SOFT_LINE_END.sub(b"", body)) if is_flowed else file)
    if _PGP.search(body):
        yield _LOCKED
    for name, lines in _UUENCODED.findall(body):
        pieces = map(binascii.a2b_uu, filter(None, lines.splitlines()))
        yield Member(decode(name, file.content_type), pieces)


def _payload(entity: Message) -> Iterator[bytes]:
    if isinstance(body := entity.get_payload(decode=True), bytes):
        if any(isinstance(defect, InvalidBase64LengthDefect) for defect in entity.defects):
            raise ValueError("cut short")
        yield body
    elif isinstance(inner := entity.get_payload(0), Message):
        body = inner.as_bytes(policy=_UNCHANGED)
        # The standard forbids this of a forwarded message, and some programs do it.
        is_encoded = str(entity[_ENCODING]).lower() == "base64"
        yield base64.b64decode(body) if is_encoded else body


def _header_text(value: str, outer_type: str) -> str:
    """Return a header's value, unfolded and decoded.

    `email.header` is not used: it returns what lies between encoded words with its backslashes
    undone, and gives up on a whole header for one bad word.
    """
    line = decode(_FOLD.sub(b"", _as_sent(value)), outer_type)
    return _ENCODED_WORDS.sub(lambda words: _decoded_words(words[0]), line)


def _decoded_words(written: str) -> str:
    """Decode encoded words that follow each other. The space between them is not text."""
    texts = []
    for charset, words in groupby(_ENCODED_WORD.findall(written), lambda word: word[0].lower()):
        try:
            pieces = [_word_bytes(method, encoded) for _, method, encoded in words]
        except ValueError:
            return written
        stated = f"charset={charset.partition('*')[0]}"  # a language may follow the star
        text = "".join(decode(piece, stated) for piece in pieces)
        # The standard forbids cutting a character in two, and some programs do it.
        texts.append(decode(b"".join(pieces), stated) if "\ufffd" in text else text)
    return "".join(texts)


def _word_bytes(method: str, encoded: str) -> bytes:
    if method in "qQ":
        return binascii.a2b_qp(encoded.encode(), header=True)
    return binascii.a2b_base64(encoded + "==")


def _as_sent(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
