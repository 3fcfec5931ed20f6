"""Removing the line numbers and copy buttons that pages put around code."""

import re
from collections.abc import Iterable
from itertools import islice

from turbohtml import Element, Node

_GUTTER = re.compile(r"line[-_]?n(?:o|um)|gutter|(?:^|[ -])lnt?(?:-n\w*)?(?: |$)", re.IGNORECASE)
_COPY = re.compile(r"copy(?!right)|clipboard", re.IGNORECASE)
_NUMBERS = re.compile(r"\s*+\d[\d\s]*")
_LONGEST_LABEL = 40


def drop_code_controls(root: Element) -> None:
    codes = list(root.iter_elements("pre"))
    # Many blocks may share a cell or a wrapper, which must be looked at only once.
    for cell in dict.fromkeys(code.closest("td") for code in codes):
        if cell:
            _drop_gutter_beside(cell)
    for wrapper in dict.fromkeys([*codes, *(code.parent for code in codes)]):
        if wrapper and wrapper != root:
            _drop_copy_buttons_beside(wrapper)
    for code in codes:
        for element in code.select("[class*=line], [class*=gutter], [class*=ln]"):
            if _is_gutter(element):
                element.extract()


def _drop_gutter_beside(cell: Element) -> None:
    """Remove the numbers of a table that only sets them beside the code, and make it blocks."""
    numbers = _first_element(cell.previous_siblings)
    if not numbers or not (_is_gutter(numbers) or _counts_up(numbers)):
        return
    numbers.extract()
    table = cell.closest("table")
    if table and len(list(islice(table.iter_elements(("tr", "td", "th")), 3))) == 2:
        for part in list(table.iter_elements(("table", "tbody", "tr", "td"), include_self=True)):
            part.tag = "div"


def _drop_copy_buttons_beside(node: Node) -> None:
    for siblings in (node.previous_siblings, node.next_siblings):
        if (neighbour := _first_element(siblings)) and _is_copy_button(neighbour):
            neighbour.extract()


def _first_element(nodes: Iterable[Node]) -> Element | None:
    for node in nodes:
        if isinstance(node, Element):
            return node
    return None


def _is_gutter(element: Element) -> bool:
    name = element.attr("class")
    return bool(name and _GUTTER.search(name) and _NUMBERS.fullmatch(element.text))


def _counts_up(cell: Element) -> bool:
    code = next(cell.iter_elements("pre"), None)
    if code is None or not _NUMBERS.fullmatch(cell.text):
        return False
    numbers = code.text.split()
    is_sequence = numbers == [str(n + 1) for n in range(len(numbers))]
    return (is_sequence and len(numbers) > 1) or any(map(_is_gutter, cell.iter_elements()))


def _is_copy_button(element: Element) -> bool:
    name = element.attr("class")
    return bool(
        name
        and _COPY.search(name)
        and element.tag in ("button", "a", "div", "span")
        and len(element.text.strip()) <= _LONGEST_LABEL
        and not element.select_one("pre, code, p")
    )
