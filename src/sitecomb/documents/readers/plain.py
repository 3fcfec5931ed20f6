"""Reads text files in any encoding: prose, Markdown, tables of values, data and code."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from html import unescape

from resiliparse.parse.encoding import bytes_to_str

from sitecomb.common import encoding, media
from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile
from sitecomb.documents.formats import START, unicode_form
from sitecomb.documents.readers import charsets
from sitecomb.documents.structure import (
    Block,
    CodeBlock,
    Grid,
    Html,
    Lines,
    Paragraph,
    Part,
    Span,
    has_text,
)

_JSON_START = re.compile(r'[\s\[]*+(?:\{\s*+"|(?<=[\[\s])"[^"\n]*+"\s*+[,\]])')
_JSON_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])){1,4096}')
_JSON_NAMES = ("json", "jsonl", "ndjson", "geojson")
_XML_START = re.compile(r"\s*+<[?!\w]")
_XML_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-?16)([\w.:-]+)""", re.I)
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});")
_FEED = re.compile(r"<(?:rss|feed|rdf:RDF)[\s>]")
_PROLOGUE = 2048
_KOREAN_DESIGNATOR = b"\x1b$)C"
# What a file is shown as, by its extension or its subtype. Most are the language of a code block.
_KINDS = {
    **dict.fromkeys(("md", "markdown", "x-markdown"), "markdown"),
    **dict.fromkeys(("csv", "tsv", "tab-separated-values"), "table"),
    **dict.fromkeys(("json", "jsonl", "ndjson", "x-ndjson", "geojson"), "json"),
    **dict.fromkeys(("xml", "rss", "atom"), "xml"),
    **dict.fromkeys(("yaml", "yml"), "yaml"),
    **dict.fromkeys(("js", "javascript"), "javascript"),
    **{name: name for name in ("toml", "ini", "css", "sql", "sh", "c", "cpp", "java", "go")},
    "py": "python",
    "rs": "rust",
    "rb": "ruby",
    "h": "c",
    "diff": "diff",
    "patch": "diff",
}
_FRONT_MATTER = re.compile(r"---\r?\n((?:[\w-]+:.*\n)(?:.*\n)*?)---\r?\n")
_BLANK_LINE = re.compile(r"\n(?:[ \t\f]*+\n)+")
_ALIGNED = re.compile(r"\n[ \t]|\S(?:\t|   )")
_SEPARATORS = re.compile(r"[\t\r\n]+")


def read_plain(file: InputFile) -> Iterator[Part]:
    """Yield the text as one part. Its name, or else its type, says how it is laid out."""
    text = decode(whole(file.body), file.content_type)
    if not file.with_layout:
        yield Part([Lines(_unescaped(text, file.name, file.content_type))])
        return
    subtype = re.split("[/+]", file.content_type.partition(";")[0].strip().lower())[-1]
    try:
        blocks = _laid_out(text, _KINDS.get(media.extension(file.name)) or _KINDS.get(subtype))
    except (csv.Error, RecursionError):
        blocks = []
    yield Part(blocks if has_text(blocks) else [Lines(text)])


def decode(content: bytes, content_type: str) -> str:
    """Decode by the byte-order mark, or else the header's charset, XML's or the detector's."""
    if codec := unicode_form(content[:START]):
        return content.decode(codec, "replace")
    if charset := media.charset(content_type) or _declared_encoding(content):
        if (text := charsets.decode_if_foreign(content, charset)) is not None:
            return text
        # These codecs, which `encoding` has registered, read a label as browsers do.
        with suppress(LookupError):
            return content.decode(f"whatwg-{charset}")
    if content.isascii() and _KOREAN_DESIGNATOR in content[:START]:
        return content.decode("iso2022_kr", "replace")
    guessed = f"whatwg-{encoding.guess(content)}"
    # The detector takes some short, sound UTF-8 for a code page. ISO-2022-JP is all ASCII.
    first = guessed if content.isascii() else "utf-8"
    return bytes_to_str(content, first, fallback_encodings=[guessed])


def _declared_encoding(content: bytes) -> str | None:
    """Return the label in an XML declaration. One that reads as ASCII is not in UTF-16."""
    declared = _XML_ENCODING.match(content, 0, _PROLOGUE)
    return declared[1].decode() if declared else None


def _unescaped(text: str, name: str, content_type: str) -> str:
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


def _laid_out(text: str, kind: str | None) -> list[Block]:
    match kind:
        case None:
            return _prose(text)
        case "markdown":
            return _markdown(text)
        case "table":
            return [_values(text)]
        case language:
            return [CodeBlock(text, language)]


def _prose(text: str) -> list[Block]:
    """Return paragraphs with their line ends. One that is laid out with spaces keeps those too."""
    pieces = _BLANK_LINE.split(text.replace("\r\n", "\n").replace("\r", "\n").strip("\n"))
    return [CodeBlock(p) if _ALIGNED.search(p) else Paragraph([Span(p)]) for p in pieces]


def _markdown(text: str) -> list[Block]:
    from sitecomb.documents.readers.markdown import markdown_as_html

    header = _FRONT_MATTER.match(text)
    body = Html(markdown_as_html(text[header.end() :] if header else text))
    return [CodeBlock(header[1], "yaml"), body] if header else [body]


def _values(text: str) -> Grid:
    header = text.lstrip("\r\n").partition("\n")[0]
    delimiter = max(",\t;", key=re.sub(r'"[^"]*"', "", header).count)
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    lines = ("\t".join(_SEPARATORS.sub(" ", cell) for cell in row) for row in rows if any(row))
    return Grid("\n\n".join(lines))
