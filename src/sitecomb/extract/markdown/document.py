"""Renders the structure of a document, and of each file in it, as Markdown and plain text."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import turbohtml

from sitecomb.common.units import printable
from sitecomb.documents.body import Body
from sitecomb.documents.reading import Extraction
from sitecomb.documents.structure import Block, Heading, Lines, Part, Span, plain_text
from sitecomb.extract.markdown.characters import one_line
from sitecomb.extract.markdown.rendering import Rendered, from_html
from sitecomb.extract.markdown.structure_html import html_of

_NO_TEXT = "it holds no text"
_PAGE = re.compile(r"page (\d{1,9})")
_MARK = re.compile(r"^<!-- ((?:page|slide|sheet) \d{1,9}(?:, OCR)?) -->$", re.MULTILINE)


class HtmlPart(NamedTuple):
    """A stretch of a document as HTML, from which it can be written in another way."""

    html: str
    base: str  # the URL that its links start from
    mark: str | None = None  # such as "page 3"; never the document's own words
    is_nested: bool = False  # it is of a file inside the document, so no link leads to its page

    @property
    def comment(self) -> str:
        """The line that starts it in Markdown, if it is a page, slide or sheet."""
        return f"<!-- {self.mark} -->" if self.mark else ""

    @property
    def page(self) -> int | None:
        found = None if self.is_nested else _PAGE.match(self.mark or "")
        return int(found[1]) if found else None


class DocumentMarkdown(NamedTuple):
    """A document's content. A line such as `<!-- page 3 -->` starts each page, slide or sheet."""

    markdown: str
    text: str
    title: str | None
    author: str | None
    published: str | None  # as 2024-05-17
    pages: list[str]  # the plain text of each page, slide or sheet; empty if it has none
    gap: str | None  # why some or all of it could not be read
    is_too_large: bool
    has_unread_cover: bool
    html_parts: list[HtmlPart]  # empty unless they were asked for


class _Marked(NamedTuple):
    """A rendered page, slide or sheet, or a stretch of a document that is none of these."""

    source: HtmlPart
    content: Rendered


def from_document(
    content: Body,
    name: str,
    content_type: str,
    base: str = "",
    ocr: str = "",
    *,
    keeps_html: bool = False,
) -> DocumentMarkdown | None:
    """Convert a file, or return None when it holds no text that is read here.

    A `str` is a path. Links that are relative are kept only if `base` gives the file's URL. Each
    file inside it follows under a heading with its path.
    """
    extraction = Extraction(content, name, content_type, ocr)
    marked: list[_Marked] = []
    for path, parts in extraction.structures():
        own = _render_file(parts, "" if path else base)
        if own and path:
            heading = Heading(2, [Span(printable("!/".join(path)))])
            marked.append(_render([heading], ""))
        for source, rendered in own:
            html = source.html if keeps_html else ""
            marked.append(_Marked(source._replace(html=html, is_nested=bool(path)), rendered))
    if not (marked or extraction.is_document or extraction.gap):
        return None
    pieces = (piece for source, c in marked for piece in (source.comment, c.markdown))
    title, author, published = extraction.properties
    return DocumentMarkdown(
        markdown="\n\n".join(filter(None, pieces)),
        text="\n\n".join(each.content.text for each in marked if each.content.text),
        title=one_line(title) or None,
        author=one_line(author) or None,
        published=published or None,
        pages=[each.content.text for each in marked if each.source.mark],
        gap=extraction.gap or (None if marked else _NO_TEXT),
        is_too_large=extraction.is_too_large,
        has_unread_cover=extraction.has_unread_cover,
        html_parts=[each.source for each in marked] if keeps_html else [],
    )


def html_parts_of(markdown: str, base: str) -> Iterator[HtmlPart]:
    """Turn Markdown that this package has written back into HTML, a page at a time."""
    from sitecomb.documents.readers.markdown import markdown_as_html

    before, *rest = _MARK.split(markdown)
    for mark, text in [(None, before), *zip(rest[::2], rest[1::2], strict=True)]:
        yield HtmlPart(markdown_as_html(text), base, mark)


def tree_of(html: str) -> turbohtml.Element:
    """Parse the HTML of a document's part."""
    root = turbohtml.parse(html, positions=False).find("html")
    assert root is not None
    return root


def _render_file(parts: list[Part], base: str) -> list[_Marked]:
    """Render one file's own parts, less the blank pages at its end."""
    marked = list(_render_parts(parts, base))
    if not any(map(_has_words, marked)):
        # A presentation may have no words but those of its master page.
        searched = [part._replace(blocks=[Lines(plain_text(part.blocks))]) for part in parts]
        marked = list(_render_parts(searched, base))
    if not any(map(_has_words, marked)):
        return []
    filled = (n for n, each in enumerate(marked) if each.source.mark and _has_words(each))
    last = max(filled, default=-1)
    return [each for n, each in enumerate(marked) if n <= last or not each.source.mark]


def _render_parts(parts: list[Part], base: str) -> Iterator[_Marked]:
    """Render the parts of one page, slide or sheet together, and any other part by itself."""
    for division, group in groupby(parts, lambda part: part.division):
        if division is None:
            yield from (_render(part.blocks, base) for part in group)
            continue
        together = list(group)
        mark = f"{division.unit} {division.number}" + ", OCR" * any(p.is_ocr for p in together)
        blocks: list[Block] = [Heading(2, [Span(division.name)])] if division.name else []
        blocks += (block for part in together for block in part.blocks)
        yield _render(blocks, base, mark)


def _render(blocks: Iterable[Block], base: str, mark: str | None = None) -> _Marked:
    html = html_of(blocks).encode("utf-8", "replace").decode()
    content = from_html(tree_of(html), base, in_place=True) if html else Rendered("", "")
    return _Marked(HtmlPart(html, base, mark), content)


def _has_words(marked: _Marked) -> bool:
    return bool(marked.content.text.strip())
