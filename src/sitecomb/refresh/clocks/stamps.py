"""Checks an age in months or years against the date that its element has in an attribute.

"About 1 year" becomes "over 1 year", then "almost 2 years", and no clock says on which day.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from sitecomb.refresh.clocks.lines import Line
from sitecomb.refresh.clocks.names import DAY, Kind, vocabularies

_DATE = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)|(\d\d?)[-./](\d\d?)[-./](\d{4})")
_COUNT = re.compile(r"\d{1,3}")
_MOST_WORDS = 5


def is_its_age(stamp: str, words: str, now: float, language: str) -> bool | None:
    """Whether the words say how long ago the stamp's date was. None if that cannot be told."""
    if not (dates := list(_dates(stamp))) or words.count(" ") >= _MOST_WORDS:
        return None
    line = Line(words, vocabularies(language, True))
    units = {each.unit for name in line.names for each in name.of(Kind.UNIT) if each.unit > 7 * DAY}
    count = int(number[0]) if (number := _COUNT.search(line.text)) else 1
    # With no digit, a capital is more likely a title's, as in "Year in review".
    if not units or not (number or words[:1].islower()):
        return None
    ages = (abs(now - date) / unit for date in dates for unit in units)
    return any(count - 0.6 < age < count + 1.1 for age in ages)


def _dates(stamp: str) -> Iterator[float]:
    """Yield the time of a date. With its year last, either of the other two may be the month."""
    if not (found := _DATE.search(stamp)):
        return
    first, second, third = (int(part) for part in found.groups() if part)
    orders = (
        [(first, second, third)] if found[1] else [(third, first, second), (third, second, first)]
    )
    for year, month, day in orders:
        with suppress(ValueError):
            yield datetime(year, month, day, tzinfo=UTC).timestamp()
