"""Plain text in any encoding, and HTML that arrives inside or in place of a document."""

from contextlib import suppress

import turbohtml
from turbohtml.detect import detect

from sitecomb import media
from sitecomb.model import Passage, Text
from sitecomb.read.documents.formats import START, unicode_form
from sitecomb.read.text import page_text


def read_plain(content: bytes, content_type: str) -> Text:
    return Text([Passage(decode(content, content_type))])


def read_html(content: bytes, content_type: str) -> Text:
    return Text([Passage(html_text(decode(content, content_type)))])


def html_text(markup: str) -> str:
    return page_text(turbohtml.parse(markup, positions=False))


def decode(content: bytes, content_type: str) -> str:
    """A byte-order mark decides, then the header's charset, then the detector."""
    if codec := unicode_form(content[:START]):
        return content.decode(codec, "replace")
    if charset := media.charset(content_type):
        # The detector registers these codecs, which read a label as browsers do.
        with suppress(LookupError):
            return content.decode(f"whatwg-{charset}")
    return content.decode(detect(content).codec or "utf-8", "replace")
