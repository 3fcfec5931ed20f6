"""The characters that JSON and XML write as escapes.

Neither is parsed, so keys and tags stay searchable, and so does a file that is not well formed.
"""

import html
import json
import re

from sitecomb import media

_JSON_START = re.compile(r'[\s\[]*+(?:\{\s*+"|(?<=[\[\s])"[^"\n]*+"\s*+[,\]])')
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])){1,4096}')
_JSON_NAMES = ("json", "jsonl", "ndjson", "geojson")
_XML_START = re.compile(r"\s*+<[?!\w]")
_XML_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)""", re.I)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});")
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
_PROLOGUE = 2048


def declared_encoding(content: bytes) -> str | None:
    """Return the label in an XML declaration. One that reads as ASCII is not in UTF-16."""
    declared = _XML_ENCODING.match(content, 0, _PROLOGUE)
    return declared[1].decode() if declared else None


def unescaped(text: str, name: str, content_type: str) -> str:
    """Return JSON or XML with its escapes spelled out, and any other text as it is."""
    if _XML_START.match(text):
        # A feed holds HTML, whose own references are escaped once more.
        for _ in range(2 if _FEED.search(text, 0, _PROLOGUE) else 1):
            text = _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)
    elif "json" in content_type or media.extension(name) in _JSON_NAMES or _JSON_START.match(text):
        text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
        # Half of a surrogate pair could not be written anywhere.
        text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text
