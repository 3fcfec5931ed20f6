"""OpenDocument's body as HTML. What the master pages repeat on every page is left out."""

from collections.abc import Iterator
from html import escape

from sitecomb.documents.markup import Close, Event, Open, events, inside, skip
from sitecomb.documents.passages import Allowance
from sitecomb.extract.markdown.documents.sections import Section

_UNSEEN = ("tracked-changes", "ruby-text", "binary-data", "script", "desc", "page-number")
_TAGS = {"list-item": "li", "list-header": "li", "table": "table", "text-box": "div"}
_SPACES = {"s": " ", "tab": " ", "line-break": "<br>"}
_ASIDES = ("note", "annotation")
_REPEATS = {"table-cell": "number-columns-repeated", "table-row": "number-rows-repeated"}
_EMPTY_CELL = "<td></td>"
_WIDEST_GAP = 256  # columns


def opendocument_sections(content: bytes) -> list[Section]:
    """Return the slides, sheets or pages of `content.xml`, or a text document as one section."""
    stream = events(content)
    writer = _Writer(_numbered_styles(stream))
    kind = next(event.tag for event in stream if isinstance(event, Open))
    if kind == "text":
        return [Section(writer.html(inside(stream)))]
    sections: list[Section] = []
    for event in stream:
        number = len(sections) + 1
        match event:
            case Open("table"):
                heading = f"<h2>{escape(event.get('name'))}</h2>"
                rows = writer.html(inside(stream), closing="</table>").replace("<td", "<th", 1)
                sections.append(Section(f"{heading}<table>{rows}", f"sheet {number}"))
            case Open("page"):
                unit = "slide" if kind == "presentation" else "page"
                sections.append(Section(writer.html(inside(stream)), f"{unit} {number}"))
            case Open(tag) if tag in _UNSEEN:
                skip(stream)
    return sections


def _numbered_styles(stream: Iterator[Event]) -> set[tuple[str, str]]:
    """Read up to the body, and return the name and level of each style of numbered list."""
    numbered, style = set(), ""
    for event in stream:
        match event:
            case Open("list-style"):
                style = event.get("name")
            case Open("list-level-style-number"):
                numbered.add((style, event.get("level")))
            case Open("body"):
                break
    return numbered


class _Writer:
    """Turns events into HTML, within one allowance for the cells and rows that repeat."""

    def __init__(self, numbered_styles: set[tuple[str, str]]) -> None:
        self._numbered_styles = numbered_styles
        self._allowance = Allowance()

    def html(self, stream: Iterator[Event], closing: str = "") -> str:
        """Return the HTML, then `closing`, then the notes and comments."""
        pieces: list[str] = []
        asides: list[str] = []
        opened: list[tuple[Open, str, int]] = []
        for event in stream:
            match event:
                case str():
                    pieces.append(escape(event))
                case Open(tag) if tag in _UNSEEN:
                    skip(stream)
                case Open(tag):
                    name, attributes = self._element(event, [parent for parent, _, _ in opened])
                    opened.append((event, name, len(pieces)))
                    pieces.append(f"<{name}{attributes}>" if name else _SPACES.get(tag, ""))
                case Close(tag):
                    element, name, start = opened.pop()
                    pieces.append(name and f"</{name}>")
                    if tag in _ASIDES:
                        asides.append(f"<div>{''.join(pieces[start:])}</div>")
                        del pieces[start:]
                    elif tag in _REPEATS:
                        pieces[start:] = self._repeated(element, pieces[start:])
        return "".join([*pieces, closing, *asides])

    def _element(self, element: Open, parents: list[Open]) -> tuple[str, str]:
        match element.tag:
            case "p":
                is_title = len(parents) > 1 and parents[-2].get("class") == "title"
                return "h2" if is_title else "p", ""
            case "h":
                return f"h{min(_count(element, 'outline-level'), 6)}", ""
            case "list":
                lists = [*(parent for parent in parents if parent.tag == "list"), element]
                style = (lists[0].get("style-name"), str(len(lists)))
                return "ol" if style in self._numbered_styles else "ul", ""
            case "a":
                return "a", f' href="{escape(element.get("href"))}"'
            case "table-row":
                return "tr", ""
            case "table-cell" | "covered-table-cell":
                return "td", ""
            case "creator" | "date" if parents and parents[-1].tag == "annotation":
                return "p", ""
        return _TAGS.get(element.tag, ""), ""

    def _repeated(self, element: Open, pieces: list[str]) -> list[str]:
        """Repeat a cell or a row. A sheet ends in very many empty ones, which are dropped."""
        times = _count(element, _REPEATS[element.tag])
        if element.tag == "table-row":
            cells = [piece for piece in pieces[1:-1] if piece.strip()]
            while cells and not cells[-1].replace(_EMPTY_CELL, ""):
                cells.pop()
            markup = f"<tr>{''.join(cells)}</tr>" if cells else ""
        else:
            markup = "".join(pieces)
        if markup == _EMPTY_CELL:
            times = min(times, _WIDEST_GAP)
        else:
            self._allowance.spend(len(markup) * (times - 1))
        return [markup * times] if markup else []


def _count(element: Open, attribute: str) -> int:
    written = element.get(attribute)
    return max(int(written), 1) if written.isdecimal() else 1
