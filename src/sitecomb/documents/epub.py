"""EPUB: the chapters in the order of the spine, then those outside it."""

import re

from sitecomb.common.model import Passage, Text
from sitecomb.documents.markup import elements
from sitecomb.documents.package import Package, resolve
from sitecomb.documents.passages import damaged
from sitecomb.documents.plain import decode, html_text

_ENCRYPTION = "META-INF/encryption.xml"
_PAGE_TYPES = ("application/xhtml+xml", "text/html", "application/x-dtbook+xml", "image/svg+xml")
# An HTML parser takes XHTML's `<title/>` or `<script/>` to run to the end of the chapter.
_SELF_CLOSED = re.compile(r"<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*+)(?<=/)>")


def read_epub(package: Package) -> Text:
    markups, gap = read_chapters(package)
    return Text([Passage(html_text(markup)) for markup in markups], gap)


def read_chapters(package: Package) -> tuple[list[str], str | None]:
    """Return the HTML of each chapter, and what kept any of them from being read."""
    # Fonts are often listed there too, and lock no text.
    references = package.read(_ENCRYPTION) if _ENCRYPTION in package else b"<none/>"
    encrypted = {resolve("", e.get("URI")) for e in elements(references, "CipherReference")}
    markups, gap = [], None
    for chapter in _chapters(package):
        if chapter in encrypted:
            gap = "locked with DRM"
        elif chapter not in package:
            gap = gap or damaged(f"{chapter} is missing")
        else:
            markups.append(_as_html(package.read(chapter)))
    return markups, gap


def _chapters(package: Package) -> list[str]:
    roots = elements(package.read("META-INF/container.xml"), "rootfile")
    root = resolve("", roots[0].get("full-path")) if roots else "the list of chapters"
    contents = package.read(root)
    spine = [reference.get("idref") for reference in elements(contents, "itemref")]
    items = {item.get("id"): item for item in elements(contents, "item")}
    # Notes may lie outside the spine. So may the table of contents, which only repeats headings.
    others = [
        key
        for key, item in items.items()
        if "html" in item.get("media-type") and "nav" not in item.get("properties").split()
    ]
    chosen = [items[key] for key in spine + others if key in items]
    pages = [item.get("href") for item in chosen if item.get("media-type") in _PAGE_TYPES]
    if not chosen:
        raise ValueError("it lists no chapters")
    return list(dict.fromkeys(resolve(root, page) for page in pages))


def _as_html(content: bytes) -> str:
    return _SELF_CLOSED.sub(r"<\1\2></\1>", decode(content, ""))
