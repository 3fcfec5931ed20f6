"""Puts a line with right-to-left text into reading order.

A PDF stores glyphs where they stand. PDFium turns each right-to-left word around, but whether it
also turns the order of the words depends on the rest of the page. So its order is set aside: the
line is laid out from the glyphs' positions, and the bidirectional algorithm is run backwards.
"""

import re
import unicodedata
from itertools import groupby

Extent = tuple[float, float]  # where a character starts and ends along its line

_RIGHT_TO_LEFT = re.compile(
    r"[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u0710-\u08c9\ufb1d-\ufdff\ufe70-\ufefc]"
)
# One letter a glyph: Left, Right, European or Arabic digit, and what joins or follows a number.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "E", "AN": "A", "CS": ",", "ES": ",", "ET": "%"}
_NUMBER = re.compile(r"%*[EA]+(?:,[EA]+)*%*")
_LEFT_RUN = re.compile(rf"E*L(?:[^RA]*[LE])?|{_NUMBER.pattern}")
_RIGHT_RUN = re.compile(r"[RA](?:[^L]*[RA])?")
_WORD_BRACKET = re.compile(r"(?<!\S)[)\]»](?=\w)|(?<=\w)[(\[«](?![\w(\[)\]])")
_MIRRORED = str.maketrans("()[]«»", ")(][»«")
_LAM_ALEF = re.compile("ل[اأإآ]|الله")


def has_right_to_left(text: str) -> bool:
    """Return whether the text has a letter of a script such as Arabic or Hebrew."""
    return not text.isascii() and bool(_RIGHT_TO_LEFT.search(text))


def reading_order(line: str, extents: list[Extent]) -> str:
    """Return a line in reading order, given where each of its characters lies."""
    glyphs = _left_to_right(line, extents)
    classes = _classes(glyphs)
    letters = re.sub("[^LR]", "", classes) or "R"
    ends_agree = letters[0] == letters[-1]
    if letters[0] == "R" if ends_agree else letters.count("R") > letters.count("L"):
        glyphs = _turned(glyphs, _LEFT_RUN)
    else:
        for run in _RIGHT_RUN.finditer(classes):
            glyphs[run.start() : run.end()] = _turned(glyphs[run.start() : run.end()], _NUMBER)
    # Writers differ on which of a mirrored pair they store, so a bracket's place decides.
    return _WORD_BRACKET.sub(lambda bracket: bracket[0].translate(_MIRRORED), "".join(glyphs))


def _classes(glyphs: list[str]) -> str:
    return "".join(_CLASSES.get(unicodedata.bidirectional(glyph[0]), " ") for glyph in glyphs)


def _turned(glyphs: list[str], keeps_its_order: re.Pattern[str]) -> list[str]:
    for run in keeps_its_order.finditer(_classes(glyphs)):
        glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
    return glyphs[::-1]


def _left_to_right(line: str, extents: list[Extent]) -> list[str]:
    """Return the glyphs as they stand. Whole words are placed, as made-up spaces have no place."""
    words = sorted(
        _glyphs(word[0], extents[word.start() : word.end()]) for word in re.finditer(r"\S+", line)
    )
    return [glyph for word in words for glyph in (" ", *(text for _, text in word))][1:]


def _glyphs(word: str, extents: list[Extent]) -> list[tuple[float, str]]:
    """Return each glyph's middle and its text: a letter or a ligature, with its marks."""
    glyphs, marks = [], []
    for (start, end), pairs in groupby(zip(word, extents, strict=True), lambda pair: pair[1]):
        characters = [character for character, _ in pairs]
        middle = (start + end) / 2
        marks += [(middle, c) for c in characters if unicodedata.combining(c)]
        text = "".join(c for c in characters if not unicodedata.combining(c))
        if has_right_to_left(text) and not _LAM_ALEF.fullmatch(text):
            text = text[::-1]  # PDFium turned the ligature's own letters around with the word
        if text:
            glyphs.append((middle, text))
    if not glyphs:
        return marks
    for middle, mark in marks:
        _, nearest = min((abs(glyph[0] - middle), index) for index, glyph in enumerate(glyphs))
        glyphs[nearest] = (glyphs[nearest][0], glyphs[nearest][1] + mark)
    return sorted(glyphs, key=lambda glyph: glyph[0])
