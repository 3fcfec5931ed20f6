"""Handing a document to the module for its format, and rendering what comes back.

`Extraction` goes first. It opens the containers, enforces the limits and names the gaps, and its
lines stand in for a structure that cannot be read.
"""

from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import NamedTuple

import turbohtml

from sitecomb.common import media
from sitecomb.common.model import Text
from sitecomb.common.units import printable
from sitecomb.documents import Extraction, progress
from sitecomb.documents.body import Body, whole
from sitecomb.documents.formats import Format
from sitecomb.documents.reading import File
from sitecomb.extract.markdown.characters import one_line
from sitecomb.extract.markdown.documents.sections import Section, Structure, of_passages
from sitecomb.extract.markdown.rendering import Rendered, from_html

_NO_TEXT = "it holds no text"
_FIRST = ("message 1",)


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
    content: Body, name: str, content_type: str, base: str = "", ocr: str = ""
) -> DocumentMarkdown | None:
    """Convert a file, or return None when it holds no text that we read.

    A `str` is a path. Links that are relative are kept only if `base` gives the file's URL. Each
    file inside it follows under a heading with its path.
    """
    extraction = Extraction(content, name, content_type, ocr)
    about: Structure | None = None
    marked: list[tuple[str | None, Rendered]] = []
    is_document = False
    for file, kind, text in _files(extraction):
        with progress.reading(file.path):
            structure = _structure(file, kind, text)
            marked += _converted(file, structure.sections, text, "" if file.path else base)
        is_document |= not file.path and kind is not Format.PICTURE
        # A mailbox is described by its first message.
        if about is None and (not file.path or (kind is Format.MAIL and file.path == _FIRST)):
            about = structure._replace(sections=[])
    if not (marked or is_document or extraction.gap):
        return None
    about = about or Structure([])
    blocks = [
        block for mark, part in marked for block in (mark and f"<!-- {mark} -->", part.markdown)
    ]
    return DocumentMarkdown(
        markdown="\n\n".join(filter(None, blocks)),
        text="\n\n".join(part.text for _, part in marked if part.text),
        title=one_line(extraction.title or about.title) or None,
        author=one_line(about.author) or None,
        published=about.published or None,
        pages=[part.text for mark, part in marked if mark],
        gap=extraction.gap or (None if marked else _NO_TEXT),
        is_too_large=extraction.is_too_large,
    )


def _files(extraction: Extraction) -> Iterator[tuple[File, Format, Text]]:
    """Yield each file with all of its own text."""
    for (file, kind), parts in groupby(extraction.parts(), lambda part: (part.file, part.format)):
        # A page saved as MHTML, or zipped, carries its styles and scripts along.
        named = media.identify(file.content_type, file.name, None) or media.UNKNOWN
        if not (file.path and named.extension in ("css", "js")):
            yield file, kind, Text([passage for part in parts for passage in part.text.passages])


def _converted(
    file: File, sections: list[Section], text: Text, base: str
) -> list[tuple[str | None, Rendered]]:
    """Return each section's mark and content, or nothing if all are blank."""
    parts = [_rendered(section, base) for section in sections]
    if _is_blank(parts):  # a presentation may have no words but those of its master page
        sections = of_passages(text.passages)
        parts = [_rendered(section, base) for section in sections]
    if _is_blank(parts):
        return []
    marked = [(section.mark, part) for section, part in zip(sections, parts, strict=True)]
    if file.path:
        heading = Section(f"<h2>{escape(printable('!/'.join(file.path)))}</h2>")
        marked.insert(0, (None, _rendered(heading, "")))
    return marked


def _is_blank(parts: list[Rendered]) -> bool:
    return not any(part.text.strip() for part in parts)


def _rendered(section: Section, base: str) -> Rendered:
    markup = section.html.encode("utf-8", "replace").decode()
    root = turbohtml.parse(markup, positions=False).find("html")
    assert root is not None
    return from_html(root, base, in_place=True)


def _structure(file: File, kind: Format, text: Text) -> Structure:
    if not text.passages:
        return Structure([])
    try:
        return _read(file, kind, text)
    except ImportError:
        raise
    except Exception:  # parsers meet hostile bytes with errors of every class
        return Structure(of_passages(text.passages))


def _read(file: File, kind: Format, text: Text) -> Structure:
    body, name, content_type = file.body, file.name, file.content_type
    match kind:
        case Format.PDF:
            from sitecomb.extract.markdown.documents.pdf import pdf_structure

            return pdf_structure(body, text)
        case Format.ZIP:
            from sitecomb.extract.markdown.documents.zipped import zipped_structure

            return zipped_structure(body, text)
        case Format.COMPOUND:
            from sitecomb.extract.markdown.documents.office import compound_structure

            return compound_structure(whole(body), text)
        case Format.FLAT_OPENDOCUMENT:
            from sitecomb.extract.markdown.documents.zipped import flat_structure

            return flat_structure(whole(body))
        case Format.RTF:
            from sitecomb.extract.markdown.documents.rtf import rtf_structure

            return rtf_structure(text)
        case Format.MAIL:
            from sitecomb.extract.markdown.documents.mail import mail_structure

            return mail_structure(whole(body), content_type)
        case Format.HTML:
            from sitecomb.extract.markdown.documents.plain import page_html

            return Structure([Section(page_html(whole(body), content_type))])
        case Format.PLAIN:
            from sitecomb.extract.markdown.documents.plain import plain_structure

            return plain_structure(whole(body), name, content_type)
    return Structure(of_passages(text.passages))
