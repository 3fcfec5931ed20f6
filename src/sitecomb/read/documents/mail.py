"""Mail and other MIME files: one message, a mailbox of them, or a page saved as MHTML."""

import base64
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

from sitecomb.model import Passage, Text
from sitecomb.read.documents.formats import START, unicode_form
from sitecomb.read.documents.passages import LockedError, Member, damaged
from sitecomb.read.documents.plain import decode, read_html, read_plain

_MESSAGE = "message/rfc822"
_ENCODING = "content-transfer-encoding"
_NEXT_MESSAGE = re.compile(rb"\n(?=From \S.*\d\d:\d\d.*\n[!-9;-~]+:)")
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
            pieces = iter([content[start:end]])
            yield Member(f"message {number}", pieces, content_type=f"{_MESSAGE}; {content_type}")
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
        return part.get_content_type() == _MESSAGE
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return bool(part.get_filename()) or not (is_text or part.get_content_maintype() == "multipart")


def _as_bytes_sent(content: bytes) -> bytes:
    """Undo what an editor may have done in saving it."""
    if codec := unicode_form(content[:START]):
        content = content.decode(codec, "replace").encode()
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
        is_html = kind == "text/html"
        yield read_html(body, content_type) if is_html else read_plain(body, "", content_type)
    else:
        for inner in part.get_payload():
            yield from _contents(inner, outer_type) if isinstance(inner, Message) else ()
    if any(isinstance(defect, _LOSSES) for defect in part.defects):
        yield Text([], damaged("a part of the message is cut short"))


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
