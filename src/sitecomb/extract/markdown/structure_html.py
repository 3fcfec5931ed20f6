"""Writes a document's blocks as HTML, which `rendering` then treats as it does a page."""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import groupby
from typing import assert_never

import turbohtml

from sitecomb.documents.structure import (
    Annotation,
    Block,
    CodeBlock,
    Grid,
    Heading,
    Html,
    ItemList,
    Lines,
    Paragraph,
    Picture,
    SearchOnly,
    Span,
    Style,
    Table,
    ThematicBreak,
)
from sitecomb.extract.markdown.links import resolve_links, resolve_pictures

_TAGS = {
    Style.BOLD: "strong",
    Style.ITALIC: "em",
    Style.STRUCK: "del",
    Style.SUPERSCRIPT: "sup",
    Style.SUBSCRIPT: "sub",
    Style.CODE: "code",
}


def html_of(blocks: Iterable[Block]) -> str:
    """Return the blocks as HTML, with all their notes at the end."""
    notes: list[Annotation] = []
    pieces = list(_blocks(blocks, notes))
    # A note may add notes of its own to the list.
    for note in notes:
        if note.label:
            pieces.append(f"<p><strong>{escape(note.label)}:</strong></p>")
        pieces += _blocks(_after_mark(note) if note.mark else note.blocks, notes)
    return "".join(pieces)


def _after_mark(note: Annotation) -> list[Block]:
    """Return a note's blocks, with its mark at the start of the first paragraph."""
    mark = [Span(note.mark, styles=(Style.NOTE_MARK,)), Span(" ")]
    match note.blocks:
        case [Paragraph(spans), *rest]:
            return [Paragraph([*mark, *spans]), *rest]
    return [Paragraph(mark), *note.blocks]


def _blocks(blocks: Iterable[Block], notes: list[Annotation]) -> Iterator[str]:
    """Yield the HTML in pieces, and add the notes that are met to `notes`."""
    for kind, run in groupby(blocks, type):
        if kind is Grid:
            yield _grid(block for block in run if isinstance(block, Grid))
        else:
            for block in run:
                yield from _block(block, notes)


def _block(block: Block, notes: list[Annotation]) -> Iterator[str]:
    match block:
        case Paragraph():
            yield f"<p>{_inline(block.spans)}</p>"
        case Heading():
            level = min(max(block.level, 1), 6)
            yield f"<h{level}>{_inline(block.spans)}</h{level}>"
        case ItemList():
            yield "<ul>" if block.first_number is None else f'<ol start="{block.first_number}">'
            for item in block.items:
                yield "<li>"
                yield from _blocks(item, notes)
                yield "</li>"
            yield "</ul>" if block.first_number is None else "</ol>"
        case Table():
            yield from _table(block, notes)
        case Grid():
            yield _grid([block])
        case CodeBlock():
            yield f'<pre data-language="{escape(block.language)}">\n{escape(block.code)}</pre>'
        case Annotation():
            notes.append(block)
        case Picture():
            yield f"<p>{escape(block.description)}</p>"
        case ThematicBreak():
            yield "<hr>"
        case Html():
            yield block.markup if block.base is None else _resolved(block.markup, block.base)
        case Lines():
            yield from (f"<p>{escape(line)}</p>" for line in block.text.splitlines() if line)
        case SearchOnly():
            pass
        case _:
            assert_never(block)


def _resolved(markup: str, base: str) -> str:
    """Return HTML in which no link or picture is left for the file's own URL to complete."""
    root = turbohtml.parse(markup, positions=False).find("html")
    assert root is not None
    resolve_links(root, base)
    resolve_pictures(root, base)
    return root.html


def _inline(spans: Iterable[Span]) -> str:
    """Return spans as HTML. An editor cuts text at will, so like neighbours are joined."""
    pieces = []
    for link, linked in groupby(spans, lambda span: span.link):
        pieces.append(f'<a href="{escape(link)}">' if link else "")
        for styles, run in groupby(linked, lambda span: span.styles):
            if Style.NOTE_MARK in styles:
                # Set as a superscript, the mark after a price would pass for a power.
                pieces += (f"[^{escape(span.text)}]" for span in run)
                continue
            markup = escape("".join(span.text for span in run)).replace("\n", "<br>")
            for style in styles:
                markup = f"<{_TAGS[style]}>{markup}</{_TAGS[style]}>"
            pieces.append(markup)
        pieces.append("</a>" if link else "")
    return "".join(pieces)


def _table(table: Table, notes: list[Annotation]) -> Iterator[str]:
    yield "<table>"
    for index, row in enumerate(table.rows):
        tag = "th" if table.has_header and not index else "td"
        yield "<tr>"
        for cell in row:
            is_merged = cell.columns > 1 or cell.rows > 1
            extent = f' colspan="{cell.columns}" rowspan="{cell.rows}"' if is_merged else ""
            yield f"<{tag}{extent}>{''.join(_blocks(cell.blocks, notes))}</{tag}>"
        yield "</tr>"
    yield "</table>"


def _grid(grids: Iterable[Grid]) -> str:
    """Return one table with the rows of all the grids."""
    rows = (row for grid in grids for row in grid.rows() if any(row))
    markup = "".join("<tr><td>" + "<td>".join(map(escape, row)) for row in rows)
    return f"<table>{markup.replace('<td>', '<th>', 1)}</table>"
