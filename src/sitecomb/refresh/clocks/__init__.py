"""Finds the parts of a changed line that have changed only because time has passed.

Looking like a time is not enough. A span counts only if it agrees with the times of both fetches:
`times` finds those that spell them, and `ages` those that have grown by the time between them.
"""

import re
from collections.abc import Sequence

from sitecomb.refresh.clocks import ages, times
from sitecomb.refresh.clocks.lines import MASK, Line
from sitecomb.refresh.clocks.names import vocabularies

__all__ = ["MASK", "without_clocks"]

_DIGIT = re.compile(r"\d")
_LETTER = re.compile(r"[^\W\d_]")


def without_clocks(
    old: str,
    new: str,
    then: Sequence[float],
    now: Sequence[float],
    *,
    language: str = "",
    is_stamped: bool = False,
) -> tuple[str, str]:
    """Return both lines with `MASK` for each time of the fetch, and each age that has moved on.

    `then` and `now` are the Unix times of the two fetches, pairwise by each clock that is known.
    `is_stamped` says that an element in the line has a date-time in an attribute.
    """
    clocks = list(zip(then, now, strict=False))
    if old == new or not clocks:
        return old, new
    both = old + new
    has_digits = bool(_DIGIT.search(both))
    known = vocabularies(language, has_digits or is_stamped) if _LETTER.search(both) else ()
    before, after = Line(old, known), Line(new, known)
    if has_digits and (found := list(times.find(before, after, clocks))):
        old, new = before.masked(f[0] for f in found), after.masked(f[1] for f in found)
        if old == new:
            return old, new
        before, after = Line(old, known), Line(new, known)
    if found := list(ages.find(before, after, clocks, is_stamped=is_stamped)):
        return before.masked(f[0] for f in found), after.masked(f[1] for f in found)
    return old, new
