"""Joins the words of lines into text, with its styles and links."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from sitecomb.documents.readers.pdf.layout.geometry import Piece, PlacedLine, Word
from sitecomb.documents.readers.pdf.layout.hyphens import LINE_END_HYPHEN, KnownWords
from sitecomb.documents.readers.pdf.layout.signs import WIDE
from sitecomb.documents.structure import Span, Style

_HYPHENS = f"{LINE_END_HYPHEN}\xad-\u2010"
_Bit = tuple[str, str, tuple[Style, ...]]  # as a Span, which is slower to make


def spans_of(
    lines: Sequence[PlacedLine], vocabulary: KnownWords, breaks: Container[int] = ()
) -> list[Span]:
    """Return the lines as running text. Those whose indexes are in `breaks` start a new line."""
    bits: list[_Bit] = []
    for index, line in enumerate(lines):
        own = list(_bits(line))
        if index in breaks:
            bits.append(("\n", "", ()))
        elif bits:
            _wrap(bits, lines[index - 1].words[-1].text, line.words[0].text, own[0], vocabulary)
        bits += own
    return [
        Span("".join([bit[0] for bit in run]).replace(LINE_END_HYPHEN, "-").replace("\xad", ""), *k)
        for k, run in groupby(bits, lambda bit: bit[1:])
    ]


def is_split(word: str) -> bool:
    """Return whether a word that ends a line goes on in the next."""
    return word[-1] in _HYPHENS and word[-2:-1].isalnum()


def split_words(words: Sequence[Word]) -> Iterator[str]:
    """Yield the words that are drawn in two parts, the second under the line of the first."""
    start = 0.0  # of the words that lead up to this one without a gap
    for before, word, after in zip([*words[:1], *words], words, words[1:], strict=False):
        if not 0 < word.x0 - before.x1 < 1.5 * word.size:
            start = word.x0
        if word.text[-1] == LINE_END_HYPHEN and after.text[0].islower():
            is_under = 0 < after.y - word.y < 2 * word.size and after.x0 > start - 3 * word.size
            if is_under:
                yield "".join(filter(str.isalnum, word.text + after.text))


def without_start(spans: Sequence[Span], length: int) -> list[Span]:
    """Return the spans less their first characters."""
    rest = []
    for span in spans:
        if len(span.text) > length:
            rest.append(span._replace(text=span.text[length:]))
        length = max(length - len(span.text), 0)
    return rest


def without_styles(spans: Sequence[Span], *styles: Style) -> list[Span]:
    """Return the spans less some styles, which their whole block has."""
    return [
        s._replace(styles=tuple(each for each in s.styles if each not in styles)) for s in spans
    ]


def _wrap(bits: list[_Bit], before: str, after: str, following: _Bit, words: KnownWords) -> None:
    """Add what stands for the end of a line between two words."""
    text, link, styles = bits[-1]
    if is_split(before):
        bits[-1] = (text[:-1] + words.hyphen_between(before[:-1], after), link, styles)
        return
    is_address = not before[-1].isalnum() and link and before[-12:] + after[:3] in link
    if not (is_address or (WIDE.match(before[-1]) and WIDE.match(after))):
        bits.append(_space(bits[-1], following))


def _bits(line: PlacedLine) -> Iterator[_Bit]:
    last: _Bit | None = None
    before = line.words[0]
    for word in line.words:
        for piece in word.pieces:
            styles = piece.styles if piece.y == line.y else _shifted(piece, line)
            bit = (piece.text, piece.link, styles)
            if last and word is not before and not _touch(before, word):
                yield _space(last, bit)
            yield bit
            last, before = bit, word


def _touch(before: Word, word: Word) -> bool:
    # PDFium takes the step up to an exponent, or down from it, for the end of a line.
    return word.line != before.line and abs(word.x0 - before.x1) < 0.1 * word.size


def _shifted(piece: Piece, line: PlacedLine) -> tuple[Style, ...]:
    rise = (line.y - piece.y) / line.size
    if piece.size > 0.85 * line.size or -0.08 < rise < 0.25:
        return piece.styles
    return (*piece.styles, Style.SUPERSCRIPT if rise > 0 else Style.SUBSCRIPT)


def _space(before: _Bit, after: _Bit) -> _Bit:
    """Return a space that has what the words on its two sides have in common."""
    link = before[1] if before[1] == after[1] else ""
    return " ", link, before[2] if before[2] == after[2] else ()
