"""Mail and other MIME files: one message, a mailbox of them, or a page saved as MHTML."""

import email
import re
from collections.abc import Callable, Iterator
from email.errors import (
    CloseBoundaryNotFoundDefect,
    HeaderParseError,
    InvalidBase64LengthDefect,
    StartBoundaryNotFoundDefect,
)
from email.header import decode_header
from email.message import Message

from sitecomb.model import NOT_UNPACKED, Passage, Text
from sitecomb.read.documents.formats import START, is_archive
from sitecomb.read.documents.passages import Allowance, damaged, quoted
from sitecomb.read.documents.plain import decode, read_html, read_plain

# Takes an attachment's bytes, name and type.
Reader = Callable[[bytes, str, str], Text | None]

_NEXT_MESSAGE = re.compile(rb"^(?=From \S.*\d\d:\d\d.*\n[!-9;-~]+:)", re.MULTILINE)
_FOLD = re.compile(rb"\r?\n(?=[ \t])")
_LOSSES = (CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect, StartBoundaryNotFoundDefect)


def read_mail(content: bytes, content_type: str, read_attachment: Reader) -> Text:
    """Read the headers and every part. `content_type` is that of the file as a whole."""
    passages, gap, allowance = [], None, Allowance()
    for part in (part for message in messages(content) for part in message.walk()):
        for text in _texts(part, content_type, read_attachment):
            allowance.spend(sum(len(passage.text) for passage in text.passages))
            passages += text.passages
            gap = gap or text.gap
    return Text(passages, gap)


def messages(content: bytes) -> Iterator[Message]:
    """Yield each message of a mailbox, or the only one."""
    return map(email.message_from_bytes, filter(None, _NEXT_MESSAGE.split(content)))


def _texts(part: Message, outer_type: str, read_attachment: Reader) -> Iterator[Text]:
    lines = [f"{name}: {header_text(value, outer_type)}" for name, value in part.raw_items()]
    around = (part.get_unixfrom(), part.preamble, part.epilogue)
    lines += [decode(_as_sent(text), outer_type) for text in around if text]
    yield Text([Passage("\n\n".join(lines))])
    if isinstance(body := part.get_payload(decode=True), bytes):
        name = header_text(part.get_filename(""), outer_type)
        content_type = str(part.get("content-type", outer_type))
        if part.get_content_type() == "text/html":
            yield read_html(body, content_type)
        elif part.get_content_type() == "text/plain" and not name:
            yield read_plain(body, name, content_type)
        elif text := read_attachment(body, name, content_type):
            yield _of_attachment(name, text)
        elif is_archive(body[:START]):
            yield _of_attachment(name, Text([], NOT_UNPACKED))
    if any(isinstance(defect, _LOSSES) for defect in part.defects):
        yield Text([], damaged("a part of the message is cut short"))


def _of_attachment(name: str, text: Text) -> Text:
    label = f"attachment {quoted(name)}".strip()
    passages = [p._replace(place=", ".join(filter(None, [label, p.place]))) for p in text.passages]
    return Text(passages, text.gap and f"{label}: {text.gap}")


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
