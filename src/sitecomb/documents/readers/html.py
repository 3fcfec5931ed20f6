"""Reads HTML that arrives inside a container or a message, or in the place of a document."""

from collections.abc import Iterator

from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile
from sitecomb.documents.formats import START, unicode_form
from sitecomb.documents.structure import Html, Lines, Part, Properties
from sitecomb.documents.text import page_parts
from sitecomb.links import html


def read_html(file: InputFile) -> Iterator[Part | Properties]:
    """Yield the whole page as one part, and its title."""
    content, content_type = whole(file.body), file.content_type
    if codec := unicode_form(content[:START]):
        content, content_type = content.decode(codec, "replace").encode(), "charset=utf-8"
    tree = html.parse(content, content_type)
    markup = tree.html if file.with_layout else ""
    text = page_parts(tree)
    yield Part([Html(markup) if file.with_layout else Lines(text.searchable)])
    yield Properties(text.title)
