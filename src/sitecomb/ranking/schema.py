"""Defines the two indexes: one of sections, and one of pages.

In one index, each kind would count as empty documents in the other's average length.
"""

import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import tantivy

# The fields that have stems.
TITLE, ABOVE, HEADING, BODY, LABELS = "title", "above", "heading", "body", "labels"
FORMS = "forms"  # of the heading and the body, in their order
DOCUMENT = "document"  # the key by which a document's entries are replaced
PAGE = "page"  # see `page_key`
SHOWN = "shown"  # as JSON: the first fields of a `ScoredSection`

_ENDING = re.compile(r"(?:/index)?\.(?:x?html?|md)\Z|/\Z")


class Searchable(NamedTuple):
    """Holds one commit of an index."""

    schema: tantivy.Schema
    searcher: tantivy.Searcher


class Indexes(NamedTuple):
    """Holds the two indexes of a source, as they were when they were opened."""

    sections: Searchable
    pages: Searchable

    @classmethod
    def open(cls, folder: Path) -> "Indexes":
        both = open_sections(folder), open_pages(folder)
        return cls(*(Searchable(each.schema, each.searcher()) for each in both))


def key_of(url: str) -> str:
    """Return the key of a document's entries."""
    return hashlib.sha256(url.encode(errors="replace")).hexdigest()[:24]


@lru_cache(maxsize=4096)
def page_key(url: str) -> str:
    """Return the name that a page has in any link to it, and in a copy of it as Markdown."""
    return _ENDING.sub("", unquote(url.partition("#")[0].partition("://")[2]))[:500]


def open_sections(folder: Path) -> tantivy.Index:
    """Open the index of sections, or make it."""
    builder = tantivy.SchemaBuilder()
    for name in (TITLE, ABOVE, HEADING, BODY):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field(FORMS, tokenizer_name="whitespace")
    builder.add_text_field(DOCUMENT, tokenizer_name="raw", index_option="basic")
    builder.add_bytes_field(SHOWN, stored=True)
    return _open(builder, folder / "sections")


def open_pages(folder: Path) -> tantivy.Index:
    """Open the index of pages, or make it. A page has an entry for its text, and one for its links.

    The second has the words of the links that lead to it, and changes when other pages do.
    """
    builder = tantivy.SchemaBuilder()
    for name in (BODY, LABELS):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field(DOCUMENT, tokenizer_name="raw", index_option="basic")
    builder.add_text_field(PAGE, stored=True, tokenizer_name="raw", index_option="basic")
    return _open(builder, folder / "pages")


def _open(builder: tantivy.SchemaBuilder, folder: Path) -> tantivy.Index:
    folder.mkdir(parents=True, exist_ok=True)
    index = tantivy.Index(builder.build(), str(folder))
    index.config_reader("manual")
    return index
