"""Finding the size and the date in a listing's rows.

A value counts only when it fills a whole field, which rules out "the 12 MB edition". Where rows
hold several such values, the rows vote for a column, so a count of downloads or a description
that happens to be a number does not pass for a size.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple, TypeVar

from sitecomb.common.patterns import lazy_regex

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
# It is loose, and only finds where a date stands. `read_date` decides what it says.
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
_POWERS = {
    letter: power for power, row in enumerate(("kк", "mм", "gг", "tт", "p"), 1) for letter in row
}
_SIZE = r"""
    (?P<whole>\d{1,3}(?:[,'\u00a0\u202f]\d{3}){1,5}|\d{1,3}(?:\.\d{3}){2,5}|\d{1,19})
    (?: (?:[.,](?P<fraction>\d{1,3}))?\s?(?P<prefix>[kmgtpкмгт])(?:i?(?:bytes?|[bo])|i|и?б)?
      | \s?(?P<bytes>bytes?|octets?|байта?|字节|[boб])
    )?
"""
_END = r"(?=\s*$|\s\s|\s?[\t|·•;)\](\[]|,\s|\s[-\u2013\u2014]\s"
_FIELD = lazy_regex(
    rf"""
    (?=[^\s|·•;,()\[\]])
    (?: (?P<date>{DATE}){_END}|\s[-\d<])
      | (?P<size>{_SIZE}){_END}|\s\d{{1,4}}[-/.]\w|\s[a-z]{{3}}\s\s?\d)
      | (?P<folder><dir>|(?:dir|directory|folder){_END}))
      | [-dl][-rwxst]{{9}}\S?\s+(?:\d+\s+)?(?:\S+\s+\S+\s+(?=[-\d]+\s))?  # ls -l, up to the size
      | [-\u2013\u2014](?=\s)
      | (?:[^\s|·•;,()\[\]:]|[ ,](?=\S)|:(?=\S))+  # words, to the end of their field or label
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FOLDER_MODE = lazy_regex(r"(?<![\w-])d(?:[-r][-w][-xsStT]){3}(?![\w-])")
_SIZE_LABEL = re.compile(r"size|bytes|length|größe|taille|tama[nñ]|dimensi|размер|大小|サイズ")
_DATE_LABEL = re.compile(r"modif|updated|changed|mtime|änder|измен|修改|更新")
_OTHER_LABEL = lazy_regex(r"desc|comment|beschreib|описан|downloads|hits|count|version|^#$")
_LABEL_UNIT = lazy_regex(r"\b([kmg])i?b\b")
_BYTE_COUNT = lazy_regex(r"(\d[\d,]{0,24})(?:\s?(?:bytes?|b))?", re.IGNORECASE)
_SIZE_ATTRIBUTES = ("data-size", "data-bytes")
_TIME_ATTRIBUTES = ("data-timestamp", "data-mtime", "data-modified")
HINT_ATTRIBUTES = (
    *_SIZE_ATTRIBUTES,
    *_TIME_ATTRIBUTES,
    *("datetime", "data-order", "data-sort", "data-sort-value", "data-value", "title"),
)
_LONGEST_CELL = 400
# The label of a line of <pre>, where all that follows the size is a description.
LINE = "<pre>"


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


class Cell(NamedTuple):
    text: str
    label: str = ""  # its column's heading or its class, in lower case
    hints: tuple[tuple[str, str], ...] = ()  # attributes written for scripts and tooltips


class Size(NamedTuple):
    value: int
    step: int  # the unit it was rounded to, or 1
    has_unit: bool


@dataclass(slots=True)
class RowFacts:
    size: Size | None = None
    stamp: Stamp | None = None
    says_folder: bool = False
    has_folder_mode: bool = False  # `drwxr-xr-x`, which holds whatever the size

    def __bool__(self) -> bool:
        return bool(self.size or self.stamp)


_Column = tuple[int, int]  # which cell, and which value within it
_Value = TypeVar("_Value", Size, Stamp)
_Reading = tuple[tuple[Size, ...], tuple[Stamp, ...], bool, bool]


def holds_facts(cells: Sequence[Cell]) -> bool:
    return any(any(_read(cell)) for cell in cells)


def read_facts(rows: Sequence[Sequence[Cell]], folders: Sequence[bool]) -> list[RowFacts]:
    """The facts of each row. `folders` marks the rows that are not expected to have a size."""
    facts = [RowFacts() for _ in rows]
    shapes: defaultdict[int, list[int]] = defaultdict(list)
    for index, cells in enumerate(rows):
        shapes[len(cells)].append(index)

    # Files made together share a date, and rounded sizes repeat.
    read = cache(_read)
    for members in shapes.values():
        sizes: defaultdict[_Column, dict[int, Size]] = defaultdict(dict)
        stamps: defaultdict[_Column, dict[int, Stamp]] = defaultdict(dict)
        for index in members:
            for position, cell in enumerate(rows[index]):
                if cell.text or cell.hints:
                    cell_sizes, cell_stamps, says_folder, has_folder_mode = read(cell)
                    if says_folder or has_folder_mode:
                        facts[index].says_folder = True
                        facts[index].has_folder_mode |= has_folder_mode
                    if not folders[index]:
                        for nth, size in enumerate(cell_sizes):
                            sizes[position, nth][index] = size
                    for nth, stamp in enumerate(cell_stamps):
                        stamps[position, nth][index] = stamp

        labels = [cell.label for cell in rows[members[0]]]
        files = sum(not folders[index] and not facts[index].says_folder for index in members)
        for index, size in _elect(sizes, labels, _SIZE_LABEL, files).items():
            facts[index].size = size
        for index, stamp in _elect(stamps, labels, _DATE_LABEL, files).items():
            facts[index].stamp = stamp
    return facts


def _elect(
    columns: dict[_Column, dict[int, _Value]], labels: list[str], apt: re.Pattern[str], files: int
) -> dict[int, _Value]:
    merits: Counter[_Column] = Counter()
    for column in sorted(columns):
        values, label = columns[column], labels[column[0]]
        if apt.search(label):
            merits[column] = 4 * len(values) + 4 * files
        elif 2 * len(values) >= files and not _OTHER_LABEL.search(label):
            # A unit or a time of day sets a value apart from other numbers and dates.
            telling = any(value[2] for value in values.values())
            if telling or not _counts_rows(values):
                merits[column] = len(values) * (2 if telling else 1)
    return columns[merits.most_common(1)[0][0]] if merits else {}


def _counts_rows(values: dict[int, _Value]) -> bool:
    return len(values) > 1 and all(value[0] == index + 1 for index, value in values.items())


def _read(cell: Cell) -> _Reading:
    sizes: list[Size] = []
    stamps: list[Stamp] = []
    says_folder = False
    for found in _FIELD.finditer(cell.text, 0, _LONGEST_CELL):
        kind = found.lastgroup
        if kind == "size":
            sizes.append(_size(found, cell.label))
        elif kind == "date" and (stamp := read_date(found)):
            stamps.append(stamp)
        elif kind == "folder":
            says_folder = True
    if cell.label == LINE:
        del sizes[1:]
    elif stamps and ("utc" in cell.label or "gmt" in cell.label):
        stamps = [_in_utc(stamp) for stamp in stamps]
    for name, value in cell.hints:
        _take_hint(name, value.strip(), sizes, stamps)
    has_folder_mode = _FOLDER_MODE.search(cell.text, 0, _LONGEST_CELL) is not None
    return tuple(sizes), tuple(stamps), says_folder, has_folder_mode


def _size(found: re.Match[str], label: str) -> Size:
    whole, fraction, prefix, unit = found.group("whole", "fraction", "prefix", "bytes")
    count = int(whole if whole.isdecimal() else re.sub(r"\D", "", whole))
    if not prefix and not unit and "b" in label and (heading := _LABEL_UNIT.search(label)):
        prefix = heading[1]
    if not prefix:
        return Size(count, 1, unit is not None)
    # Nearly every server means 1024 by K, however it spells the unit.
    step = 1024 ** _POWERS[prefix.casefold()]
    return Size(round(float(f"{count}.{fraction or 0}") * step), step, True)


def _in_utc(stamp: Stamp) -> Stamp:
    day_first, month_first = (iso and iso.rstrip("Z") + "Z" for iso in stamp[:2])
    return Stamp(day_first, month_first, stamp.timed)


def _take_hint(name: str, value: str, sizes: list[Size], stamps: list[Stamp]) -> None:
    if number := _BYTE_COUNT.fullmatch(value):
        count = int(number[1].replace(",", ""))
        if name in _TIME_ATTRIBUTES:
            if not stamps and 10**8 < count < 10**10:
                iso = datetime.fromtimestamp(count, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
                stamps.append(Stamp(iso, iso, True))
        elif sizes:
            # A sort key may be a rank or a time, so it has to agree with what is shown.
            shown = sizes[0]
            if shown.step > 1 and abs(count - shown.value) <= shown.step + shown.value // 8:
                sizes[0] = Size(count, 1, True)
        elif name in _SIZE_ATTRIBUTES:
            sizes.append(Size(count, 1, True))
    elif (found := _FIELD.match(value, 0, _LONGEST_CELL)) and found.lastgroup == "date":
        stamp = read_date(found)
        if stamp and (stamp.timed or not stamps):
            stamps[:1] = [stamp]
