"""Holds all that a reader sees of a page or a document, as lines that know where they stand."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sitecomb.common.patterns import lazy_regex
from sitecomb.refresh.diffs import hunks

# A line that starts with one of these names what a page leads to or shows, and is none of its text.
LINK, FILE, PICTURE, EMBEDDED, FORM = "[link] ", "[file] ", "[picture] ", "[embedded] ", "[form] "
TARGETS = (LINK, FILE, PICTURE, EMBEDDED, FORM)
# The last line of a document that is made on request stands for its bytes. No diff shows it.
BYTES = "[bytes] "

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # scripts with no space between words
_LETTERS = f"[^\\W_{_UNSPACED}]+"
# A date with its time is one word, and so is a number, a host name or an id with marks inside.
WORD = lazy_regex(
    rf"\d+[-./]\d+[-./]\d+,? \d+(?::\d+)+|[{_UNSPACED}]|{_LETTERS}(?:[-_:.,+]{_LETTERS})*"
)
_LEVELS = 3
_NAMED = lazy_regex(r"[#.]|(?:main|article|nav|aside|header|footer)(?:>|\Z)")
_DIGIT = lazy_regex(r"\d")


class Box(NamedTuple):
    """An element that holds lines. The first box is the whole page, and is its own parent."""

    parent: int
    label: str  # its tag, with its id and its first class


@dataclass
class View:
    """Holds the lines of one body. With no boxes, it is only text, and none of it can be noise."""

    lines: list[str]
    boxes: list[Box] = field(default_factory=list)
    box_of: list[int] = field(default_factory=list)  # for each line
    # Each element whose markup gives a time: its line, that time, and its words if they are few.
    stamps: list[tuple[int, str, str]] = field(default_factory=list)
    language: str = ""
    times: list[float] = field(default_factory=list)  # of the fetch, by our clock and the server's

    @classmethod
    def of_lines(cls, lines: list[str], label: str) -> "View":
        """Return the view of a text that has no structure."""
        return cls(lines, [Box(0, label)], [0] * len(lines))

    @classmethod
    def from_stored(cls, stored: str) -> "View":
        """Return the view that `as_stored` was called on."""
        text, _, rest = stored.partition("\0")
        lines = text.split("\n") if text else []
        if not rest.startswith("[[["):
            return cls(lines)
        boxes, *others = json.loads(rest)
        return cls(lines, [Box(*box) for box in boxes], *others)

    def as_stored(self) -> str:
        """Return the text, and after a NUL all else."""
        text = "\n".join(self.lines).replace("\0", "\ufffd")
        rest = self.boxes, self.box_of, self.stamps, self.language, self.times
        return f"{text}\0{json.dumps(rest, separators=(',', ':'))}" if self.boxes else text

    @property
    def shown(self) -> list[str]:
        """The lines for a diff."""
        has_bytes = self.boxes and self.lines and self.lines[-1].startswith(BYTES)
        return self.lines[:-1] if has_bytes else self.lines

    @property
    def title(self) -> list[str]:
        """The first line, if it is the page's title."""
        return self.lines[:1] if self.box_of and self.boxes[self.box_of[0]].label == "title" else []

    def with_edits_undone(self, before: list[str], now: list[str]) -> "View":
        """Return the view as it would be if the part of it that is `now` were as `before`."""
        rows = list(zip(self.lines, self.box_of, strict=True))
        for i1, i2, j1, j2 in reversed(hunks(before, now)):
            lines = [line for line, _ in rows]
            added = [lines.index(line) for line in now[j1:j2] if line in lines]
            following = (lines.index(line) for line in now[j2 : j2 + 1] if line in lines)
            at = min(added, default=next(following, len(rows)))
            box = rows[min(at, len(rows) - 1)][1] if rows else 0
            rest = [row for number, row in enumerate(rows) if number >= at and number not in added]
            rows[at:] = [*((line, box) for line in before[i1:i2]), *rest]
        return View([line for line, _ in rows], self.boxes, [box for _, box in rows])

    def around(self, line: int) -> Iterator[int]:
        """Yield the boxes that hold a line, from the innermost, without the whole page."""
        box = self.box_of[line]
        while box:
            yield box
            box = self.boxes[box].parent

    def place(self, line: int) -> str:
        """Name the place of a line in a way that holds on pages of the same layout."""
        return self._place_of_box(self.box_of[line])

    def is_alone_in_a_named_box(self, line: int) -> bool:
        """Whether its box has an id or a class, and no other line."""
        box = self.box_of[line]
        is_alone = self.box_of[max(line - 1, 0) : line + 2].count(box) == 1
        return is_alone and "." in self.boxes[box].label.replace("#", ".")

    @cached_property
    def places(self) -> set[str]:
        """The places that have a line."""
        return set(map(self._place_of_box, set(self.box_of)))

    def _place_of_box(self, box: int) -> str:
        # Labels further out often name the page, as the classes of `body` do.
        labels: list[str] = []
        while box and len(labels) < _LEVELS:
            labels.append(self.boxes[box].label)
            box = self.boxes[box].parent
        # Plain tags, as of a table, are told apart by the nearest named box around them.
        while box and not any(map(is_named, labels)):
            labels += filter(is_named, [self.boxes[box].label])
            box = self.boxes[box].parent
        return ">".join(reversed(labels)) or self.boxes[0].label


def is_named(place: str) -> bool:
    """Whether a place has a box with an id or a class, or one that marks a part of the page."""
    return _NAMED.search(place) is not None


def has_digit(text: str) -> bool:
    """Whether the text has a digit of any script."""
    return _DIGIT.search(text) is not None


def without_numbers(line: str) -> str:
    """Return the line with a 0 for each word that has a digit."""
    if not has_digit(line):
        return line
    return WORD.sub(lambda word: "0" if has_digit(word[0]) else word[0], line)


def lines_of(text: str) -> list[str]:
    """Return the lines of a text that are not blank."""
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def length(lines: Iterable[str]) -> int:
    """Count the characters in the words of the lines that are text."""
    texts = (line for line in lines if not line.startswith(TARGETS))
    return sum(len(word) for line in texts for word in WORD.findall(line))
