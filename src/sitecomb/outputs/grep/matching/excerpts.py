"""A match with the words around it, on one line."""

_LONGEST_MATCH = 200
_LOOKED_AT = 1000  # Enough to see past indentation, and a bound on the cost.
_CUT = "…"


def excerpt(text: str, start: int, end: int, side: int = 60) -> tuple[str, str, str]:
    """What comes before a match, the match, and what comes after: up to `side` characters each."""
    for reach in (side * 3 // 2, max(_LOOKED_AT, 4 * side)):
        before = _one_line(text[max(start - reach, 0) : start]).lstrip()
        after = _one_line(text[end : end + reach]).rstrip()
        if min(len(before), len(after)) > side + 1:
            break
    match = _one_line(text[start : min(end, start + _LOOKED_AT)])
    if len(match) > _LONGEST_MATCH or end - start > _LOOKED_AT:
        match = match[: _LONGEST_MATCH - 1] + _CUT
    if match.startswith(" "):
        before = before.rstrip()
    if match.endswith(" "):
        after = after.lstrip()
    return _first_words(before[::-1], side)[::-1], match, _first_words(after, side)


def _one_line(text: str) -> str:
    # The dots keep a space at either end. This is several times faster than a pattern.
    line = " ".join(f".{text}.".split())[1:-1]
    # The odd characters are PDFium's marks for a hyphen at the end of a line.
    return line.replace("\ufffe", "-").replace("\x02", "-")


def _first_words(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    space = text.rfind(" ", most // 2, most + 1)
    return text[: most if space < 0 else space]
