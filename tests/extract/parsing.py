"""Reading Markdown back with a real parser."""

import turbohtml
from markdown_it import MarkdownIt

from sitecomb.extract.markdown import from_html

BASE = "https://example.org/docs/page.html"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def rendered(markup):
    return from_html(turbohtml.parse(f"<body>{markup}").find("body"), BASE)


def tokens(markdown):
    return [t for block in PARSER.parse(markdown) for t in (block, *(block.children or ()))]


def fences(markdown):
    return [(token.info, token.content) for token in tokens(markdown) if token.type == "fence"]


def read_back(markdown):
    return turbohtml.parse(f"<body>{PARSER.render(markdown)}").find("body")


def rows(markdown):
    return [
        [cell.text for cell in row.select("td, th")] for row in read_back(markdown).select("tr")
    ]
