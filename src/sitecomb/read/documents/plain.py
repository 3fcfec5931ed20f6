"""Plain text in any encoding, and HTML that arrives inside or in place of a document."""

from contextlib import suppress

import turbohtml
from resiliparse.parse.encoding import bytes_to_str

from sitecomb import media
from sitecomb.model import Passage, Text
from sitecomb.read import encoding, html
from sitecomb.read.documents.escapes import declared_encoding, unescaped
from sitecomb.read.documents.formats import START, unicode_form
from sitecomb.read.text import page_parts, page_text


def read_plain(content: bytes, name: str, content_type: str) -> Text:
    return Text([Passage(unescaped(decode(content, content_type), name, content_type))])


def read_html(content: bytes, content_type: str) -> Text:
    if codec := unicode_form(content[:START]):
        content, content_type = content.decode(codec, "replace").encode(), "charset=utf-8"
    page = page_parts(html.parse(content, content_type))
    return Text([Passage(page.searchable)], title=page.title)


def html_text(markup: str) -> str:
    return page_text(turbohtml.parse(markup, positions=False))


def decode(content: bytes, content_type: str) -> str:
    """A byte-order mark decides, then the header's charset, then XML's, then the detector."""
    if codec := unicode_form(content[:START]):
        return content.decode(codec, "replace")
    if charset := media.charset(content_type) or declared_encoding(content):
        # These codecs, which `encoding` has registered, read a label as browsers do.
        with suppress(LookupError):
            return content.decode(f"whatwg-{charset}")
    guessed = f"whatwg-{encoding.guess(content)}"
    # The detector takes some short, sound UTF-8 for a code page. ISO-2022-JP is all ASCII.
    first = guessed if content.isascii() else "utf-8"
    return bytes_to_str(content, first, fallback_encodings=[guessed])
