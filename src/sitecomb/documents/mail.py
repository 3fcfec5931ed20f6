"""Mail and other MIME files: one message, a mailbox of them, or a page saved as MHTML."""

import base64
import binascii
import email
import re
from collections.abc import Iterator
from email.errors import (
    CloseBoundaryNotFoundDefect,
    HeaderParseError,
    InvalidBase64LengthDefect,
    NoBoundaryInMultipartDefect,
    StartBoundaryNotFoundDefect,
)
from email.header import decode_header
from email.message import Message
from email.policy import compat32
from itertools import chain, pairwise

from sitecomb.common.model import Passage, Text
from sitecomb.documents.formats import MAILBOX_LINE, START, unicode_form
from sitecomb.documents.passages import LockedError, Member, damaged
from sitecomb.documents.plain import decode, read_html, read_plain

_MESSAGE = "message/rfc822"
_FORWARDED = (_MESSAGE, "message/global")
_ENCODING = "content-transfer-encoding"
_NEXT_MESSAGE = re.compile(rb"\n(?=%b)" % MAILBOX_LINE)
_APPLE_LENGTH = re.compile(rb"(\d{1,12}) *\n")
_PGP = re.compile(rb"^-----BEGIN PGP MESSAGE-----\r?$", re.MULTILINE)
_UUENCODED = re.compile(rb"^begin [0-7]{3,4} (\S[^\r\n]*+)\r?\n((?:[ -`]*+\r?\n)++)", re.MULTILINE)
_SOFT_LINE_END = re.compile(rb" \r?\n")
_FOLD = re.compile(rb"\r?\n(?=[ \t])")
_LOSSES = (
    CloseBoundaryNotFoundDefect,
    InvalidBase64LengthDefect,
    NoBoundaryInMultipartDefect,
    StartBoundaryNotFoundDefect,
)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_UNCHANGED = compat32.clone(max_line_length=None)


def read_mail(content: bytes, content_type: str) -> Iterator[Text | Member]:
    """Yield a message's text and then its attachments, or each message of a mailbox.

    `content_type` is that of the file as a whole.
    """
    content = _as_bytes_sent(content)
    if content.startswith(b"From ") and _NEXT_MESSAGE.search(content):
        starts = chain([0], (found.end() for found in _NEXT_MESSAGE.finditer(content)), [None])
        for number, (start, end) in enumerate(pairwise(starts), 1):
            pieces, stated = iter([content[start:end]]), f"{_MESSAGE}; {content_type}"
            yield Member(f"message {number}", pieces, content_type=stated, stands_alone=True)
        return
    attachments: list[Member] = []
    for item in _contents(message_in(content), content_type):
        if isinstance(item, Text):
            yield item
        else:
            attachments.append(
                item._replace(name=item.name or f"attachment {len(attachments) + 1}")
            )
    yield from attachments


def message_in(content: bytes) -> Message:
    """Parse one message."""
    message = email.message_from_bytes(_as_bytes_sent(content))
    for part in message.walk():
        # With white space after the name of its encoding, a part would be left undecoded.
        if _ENCODING in part:
            part.replace_header(_ENCODING, str(part[_ENCODING]).strip())
    return message


def is_attachment(part: Message) -> bool:
    """Whether a part is a file of its own, and not the message's text or a group of parts."""
    if part.is_multipart():
        return part.get_content_type() in _FORWARDED
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return bool(part.get_filename()) or not (is_text or part.get_content_maintype() == "multipart")


def _as_bytes_sent(content: bytes) -> bytes:
    """Undo what an editor or Apple Mail may have done in saving it."""
    if codec := unicode_form(content[:START]):
        content = content.decode(codec, "replace").encode()
    if length := _APPLE_LENGTH.match(content):
        content, end = content[length.end() :], int(length[1])
        content = content[:end] if content.startswith(b"<?xml", end) else content
    return content.lstrip()


def _contents(part: Message, outer_type: str) -> Iterator[Text | Member]:
    lines = [f"{name}: {header_text(value, outer_type)}" for name, value in part.raw_items()]
    around = (part.get_unixfrom(), part.preamble, part.epilogue)
    lines += [decode(_as_sent(text), outer_type) for text in around if text]
    yield Text([Passage("\n\n".join(lines))])
    kind, content_type = part.get_content_type(), str(part.get("content-type", outer_type))
    if kind in _ENCRYPTED:
        yield Text([], str(LockedError("a key")))
    elif is_attachment(part):
        name = header_text(part.get_filename(""), outer_type)
        yield Member(name, _payload(part), content_type=content_type)
    elif isinstance(body := part.get_payload(decode=True), bytes):
        if (part.get_content_charset() or "").endswith("utf-7"):
            # Browsers refuse this encoding, and Exchange writes its reports in it.
            body, content_type = (
                body.decode("utf-7", "replace").encode(errors="replace"),
                "charset=utf-8",
            )
        if kind == "text/html":
            yield read_html(body, content_type)
        else:
            yield from _plain_contents(part, body, content_type)
    else:
        for inner in part.get_payload():
            yield from _contents(inner, outer_type) if isinstance(inner, Message) else ()
    if any(isinstance(defect, _LOSSES) for defect in part.defects):
        yield Text([], damaged("a part of the message is cut short"))


def _plain_contents(part: Message, body: bytes, content_type: str) -> Iterator[Text | Member]:
    """Yield a plain body, and what older programs put there in place of a part of its own."""
    is_flowed = str(part.get_param("delsp")).lower() == "yes"
    yield read_plain(_SOFT_LINE_END.sub(b"", body) if is_flowed else body, "", content_type)
    if _PGP.search(body):
        yield Text([], str(LockedError("a key")))
    for name, lines in _UUENCODED.findall(body):
        pieces = map(binascii.a2b_uu, filter(None, lines.splitlines()))
        yield Member(decode(name, content_type), pieces)


def _payload(part: Message) -> Iterator[bytes]:
    if isinstance(body := part.get_payload(decode=True), bytes):
        if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
            raise ValueError("cut short")
        yield body
    elif isinstance(inner := part.get_payload(0), Message):
        body = inner.as_bytes(policy=_UNCHANGED)
        # The standard forbids this of a forwarded message, and some programs do it.
        is_encoded = str(part[_ENCODING]).lower() == "base64"
        yield base64.b64decode(body) if is_encoded else body


def header_text(value: str, outer_type: str) -> str:
    """Return a header's value, unfolded and decoded."""
    line = decode(_FOLD.sub(b"", _as_sent(value)), outer_type)
    try:
        pieces = decode_header(line)
    except HeaderParseError:
        return line
    return "".join(_piece(piece, charset) for piece, charset in pieces)


def _piece(piece: bytes | str, charset: str | None) -> str:
    if isinstance(piece, str):
        return piece
    if charset:
        return decode(piece, f"charset={charset}")
    # This is how `decode_header` hands back what lay between the encoded words.
    return piece.decode("raw-unicode-escape", "replace")


def _as_sent(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
