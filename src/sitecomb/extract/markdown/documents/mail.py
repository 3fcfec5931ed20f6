"""Mail: the headers that a person reads, and one version of the body."""

from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from html import escape

from sitecomb.documents.mail import header_text, is_attachment, message_in
from sitecomb.documents.plain import decode
from sitecomb.extract.markdown.documents.plain import page_html
from sitecomb.extract.markdown.documents.sections import Section, Structure, typed_text

_SHOWN = ("From", "To", "Cc", "Date")


def mail_structure(content: bytes, content_type: str) -> Structure:
    """Return one message, without its attachments."""
    message = message_in(content)
    headers = {
        name.title(): header_text(value, content_type) for name, value in message.raw_items()
    }
    subject, published = headers.get("Subject", ""), ""
    with suppress(ValueError, OverflowError):
        published = parsedate_to_datetime(headers.get("Date", "")).date().isoformat()
    markups = [
        subject and f"<h1>{escape(subject)}</h1>",
        "<br>".join(f"{name}: {escape(headers[name])}" for name in _SHOWN if name in headers),
        *_body(message, content_type),
    ]
    return Structure(list(map(Section, markups)), subject, headers.get("From", ""), published)


def _body(part: Message, outer_type: str) -> Iterator[str]:
    if is_attachment(part):
        return
    kind = part.get_content_type()
    if isinstance(body := part.get_payload(decode=True), bytes):
        content_type = str(part.get("content-type", outer_type))
        is_html = kind == "text/html"
        yield page_html(body, content_type) if is_html else typed_text(decode(body, content_type))
        return
    inner = [child for child in part.get_payload() if isinstance(child, Message)]
    if kind == "multipart/alternative":
        # The versions come in rising order of richness.
        shown = [c for c in inner if c.is_multipart() or c.get_content_subtype() == "html"]
        inner = shown[-1:] or inner[:1]
    for child in inner:
        yield from _body(child, outer_type)
