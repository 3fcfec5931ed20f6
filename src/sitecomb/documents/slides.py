"""PowerPoint's pptx: each slide with its notes, comments, diagrams and charts, then the masters.

office-oxide reads these too, but leaves out the masters and all notes outside one placeholder.
"""

from collections.abc import Iterator
from xml.parsers.expat import ExpatError

from sitecomb.common.model import Passage, Text
from sitecomb.documents.markup import Close, Open, elements, events, skip
from sitecomb.documents.package import Package
from sitecomb.documents.passages import damaged, once_each, slide

_PRESENTATION = "ppt/presentation.xml"
_OF_A_SLIDE = ("notesSlide", "comments", "diagramData", "chart")
# Runs of text, old-style comments, and a chart's labels and values.
_TEXT = ("t", "text", "v")


def read_pptx(package: Package) -> Text:
    targets = {key: name for key, _, name in package.relations(_PRESENTATION)}
    passages, gap = [], None
    layouts: list[str] = []
    for number, listed in enumerate(elements(package.read(_PRESENTATION), "sldId"), 1):
        lines: list[str] = []
        try:
            part = targets.get(listed.get("id"), "its part")
            lines += drawn_lines(package.read(part))
            layouts += package.related(part, "slideLayout")
            for name in package.related(part, *_OF_A_SLIDE):
                lines += drawn_lines(package.read(name))
        except (ValueError, ExpatError) as error:
            gap = gap or damaged(f"slide {number}: {error}")
        passages.append(slide(number, "\n".join(lines)))
    shared = dict.fromkeys(layouts + package.related(_PRESENTATION, "slideMaster"))
    masters = [package.read(name) for name in shared if name in package]
    passages.append(
        Passage(once_each(line for m in masters for line in drawn_lines(m, is_master=True)))
    )
    return Text(passages, gap)


def drawn_lines(
    content: bytes, *, is_master: bool = False, tags: tuple[str, ...] = _TEXT
) -> Iterator[str]:
    """Yield the paragraphs of a slide, a drawing or a chart. `tags` are those that hold text."""
    stream = events(content)
    pieces: list[str] = []
    is_text = is_prompt = False
    for event in stream:
        match event:
            case str() if is_text and not is_prompt:
                pieces.append(event)
            case Open("Fallback"):  # the same content again, for older programs
                skip(stream)
            case Open("fld") if event.get("type") == "slidenum":
                skip(stream)
            case Open("ph"):  # on a master, "Click to add title" and the like
                is_prompt = is_master
            case Open("br"):
                pieces.append("\n")
            case Open(tag):
                is_text = tag in tags
            case Close("sp" | "pic" | "graphicFrame"):
                is_prompt = False
            case Close(tag):
                is_text = False
                if tag in ("p", "text", "v") and pieces:
                    yield "".join(pieces)
                    pieces.clear()
