"""Word, Excel and old PowerPoint files, through office-oxide.

Its plain text is whole, but has the library's own labels and complaints mixed in, which must
not match a search. Its tree is clean, but stops at a sheet's 10,000th row.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from office_oxide import Document, OfficeOxideError

from sitecomb.model import Passage, Text
from sitecomb.read.documents.compound import CompoundFile
from sitecomb.read.documents.markup import Close, Open, elements, events
from sitecomb.read.documents.package import Package
from sitecomb.read.documents.passages import (
    EMBEDS_FILES,
    Allowance,
    LockedError,
    damaged,
    once_each,
    sheet,
    slide,
)
from sitecomb.read.documents.ppt_records import slide_extras
from sitecomb.read.documents.xls_records import sheet_extras

OfficeFormat = Literal["doc", "docx", "xls", "xlsx", "ppt", "pptx"]

_COMPLAINT = re.compile(
    r'^\[(unreadable sheet ".*|(?:output|workbook|pivot cache) truncated: .*'
    r"|.* not shown — document truncated)\]$",
    re.MULTILINE,
)
_COMMENT_LABEL = re.compile(r"^Comment \(.{0,80}?\): ", re.MULTILINE)
_WORKBOOK = "xl/workbook.xml"
# What shows an embedded document, as opposed to a formula or a picture.
_EMBEDDED_STREAMS = ("worddocument", "workbook", "powerpoint document", "package")
_EMBEDDED_CLASS = re.compile(
    b"|".join(name.encode("utf-16-le") for name in ("Word.Document", "Excel.Sheet", "AcroExch"))
)


def read_compound(content: bytes) -> Text | None:
    file = CompoundFile(content)
    text = _read_streams(file, content)
    if not text or text.gap:
        return text
    is_ppt = "powerpoint document" in file.streams
    in_slides = is_ppt and _EMBEDDED_CLASS.search(file.stream("powerpoint document"))
    embeds = in_slides or not file.deeper_streams.isdisjoint(_EMBEDDED_STREAMS)
    return text._replace(gap=EMBEDS_FILES) if embeds else text


def _read_streams(file: CompoundFile, content: bytes) -> Text | None:
    if "encryptedpackage" in file.streams:
        raise LockedError
    if "worddocument" in file.streams:
        file.stream("worddocument")  # the library passes over a missing end
        return read_word(content, "doc")
    if "powerpoint document" in file.streams:
        return _read_ppt(content, file.stream("powerpoint document"))
    for name in ("workbook", "book"):
        if name in file.streams:
            extras = sheet_extras(file.stream(name))
            with open_office(content, "xls") as document:
                text, gap = _plain_text(document)
            return Text(_sheets(text, extras), gap)
    return None


def read_word(content: bytes, kind: Literal["doc", "docx"]) -> Text:
    with open_office(content, kind) as document:
        text, gap = _plain_text(document)
        return Text([Passage(_COMMENT_LABEL.sub("", text))], gap or _loss(document.to_ir()))


def read_xlsx(content: bytes, package: Package) -> Text:
    with open_office(content, "xlsx") as document:
        text, gap = _plain_text(document)
    for glued, comment in _anchored_comments(package):
        text = text.replace(f": {glued}", f": {comment}", 1)
    listed = elements(package.read(_WORKBOOK), "sheet") if _WORKBOOK in package else []
    return Text(_sheets(text, {entry.get("name"): [] for entry in listed}), gap)


def _read_ppt(content: bytes, stream: bytes) -> Text:
    with open_office(content, "ppt") as document:
        tree = document.to_ir()
    extras = slide_extras(stream)
    passages = []
    seen: set[str] = set()
    for number, section in enumerate(tree["sections"], 1):
        lines = "".join(_tree_text(section)).splitlines()
        lines += [line for line in extras.get(number, ()) if line not in lines]
        seen.update(lines)
        passages.append(slide(number, "\n".join(filter(None, lines))))
    passages.append(Passage(once_each(line for line in extras.get(None, ()) if line not in seen)))
    return Text(passages, _loss(tree))


@contextmanager
def open_office(content: bytes, kind: OfficeFormat) -> Iterator[Document]:
    """Open a document, turning the library's failures into ordinary errors."""
    try:
        with Document.from_bytes(content, kind) as document:
            yield document
    except OfficeOxideError as error:
        if re.search("encrypted|password", str(error)):
            raise LockedError from None
        raise
    except BaseException as error:
        # A panic in Rust is no `Exception`, and its class cannot be imported.
        if type(error).__name__ == "PanicException":
            raise ValueError(str(error)) from None
        raise


def _plain_text(document: Document) -> tuple[str, str | None]:
    text = document.plain_text()
    Allowance().spend(len(text))
    complaint = _COMPLAINT.search(text)
    return (_COMPLAINT.sub("", text), damaged(complaint[1])) if complaint else (text, None)


def _loss(tree: dict[str, Any]) -> str | None:
    facts = tree["metadata"]
    if not facts.get("text_truncated"):
        return None
    return damaged(next(iter(facts.get("warnings", ())), "some of its text cannot be read"))


def _tree_text(node: object) -> Iterator[str]:
    if isinstance(node, list):
        for child in node:
            yield from _tree_text(child)
    elif isinstance(node, dict):
        if node.get("type") == "text":
            yield node["text"]
            return
        for key, child in node.items():
            yield from (
                (child,) if key == "speaker_notes" and isinstance(child, str) else _tree_text(child)
            )
        if "type" in node:
            yield "\n"


def _sheets(text: str, extras: dict[str, list[str]]) -> list[Passage]:
    """Cut the text where a sheet's name follows a blank line.

    A cell may look the same, most often in a list of contents, so the search is from the end.
    """
    text = f"\n\n{text}\n"
    passages = []
    for index, (name, lines) in reversed(list(enumerate(extras.items()))):
        heading = f"\n\n{name}\n"
        start = text.rfind(heading) if index else text.find(heading)
        cells = text[start + 2 :] if start >= 0 else ""
        text = text[: start + 1] if start >= 0 else text
        passages.append(sheet(name, cells + once_each(lines)))
    return [Passage(text), *reversed(passages)]


def _anchored_comments(package: Package) -> Iterator[tuple[str, str]]:
    """The library joins the numbers that place a comment's box to the comment's last word."""
    for name in filter(re.compile(r"xl/comments[^/]*\.xml").fullmatch, package.members):
        pieces: list[str] = []
        comment = ""
        for event in events(package.read(name)):
            match event:
                case str():
                    pieces.append(event)
                case Open("comment"):
                    pieces.clear()
                case Close("text"):
                    comment = "".join(pieces)
                case Close("commentPr"):
                    yield "".join(pieces), comment
