"""Word and PowerPoint files, through office-oxide's HTML.

Its Markdown is of no use here: it holds raw HTML and links of any scheme. Its HTML leaves out some
notes and comments; the lines that `Extraction` found fill in.
"""

import re
from collections import deque
from html import unescape
from itertools import islice

from sitecomb.common.model import Text
from sitecomb.documents.compound import CompoundFile
from sitecomb.documents.office import OfficeFormat, open_office
from sitecomb.extract.markdown.documents.sections import (
    Section,
    Structure,
    iso_date,
    paragraphs,
    sheet_sections,
)

_BETWEEN_SECTIONS = "<hr />"
_LOOK_AHEAD = 4  # slides
_INLINE_TAG = re.compile(r"</?(?:span|strong|em|u|del|su[bp]|a|mark|code)\b[^>]*+>")
_TAG = re.compile(r"<[^>]*+>")
_WORD = re.compile(r"\w+")


def compound_structure(content: bytes, text: Text) -> Structure:
    """Return a doc, ppt or xls file."""
    streams = CompoundFile(content).streams
    kind: OfficeFormat = "ppt" if "powerpoint document" in streams else "xls"
    if "worddocument" in streams:
        kind = "doc"
    with open_office(content, kind) as document:
        facts = document.to_ir()["metadata"]
        is_sheet = kind == "xls"
        sections = sheet_sections(text) if is_sheet else _sections(document.to_html(), kind, text)
    title, author, created = (facts.get(key) or "" for key in ("title", "author", "created"))
    return Structure(sections, title, author, iso_date(created))


def office_sections(content: bytes, kind: OfficeFormat, text: Text) -> list[Section]:
    """Return the sections of a docx or pptx file."""
    with open_office(content, kind) as document:
        return _sections(document.to_html(), kind, text)


def _sections(markup: str, kind: OfficeFormat, text: Text) -> list[Section]:
    if kind in ("doc", "docx"):
        return [Section(_completed(markup, "\n".join(p.text for p in text.passages)))]
    sections = _slides(markup.split(_BETWEEN_SECTIONS), text)
    shared = "\n".join(passage.text for passage in text.passages if not passage.place)
    return [*sections, Section(_missing(markup, shared))]


def _slides(markups: list[str], text: Text) -> list[Section]:
    """Number the slides by their words, as the library leaves the blank ones out."""
    lines = {passage.page: passage.text for passage in text.passages if passage.page}
    waiting = deque((markup, words) for markup in markups if (words := _words(markup)))
    sections = []
    for number in range(1, max(lines, default=0) + 1):
        slide, markup = lines.get(number, ""), ""
        expected = set(_WORD.findall(slide))
        for skipped, (candidate, words) in enumerate(list(islice(waiting, _LOOK_AHEAD))):
            if 2 * len(words & expected) > len(words):
                markup = candidate
                for _ in range(skipped + 1):
                    waiting.popleft()
                break
        sections.append(Section(_completed(markup, slide), f"slide {number}"))
    return sections


def _completed(markup: str, text: str) -> str:
    return markup + _missing(markup, text)


def _missing(markup: str, text: str) -> str:
    """Return, as paragraphs, the lines of the text that have a word which the markup lacks."""
    shown = _words(markup)
    lines = (line for line in text.splitlines() if not shown.issuperset(_WORD.findall(line)))
    return paragraphs("\n".join(lines))


def _words(markup: str) -> set[str]:
    return set(_WORD.findall(unescape(_TAG.sub(" ", _INLINE_TAG.sub("", markup)))))
