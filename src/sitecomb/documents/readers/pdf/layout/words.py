"""Reads the words of a page from PDFium, each with its place and its font."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from math import hypot
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium

from sitecomb.documents.readers.pdf import bidi, glyphs
from sitecomb.documents.readers.pdf.characters import cleaned, indexed_text
from sitecomb.documents.readers.pdf.layout.geometry import Piece, Word
from sitecomb.documents.readers.pdf.layout.signs import ELLIPSIS, LEADER
from sitecomb.documents.structure import Style

_TOKEN = re.compile(
    r"([\r\n]+)|(\.(?: ?\.){5,}+)|(?:[^\s\ufffe.]++|\.(?!(?: ?\.){5}))++\ufffe?|\ufffe"
)
# The short forms are those of TeX's fonts.
_BOLD = re.compile(
    r"(?i:bold|black|heavy|demi|-medi(?!um)|[-,]bd)|^(?:CM|SF|EC|TC)(?:SS)?(?:BX|B\d|SX|RB|BI)"
    r"|^Lin\w+[OT][BZ]I?(?:-|$)|-W[6-9]"
)
_ITALIC = re.compile(
    r"(?i:ital|obli)|-(?:Bold)?It$|^(?:CM|SF|EC)(?:BX)?(?:TI|SL)|^Lin\w+[OT][BZ]?I$"
)
_MONOSPACED = re.compile(
    r"(?i:mono(?!type)|courier|consol|menlo|monaco|typewriter|code(?:pro|-|$)|NimbusMon|cursor)"
    r"|^(?:CM|SF|EC)(?:SL|I)?TT|^(?:t1x|tx|newtx)b?tt"
)
_MATH = re.compile(r"(?i)math|^CM(?:MI|B?SY)|^r?[tp]xb?(?:mi|sy)")
_FIXED_PITCH_FLAG, _ITALIC_FLAG, _BOLD_FLAG = 1, 1 << 6, 1 << 18
_CONTROLS = "".join(map(chr, range(32)))  # the codes of glyphs that have no known meaning
_MOST_CHARACTERS = 100_000
_MOST_DOUBTFUL = 0.3  # as a share of the words


class Direction(NamedTuple):
    """The way in which text runs, as a unit vector on the page."""

    dx: float
    dy: float
    mirror: int = 1  # -1 where it is read from the right, so that it can be laid out like any other

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Return how far along the lines, and how far down them, a point on the page is."""
        return self.mirror * (x * self.dx + y * self.dy), x * self.dy - y * self.dx


class _Setting(NamedTuple):
    """What the characters of one text object have in common."""

    direction: Direction
    y: float
    size: float
    styles: tuple[Style, ...]
    level: int
    is_doubtful: bool


def read_words(letters: Any, levels: Mapping[int, int]) -> dict[Direction, list[Word]] | None:
    """Return the words by the direction they run in, or None if their places cannot be trusted.

    `levels` has the heading level of each piece of marked content that is in a heading.
    """
    count = pdfium.FPDFText_CountChars(letters)
    if not 0 < count <= _MOST_CHARACTERS:
        return None
    reader = _Reader(letters, indexed_text(letters, count), levels)
    found: dict[Direction, list[Word]] = {}
    for direction, word in reader.words():
        found.setdefault(direction, []).append(word)
    if reader.doubtful > _MOST_DOUBTFUL * sum(map(len, found.values())):
        return None
    if bidi.has_right_to_left(reader.text):
        return dict(reader.in_reading_order(*each) for each in found.items())
    return found


class _Reader:
    """Asks PDFium about the two ends of each word, as asking about each character is too slow."""

    def __init__(self, letters: Any, text: str, levels: Mapping[int, int]) -> None:
        self.text = text
        self.doubtful = 0  # words that are invisible, run downward, or are not of their font's size
        self._letters, self._levels = letters, levels
        self._accented = None
        if glyphs.ACCENT.search(text):
            self._accented = glyphs.with_accents(letters, list(text))
            self.text = "".join([character[:1] or "\0" for character in self._accented])
        self._settings: dict[bytes, _Setting] = {}
        self._fonts: dict[bytes, tuple[Style, ...]] = {}
        self._ends: dict[int, int] = {}
        self._box, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()

    def words(self) -> Iterator[tuple[Direction, Word]]:
        """Yield the words in the order of the page's text."""
        line, has_words = 0, False
        for token in _TOKEN.finditer(self.text):
            if token[1]:
                line, has_words = line + has_words, False
                continue
            start, end = token.span()
            if not (text := ELLIPSIS if token[2] else self._text(start, end)):
                continue
            has_words = True
            if not text.strip(_CONTROLS):
                continue
            first, last = self._setting(start), self._setting(end - 1)
            if first is last or token[2]:
                pieces = [main := self._piece(text, start, end, first)]
                x0, x1 = main.x0, main.x1
            else:
                pieces = self._pieces(start, end)
                main = max(pieces, key=lambda piece: (len(piece.text) > 1, piece.size))
                x0, x1 = min(p.x0 for p in pieces), max(p.x1 for p in pieces)
            is_odd = not 0.1 < (x1 - x0) / main.size / (end - start) < 2
            self.doubtful += first.is_doubtful or is_odd or abs(first.y - last.y) > 2 * main.size
            self._ends[start] = end
            word = Word(text, x0, x1, main.y, main.size, main.styles, pieces, start, line)
            word.level = first.level
            yield first.direction, word

    def in_reading_order(
        self, direction: Direction, words: list[Word]
    ) -> tuple[Direction, list[Word]]:
        """Make one word of each phrase, as the order within it is no matter of position alone."""
        sides = Counter(bidi.has_right_to_left(word.text) for word in words)
        mirror = -1 if sides[True] >= sides[False] else 1
        joined = []
        lines: list[list[Word]] = []
        for word in words:
            # The letters at a word's two ends need not be the outermost.
            indexes = range(word.order, self._ends[word.order])
            setting = self._setting(word.order)
            each = [self._piece("", index, index + 1, setting) for index in indexes]
            word.x0, word.x1 = min(p.x0 for p in each), max(p.x1 for p in each)
            last = lines[-1][-1] if lines else None
            if not last or last.line != word.line or abs(last.y - word.y) > 0.6 * word.size:
                lines.append([])
            lines[-1].append(word)
        for line in lines:
            row = sorted(line, key=lambda word: word.x0)
            groups = [[row[0]]]
            for before, word in pairwise(row):
                if word.x0 - before.x1 > word.size:
                    groups.append([])
                groups[-1].append(word)
            joined += [self._joined(group, mirror) for group in groups[::mirror]]
        return direction._replace(mirror=mirror), joined

    def _joined(self, words: list[Word], mirror: int) -> Word:
        text = " ".join(word.text for word in words)
        if bidi.has_right_to_left(text):
            line, extents = "", []
            for word in words:
                indexes = range(word.order, self._ends[word.order])
                line += self.text[indexes.start : indexes.stop] + " "
                extents += [glyphs.box(self._letters, i, words[0].order)[0] for i in indexes]
                extents.append((0, 0))
            text = LEADER.sub(ELLIPSIS, cleaned(bidi.reading_order(line, extents)))
        main = max(words, key=lambda word: len(word.text))
        x0, x1 = sorted((mirror * words[0].x0, mirror * words[-1].x1))
        styles = tuple(s for s in main.styles if all(s in word.styles for word in words))
        piece = Piece(text, x0, x1, main.y, main.size, styles)
        order = min(word.order for word in words)
        return Word(text, x0, x1, main.y, main.size, styles, [piece], order, main.line, main.level)

    def _text(self, start: int, end: int) -> str:
        text = "".join(self._accented[start:end]) if self._accented else self.text[start:end]
        return text if text.isprintable() else cleaned(text)

    def _pieces(self, start: int, end: int) -> list[Piece]:
        pieces = []
        shown = (index for index in range(start, end) if self.text[index] != "\0")
        for setting, run in groupby(shown, self._setting):
            indexes = list(run)
            first, last = indexes[0], indexes[-1] + 1
            pieces.append(self._piece(self._text(first, last), first, last, setting))
        return pieces

    def _piece(self, text: str, start: int, end: int, setting: _Setting) -> Piece:
        box, (dx, dy, _) = self._box, setting.direction
        pdfium.FPDFText_GetLooseCharBox(self._letters, start, box)
        ends = [box.left * dx + box.bottom * dy, box.right * dx + box.top * dy]
        if end - start > 1:
            pdfium.FPDFText_GetLooseCharBox(self._letters, end - 1, box)
            ends += (box.left * dx + box.bottom * dy, box.right * dx + box.top * dy)
        return Piece(text, min(ends), max(ends), setting.y, setting.size, setting.styles)

    def _setting(self, index: int) -> _Setting:
        item = pdfium.FPDFText_GetTextObject(self._letters, index)
        if (known := self._settings.get(address := bytes(item))) and item:
            return known
        matrix = self._matrix
        pdfium.FPDFText_GetMatrix(self._letters, index, matrix)
        pdfium.FPDFText_GetCharOrigin(self._letters, index, self._x, self._y)
        length = hypot(matrix.a, matrix.b) or 1
        direction = Direction(round(matrix.a / length, 1), round(matrix.b / length, 1))
        height = abs(matrix.a * matrix.d - matrix.b * matrix.c) / length
        size = round(abs(pdfium.FPDFText_GetFontSize(self._letters, index)) * height, 1)
        styles = self._styles(pdfium.FPDFTextObj_GetFont(item))
        mode = pdfium.FPDFTextObj_GetTextRenderMode(item)
        if mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE and Style.BOLD not in styles:
            styles = (*styles, Style.BOLD)
        mark = pdfium.FPDFPageObj_GetMarkedContentID(item) if self._levels else -1
        self._settings[address] = setting = _Setting(
            direction,
            round(direction.place(self._x.value, self._y.value)[1], 1),
            max(size, 0.1),
            styles,
            self._levels.get(mark, 0),
            # What OCR has left under a scan changes its size from word to word.
            mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE,
        )
        return setting

    def _styles(self, font: Any) -> tuple[Style, ...]:
        if (known := self._fonts.get(address := bytes(font))) is not None:
            return known
        buffer = ctypes.create_string_buffer(256)
        pdfium.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
        name = buffer.value.decode("latin-1").rpartition("+")[2]
        flags = max(pdfium.FPDFFont_GetFlags(font), 0)
        # The weight that PDFium gives is made from the width of a stem, which writers make up.
        signs = {
            Style.CODE: flags & _FIXED_PITCH_FLAG or _MONOSPACED.search(name),
            Style.ITALIC: flags & _ITALIC_FLAG or _ITALIC.search(name),
            Style.BOLD: flags & _BOLD_FLAG or _BOLD.search(name),
        }
        styles = () if _MATH.search(name) else tuple(style for style in signs if signs[style])
        self._fonts[address] = styles
        return styles
