"""Finds a PDF's running headers, footers and page numbers by how they repeat."""

import re

_NUMBER = re.compile(
    r"(?<![\w.])(?:\d{1,5}|(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3}))(?!\w|\.\d)"
)
# Sentences and headings may be numbered one to a page, too.
_IN_BODY = re.compile(
    r"[.?!]$|^#[.)] |^(?:chapter|section|part|step|question|exercise|lesson|figure|table) #", re.I
)
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}
_DEPTH = 3  # lines from the top, and from the bottom
_NEAR = (-4, -3, -2, -1, 1, 2, 3, 4)  # left and right pages may differ, and chapters do
_LONGEST = 150

# A line's words, with a number that counts the pages given as its distance from the page's index.
Key = tuple[str, int | None]


def bodies(pages: list[list[str]]) -> list[slice]:
    """Return each page's lines less those at its edges that nearby pages have at theirs too."""
    keys = [
        {key for line in (*lines[:_DEPTH], *lines[-_DEPTH:]) for key in _keys(line, index)}
        for index, lines in enumerate(pages)
    ]
    kept = []
    for index, lines in enumerate(pages):
        near = [keys[index + step] for step in _NEAR if 0 <= index + step < len(pages)]
        top = _running_lines(lines[:_DEPTH], index, near)
        bottom = _running_lines(lines[top:][-_DEPTH:][::-1], index, near)
        body = slice(top, len(lines) - bottom)
        # Pages that say nothing else are alike, as forms and slides can be.
        is_body = lines[body] or all(map(_NUMBER.fullmatch, lines))
        kept.append(body if is_body else slice(0, len(lines)))
    if any(any(lines[body]) for lines, body in zip(pages, kept, strict=True)):
        return kept
    return [slice(0, len(lines)) for lines in pages]


def _running_lines(lines: list[str], index: int, near: list[set[Key]]) -> int:
    """Return how many lines, counting inward from the page's edge, are not part of its body."""
    for count, line in enumerate(lines):
        is_own_number = line.strip("-–— ") == str(index + 1) and bool(near)
        if not is_own_number and not any(_repeats(key, near, count) for key in _keys(line, index)):
            return count
    return len(lines)


def _repeats(key: Key, near: list[set[Key]], depth: int) -> bool:
    found = sum(key in keys for keys in near)
    # A number that keeps step with the pages is strong evidence. The same words are weak, and
    # weaker below a header, where a label such as "Note" often starts the body.
    if key[1] is not None or len(near) == 1:
        return found > 0
    return found >= max(2, len(near) * 2 // 3 if depth else 0)


def _keys(line: str, index: int) -> list[Key]:
    if not line or len(line) > _LONGEST:
        return []
    keys: list[Key] = [(line, None)]
    for number in _NUMBER.finditer(line):
        words = f"{line[: number.start()]}#{line[number.end() :]}"
        if not _IN_BODY.search(words):
            keys.append((words, _value(number[0]) - index))
    return keys


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    digits = [_ROMAN[letter] for letter in number]
    return sum(-d if d < after else d for d, after in zip(digits, [*digits[1:], 0], strict=False))
