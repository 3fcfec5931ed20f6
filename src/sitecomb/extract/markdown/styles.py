"""Replaces the few styles that change what a text says with the elements that say the same."""

import re

from turbohtml import Element, Text

_STRIKING_STYLE = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through")
_STRIKING_CLASS = re.compile(
    r"(?:^|\s)(?:(?:[\w-]+-)?(?:line-through|strike-?through|text-strike)|strike)(?:\s|$)"
)
_PLAIN_WEIGHT = re.compile(r"font-weight\s*:\s*(?:normal|400)")
_WHITE_SPACE = re.compile(r"white-space\s*:\s*(pre[\w-]*|break-spaces)")


def follow_styles(root: Element) -> None:
    """Rewrite what is struck or keeps its line breaks, and remove every `style` attribute.

    The renderer would make a code block of any paragraph whose style keeps its spaces.
    """
    for element in root.select("[style], [class*=through], [class*=strike]"):
        style = (element.attr("style") or "").lower()
        element.attrs.pop("style", None)
        if element.closest("pre"):
            continue
        if _STRIKING_STYLE.search(style) or (
            _STRIKING_CLASS.search(element.attr("class") or "") and not element.find("p")
        ):
            element.wrap_children(Element("del"))
        # Google Docs puts such an element around all that is copied from it.
        if element.tag == "b" and _PLAIN_WEIGHT.search(style):
            element.tag = "span"
        if (found := _WHITE_SPACE.search(style)) and "\n" in element.text.strip():
            if element.tag == "code" or (element.tag == "div" and found[1] == "pre"):
                element.tag = "pre"
            else:
                _break_lines(element)


def _break_lines(element: Element) -> None:
    for node in list(element.descendants):
        if isinstance(node, Text) and "\n" in node.data and node.data.strip():
            assert isinstance(node.parent, Element)
            if not node.parent.closest("pre, math"):
                *lines, node.data = node.data.split("\n")
                for line in lines:
                    node.insert_before(Text(line), Element("br"))
