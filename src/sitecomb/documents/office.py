"""Word and old PowerPoint files, through office-oxide, and the choice among compound files.

Its plain text is whole, but has the library's own labels and complaints mixed in, which must
not match a search.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from office_oxide import Document, OfficeOxideError

from sitecomb.common.model import Passage, Text
from sitecomb.documents.compound import CompoundFile
from sitecomb.documents.passages import (
    EMBEDS_FILES,
    Allowance,
    LockedError,
    damaged,
    once_each,
    slide,
)
from sitecomb.documents.ppt_records import slide_extras

OfficeFormat = Literal["doc", "docx", "xls", "xlsx", "ppt", "pptx"]

_COMPLAINT = re.compile(
    r'^\[(unreadable sheet ".*|(?:output|workbook|pivot cache) truncated: .*'
    r"|.* not shown — document truncated)\]$",
    re.MULTILINE,
)
_COMMENT_LABEL = re.compile(r"^Comment \(.{0,80}?\): ", re.MULTILINE)
# What shows an embedded document, as opposed to a formula or a picture.
_EMBEDDED_STREAMS = ("worddocument", "workbook", "powerpoint document", "package")
_EMBEDDED_CLASS = re.compile(
    b"|".join(name.encode("utf-16-le") for name in ("Word.Document", "Excel.Sheet", "AcroExch"))
)


def read_compound(content: bytes, allowance: Allowance) -> Iterator[Text]:
    """Yield the text of a doc, ppt or xls file, and nothing for another compound file."""
    file = CompoundFile(content)
    embeds = not file.deeper_streams.isdisjoint(_EMBEDDED_STREAMS)
    if "encryptedpackage" in file.streams:
        raise LockedError
    if "worddocument" in file.streams:
        file.stream("worddocument")  # the library passes over a missing end
        yield read_as_one(content, "doc")
    elif "powerpoint document" in file.streams:
        stream = file.stream("powerpoint document")
        embeds |= bool(_EMBEDDED_CLASS.search(stream))
        yield _read_ppt(content, stream)
    elif name := next((name for name in ("workbook", "book") if name in file.streams), None):
        from sitecomb.documents.xls import read_xls

        yield from read_xls(file.stream(name), allowance)
    else:
        return
    if embeds:
        yield Text([], EMBEDS_FILES)


def read_as_one(content: bytes, kind: OfficeFormat) -> Text:
    """Return all the text of a file as one passage."""
    with open_office(content, kind) as document:
        text, gap = _plain_text(document)
        return Text([Passage(_COMMENT_LABEL.sub("", text))], gap or _loss(document.to_ir()))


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
    Allowance().check(len(text))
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
