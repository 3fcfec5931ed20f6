"""Mail: the headers that a person reads, one version of the body, and the attachments."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from html import escape

from sitecomb.read.documents.mail import header_text, messages
from sitecomb.read.documents.plain import decode
from sitecomb.read.markdown.documents.plain import page_html
from sitecomb.read.markdown.documents.sections import Section, Structure, typed_text

# Takes an attachment's bytes, name and type.
Converter = Callable[[bytes, str, str], list[Section]]

_SHOWN = ("From", "To", "Cc", "Date")


def mail_structure(content: bytes, content_type: str, convert: Converter) -> Structure:
    """Return every message. The first one gives the title, author and date."""
    mailbox = list(messages(content))
    markups = [markup for message in mailbox for markup in _message(message, content_type, convert)]
    headers = _headers(mailbox[0], content_type)
    published = ""
    with suppress(ValueError, OverflowError):
        published = parsedate_to_datetime(headers.get("Date", "")).date().isoformat()
    sections = [Section(markup) for markup in markups]
    return Structure(sections, headers.get("Subject", ""), headers.get("From", ""), published)


def _headers(message: Message, outer_type: str) -> dict[str, str]:
    return {name.title(): header_text(value, outer_type) for name, value in message.raw_items()}


def _message(message: Message, outer_type: str, convert: Converter) -> Iterator[str]:
    headers = _headers(message, outer_type)
    if subject := headers.get("Subject"):
        yield f"<h1>{escape(subject)}</h1>"
    yield "<br>".join(f"{name}: {escape(headers[name])}" for name in _SHOWN if name in headers)
    yield from _body(message, outer_type, convert)


def _body(part: Message, outer_type: str, convert: Converter) -> Iterator[str]:
    kind = part.get_content_type()
    if isinstance(body := part.get_payload(decode=True), bytes):
        name = header_text(part.get_filename(""), outer_type)
        content_type = str(part.get("content-type", outer_type))
        if kind == "text/html":
            yield page_html(body, content_type)
        elif kind == "text/plain" and not name:
            yield typed_text(decode(body, content_type))
        # A page saved as MHTML carries its style sheets along.
        elif name or kind != "text/css":
            sections = convert(body, name, content_type)
            if sections and name:
                yield f"<h2>{escape(name)}</h2>"
            yield from (section.html for section in sections)
        return
    inner = [child for child in part.get_payload() if isinstance(child, Message)]
    if kind == "multipart/alternative":
        # The versions come in rising order of richness.
        shown = [c for c in inner if c.is_multipart() or c.get_content_subtype() == "html"]
        inner = shown[-1:] or inner[:1]
    read = _message if kind == "message/rfc822" else _body
    for child in inner:
        yield from read(child, outer_type, convert)
