"""OpenDocument text, spreadsheets, presentations and drawings, zipped or as one XML file."""

from collections.abc import Iterator

from sitecomb.model import Passage, Text
from sitecomb.read.documents.markup import Close, Event, Open, elements, events, inside, skip
from sitecomb.read.documents.package import Package
from sitecomb.read.documents.passages import Allowance, LockedError, once_each, sheet, slide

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


def read_opendocument(package: Package) -> Text:
    if _MANIFEST in package and elements(package.read(_MANIFEST), "encryption-data"):
        raise LockedError
    parts = [name for name in ("content.xml", "styles.xml") if name in package]
    allowance = Allowance()
    return Text([p for name in parts for p in _passages(package.read(name), allowance)])


def read_flat(content: bytes) -> Text:
    return Text(list(_passages(content, Allowance())))


def _passages(content: bytes, allowance: Allowance) -> Iterator[Passage]:
    stream = events(content)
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
        else:
            text = "\n".join(_lines(inside(stream), allowance))
            if event.tag == "table":
                yield sheet(event.get("name"), text)
            elif event.tag == "page":
                slides += 1
                is_slide = kind == "presentation"
                yield slide(slides, text) if is_slide else Passage(text, slides, f"page {slides}")
            else:
                yield Passage(text)
    yield Passage(once_each(declared))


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
