"""Removes control codes, which a terminal would obey and which serve here as placeholders."""

import re

from turbohtml import Element, Text

CODE_MARK = "\x01"
CELL_MARK = "\x02"
STAR_MARK = "\x03"
TILDE_MARK = "\x04"
FORMULA_MARK = "\x05"
EDGE_MARK = "\x08"  # stands for nothing
BOX_MARKS = {" ": "\x06", "x": "\x07"}

_CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_LOW_CONTROLS = bytes([*range(9), 0x0B, *range(0x0D, 0x20), 0x7F])
_HIGH_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")


def without_controls(text: str) -> str:
    """Return the text with no control codes other than tabs, line feeds and form feeds."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROL.sub(lambda found: " " if found[0].isspace() else "", text)


def one_line(text: str) -> str:
    """Return the text with no control codes, and one space for each run of white space."""
    return " ".join(without_controls(text).split())


def remove_controls(root: Element) -> None:
    """Remove the control codes from the text of a tree."""
    # Searching the bytes takes a fifth of the time of searching the string.
    encoded = root.text.encode("utf-8", "replace")
    if len(encoded.translate(None, _LOW_CONTROLS)) < len(encoded) or _HIGH_CONTROL.search(encoded):
        for node in list(root.descendants):
            if isinstance(node, Text):
                node.data = without_controls(node.data)
