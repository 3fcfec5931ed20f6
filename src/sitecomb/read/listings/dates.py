"""The ways that listings write a date.

`DATE` is loose and only finds where a date stands; `read_date` decides what it says.
"""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

_MONTH_NAMES = (
    "jan ene gen janv jän янв sty",
    "feb fév fev фев lut",
    "mar mär mrz mrt maa мар",
    "apr avr abr апр kwi",
    "may mai mag mei maj мая май",
    "jun juin giu июн cze",
    "jul juil lug июл lip",
    "aug aoû aou ago авг sie",
    "sep set сен wrz",
    "oct okt ott out окт paź",
    "nov ноя lis",
    "dec déc dez dic дек gru",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_WORD = r"[^\W\d_]{3,12}\.?"
_GAP = r"\s{1,3}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?"
DATE = rf"""
    (?:{_WORD},{_GAP}|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}}{_GAP})?
    (?: (?P<first>\d{{1,4}})(?P<mark>[-/.])(?P<second>\d\d?|{_WORD})(?P=mark)(?P<third>\d{{1,4}})
      | (?P<day>\d\d?)\.?{_GAP}(?:de\s)?(?P<month>{_WORD}),?{_GAP}(?:de\s)?(?P<year>\d{{4}})
      | (?P<us_month>{_WORD}){_GAP}(?P<us_day>\d\d?),?{_GAP}
        (?:(?P<early_clock>{_CLOCK}){_GAP})?(?P<us_year>\d{{4}})
      | (?P<cjk>\d{{4}}\s?[年년]\s?\d\d?\s?[月월]\s?\d\d?\s?[日일])
    )
    (?: (?:T|,?\s{{1,4}}(?:at\s)?)(?P<clock>{_CLOCK})
        (?:\s?(?P<half>[ap])\.?m\b\.?)?
        (?:\s?(?P<utc>Z|UTC|GMT))?(?:\s?(?P<offset>[-+]\d\d:?\d\d))?
        (?-i:\ [A-Z]{{2,4}}T\b|\ UTC\b)?
    )?
"""
_PARTS = ("first", "mark", "second", "third", "clock", "half", "utc", "offset")


class Stamp(NamedTuple):
    """A date read both ways. The readings differ only for the likes of 3/4/2020."""

    day_first: str | None
    month_first: str | None
    timed: bool


def read_date(found: re.Match[str]) -> Stamp | None:
    first, mark, second, third, clock, half, utc, offset = found.group(*_PARTS)
    either_order = False
    if first is None:
        if found["cjk"]:
            year, month, day = re.findall(r"\d+", found["cjk"])
        elif found["year"]:
            year, month, day = found.group("year", "month", "day")
        else:
            year, month, day = found.group("us_year", "us_month", "us_day")
            clock = clock or found["early_clock"]
    elif len(first) == 4:
        year, month, day = first, second, third
    elif len(third) == 4 or (len(third) == 2 and (clock or not second.isdecimal())):
        # Without a clock or a month's name, 1.2.10 is a version.
        year, month, day = third, second, first
        either_order = mark != "." and second.isdecimal()
    else:
        return None

    time = (clock, half, utc, offset)
    day_first = _iso(year, month, day, *time)
    month_first = _iso(year, day, month, *time) if either_order else day_first
    if day_first is None and month_first is None:
        return None
    return Stamp(day_first, month_first, clock is not None)


def settle(stamps: list[Stamp | None]) -> list[str | None]:
    """One listing has one order of day and month, so any 13th or later decides for all."""
    by_day = all(stamp.day_first for stamp in stamps if stamp)
    by_month = all(stamp.month_first for stamp in stamps if stamp)
    if by_day != by_month:
        return [stamp and (stamp.day_first if by_day else stamp.month_first) for stamp in stamps]
    return [
        stamp.day_first if stamp and stamp.day_first == stamp.month_first else None
        for stamp in stamps
    ]


def _iso(
    year: str,
    month: str,
    day: str,
    clock: str | None,
    half: str | None,
    utc: str | None,
    offset: str | None,
) -> str | None:
    if month.isdecimal():
        number = int(month)
    else:
        number = _MONTHS.get(month[:3].lower()) or _MONTHS.get(month[:4].lower(), 0)
    full_year = int(year)
    if len(year) == 2:
        full_year += 1900 if full_year >= 70 else 2000
    hour = minute = second = 0
    if clock:
        hours, _, rest = clock.partition(":")
        hour, minute, second = int(hours), int(rest[:2]), int(rest[3:5] or 0)
        if half:
            hour = hour % 12 + (12 if half in "pP" else 0)
    try:
        moment = datetime(full_year, number, int(day), hour, minute, second)
        if offset:
            ahead = timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:]))
            moment += ahead if offset[0] == "-" else -ahead
    except (ValueError, OverflowError):
        return None
    return moment.isoformat() + ("Z" if utc or offset else "")
