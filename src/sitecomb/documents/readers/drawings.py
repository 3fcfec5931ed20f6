"""Reads DrawingML, the XML of a pptx file's slides and of Office's text boxes and diagrams."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from sitecomb.documents.readers.lists import ListEntry, with_lists
from sitecomb.documents.readers.xml_events import Close, Event, Open, events, skip, text_inside
from sitecomb.documents.structure import (
    Block,
    Grid,
    Heading,
    Paragraph,
    Picture,
    Span,
    Style,
    Table,
    TableCell,
    paragraphs,
)

# Runs of text, old-style comments, and a chart's labels and values.
TEXT_TAGS = ("t", "text", "v")
MASTER_BODY = "bodyStyle"  # a master's style for the body of a slide, which is read as a shape

_SHAPES = frozenset(("sp", "pic", "graphicFrame", MASTER_BODY))
_LEVELS = {f"lvl{level + 1}pPr": level for level in range(9)}
_TITLES = ("title", "ctrTitle")
_CHART_DATA = ("tx", "cat", "xVal", "val", "yVal", "bubbleSize")
_TRUE = ("1", "true")


class Bullet(Enum):
    """What stands before a paragraph."""

    NONE = "buNone"
    CHARACTER = "buChar"
    PICTURE = "buBlip"
    NUMBER = "buAutoNum"


_BULLETS = {bullet.value: bullet for bullet in Bullet}


class Placeholder(NamedTuple):
    """The slot in a slide's layout that a shape fills, and inherits its place and bullets from."""

    kind: str
    key: str


@dataclass(slots=True)
class _DrawnParagraph:
    spans: list[Span] = field(default_factory=list)
    level: int = 0
    bullet: Bullet | None = None  # if it has one of its own
    first_number: int = 1


@dataclass(slots=True)
class Shape:
    """A text box, a table or a picture. Text outside any shape, as in a comment, is given one."""

    content: list[_DrawnParagraph | Table | Picture] = field(default_factory=list)
    placeholder: Placeholder | None = None
    position: tuple[int, int] | None = None  # down and across; in a group, that of the group
    bullets: dict[int, Bullet] = field(default_factory=dict)  # by level

    def blocks(self, inherited: Mapping[int, Bullet] | None = None) -> list[Block]:
        """Return the content, with the paragraphs that have bullets gathered into lists."""
        bullets = {**(inherited or {}), **self.bullets}
        is_title = self.placeholder is not None and self.placeholder.kind in _TITLES
        blocks: list[Block | ListEntry] = []
        for each in self.content:
            if not isinstance(each, _DrawnParagraph):
                blocks.append(each)
            elif is_title:
                blocks.append(Heading(2, each.spans))
            elif (bullet := each.bullet or bullets.get(each.level, Bullet.NONE)) is Bullet.NONE:
                blocks.append(Paragraph(each.spans))
            else:
                number = each.first_number if bullet is Bullet.NUMBER else None
                blocks.append(ListEntry(Paragraph(each.spans), each.level, number))
        return with_lists(blocks)


def read_shapes(
    content: bytes, links: Mapping[str, str] | None = None, text_tags: tuple[str, ...] = TEXT_TAGS
) -> list[Shape]:
    """Return the shapes in the order of the XML. `links` has the URL for each relation's id."""
    return _ShapeReader(links or {}, text_tags).read(events(content))


def drawn_blocks(content: bytes, text_tags: tuple[str, ...] = TEXT_TAGS) -> list[Block]:
    """Return the blocks of a drawing that inherits nothing, such as a diagram."""
    return [block for shape in read_shapes(content, None, text_tags) for block in shape.blocks()]


def chart_blocks(content: bytes) -> list[Block]:
    """Return a chart's titles, and a table with a row for its categories and for each series."""
    titles: list[str] = []
    series: list[dict[str, list[str]]] = []
    values = titles
    for event in (stream := events(content)):
        match event:
            case Open("ser"):
                series.append({})
            case Open("title"):
                values = titles
            case Open(tag) if tag in _CHART_DATA and series and (tag != "tx" or not series[-1]):
                values = series[-1].setdefault(tag, [])
            case Open("v"):
                values.append(" ".join(text_inside(stream).split()))
    rows: list[list[str]] = []
    categories = None
    for data in series:
        name = " ".join(data.pop("tx", ()))
        if (own := data.pop("cat", []) + data.pop("xVal", [])) != categories:
            rows.append(["", *(categories := own)])
        rows += [[name, *numbers] for numbers in data.values() or [[]]]
    grid = Grid("\n\n".join(map("\t".join, rows)))
    return [*drawn_blocks(content, ("t",)), *paragraphs(titles), grid]


class _ShapeReader:
    """Gathers the events of one XML part into shapes."""

    def __init__(self, links: Mapping[str, str], text_tags: tuple[str, ...]) -> None:
        self._links, self._text_tags = links, text_tags
        self._shapes = [Shape()]
        self._paragraph = _DrawnParagraph()
        self._link = ""
        self._styles: tuple[Style, ...] = ()
        self._styled_level: int | None = None  # within a list style, and not a paragraph
        self._group_depth = 0
        self._group_position: tuple[int, int] | None = None
        self._is_picture = self._has_header = False
        self._rows: list[list[TableCell]] = []
        self._cell_start = 0

    def read(self, stream: Iterator[Event]) -> list[Shape]:
        is_text = False
        for event in stream:
            if isinstance(event, Open):
                is_text = event.tag in self._text_tags
                # A fallback is the same content again, for older programs.
                if event.tag == "Fallback" or (
                    event.tag == "fld" and event.get("type") == "slidenum"
                ):
                    skip(stream)
                elif not is_text:
                    self._open(event)
            elif isinstance(event, Close):
                is_text = False
                self._close(event.tag)
            elif is_text:
                self._paragraph.spans.append(Span(event, self._link, self._styles))
        return self._shapes

    def _open(self, element: Open) -> None:
        shape, tag = self._shapes[-1], element.tag
        match tag:
            case "rPr":
                self._styles = _styles(element.written)
            case "pPr":
                self._paragraph.level = min(_number(element, "lvl", 0), len(_LEVELS) - 1)
            case "br":
                self._paragraph.spans.append(Span("\n"))
            case "hlinkClick":
                self._link = self._links.get(element.get("id"), "")
            case "r" | "fld" | "p":
                self._link, self._styles = "", ()
            case "ph":
                shape.placeholder = Placeholder(element.get("type", "obj"), element.get("idx"))
            case "off":
                position = _number(element, "y", 0), _number(element, "x", 0)
                if self._group_depth:
                    position = self._group_position = self._group_position or position
                shape.position = shape.position or position
            case "grpSp":
                self._group_depth += 1
            case "cNvPr" if self._is_picture:
                shape.content.append(Picture(element.get("descr")))
            case "tblPr":
                self._has_header = element.get("firstRow") in _TRUE
            case "tr":
                self._rows.append([])
            case "tc":
                self._cell_start = len(shape.content)
            case _ if tag in _SHAPES:
                placeholder = Placeholder(tag, "") if tag == MASTER_BODY else None
                self._shapes.append(Shape([], placeholder, self._group_position))
                self._is_picture = tag == "pic"
            case _ if tag in _LEVELS:
                self._styled_level = _LEVELS[tag]
            case _ if tag in _BULLETS and self._styled_level is not None:
                shape.bullets[self._styled_level] = _BULLETS[tag]
            case _ if tag in _BULLETS:
                self._paragraph.bullet = _BULLETS[tag]
                self._paragraph.first_number = _number(element, "startAt", 1)

    def _close(self, tag: str) -> None:
        if tag in ("p", "text", "v"):
            if self._paragraph.spans:
                self._shapes[-1].content.append(self._paragraph)
            self._paragraph = _DrawnParagraph()
        elif tag in _LEVELS:
            self._styled_level = None
        elif tag in _SHAPES:
            self._end_table()
            self._shapes.append(Shape(position=self._group_position))
            self._is_picture = False
        elif tag == "tc" and self._rows:
            content = self._shapes[-1].content
            self._rows[-1].append(TableCell(Shape(content[self._cell_start :]).blocks()))
            del content[self._cell_start :]
        elif tag == "tbl":
            self._end_table()
        elif tag == "grpSp":
            self._group_depth -= 1
            if not self._group_depth:
                self._group_position = None

    def _end_table(self) -> None:
        if self._rows:
            self._shapes[-1].content.append(Table(self._rows, self._has_header))
            self._rows, self._has_header = [], False


def _styles(run: dict[str, str]) -> tuple[Style, ...]:
    styles: tuple[Style, ...] = ()
    if run.get("b") in _TRUE:
        styles += (Style.BOLD,)
    if run.get("i") in _TRUE:
        styles += (Style.ITALIC,)
    if run.get("strike") in ("sngStrike", "dblStrike"):
        styles += (Style.STRUCK,)
    if run.get("baseline", "0")[:1] not in "0-":
        styles += (Style.SUPERSCRIPT,)
    return styles


def _number(element: Open, attribute: str, default: int) -> int:
    written = element.written.get(attribute, "")
    return int(written) if written.isdecimal() and len(written) < 20 else default
