"""Reads what a page has besides its words: rules, bullets that are drawn, and links."""

import ctypes
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium

from sitecomb.documents.readers.pdf.layout.geometry import Rule, Word
from sitecomb.documents.readers.pdf.layout.words import Direction
from sitecomb.documents.structure import Style

NEAR = 3.0  # rules that are no further apart are one, or meet
_THICKEST_RULE = 3.0
_LARGEST_BULLET = 16.0
# A map or a chart may have millions, and none of them says anything about the text.
_MOST_OBJECTS = 20_000
_MOST_SEGMENTS = 10_000
_MOST_LINKS = 2000
_DEEPEST_FORM = 8

Point = tuple[float, float]
_Matrix = tuple[float, float, float, float, float, float]


class DrawnBox(NamedTuple):
    """A rectangle. They sort from the top down."""

    top: float
    bottom: float
    x0: float
    x1: float


class Drawings(NamedTuple):
    """A page's rules and small shapes. Each list is sorted."""

    across: list[Rule]
    down: list[Rule]
    dots: list[DrawnBox]

    def rules_between(self, top: float, bottom: float) -> list[Rule]:
        """Return the rules across the page that lie between two heights."""
        return self.across[bisect_left(self.across, (top,)) : bisect_left(self.across, (bottom,))]


def read_drawings(page: Any, direction: Direction) -> Drawings:
    """Return what is drawn on a page, as it lies to text that runs in this direction."""
    (a, b), (c, d) = direction.place(1, 0), direction.place(0, 1)
    items = (pdfium.FPDFPage_GetObject(page, n) for n in range(pdfium.FPDFPage_CountObjects(page)))
    across, down, dots = [], [], []
    segments = 0
    for item, kind, matrix in islice(_objects(items, (a, b, c, d, 0, 0), 0), _MOST_OBJECTS):
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            continue
        boxes = [box := _bounds(item, matrix)]
        thin, long = sorted((box.x1 - box.x0, box.bottom - box.top))
        if 1.5 < long < _LARGEST_BULLET and thin > 0.7 * long:
            dots.append(box)
            continue
        if kind != pdfium.FPDF_PAGEOBJ_PATH:
            continue
        if thin > _THICKEST_RULE:
            segments += (count := pdfium.FPDFPath_CountSegments(item))
            boxes = list(_edges(item, count, matrix)) if segments < _MOST_SEGMENTS else []
        for top, bottom, x0, x1 in boxes:
            if bottom - top <= _THICKEST_RULE < x1 - x0:
                across.append(Rule((top + bottom) / 2, x0, x1))
            elif x1 - x0 <= _THICKEST_RULE < bottom - top:
                down.append(Rule((x0 + x1) / 2, top, bottom))
    return Drawings(_joined(across), _joined(down), sorted(dots))


def add_links(document: Any, page: Any, direction: Direction, words: list[Word]) -> None:
    """Give each piece of a word the address of the link that lies over it."""
    links = list(islice(_links(document, page, direction), _MOST_LINKS))
    if not links:
        return
    pieces = sorted((piece for word in words for piece in word.pieces), key=lambda piece: piece.y)
    middles = [piece.y - 0.3 * piece.size for piece in pieces]
    for box, address in links:
        for piece in pieces[bisect_left(middles, box.top) : bisect_left(middles, box.bottom)][:500]:
            if min(piece.x1, box.x1) - max(piece.x0, box.x0) > (piece.x1 - piece.x0) / 2:
                piece.link = address


def add_strikes(drawings: Drawings, words: list[Word]) -> None:
    """Mark the words that a rule runs through, if it starts and ends with words."""
    crossed: dict[Rule, list[Word]] = {}
    for word in words if drawings.across else ():
        for rule in drawings.rules_between(word.y - 0.45 * word.size, word.y - 0.15 * word.size):
            if rule.start < (word.x0 + word.x1) / 2 < rule.end:
                crossed.setdefault(rule, []).append(word)
    for rule, struck in crossed.items():
        slack = 0.6 * struck[0].size
        if abs(struck[0].x0 - rule.start) < slack and abs(struck[-1].x1 - rule.end) < slack:
            for piece in (piece for word in struck for piece in word.pieces):
                piece.styles = (*piece.styles, Style.STRUCK)


def _objects(
    items: Iterable[Any], matrix: _Matrix, depth: int
) -> Iterator[tuple[Any, int, _Matrix]]:
    """Yield each object with its kind and the matrix of the forms that it lies in."""
    for item in items:
        yield item, (kind := pdfium.FPDFPageObj_GetType(item)), matrix
        if kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            count = pdfium.FPDFFormObj_CountObjects(item)
            inner = (pdfium.FPDFFormObj_GetObject(item, index) for index in range(count))
            yield from _objects(inner, _within(item, matrix), depth + 1)


def _within(item: Any, outer: _Matrix) -> _Matrix:
    own = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(item, own)
    linear = (*outer[:4], 0, 0)
    return (
        *_moved(own.a, own.b, linear),
        *_moved(own.c, own.d, linear),
        *_moved(own.e, own.f, outer),
    )


def _moved(x: float, y: float, matrix: _Matrix) -> Point:
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


def _around(points: Iterable[Point]) -> DrawnBox:
    xs, ys = zip(*points, strict=True)
    return DrawnBox(min(ys), max(ys), min(xs), max(xs))


def _bounds(item: Any, matrix: _Matrix) -> DrawnBox:
    x0, y0, x1, y1 = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    pdfium.FPDFPageObj_GetBounds(item, x0, y0, x1, y1)
    return _around((_moved(x0.value, y0.value, matrix), _moved(x1.value, y1.value, matrix)))


def _edges(path: Any, count: int, outer: _Matrix) -> Iterator[DrawnBox]:
    """Yield the box of each straight line that a path strokes, or of each shape that it fills."""
    fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    pdfium.FPDFPath_GetDrawMode(path, fill, stroke)
    matrix = _within(path, outer)
    shapes: list[list[Point]] = []
    for index in range(count):
        segment = pdfium.FPDFPath_GetPathSegment(path, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        kind = pdfium.FPDFPathSegment_GetType(segment)
        is_curve = stroke and kind == pdfium.FPDF_SEGMENT_BEZIERTO
        if not shapes or is_curve or kind == pdfium.FPDF_SEGMENT_MOVETO:
            shapes.append([])
        shapes[-1].append(_moved(x.value, y.value, matrix))
    for points in shapes:
        yield from map(_around, pairwise(points) if stroke else [points])


def _joined(rules: list[Rule]) -> list[Rule]:
    """Make one rule of those that continue or double each other."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if levels and rule.at - levels[-1][0].at <= NEAR:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    joined: list[Rule] = []
    for level in levels:
        at = level[0].at
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if joined and joined[-1].at == at and start <= joined[-1].end + NEAR:
                joined[-1] = Rule(at, joined[-1].start, max(end, joined[-1].end))
            else:
                joined.append(Rule(at, start, end))
    return joined


def _links(document: Any, page: Any, direction: Direction) -> Iterator[tuple[DrawnBox, str]]:
    position, link = ctypes.c_int(), pdfium.FPDF_LINK()
    rect, quad = pdfium.FS_RECTF(), pdfium.FS_QUADPOINTSF()
    while pdfium.FPDFLink_Enumerate(page, position, link):
        action = pdfium.FPDFLink_GetAction(link)
        if not action or pdfium.FPDFAction_GetType(action) != pdfium.PDFACTION_URI:
            continue
        buffer = ctypes.create_string_buffer(
            pdfium.FPDFAction_GetURIPath(document, action, None, 0)
        )
        pdfium.FPDFAction_GetURIPath(document, action, buffer, len(buffer))
        address = buffer.value.decode(errors="replace")
        # A link that wraps has a quadrilateral for each line.
        count = pdfium.FPDFLink_CountQuadPoints(link)
        for index in range(count):
            pdfium.FPDFLink_GetQuadPoints(link, index, quad)
            corners = (quad.x1, quad.y1), (quad.x2, quad.y2), (quad.x3, quad.y3)
            yield _around(direction.place(*corner) for corner in corners), address
        if not count and pdfium.FPDFLink_GetAnnotRect(link, rect):
            ends = (rect.left, rect.top), (rect.right, rect.bottom)
            yield _around(direction.place(*end) for end in ends), address
