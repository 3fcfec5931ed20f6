"""Handing a document to the module for its format, and rendering what comes back.

`read_text` goes first. It enforces the limits and names the gaps, and its lines stand in for a
structure that cannot be read.
"""

from functools import partial
from typing import NamedTuple

import turbohtml

from sitecomb.model import Text
from sitecomb.read.documents import formats, read_text
from sitecomb.read.documents.body import Body, first, whole
from sitecomb.read.documents.formats import Format
from sitecomb.read.markdown.characters import one_line
from sitecomb.read.markdown.documents.sections import Section, Structure, of_passages
from sitecomb.read.markdown.rendering import Rendered, from_html

_NO_TEXT = "it holds no text"
_LAYERS = 3  # of attachments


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


def from_document(
    content: bytes | str, name: str, content_type: str, base: str = ""
) -> DocumentMarkdown | None:
    """Convert a file, or return None when it holds no text that we read.

    A `str` is a path. Links that are relative are kept only if `base` gives the file's URL.
    """
    text = read_text(content, name, content_type)
    if text is None:
        return None
    structure = _structure(content, name, content_type, text, _LAYERS)
    sections = structure.sections
    parts = [_rendered(section, base) for section in sections]
    if _is_blank(parts):  # a presentation may have no words but those of its master page
        sections = of_passages(text.passages)
        parts = [_rendered(section, base) for section in sections]
    is_empty = _is_blank(parts)
    marks = [section.mark for section in sections]
    blocks = []
    for mark, part in zip(marks, parts, strict=True):
        blocks += [mark and f"<!-- {mark} -->", part.markdown]
    return DocumentMarkdown(
        markdown="" if is_empty else "\n\n".join(filter(None, blocks)),
        text="\n\n".join(part.text for part in parts if part.text),
        title=one_line(text.title or structure.title) or None,
        author=one_line(structure.author) or None,
        published=structure.published or None,
        pages=[part.text for mark, part in zip(marks, parts, strict=True) if mark],
        gap=text.gap or (_NO_TEXT if is_empty else None),
        is_too_large=text.is_too_large,
    )


def _is_blank(parts: list[Rendered]) -> bool:
    return not any(part.text.strip() for part in parts)


def _rendered(section: Section, base: str) -> Rendered:
    markup = section.html.encode("utf-8", "replace").decode()
    root = turbohtml.parse(markup, positions=False).find("html")
    assert root is not None
    return from_html(root, base, in_place=True)


def _structure(body: Body, name: str, content_type: str, text: Text, layers: int) -> Structure:
    if not text.passages:
        return Structure([])
    try:
        return _read(body, name, content_type, text, layers)
    except ImportError:
        raise
    except Exception:  # parsers meet hostile bytes with errors of every class
        return Structure(of_passages(text.passages))


def _attachment(content: bytes, name: str, content_type: str, layers: int) -> list[Section]:
    text = read_text(content, name, content_type) if layers >= 0 else None
    return _structure(content, name, content_type, text, layers).sections if text else []


def _read(body: Body, name: str, content_type: str, text: Text, layers: int) -> Structure:
    promised = formats.promised_format(name, content_type)
    match formats.recognise(first(body, formats.START), promised):
        case Format.GZIP:
            from sitecomb.read.documents.gzipped import gunzip

            name = name[:-3] if name.lower().endswith(".gz") else name
            return _read(gunzip(body)[0], name, content_type, text, layers)
        case Format.PDF:
            from sitecomb.read.markdown.documents.pdf import pdf_structure

            return pdf_structure(body, text)
        case Format.ZIP:
            from sitecomb.read.markdown.documents.zipped import zipped_structure

            return zipped_structure(body, text)
        case Format.COMPOUND:
            from sitecomb.read.markdown.documents.office import compound_structure

            return compound_structure(whole(body), text)
        case Format.FLAT_OPENDOCUMENT:
            from sitecomb.read.markdown.documents.zipped import flat_structure

            return flat_structure(whole(body))
        case Format.RTF:
            from sitecomb.read.markdown.documents.rtf import rtf_structure

            return rtf_structure(text)
        case Format.MAIL:
            from sitecomb.read.markdown.documents.mail import mail_structure

            attachment = partial(_attachment, layers=layers - 1)
            return mail_structure(whole(body), content_type, attachment)
        case Format.HTML:
            from sitecomb.read.markdown.documents.plain import page_html

            return Structure([Section(page_html(whole(body), content_type))])
        case Format.PLAIN:
            from sitecomb.read.markdown.documents.plain import plain_structure

            return plain_structure(whole(body), name, content_type)
    return Structure(of_passages(text.passages))
