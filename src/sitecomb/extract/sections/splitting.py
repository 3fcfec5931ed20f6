"""Cuts a long section between its blocks, and a long block between its items, rows or sentences.

What is too long is halved at a power of two, and so on. Filling each part in turn would make fewer
parts, but then a word added to the first could move every later cut, and so change every part.
"""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from turbohtml import Element, Node, Text

from sitecomb.documents.structure import CodeBlock
from sitecomb.extract.markdown.rendering import Rendered, render
from sitecomb.extract.sections.outline import (
    BLOCKS,
    Section,
    blocks_in,
    first_anchor,
    first_number,
    head_to_repeat,
    last_anchor,
)

# Where running text may be cut, best first. The last is for scripts that have no spaces.
_CUTS = (
    re.compile(r"(?<=[.!?…؟।]\s)|(?<=[。！？])"),
    re.compile(r"(?<=[ \n，、])"),
    re.compile(r"([^\x00-\x7f]{50})"),
)
_DEEPEST = 40


class Stretch(NamedTuple):
    """One of the parts that a section is cut into."""

    position: tuple[int, ...]  # of its first block, and within that of its first item
    anchor: str
    content: Rendered


class _Unit(NamedTuple):
    """Neighbouring nodes that go into one part if they can."""

    nodes: Sequence[Node]
    length: int  # no more than they take as Markdown


# Puts some units' nodes into copies of all that holds them. It is told the index of the first.
_Wrap = Callable[[list[Node], int], list[Node]]


class Splitter:
    """Cuts the sections of one tree into parts of at most `size` characters, where it can."""

    def __init__(self, code_blocks: list[CodeBlock], size: int) -> None:
        self._code_blocks, self._size = code_blocks, size
        self._anchor = ""

    def split(self, section: Section) -> Iterator[Stretch]:
        """Yield the parts of a section. Its title stays with what follows, if they fit."""
        self._anchor = section.anchor
        title, units = section.title, _units(section.blocks)
        if not units or (len(title) > 1 and _unit(*title).length > self._size):
            title, units = [], [*_units(title), *units]
        parts = self._fit(title, units, 0, lambda nodes, _: nodes, ()) if units else ()
        # A rule by itself is nothing to read.
        return (part for part in parts if part.content.markdown.strip("*\n"))

    def _fit(
        self,
        title: Sequence[Node],
        units: list[_Unit],
        start: int,
        wrap: _Wrap,
        above: tuple[int, ...],
    ) -> Iterator[Stretch]:
        """Yield the parts of some units, the first of which has the index `start`."""
        position = (*above, start)
        nodes = [node for unit in units for node in unit.nodes]
        may_fit = sum(unit.length for unit in units) <= self._size
        whole = self._render(title, nodes, start, wrap) if may_fit else None
        if whole and len(whole.markdown) <= self._size:
            yield self._part(position, title, nodes, whole)
        elif len(units) > 1:
            half = 1 << (len(units) - 1).bit_length() - 1
            yield from self._fit(title, units[:half], start, wrap, above)
            yield from self._fit((), units[half:], start + half, wrap, above)
        else:
            yield from self._fit_one(title, nodes, wrap, position, may_fit=may_fit)

    def _fit_one(
        self,
        title: Sequence[Node],
        nodes: list[Node],
        wrap: _Wrap,
        position: tuple[int, ...],
        *,
        may_fit: bool,
    ) -> Iterator[Stretch]:
        start = position[-1]
        alone = self._render((), nodes, start, wrap) if may_fit else None
        fits = alone is not None and len(alone.markdown) <= self._size
        inner = None if fits or len(position) > _DEEPEST else _take_apart(nodes)
        if inner is not None:
            units, rewrap = inner
            if not title and isinstance(nodes[0], Element):
                self._anchor = first_anchor(nodes[0]) or self._anchor
            is_item = isinstance(nodes[0], Element) and nodes[0].tag == "li"

            def wrap_inner(some: list[Node], index: int) -> list[Node]:
                # The rest of an item gets no marker, which would make it a new item.
                if is_item and index:
                    return [Element("div", None, some)]
                return wrap(rewrap(some, index), start)

            yield from self._fit(title, units, 0, wrap_inner, position)
            return
        if title:
            yield self._part((), title, [], self._render(title, [], 0, lambda *_: []))
        position = (*position, -1) if title else position
        yield self._part(position, (), nodes, alone or self._render((), nodes, start, wrap))

    def _render(
        self, title: Sequence[Node], nodes: list[Node], start: int, wrap: _Wrap
    ) -> Rendered:
        copies = [*map(copy.copy, title), *wrap(list(map(copy.copy, nodes)), start)]
        return render(Element("div", None, copies), self._code_blocks)

    def _part(
        self, position: tuple[int, ...], title: Sequence[Node], nodes: list[Node], content: Rendered
    ) -> Stretch:
        opening = first_anchor(nodes[0]) if not title and isinstance(nodes[0], Element) else ""
        anchor = opening or self._anchor
        inside = (last_anchor(each) for each in reversed(nodes) if isinstance(each, Element))
        self._anchor = next(filter(None, inside), anchor)
        # The first part keeps its position, however deep the cut after it goes.
        while position and not position[-1]:
            position = position[:-1]
        return Stretch(position, anchor, content)


def _unit(*nodes: Node) -> _Unit:
    length = sum(len(" ".join(node.text.split())) for node in nodes)
    for node in nodes:
        if isinstance(node, Element):
            length += sum(len(link.attr("href") or "") for link in node.iter_elements("a"))
    return _Unit(nodes, length)


def _units(blocks: list[Element]) -> list[_Unit]:
    """Return a unit for each block that shows anything."""
    units = ((_unit(block), block) for block in blocks)
    return [u for u, b in units if u.length or b.tag != "div" or b.select_one("img, hr")]


def _take_apart(nodes: list[Node]) -> tuple[list[_Unit], _Wrap] | None:
    """Return the smaller units in one, and the way to wrap them again. None if it stays whole."""
    holder = nodes[0]
    if len(nodes) > 1 or not isinstance(holder, Element):
        runs = _cut(nodes)
        return (runs, lambda some, _: some) if len(runs) > 1 else None
    if holder.tag in ("tr", "code", "math", "dt") or holder.tag[1:].isdecimal():
        return None
    head: list[Element] = []
    if holder.tag == "table":
        head, rows = (rows := blocks_in(holder))[:1], rows[1:]
        units = [_unit(row) for row in rows]
    elif any(isinstance(each, Element) and each.tag in BLOCKS for each in holder):
        units = _units(blocks_in(holder))
    else:
        units = _cut(holder.children)

    later_head = list(map(head_to_repeat, head))

    def wrap(some: list[Node], index: int) -> list[Node]:
        attributes = {"start": str(first_number(holder) + index)} if holder.tag == "ol" else {}
        if href := holder.attr("href"):
            attributes["href"] = href
        return [
            Element(holder.tag, attributes, [*map(copy.copy, later_head if index else head), *some])
        ]

    return (units, wrap) if units else None


def _cut(nodes: Sequence[Node]) -> list[_Unit]:
    """Cut running text into sentences, or else into words, or else into its nodes."""
    for pattern in _CUTS:
        runs: list[list[Node]] = [[]]
        for node in nodes:
            if not isinstance(node, Text):
                runs[-1].append(node)
                runs += [[]] if isinstance(node, Element) and node.tag == "br" else []
                continue
            first, *others = pattern.split(node.data)
            runs[-1] += [Text(first)] if first else []
            runs += ([Text(each)] if each else [] for each in others)
        if len(runs := [run for run in runs if run]) > 1:
            return [_unit(*run) for run in runs]
    return [_unit(node) for node in nodes]
