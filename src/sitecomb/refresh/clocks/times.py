"""Finds the dates and times in two versions of a line that spell the times of their fetches."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from itertools import product

from sitecomb.refresh.clocks.lines import Clocks, Line, Span, differing_pairs
from sitecomb.refresh.clocks.names import DAY, HOUR, MINUTE, UNSPACED, Kind

_SLACK = 10  # seconds
_EPOCH = date(1970, 1, 1).toordinal()
_ZONES = sorted(
    [*range(-12 * HOUR, 14 * HOUR + 1, HOUR // 2), *(h * HOUR + 2_700 for h in (5, 8, 12, 13))]
)
_LONGEST_EXPIRY = 400 * DAY

# These match a line in lower case, in which each character of a month's name has become "M".
_COLON = r"(?:[:：]|%3a)"
_SIGN = rf"[{UNSPACED}]"  # of a unit, such as 年 or 分
_ENDING = rf"(?:[^\W\d_M{UNSPACED}]{{1,2}}\b|(?<=\d){_SIGN})?"  # as in "31st" or "31日"
_GAP = r"[ .,/-]{0,3}(?:[a-z]{2,3} )?"  # as in "31 de diciembre de 2026"
_DAY = r"(?P<day>\d\d?)(?!\d|:\d)"
_ZONE = (
    r"(?P<zone>z\b| ?(?:gmt|utc)\b(?:[+-]\d\d?(?::?\d\d)?)?|(?<=:\d\d:\d\d) ?[+-]\d\d:?\d\d"
    r"|(?<=\d{3})[+-]\d\d:?\d\d)?"
)
_FORMS = [
    re.compile(rf"(?<![\dM]){form}")
    for form in (
        r"(?P<unix>\d{10})(?:\d{3}|\d{6}|\.\d{1,9})?(?!\d)",
        r"(?P<year>2\d{3})(?P<month>\d\d)(?P<day>\d\d)"
        rf"(?:[t_-]?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?{_ZONE})?(?!\d)",
        rf"(?P<hour>\d\d?){_COLON}(?P<minute>\d\d)(?:{_COLON}(?P<second>\d\d)(?:[.,]\d{{1,9}})?)?"
        rf"(?!\d){_ZONE}",
        r"(?P<a>\d{4}|\d\d?)(?P<by>\u200f?[/-]|\. ?|%2f)(?P<b>\d\d?)(?P=by)"
        r"(?P<c>\d{4}|\d\d?)(?!\d|:\d\d )",
        rf"(?:(?P<year>\d{{4}})(?: ?{_SIGN} ?|[ ./-]{{1,2}}))?0?(?P<name>M+){_GAP}{_DAY}{_ENDING}"
        r"(?:,? (?P<late_year>\d{4})(?!\d))?",
        rf"{_DAY}{_ENDING}{_GAP}(?P<name>M+)(?:{_GAP}(?P<year>\d{{4}}|(?<=[/-])\d\d)(?!\d))?",
        rf"(?P<hour>\d\d?) ?(?:h|{_SIGN}) ?(?P<minute>\d\d?)(?!\d)"
        rf"(?:{_SIGN}(?: ?(?P<second>\d\d?){_SIGN})?)?",
        r"(?P<hour>\d\d?)(?P<dot>[.-])(?P<minute>\d\d)(?:(?P=dot)(?P<second>\d\d))?(?!\d)",
    )
]
_START = re.compile(r"\d+|M+")
_JOINT = re.compile(r"[\W_]{0,3}(?:\w{1,5}[\W_]{0,3}){0,2}")  # between a date and its time
_LATE_YEAR = re.compile(r" (?:[a-z]{3,5} )?(\d{4})(?!\d)")  # as in "Dec 31 23:36:31 CET 2026"
_BESIDE_WEEKDAY = re.compile(r"[ ,.،(（]*(?:[a-z]{2,3} )?")  # as in "Friday the 1st"
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?$")


@dataclass(slots=True)
class _Timestamp:
    """Holds a date, a time of day or both, as they are written."""

    start: int
    end: int
    fields: dict[str, str]
    months: list[int] = field(default_factory=list)  # what its month's name can mean
    joint: str = ""
    time: Span | None = None
    text: str = ""  # what tells it from another, its AM or PM included

    @property
    def has_date(self) -> bool:
        return "day" in self.fields or "a" in self.fields

    @property
    def is_round(self) -> bool:
        """Whether its time is one that a person would choose, as cron's times are too."""
        return not (int(self.fields.get("minute", 1)) % 15 or int(self.fields.get("second", 0)))


def find(old: Line, new: Line, clocks: Clocks) -> Iterator[tuple[Span, Span]]:
    """Yield the spans in both lines of each time of the fetch."""
    earlier = _timestamps(old)
    for one, other in differing_pairs(earlier, _timestamps(new) if earlier else []):
        fits = (_fit(old, one, then, new, other, now) for then, now in clocks)
        if spans := next(filter(None, fits), None):
            yield spans


def _timestamps(line: Line) -> list[_Timestamp]:
    text, months = _with_months_marked(line)
    found: list[_Timestamp] = []
    for start in _START.finditer(text):
        last = found[-1] if found else None
        if last and start.start() < last.end:
            continue
        # After a date, "23.36.31" is a time.
        lacks_time = last and not last.time and _JOINT.fullmatch(text, last.end, start.start())
        forms = [_FORMS[-1], *_FORMS] if lacks_time and len(start[0]) < 3 else _FORMS[:-1]
        match = next(filter(None, (form.match(text, start.start()) for form in forms)), None)
        if not match:
            continue
        fields = {key.removeprefix("late_"): v for key, v in match.groupdict().items() if v}
        stamp = _Timestamp(*match.span(), fields, time=match.span() if "hour" in fields else None)
        if "name" in fields:
            stamp.months = months.get(match.start("name"), [])
        if not (last and _join(last, stamp, text)):
            found.append(stamp)
    for stamp in found:
        stamp.text = line.text[stamp.start : stamp.end]
        if stamp.time:
            stamp.text += "".join(str(seconds) for seconds, half in _times(line, stamp) if half)
    return found


def _with_months_marked(line: Line) -> tuple[str, dict[int, list[int]]]:
    """Return the text with "M" for each character of a month, and what each of those can mean."""
    months: dict[int, list[int]] = {}
    parts, taken = [], 0
    for name in sorted(line.names, key=lambda name: (name.start, -name.end)):
        if meanings := [meaning.value for meaning in name.of(Kind.MONTH)]:
            if name.start >= taken:
                parts += [line.text[taken : name.start], "M" * (name.end - name.start)]
                taken, months[name.start] = name.end, meanings
            elif name.end == taken and name.start in months:
                months[name.start] += meanings
    return "".join([*parts, line.text[taken:]]), months


def _join(first: _Timestamp, second: _Timestamp, text: str) -> bool:
    """Add the second to the first, if they are a date and its time in either order."""
    is_pair = first.has_date != second.has_date and bool(first.time) != bool(second.time)
    if not (is_pair and _JOINT.fullmatch(text, first.end, second.start)):
        return False
    first.joint, first.end = text[first.end : second.start], second.end
    first.fields |= second.fields
    first.months, first.time = first.months or second.months, first.time or second.time
    if first.months and "year" not in first.fields and (year := _LATE_YEAR.match(text, first.end)):
        first.joint += text[first.end : year.start(1)]
        first.fields["year"], first.end = year[1], year.end()
    return True


def _fit(
    old: Line, one: _Timestamp, then: float, new: Line, other: _Timestamp, now: float
) -> tuple[Span, Span] | None:
    """Return both spans, if the two spell their times in one format and one zone."""
    if one.fields.keys() != other.fields.keys():
        return None
    if "unix" in one.fields:
        ahead, still_ahead = int(one.fields["unix"]) - then, int(other.fields["unix"]) - now
        is_clock = abs(ahead - still_ahead) <= _SLACK and abs(ahead) < _LONGEST_EXPIRY
        return ((one.start, one.end), (other.start, other.end)) if is_clock else None
    before, after = dict(_readings(old, one, then)), dict(_readings(new, other, now))
    shared = [reading for reading in before if reading in after]
    if one.is_round and other.is_round and "zone" not in one.fields:
        # Such a time is the hour of a nightly run in one zone or another.
        shared = [reading for reading in shared if reading[-1] == 0 and one.has_date]
    for reading in shared:
        (span, rest), (other_span, other_rest) = before[reading], after[reading]
        if rest == other_rest:
            return span, other_span
    return None


_Reading = tuple[str, bool, int]  # the order of the date, whether it has AM or PM, and the zone


def _readings(
    line: Line, stamp: _Timestamp, fetched: float
) -> Iterator[tuple[_Reading, tuple[Span, str]]]:
    """Yield each way in which it spells the time, with its span and the other words in that."""
    fields = stamp.fields
    precision = 1 if "second" in fields else MINUTE if stamp.time else DAY
    stated = _stated_zone(fields["zone"]) if "zone" in fields else None
    for (order, day), (seconds, half) in product(_days(stamp, fetched), _times(line, stamp)):
        least = day * DAY + seconds - fetched - _SLACK
        most = least + precision + 2 * _SLACK
        zones = _ZONES[bisect_left(_ZONES, least) : bisect_left(_ZONES, most)]
        if not zones:
            continue
        span = (stamp.start, stamp.end)
        span = (min(span[0], half[0]), max(span[1], half[1])) if half else span
        span, weekday = _with_weekday(line, span, (day + 3) % 7)
        rest = stamp.joint + (line.text[weekday[1] : stamp.start].strip(".") if weekday else "")
        for start, end in filter(None, (half, weekday)):
            rest = rest.replace(line.text[start:end], "", 1)
        for zone in zones:
            if stated in (None, zone):
                yield (order, bool(half), zone), (span, rest)


def _days(stamp: _Timestamp, fetched: float) -> Iterator[tuple[str, int]]:
    """Yield each day since 1970 that it can mean, near the fetch, with the order of its parts."""
    fields, today = stamp.fields, int(fetched // DAY)
    for day in range(today - 1, today + 2):
        with suppress(ValueError, OverflowError):
            when = date.fromordinal(_EPOCH + day)
            right = {"y": (when.year, when.year % 100), "m": (when.month,), "d": (when.day,)}
            if "a" in fields:
                for order in "ymd", "dmy", "mdy", "ydm":
                    if all(int(fields[at]) in right[p] for at, p in zip("abc", order, strict=True)):
                        yield order, day
            elif not stamp.has_date or (
                int(fields["day"]) == when.day
                and when.month in (stamp.months if "name" in fields else [int(fields["month"])])
                and int(fields.get("year", when.year)) in right["y"]
            ):
                yield "", day


def _times(line: Line, stamp: _Timestamp) -> Iterator[tuple[int, Span | None]]:
    """Yield each second of the day that it can mean, with the span of the AM or PM that says so."""
    if not stamp.time:
        yield 0, None
        return
    hour, minute, second = (int(stamp.fields.get(key, 0)) for key in ("hour", "minute", "second"))
    if hour > 23 or minute > 59 or second > 60:
        return
    seconds, (start, end) = minute * MINUTE + second, stamp.time
    near = [name for gap in (0, 1) for name in line.starting.get(end + gap, ())]
    near += [name for gap in (0, 1, 2) for name in line.ending.get(start - gap, ())]
    for name in near if hour <= 12 else ():
        for meaning in name.of(Kind.HALF_DAY):
            yield (hour % 12 + 12 * meaning.value) * HOUR + seconds, (name.start, name.end)
    yield hour * HOUR + seconds, None


def _with_weekday(line: Line, span: Span, weekday: int) -> tuple[Span, Span | None]:
    """Widen the span to the name of this weekday, if that is beside it. Return the name's too."""
    start, end = span
    near = [name for at in range(start, end + 3) for name in line.starting.get(at, ())]
    near += [name for at in range(start - 6, start + 1) for name in line.ending.get(at, ())]
    for name in sorted(near, key=lambda name: (name.start - name.end, -name.start)):
        between = line.text[name.end : start] + line.text[end : name.start]
        is_right = any(meaning.value == weekday for meaning in name.of(Kind.WEEKDAY))
        if is_right and _BESIDE_WEEKDAY.fullmatch(between):
            last = name.end + (name.start > end and line.text.startswith((")", "）"), name.end))
            return (min(start, name.start), max(end, last)), (name.start, name.end)
    return span, None


def _stated_zone(zone: str) -> int:
    if not (offset := _OFFSET.search(zone)):
        return 0
    return int(f"{offset[1]}1") * (int(offset[2]) * HOUR + int(offset[3] or 0) * MINUTE)
