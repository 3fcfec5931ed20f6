"""Reads the date at which a source is to be shown, and writes one that names a version."""

import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from sitecomb.common.errors import UsageError
from sitecomb.common.units import parse_moment
from sitecomb.config import options

PREVIOUS = "previous"
_FRACTION = re.compile(r":?\d\d[.,]\d")
_INSTANT = 4e-7  # under a microsecond, and over the rounding of a float


def checked(value: object) -> str:
    """Return a date, an age or `previous` as text."""
    return PREVIOUS if str(value).strip().lower() == PREVIOUS else options.moment(value)


def moment_of(date: str, passes: Sequence[float]) -> float:
    """Return the time that a date names, given when each pass ended.

    A date with no fraction takes in the whole of its second. So a time that was printed to the
    second names what had happened by then, as it does for `changes --since`.
    """
    if date != PREVIOUS:
        moment = parse_moment(date, time.time())
        is_whole = moment.is_integer() and not _FRACTION.search(date)
        return moment + (1 - 1e-6 if is_whole else 0) + _INSTANT
    if len(passes) < 2:
        known = "only one is" if passes else "none is"
        raise UsageError(f"`previous` needs two complete passes, and {known} recorded; give a date")
    return passes[-2]


def naming(start: float, end: float) -> str:
    """Write the start of a time in UTC. It has a fraction only if it ended in the same second."""
    precision = "microseconds" if end < int(start) + 1 else "seconds"
    return datetime.fromtimestamp(start, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
