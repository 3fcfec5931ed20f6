"""Reads PowerPoint's pptx: each slide with its notes, comments, diagrams and charts, then masters.

office-oxide reads these too, but leaves out the masters and all notes outside one placeholder.
"""

from collections.abc import Iterator
from contextlib import suppress
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile

from sitecomb.documents.files import InputFile, ReaderItem
from sitecomb.documents.gaps import damaged
from sitecomb.documents.readers.drawings import (
    MASTER_BODY,
    Bullet,
    Shape,
    chart_blocks,
    drawn_blocks,
    read_shapes,
)
from sitecomb.documents.readers.package import Package
from sitecomb.documents.readers.xml_events import elements
from sitecomb.documents.structure import (
    Annotation,
    Block,
    Division,
    Part,
    SearchOnly,
    block_texts,
    distinct_paragraphs,
)

_PRESENTATION = "ppt/presentation.xml"
_NOTES = ("notesSlide", "comments")
_BODIES = ("body", "obj")


def read_pptx(file: InputFile, package: Package) -> Iterator[ReaderItem]:
    """Yield a part for each slide, and one for the text that the masters put on slides."""
    targets = {relation.id: relation.target for relation in package.relations(_PRESENTATION)}
    deck, gap = _Deck(package, file.with_layout), None
    shown: set[str] = set()
    for number, listed in enumerate(elements(package.read(_PRESENTATION), "sldId"), 1):
        blocks: list[Block] = []
        try:
            for block in deck.slide(targets.get(listed.get("id"), "its part")):
                blocks.append(block)
        except (ValueError, ExpatError) as error:
            gap = gap or damaged(f"slide {number}: {error}")
        shown.update(block_texts(blocks) if file.with_layout else ())
        yield Part(blocks, Division("slide", number))
    if gap:
        yield gap
    yield Part(
        [
            SearchOnly([block]) if shown.issuperset(block_texts([block])) else block
            for block in deck.master_text()
        ]
    )


class _Deck:
    """Reads slides, and keeps the layouts and masters that they share."""

    def __init__(self, package: Package, with_layout: bool) -> None:
        self._package, self._with_layout = package, with_layout
        self._layouts: list[str] = []
        self._templates: dict[str, list[Shape]] = {}

    def slide(self, name: str) -> Iterator[Block]:
        """Yield the blocks of a slide, and then those of the files that belong to it."""
        package = self._package
        content = package.read(name)
        blocks = None
        if self._with_layout:
            # Damage in the files around it is met again below, once the slide's words are out.
            with suppress(ValueError, ExpatError, BadZipFile):
                shapes = read_shapes(content, package.links(name))
                blocks = list(self._in_reading_order(shapes, package.related(name, "slideLayout")))
        yield from drawn_blocks(content) if blocks is None else blocks
        relations = dict.fromkeys((each.kind, each.target) for each in package.relations(name))
        self._layouts += [target for kind, target in relations if kind == "slideLayout"]
        for kind, target in relations:
            if kind in _NOTES:
                yield Annotation(drawn_blocks(package.read(target)))
            elif kind == "chart" and self._with_layout:
                yield from chart_blocks(package.read(target))
            elif kind in ("chart", "diagramData"):
                yield from drawn_blocks(package.read(target))

    def master_text(self) -> list[Block]:
        """Return what the layouts in use and the masters show, less prompts such as "Title"."""
        names = dict.fromkeys(self._layouts + self._package.related(_PRESENTATION, "slideMaster"))
        shapes = [shape for name in names for shape in self._template(name)]
        blocks = [block for shape in shapes if not shape.placeholder for block in shape.blocks()]
        return distinct_paragraphs(block_texts(blocks))

    def _template(self, name: str) -> list[Shape]:
        """Return the shapes of a layout or a master."""
        if name not in self._templates:
            is_there = name in self._package
            self._templates[name] = read_shapes(self._package.read(name)) if is_there else []
        return self._templates[name]

    def _in_reading_order(self, shapes: list[Shape], layouts: list[str]) -> Iterator[Block]:
        """Yield a slide's blocks from top to bottom, with the bullets that its layout gives."""
        masters = [m for name in layouts for m in self._package.related(name, "slideMaster")]
        # By their key in the layout, and by their kind in the master.
        slots = {s.placeholder.key: s for n in layouts for s in self._template(n) if s.placeholder}
        kinds = {s.placeholder.kind: s for n in masters for s in self._template(n) if s.placeholder}
        placed: list[tuple[tuple[int, int], list[Block]]] = []
        for shape in shapes:
            position = shape.position
            bullets: dict[int, Bullet] = {}
            if shape.placeholder:
                is_body = shape.placeholder.kind in _BODIES
                slot = slots.get(shape.placeholder.key, Shape())
                master = kinds.get("body" if is_body else shape.placeholder.kind, Shape())
                position = position or slot.position or master.position
                if is_body:
                    bullets = kinds.get(MASTER_BODY, Shape()).bullets | master.bullets
                bullets |= slot.bullets
            placed.append((position or (0, 0), shape.blocks(bullets)))
        for _, blocks in sorted(placed, key=lambda pair: pair[0]):
            yield from blocks
