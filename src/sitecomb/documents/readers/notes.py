"""Gives footnotes and endnotes their marks, which most formats do not store."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sitecomb.documents.structure import Annotation, Block, Paragraph, Span, Style

LONGEST_MARK = 8
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


@dataclass(slots=True)
class Numbering:
    """How one kind of note is numbered. A style that is not known gives digits."""

    style: str  # as docx names it
    next_number: int = 1

    def take(self) -> str:
        """Return the next note's number."""
        number, self.next_number = self.next_number, self.next_number + 1
        if self.style.endswith("Roman") and 0 < number < 4000:
            written = _roman(number)
        elif self.style.endswith("Letter") and 0 < number <= 26 * LONGEST_MARK:
            written = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
        else:
            written = str(number)
        return written.upper() if self.style.startswith("upper") else written


class NoteMarks:
    """Hands out the marks of one document, each different from all the others."""

    def __init__(self) -> None:
        self.numberings = {"footnote": Numbering("decimal"), "endnote": Numbering("lowerRoman")}
        self._uses: Counter[str] = Counter()

    def take(self, kind: str, written: str = "") -> str:
        """Return the mark for the next footnote or endnote, which the author may have `written`."""
        mark = written.strip() or self.numberings[kind].take()
        self._uses[mark] += 1
        # Each chapter may start again from 1, and each page from an asterisk.
        return mark if self._uses[mark] == 1 else f"{mark}-{self._uses[mark]}"


def mark_span(mark: str) -> Span:
    """Return the span that refers to a note."""
    return Span(mark, styles=(Style.NOTE_MARK,))


def marked_note(blocks: Sequence[Block], mark: str, written: str = "") -> Annotation:
    """Return a note, less the mark that its author has `written` at its start."""
    match blocks:
        case [Paragraph([first, *spans]), *rest] if written and first.text.startswith(written):
            first = first._replace(text=first.text.removeprefix(written))
            blocks = [Paragraph([first, *spans]), *rest]
    return Annotation(blocks, mark=mark)


def _roman(number: int) -> str:
    letters = []
    for value, written in _ROMAN:
        times, number = divmod(number, value)
        letters.append(written * times)
    return "".join(letters)
