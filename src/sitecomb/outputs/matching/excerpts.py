"""A match with the words around it, on one line."""

import re

_SIDE = 60
_LONGEST_MATCH = 200
_USUALLY_ENOUGH = 90
_LOOKED_AT = 1000  # Enough to see past indentation, and a bound on the cost.
_CUT = "…"
_WHITE_SPACE = re.compile(r"\s+")


def excerpt(text: str, start: int, end: int) -> tuple[str, str, str]:
    """What comes before a match, the match, and what comes after."""
    for reach in (_USUALLY_ENOUGH, _LOOKED_AT):
        before = _one_line(text[max(start - reach, 0) : start]).lstrip()
        after = _one_line(text[end : end + reach]).rstrip()
        if min(len(before), len(after)) > _SIDE + 1:
            break
    match = _one_line(text[start : min(end, start + _LOOKED_AT)])
    if len(match) > _LONGEST_MATCH or end - start > _LOOKED_AT:
        match = match[: _LONGEST_MATCH - 1] + _CUT
    if match.startswith(" "):
        before = before.rstrip()
    if match.endswith(" "):
        after = after.lstrip()
    return _first_words(before[::-1])[::-1], match, _first_words(after)


def _one_line(text: str) -> str:
    # The odd characters are PDFium's marks for a hyphen at the end of a line.
    return _WHITE_SPACE.sub(" ", text).replace("\ufffe", "-").replace("\x02", "-")


def _first_words(text: str) -> str:
    if len(text) <= _SIDE:
        return text
    space = text.rfind(" ", _SIDE // 2, _SIDE + 1)
    return text[: _SIDE if space < 0 else space]
