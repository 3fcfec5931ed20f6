"""Finds the sections of a simplified tree. One starts at each heading and at each defined term."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from turbohtml import Element, Node, Text

from sitecomb.extract.markdown.characters import one_line
from sitecomb.extract.markdown.rendering import Simplified, render_text
from sitecomb.extract.sections.marks import ANCHOR, BOX, HEADINGS

BLOCKS = frozenset(
    (*HEADINGS, "div", "p", "dl", "dt", "dd", "ul", "ol", "li", "blockquote", "table", "hr")
)
_BLOCKS_AND_ROWS = BLOCKS | {"tr"}
_WRAPPERS = ("div", "dd", "li")
_STARTS = f":is({', '.join(HEADINGS)}):not([{BOX}]), dt[{ANCHOR}]"
_LONGEST_TITLE = 200
_LONGEST_HEAD = 2_000  # of a table, for it to be repeated in full
_ASCII_SIGNS = "".join(map(chr, range(0x21, 0x7F)))
_TERM = 0  # the level of a term, which no heading in its definition ends
# Deeper wrappers are taken whole, as each costs a frame of the stack.
_DEEPEST = 150


class _Title(NamedTuple):
    level: int
    text: str


class _Place(NamedTuple):
    path: tuple[_Title, ...] = ()
    own_anchor: str = ""  # of the last title, or of the page
    anchor: str = ""  # the last one so far


@dataclass(slots=True)
class Section:
    """The blocks from one heading or term to the next. A term's end resumes the one around it."""

    headings: list[str]
    own_anchor: str
    anchor: str  # the nearest one at its start, which may be an earlier section's
    title: list[Element] = field(default_factory=list)  # its heading, or its terms
    blocks: list[Element] = field(default_factory=list)


class Outline:
    """Walks trees in order, and keeps the path of headings from one to the next."""

    def __init__(self) -> None:
        self._place = _Place()
        self._sections: list[Section] = []
        self._open: Section | None = None
        self._waiting = ""  # the anchor of a wrapper, for its first block

    def sections(self, content: Simplified, page: int | None = None) -> list[Section]:
        """Return a tree's sections. `page` is its number, if it is a page of a PDF."""
        anchor = f"page={page}" if page else ""
        tree, self._code_blocks = content
        self._sections, self._holders = [], _holders_of_starts(tree)
        self._resume(_Place(self._place.path, anchor, anchor))
        self._walk(tree, 0)
        return self._sections

    def _walk(self, holder: Element, depth: int) -> None:
        self._waiting = holder.attr(ANCHOR) or self._waiting
        for block in blocks_in(holder):
            self._take(block, depth + 1)

    def _take(self, block: Element, depth: int) -> None:
        tag = block.tag
        if block not in self._holders or depth > _DEEPEST:
            self._add(block)
        elif tag in _WRAPPERS:
            self._walk(block, depth)
        elif tag == "blockquote" and block.select_one(f"dt[{ANCHOR}]") is not None:
            # Manuals indent with it.
            self._walk(block, depth)
        elif tag == "dl":
            self._take_definitions(block, depth)
        elif tag in HEADINGS and block.attr(BOX) is None:
            self._take_heading(block)
        elif tag in ("ul", "ol") and block.select_one(_STARTS) is not None:
            self._take_items(block, depth)
        elif tag == "table" and _defines_terms(block):
            self._take_rows(block)
        else:
            self._add(block)

    def _take_heading(self, heading: Element) -> None:
        level, path = int(heading.tag[1]), self._place.path
        while path and path[-1].level >= level:
            path = path[:-1]
        self._start(path, _Title(level, self._title_of(heading)), self._anchor_of(heading))
        self._section().title.append(heading)

    def _take_definitions(self, terms: Element, depth: int) -> None:
        outer = None  # where it was, while it is in a term's section
        for is_term, run in groupby(_parts_of(terms), lambda each: each.tag == "dt"):
            blocks = list(run)
            if is_term and outer:
                self._resume(outer)
                outer = None
            if is_term and any(map(_is_defined, blocks)):
                outer = self._place
                named = next(filter(_is_defined, blocks))
                title = _Title(_TERM, self._title_of(named))
                self._start(outer.path, title, self._anchor_of(*blocks))
                self._section().title += blocks
            else:
                for block in blocks:
                    self._take(block, depth + 1)
        if outer:
            self._resume(outer)

    def _take_items(self, items: Element, depth: int) -> None:
        """Take apart a list whose items hold sections. A number stays with its item's start."""
        for number, item in enumerate(blocks_in(items), first_number(items)):
            first = next(item.iter_elements((*HEADINGS, "p", "dt")), None)
            if items.tag == "ol" and first is not None and _starts_with(item, first):
                first.insert(0, Text(f"{number}. "))
            self._take(item, depth + 1)

    def _take_rows(self, table: Element) -> None:
        """Make a table of its own, with the head, of each term's rows."""
        outer, (head, *rows) = self._place, blocks_in(table)
        part, later_head = None, head_to_repeat(head)
        for row in rows:
            if _is_defined_in(row):
                name = row.find("code")
                assert name is not None
                self._start(outer.path, _Title(_TERM, self._title_of(name)), first_anchor(row))
                part = None
            if part is None:
                self._add(part := Element("table", None, [copy.copy(head)]))
                head = later_head
            part.append(copy.copy(row))
        self._resume(outer)

    def _title_of(self, element: Element) -> str:
        text = render_text(Element("div", None, [copy.copy(element)]), self._code_blocks)
        return _shortened(one_line(text))

    def _anchor_of(self, *blocks: Element) -> str:
        anchor, self._waiting = self._waiting, ""
        return next(filter(None, (each.attr(ANCHOR) for each in blocks)), anchor)

    def _start(self, path: tuple[_Title, ...], title: _Title, anchor: str) -> None:
        self._resume(_Place((*path, title), anchor, anchor or self._place.anchor))

    def _resume(self, place: _Place) -> None:
        self._place, self._open = place, None

    def _section(self) -> Section:
        if self._open is None:
            path, own_anchor, anchor = self._place
            self._open = Section([each.text for each in path if each.text], own_anchor, anchor)
            self._sections.append(self._open)
        return self._open

    def _add(self, block: Element) -> None:
        if self._waiting:
            block.attrs[ANCHOR] = self._anchor_of(block)
        self._section().blocks.append(block)
        if last := last_anchor(block):
            self._place = self._place._replace(anchor=last)


def _holders_of_starts(tree: Element) -> set[Node]:
    """Return whatever may start a section, with all that holds it. Other blocks are taken whole."""
    holders: set[Node] = set()
    for start in tree.select(f"{_STARTS}, dt code, td[{ANCHOR}]"):
        node: Node | None = start
        while node is not None and node not in holders:
            holders.add(node)
            node = node.parent
    return holders


def blocks_in(holder: Element) -> list[Element]:
    """List an element's blocks, with each run of loose text copied into a paragraph."""
    blocks: list[Element] = []
    loose: list[Node] = []
    for node in (*holder.children, None):
        if node is None or (isinstance(node, Element) and node.tag in _BLOCKS_AND_ROWS):
            if loose:
                blocks.append(Element("p", None, list(map(copy.copy, loose))))
                loose = []
            blocks += [] if node is None else [node]
        elif loose or isinstance(node, Element) or not node.text.isspace():
            loose.append(node)
    return blocks


def head_to_repeat(head: Element) -> Element:
    """Return a table's first row for its later parts. A long one would outweigh them all."""
    if len(head.text) > _LONGEST_HEAD:
        head = copy.copy(head)
        for cell in list(head.iter_elements(("td", "th"))):
            if len(cell.text) > _LONGEST_TITLE:
                cell.set_text(_shortened(one_line(cell.text)))
    return head


def first_number(items: Element) -> int:
    """Return the number of a list's first item."""
    start = (items.attr("start") or "").strip()
    return int(start) if start.isdecimal() and len(start) < 10 else 1


def first_anchor(block: Element) -> str:
    """Return the anchor that leads to the start of a block, if there is one."""
    marked = block if block.attr(ANCHOR) else block.select_one(f"[{ANCHOR}]")
    return (marked is not None and _starts_with(block, marked) and marked.attr(ANCHOR)) or ""


def last_anchor(block: Element) -> str:
    """Return the last anchor in a block, if there is one."""
    return [block, *block.select(f"[{ANCHOR}]")][-1].attr(ANCHOR) or ""


def _shortened(text: str) -> str:
    """Cut a title between words, as a part of a login's secret would not be found and hidden."""
    if len(text) <= _LONGEST_TITLE:
        return text
    return text[: _LONGEST_TITLE + 1].rstrip(_ASCII_SIGNS)[:_LONGEST_TITLE].rstrip()


def _parts_of(terms: Element) -> Iterator[Element]:
    """Yield the terms and definitions of a list, which may wrap each pair in a `<div>`."""
    for block in blocks_in(terms):
        yield from blocks_in(block) if block.tag == "div" else [block]


def _is_defined(term: Element) -> bool:
    """Whether a term names something, unlike a label such as "Returns"."""
    return bool(term.attr(ANCHOR)) or _starts_with_code(term)


def _starts_with_code(element: Element) -> bool:
    code = element.find("code")
    return code is not None and bool(code.text.strip()) and _starts_with(element, code)


def _starts_with(holder: Element, inner: Element) -> bool:
    return holder == inner or holder.text.lstrip().startswith(inner.text.strip())


def _defines_terms(table: Element) -> bool:
    """Whether a table has one column, in which it defines functions or the like."""
    rows = table.iter_elements("tr")
    return table.select_one("td + td") is None and any(map(_is_defined_in, list(rows)[1:]))


def _is_defined_in(row: Element) -> bool:
    return bool(first_anchor(row)) and _starts_with_code(row)
