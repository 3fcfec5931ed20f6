"""Tracing spans of a folded text back to the original."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator


def trace(
    spans: Iterable[tuple[int, int]], text: str, width: Callable[[str], int]
) -> Iterator[tuple[int, int]]:
    """The spans of `text` behind ordered `spans` of its folded form.

    `width` gives the folded length of any part of `text`. A span grows to whole characters, so
    two hits inside one ligature come out as one.
    """
    cursor = _Cursor(text, width)
    done = 0
    for folded_start, folded_end in spans:
        start = cursor.source_of(folded_start)
        end = cursor.source_of(folded_end - 1) + 1
        while end < len(text) and _is_dropped_mark(text[end], width):
            end += 1
        if start >= done:
            yield start, end
            done = end


def _is_dropped_mark(char: str, width: Callable[[str], int]) -> bool:
    if char < "\u0300" or width(char):
        return False
    # Half-width voicing marks are only marks once decomposed.
    return unicodedata.category(unicodedata.normalize("NFKD", char)[0]) == "Mn"


class _Cursor:
    """Moves forward through a text in strides, measuring each with one call."""

    def __init__(self, text: str, width: Callable[[str], int]) -> None:
        self._text = text
        self._width = width
        self._position = 0
        self._folded = 0

    def source_of(self, offset: int) -> int:
        """The index of the character that gave the folded text its character at `offset`."""
        stride = offset - self._folded or 1
        while True:
            width = self._width(self._text[self._position : self._position + stride])
            if self._folded + width <= offset:
                self._position += stride
                self._folded += width
                stride = (offset - self._folded or 1) if width else stride * 2
            elif stride == 1:
                return self._position
            else:
                stride //= 2
