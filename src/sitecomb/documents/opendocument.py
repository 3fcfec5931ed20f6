"""OpenDocument text, spreadsheets, presentations and drawings, zipped or as one XML file."""

import re
from collections.abc import Iterator
from itertools import chain, repeat

from sitecomb.common.model import Passage, Text
from sitecomb.documents.body import Body, pieces_of
from sitecomb.documents.markup import Close, Event, Open, elements, events, inside, skip
from sitecomb.documents.package import Package
from sitecomb.documents.passages import Allowance, LockedError, once_each, sheet, slide
from sitecomb.documents.rows import Rows

_MANIFEST = "META-INF/manifest.xml"
_DECLARATIONS = ("header-decl", "footer-decl", "date-time-decl")
_PARAGRAPHS = frozenset(("p", "h", *_DECLARATIONS))
_SPACES = {"tab": "\t", "line-break": "\n"}
# What may stand within a paragraph without being part of its sentence.
_ASIDES = frozenset(("note", "annotation", "frame", "custom-shape", "g", "rect", "ellipse", "line"))
_UNSEEN = frozenset(("tracked-changes", "ruby-text", "binary-data", "script", "desc"))
# In a master page these hold a stand-in for what is filled in on printing.
_STAND_INS = frozenset(("page-number", "page-count", "sheet-name", "date", "time"))
_PROMPTS = ("title", "subtitle", "outline", "notes")
_REPEATS = {"table-cell": "number-columns-repeated", "table-row": "number-rows-repeated"}
_LONGEST_SPACE = 100
_LONGEST_VALUE = 40
_REPEAT_COST = 20
_TIME = re.compile(r"PT(\d{1,9})H(\d\d?)M(\d\d?)")


def read_opendocument(package: Package) -> Iterator[Text]:
    if _MANIFEST in package and elements(package.read(_MANIFEST), "encryption-data"):
        raise LockedError
    for name in ("content.xml", "styles.xml"):
        if name in package:
            yield from _texts(package.pieces(name), package.allowance)


def read_flat(body: Body, allowance: Allowance) -> Iterator[Text]:
    return _texts(pieces_of(body), allowance)


def _texts(pieces: Iterator[bytes], allowance: Allowance) -> Iterator[Text]:
    return (Text([passage]) for passage in _passages(events(pieces), allowance))


def _passages(stream: Iterator[Event], allowance: Allowance) -> Iterator[Passage]:
    kind, slides = "", 0
    declared: list[str] = []
    for event in stream:
        if not isinstance(event, Open):
            continue
        if event.tag == "master-styles":
            yield Passage(once_each(_lines(_shown_on_pages(inside(stream)), allowance)))
        elif event.tag in ("body", "spreadsheet", "presentation", "drawing"):
            kind = event.tag
        elif not kind:
            continue
        elif event.tag in _DECLARATIONS:
            declared += (text for text in inside(stream) if isinstance(text, str))
        elif event.tag in _UNSEEN:
            skip(stream)
        elif event.tag == "table":
            yield from _sheet(event.get("name"), inside(stream), allowance)
        else:
            text = "\n".join(_lines(inside(stream), allowance))
            if event.tag == "page":
                slides += 1
                is_slide = kind == "presentation"
                yield slide(slides, text) if is_slide else Passage(text, slides, f"page {slides}")
            else:
                yield Passage(text)
    yield Passage(once_each(declared))


def _sheet(name: str, stream: Iterator[Event], allowance: Allowance) -> Iterator[Passage]:
    """Yield a sheet's cells, each as a paragraph."""
    rows = Rows(name, allowance)
    for event in stream:
        if isinstance(event, Open) and event.tag == "table-row":
            cells = list(_cells(inside(stream), allowance))
            times = _count(event, _REPEATS["table-row"]) if cells else 0
            # A repeated cell takes no bytes of the file, and about as long as this many do.
            size = sum(count * (len(shown) + _REPEAT_COST) for shown, _, count in cells)
            allowance.spend(max(size * times - sum(len(c[0]) + _REPEAT_COST for c in cells), 0))
            for shown, value, count in chain.from_iterable(repeat(cells, times)):
                for _ in range(count):
                    rows.add(0, shown, value)
                    rows.end_row()
                    if rows.is_full:
                        yield from rows.take().passages
        elif isinstance(event, Open) and event.tag == "shapes":
            yield sheet(name, "\n".join(_lines(inside(stream), allowance)))
    yield from rows.take().passages


def _cells(row: Iterator[Event], allowance: Allowance) -> Iterator[tuple[str, str, int]]:
    """Yield each cell that holds something: as shown, by value, and how often it is repeated."""
    for cell in row:
        if isinstance(cell, Open):
            shown = "\n".join(_lines(inside(row), allowance))
            if (value := _value(cell)) or shown:
                yield shown, value, _count(cell, _REPEATS["table-cell"])


def _value(cell: Open) -> str:
    """Return a cell's number, or its date or time as in ISO 8601."""
    if time := _TIME.match(cell.get("time-value")):
        return ":".join(part.zfill(2) for part in time.groups())
    day = cell.get("date-value").replace("T", " ").removesuffix(" 00:00:00")
    return " ".join((cell.get("value") or day).split())[:_LONGEST_VALUE]


def _shown_on_pages(stream: Iterator[Event]) -> Iterator[Event]:
    for event in stream:
        if isinstance(event, Open) and (
            event.tag in _STAND_INS
            or event.get("display") == "false"
            or event.get("class") in _PROMPTS
        ):
            skip(stream)
        else:
            yield event


def _lines(stream: Iterator[Event], allowance: Allowance) -> list[str]:
    """A line a paragraph. Notes and boxes follow the paragraph that they interrupt."""
    lines: list[str] = []
    asides: list[str] = []
    paragraphs: list[list[str] | None] = []  # None between an aside's own paragraphs
    repeats: list[tuple[int, int]] = []
    for event in stream:
        current = paragraphs[-1] if paragraphs else None
        match event:
            case str() if current is not None:
                current.append(event)
            case Open(tag) if tag in _PARAGRAPHS:
                paragraphs.append([])
            case Open(tag) if tag in _ASIDES:
                paragraphs.append(None)
            case Close(tag) if tag in _ASIDES:
                paragraphs.pop()
            case Close(tag) if tag in _PARAGRAPHS:
                if text := "".join(paragraphs.pop() or ()):
                    asides.append(text)
                if not any(paragraph is not None for paragraph in paragraphs):
                    lines += [asides.pop(), *asides] if text else asides
                    asides.clear()
            case Open("s") if current is not None:
                current.append(" " * min(_count(event, "c"), _LONGEST_SPACE))
            case Open(tag) if tag in _SPACES and current is not None:
                current.append(_SPACES[tag])
            case Open(tag) if tag in _UNSEEN:
                skip(stream)
            case Open(tag) if tag in _REPEATS:
                repeats.append((len(lines), _count(event, _REPEATS[tag])))
            case Close(tag) if tag in _REPEATS:
                start, times = repeats.pop()
                if times > 1 and len(lines) > start:
                    text = "\n".join(lines[start:])
                    allowance.spend((len(text) + 1) * times)
                    lines[start:] = [f"{text}\n" * (times - 1) + text]
    return lines


def _count(element: Open, attribute: str) -> int:
    written = element.get(attribute) if element.written else ""
    return int(written) if written.isdecimal() else 1
