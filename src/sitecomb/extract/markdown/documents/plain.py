"""Text files: prose, Markdown, tables of values, and data or code."""

import csv
import io
import re

from sitecomb.common import media
from sitecomb.documents.formats import START, unicode_form
from sitecomb.documents.plain import decode
from sitecomb.extract.markdown.documents.sections import Section, Structure, code, table, typed_text
from sitecomb.links import html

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


def plain_structure(content: bytes, name: str, content_type: str) -> Structure:
    """Return a text file as the kind that its name, or else its type, announces."""
    text = decode(content, content_type)
    subtype = re.split("[/+]", content_type.partition(";")[0].strip().lower())[-1]
    match _KINDS.get(media.extension(name)) or _KINDS.get(subtype):
        case None:
            markup = typed_text(text)
        case "markdown":
            markup = _markdown(text)
        case "table":
            markup = _values(text)
        case language:
            markup = code(text, language)
    return Structure([Section(markup)])


def page_html(content: bytes, content_type: str) -> str:
    """Return the decoded markup of a page that arrives inside or in place of a document."""
    if codec := unicode_form(content[:START]):
        return content.decode(codec, "replace")
    return html.parse(content, content_type).html


def _markdown(text: str) -> str:
    """Parse a site's own Markdown, which may hold any HTML and any link, to write it anew."""
    from markdown_it import MarkdownIt

    header = _FRONT_MATTER.match(text)
    # The parser drops what is nested deeper than its limit, which is 20 unless set.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    markup: str = parser.render(text[header.end() :] if header else text)
    return code(header[1], "yaml") + markup if header else markup


def _values(text: str) -> str:
    header = text.lstrip("\r\n").partition("\n")[0]
    delimiter = max(",\t;", key=re.sub(r'"[^"]*"', "", header).count)
    return table(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
