"""Reads EPUB: the chapters in the order of the spine, then those outside it."""

import re
from collections.abc import Iterator

import turbohtml

from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import Gap, damaged
from sitecomb.documents.readers.package import Package, resolve
from sitecomb.documents.readers.plain import decode
from sitecomb.documents.readers.xml_events import elements
from sitecomb.documents.structure import Block, Html, Part, paragraphs
from sitecomb.documents.text import page_parts

_ENCRYPTION = "META-INF/encryption.xml"
_PAGE_TYPES = ("application/xhtml+xml", "text/html", "application/x-dtbook+xml", "image/svg+xml")
# An HTML parser takes XHTML's `<title/>` or `<script/>` to run to the end of the chapter.
_SELF_CLOSED = re.compile(r"<(?!br\b)([A-Za-z][\w:-]*+)([^<>]*+)(?<=/)>")
_NOTE_MARKS = r'a[epub\:type~="noteref"], a[role="doc-noteref"]'
# A link to a note may also be on words of the sentence.
_MARK = re.compile(r"[\[(]?(\d{1,5}|[ivx]{1,5}|[a-z]|[*†‡§]{1,3})[\])]?")


def read_epub(file: InputFile, package: Package) -> Iterator[ReaderItem]:
    """Yield a part for each chapter."""
    # Fonts are often listed there too, and lock no text.
    references = package.read(_ENCRYPTION) if _ENCRYPTION in package else b"<none/>"
    encrypted = {resolve("", e.get("URI")) for e in elements(references, "CipherReference")}
    gap = None
    for chapter in _chapters(package):
        if chapter in encrypted:
            gap = Gap("locked with DRM")
        elif chapter not in package:
            gap = gap or damaged(f"{chapter} is missing")
        else:
            yield Part(_chapter(package.read(chapter), file.with_layout))
    if gap:
        yield gap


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


def _chapter(content: bytes, with_layout: bool) -> list[Block]:
    markup = _SELF_CLOSED.sub(r"<\1\2></\1>", decode(content, ""))
    tree = turbohtml.parse(markup, positions=False)
    for link in tree.select(_NOTE_MARKS):
        mark = _MARK.fullmatch(link.text.strip())
        if mark and not with_layout:
            link.extract()  # or a phrase would not match across it
        elif mark and link.closest("sup") is None:
            link.replace_with(turbohtml.Text(f"[^{mark[1]}]"))
    if with_layout:
        return [Html(tree.html, base="")]
    return paragraphs(page_parts(tree).searchable.split("\n"))
