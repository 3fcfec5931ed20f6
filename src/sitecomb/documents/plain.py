"""Plain text in any encoding, and HTML that arrives inside or in place of a document."""

import json
import re
from contextlib import suppress
from html import unescape

import turbohtml
from resiliparse.parse.encoding import bytes_to_str

from sitecomb.common import encoding, media
from sitecomb.common.model import Passage, Text
from sitecomb.documents.formats import START, unicode_form
from sitecomb.documents.text import page_parts
from sitecomb.links import html

_JSON_START = re.compile(r'[\s\[]*+(?:\{\s*+"|(?<=[\[\s])"[^"\n]*+"\s*+[,\]])')
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])){1,4096}')
_JSON_NAMES = ("json", "jsonl", "ndjson", "geojson")
_XML_START = re.compile(r"\s*+<[?!\w]")
_XML_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)""", re.I)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});")
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
_PROLOGUE = 2048


def read_plain(content: bytes, name: str, content_type: str) -> Text:
    return Text([Passage(unescaped(decode(content, content_type), name, content_type))])


def read_html(content: bytes, content_type: str) -> Text:
    if codec := unicode_form(content[:START]):
        content, content_type = content.decode(codec, "replace").encode(), "charset=utf-8"
    page = page_parts(html.parse(content, content_type))
    return Text([Passage(page.searchable)], title=page.title)


def html_text(markup: str) -> str:
    return page_parts(turbohtml.parse(markup, positions=False)).searchable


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


def declared_encoding(content: bytes) -> str | None:
    """Return the label in an XML declaration. One that reads as ASCII is not in UTF-16."""
    declared = _XML_ENCODING.match(content, 0, _PROLOGUE)
    return declared[1].decode() if declared else None


def unescaped(text: str, name: str, content_type: str) -> str:
    """Return JSON or XML with its escapes spelled out, and any other text as it is.

    Neither is parsed, so keys and tags stay searchable, and so does a file that is not well formed.
    """
    if _XML_START.match(text):
        # A feed holds HTML, whose own references are escaped once more.
        for _ in range(2 if _FEED.search(text, 0, _PROLOGUE) else 1):
            text = _REFERENCE.sub(lambda reference: unescape(reference[0]), text)
    elif "json" in content_type or media.extension(name) in _JSON_NAMES or _JSON_START.match(text):
        text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
        # Half of a surrogate pair could not be written anywhere.
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text
