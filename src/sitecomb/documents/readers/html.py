"""Reads HTML that arrives inside a container or a message, or in the place of a document."""

import re
from collections.abc import Iterator

from sitecomb.common import media, urls
from sitecomb.documents.body import whole
from sitecomb.documents.files import InputFile
from sitecomb.documents.formats import START, unicode_form
from sitecomb.documents.readers.charsets import decode_if_foreign
from sitecomb.documents.structure import Html, Lines, Part, Properties
from sitecomb.documents.text import page_parts
from sitecomb.links import html

_META_CHARSET = re.compile(rb"""<meta\s[^<>]*charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def read_html(file: InputFile, base: str | None = None) -> Iterator[Part | Properties]:
    """Yield the whole page as one part, and its title. `base` is as in `Html`."""
    content, content_type = whole(file.body), file.content_type
    if codec := unicode_form(content[:START]):
        content, content_type = content.decode(codec, "replace").encode(), "charset=utf-8"
    elif (label := _charset(content, content_type)) and (
        foreign := decode_if_foreign(content, label)
    ) is not None:
        content, content_type = foreign.encode(), "charset=utf-8"
    tree = html.parse(content, content_type)
    markup = tree.html if file.with_layout else ""
    if (stated := tree.select_one("base[href]")) is not None:
        base = urls.resolve(base or "about:blank", stated.attr("href") or "") or base
    text = page_parts(tree)
    yield Part([Html(markup, base) if file.with_layout else Lines(text.searchable)])
    yield Properties(text.title)


def _charset(content: bytes, content_type: str) -> str | None:
    meta = _META_CHARSET.search(content, 0, START)
    return media.charset(content_type) or (meta[1].decode() if meta else None)
