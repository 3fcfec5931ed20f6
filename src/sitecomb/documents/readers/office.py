"""Calls office-oxide, the library that parses doc, ppt and xlsb, and turns its tree into blocks.

Its own Markdown and HTML are not used: they hold raw HTML and links of any scheme, and do not say
where a slide or a note begins.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from office_oxide import Document, OfficeOxideError

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.gaps import Gap, LockedError, damaged
from sitecomb.documents.structure import (
    Annotation,
    Block,
    CodeBlock,
    Heading,
    ItemList,
    Paragraph,
    Picture,
    Span,
    Style,
    Table,
    TableCell,
    ThematicBreak,
    paragraphs,
)

Node = dict[str, Any]

# The library writes these among the document's words, where they must not match a search.
_COMPLAINT = re.compile(
    r'^\[(unreadable sheet ".*|(?:output|workbook|pivot cache) truncated: .*'
    r"|.* not shown — document truncated)\]$",
    re.MULTILINE,
)
_COMMENT_LABEL = re.compile(r"^Comment \(.{0,80}?\): ", re.MULTILINE)
_LINE_ENDS = re.compile(r"\n+")
_STYLES = {"bold": Style.BOLD, "italic": Style.ITALIC, "strikethrough": Style.STRUCK}
_POSITIONS = {"superscript": (Style.SUPERSCRIPT,), "subscript": (Style.SUBSCRIPT,)}
_DEEPEST = 20  # lists and tables within each other; what lies deeper becomes paragraphs


@contextmanager
def open_office(content: bytes, kind: Literal["doc", "xlsx", "ppt"]) -> Iterator[Document]:
    """Parse a document, turning the library's failures into ordinary errors."""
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


def text_of(document: Document, tree: Node) -> tuple[str, Gap | None]:
    """Return all of a document's words, with a blank line after each paragraph, and its gap."""
    text = document.plain_text()
    Allowance().check(len(text))
    gap = gap_in(tree)
    if complaint := _COMPLAINT.search(text):
        text, gap = _COMPLAINT.sub("", text), damaged(complaint[1])
    return _LINE_ENDS.sub("\n\n", _COMMENT_LABEL.sub("", text)), gap


def gap_in(tree: Node) -> Gap | None:
    """Return the gap that the library has noted in a document's tree, if any."""
    facts = tree["metadata"]
    if not facts.get("text_truncated"):
        return None
    return damaged(next(iter(facts.get("warnings", ())), "some of its text cannot be read"))


def margin_blocks(sections: list[Node], side: Literal["header", "footer"]) -> list[Block]:
    """Return the headers or the footers of these sections, each different one once."""
    keys = (side, f"first_page_{side}", f"even_page_{side}")
    margins = (section[key]["content"] for section in sections for key in keys if section.get(key))
    distinct = {repr(blocks): blocks for blocks in map(blocks_of, margins)}
    return [block for blocks in distinct.values() for block in blocks]


def blocks_of(nodes: list[Node], depth: int = 0) -> list[Block]:
    """Return the blocks for a list of the library's elements."""
    if depth > _DEEPEST:
        return _flattened(nodes)
    blocks: list[Block] = []
    for node in nodes:
        content = node.get("content") or []
        match node.get("type"):
            case "paragraph":
                blocks.append(Paragraph(list(_spans(content))))
            case "heading":
                blocks.append(Heading(node.get("level", 1), list(_spans(content))))
            case "list":
                blocks.append(_list(node, depth + 1))
            case "table":
                blocks.append(_table(node["rows"], depth + 1))
            case "text_box":
                blocks += blocks_of(content, depth + 1)
            case "footnote" | "endnote":
                blocks.append(Annotation(blocks_of(content, depth + 1), node.get("marker") or ""))
            case "code_block":
                blocks.append(CodeBlock(node.get("content") or "", node.get("language") or ""))
            case "image":
                blocks.append(Picture(node.get("alt_text") or ""))
            case "thematic_break":
                blocks.append(ThematicBreak())
            case _:
                blocks += _flattened(node)
    return blocks


def _spans(nodes: list[Node]) -> Iterator[Span]:
    for node in nodes:
        if node["type"] == "line_break":
            yield Span("\n")
        elif node["type"] == "text":
            styles = [style for key, style in _STYLES.items() if node.get(key)]
            styles += _POSITIONS.get(node.get("vertical_align") or "", ())
            link = node.get("hyperlink") or ""
            # A bookmark in the document itself has no address.
            yield Span(node["text"], "" if link.startswith("#") else link, tuple(styles))


def _list(node: Node, depth: int) -> ItemList:
    items = []
    for item in node["items"]:
        nested = [{**item["nested"], "type": "list"}] if item.get("nested") else []
        items.append(blocks_of([*item.get("content", ()), *nested], depth))
    return ItemList(items, (node.get("start_number") or 1) if node.get("ordered") else None)


def _table(rows: list[Node], depth: int) -> Table:
    def cell(node: Node) -> TableCell:
        blocks = blocks_of(node.get("content") or [], depth)
        return TableCell(blocks, node.get("col_span") or 1, node.get("row_span") or 1)

    cells = [[cell(node) for node in row["cells"]] for row in rows]
    return Table(cells, has_header=any(row.get("is_header") for row in rows))


def _flattened(tree: object) -> list[Block]:
    """Return the words anywhere in a tree as plain paragraphs."""
    pieces, waiting = [], [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += reversed(node)
        elif isinstance(node, dict) and node.get("type") == "text":
            pieces.append(node["text"])
        elif isinstance(node, dict):
            pieces.append("\n")
            waiting += reversed(node.values())
    return paragraphs("".join(pieces).split("\n"))
