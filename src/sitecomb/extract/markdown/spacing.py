"""Parts the inline elements that only a stylesheet sets apart, such as the cells of a row."""

import re
from unicodedata import category

from turbohtml import Element, Text

_INLINE = "span, a, time, label, small, data, b, strong"
# Code and signatures are cut into spans for their colours.
_VERBATIM = "code, pre, dt"
_NEIGHBOURS = f":not({_VERBATIM}, em) > :is({_INLINE}) + :is({_INLINE})"
_CELL_CLASS = re.compile(r"cell|(?<![a-z])(?:col|column|td|badge|label|value)(?![a-z])", re.I)
_LONGEST_CELL = 60


def part_neighbours(root: Element) -> None:
    """Put a space between elements that touch, unless they look like parts of one word."""
    rows: dict[Element, bool] = {}
    for second in root.select(_NEIGHBOURS):
        first, row = second.previous_sibling, second.parent
        if isinstance(first, Element) and isinstance(row, Element) and _are_apart(first, second):
            if row not in rows:
                rows[row] = _is_row(row)
            if rows[row]:
                second.insert_before(Text(" "))


def _are_apart(first: Element, second: Element) -> bool:
    left, right = first.text, second.text
    if not left[-1:].strip() or not right[:1].strip():
        return False
    if all(_CELL_CLASS.search(each.attr("class") or "") for each in (first, second)):
        return True
    if first.tag == second.tag == "a" and first.attr("href") != second.attr("href"):
        return left[-1].isalnum() and right[0].isalnum()
    # Some pages put each letter or digit in an element of its own, to move it.
    if len(left) == len(right) == 1 or not left[-1].isalnum():
        return False
    return (
        (right[0].isupper() and len(left) > 1)
        or (right[0].isdigit() and left[-1].isascii())
        or (left[-1].isdigit() and right[0].isalpha() and len(right) > 2)
        or category(right[0]) == "Sc"
    )


def _is_row(element: Element) -> bool:
    """Whether it holds only elements, and is not prose that an editor has cut up at will."""
    if element.closest(_VERBATIM) or any(isinstance(n, Text) and n.data.strip() for n in element):
        return False
    texts = (each.text for each in element if isinstance(each, Element))
    return not element.closest("p") or all(
        len(t) <= _LONGEST_CELL and t == t.strip() for t in texts
    )
