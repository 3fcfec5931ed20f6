"""Reads the lines of an FTP listing: MLSD's, or those of LIST in the styles of Unix and DOS."""

import re
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple

_MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
# The owner and the group may be missing or hold spaces, so the date shows where the size is. One
# space follows the date, and any more belong to the name.
_UNIX = re.compile(
    rb"""(?isx) (?P<type>[-dlbcps]) [-rwxstl]{9} .{0,200}? \s (?P<size>\d{1,18}) \s++
    (?: (?: (?P<month>%b) \s++ (?P<day>\d\d?) | (?P<day2>\d\d?) \.? \s++ (?P<month2>%b) ) \s++
        (?: (?P<year>\d{4}) | (?P<hour>\d\d?):(?P<minute>\d\d) )
      | (?P<iso>\d{4}-\d\d-\d\d\ \d\d:\d\d)
    ) \ (?P<name>.+)"""
    % ((b"|".join(_MONTHS),) * 2)
)
_DOS = re.compile(
    rb"""(?isx) (?P<month>\d\d)-(?P<day>\d\d)-(?P<year>\d{4}|\d\d) \s++
    (?P<hour>\d\d?):(?P<minute>\d\d) \ ?(?P<half>[AP]M)? \s++
    (?: <(?:DIR|JUNCTION|SYMLINKD)> \ {1,10} | (?P<size>\d[\d,]{0,17}) \ ) (?P<name>.+)"""
)
_TOTAL = re.compile(rb"(?i)total:? +[\d.,]+\w?\s*")
_MOMENT = re.compile(rb"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?:\.\d+)?")
_LINK_TYPES = (b"os.unix=slink", b"os.unix=symlink")


class FtpEntryKind(Enum):
    FILE = auto()
    FOLDER = auto()
    LINK = auto()
    DOT = auto()  # the folder itself, or its parent
    SPECIAL = auto()  # a device, a pipe or a socket


_UNIX_KINDS = {b"-": FtpEntryKind.FILE, b"d": FtpEntryKind.FOLDER, b"l": FtpEntryKind.LINK}
_MLSD_KINDS = {
    b"file": FtpEntryKind.FILE,
    b"dir": FtpEntryKind.FOLDER,
    b"cdir": FtpEntryKind.DOT,
    b"pdir": FtpEntryKind.DOT,
}


class FtpEntry(NamedTuple):
    name: bytes
    kind: FtpEntryKind
    size: int | None = None
    modified: str | None = None  # ISO 8601, ending in "Z" only if the zone is known
    target: bytes = b""  # of a link, where the listing shows it
    unique: bytes = b""  # the same for all names of one file


def read_entries(
    listing: bytes, *, is_mlsd: bool, now: datetime
) -> tuple[list[FtpEntry], list[bytes]]:
    """Return the entries, and the lines that could not be read."""
    entries, unread = [], []
    for line in filter(None, re.split(rb"\r?\n", listing)):
        entry = read_facts(line) if is_mlsd else _unix(line, now) or _dos(line)
        if entry and (entry.kind is FtpEntryKind.DOT or entry.name in (b".", b"..")):
            entries.append(entry._replace(kind=FtpEntryKind.DOT))
        elif entry and entry.name and b"/" not in entry.name:
            entries.append(entry)
        elif not _TOTAL.fullmatch(line):
            unread.append(line)
    return entries, unread


def read_facts(line: bytes) -> FtpEntry | None:
    """Read a line of MLSD or MLST (RFC 3659)."""
    stated, _, name = line.partition(b"; ")
    facts = {key.lower(): v for key, _, v in (each.partition(b"=") for each in stated.split(b";"))}
    if not name or b"type" not in facts:
        return None
    word, _, target = facts[b"type"].partition(b":")
    kind = (
        FtpEntryKind.LINK
        if word.lower() in _LINK_TYPES
        else _MLSD_KINDS.get(word.lower(), FtpEntryKind.SPECIAL)
    )
    digits = facts.get(b"size", b"")
    size = int(digits) if digits.isdigit() and len(digits) < 19 else None
    modified = in_utc(read_moment(facts.get(b"modify", b"")))
    return FtpEntry(name, kind, size, modified, target, facts.get(b"unique", b""))


def read_moment(text: bytes) -> datetime | None:
    """Read a time as MDTM and MLSD give it."""
    found = _MOMENT.fullmatch(text.strip())
    moment = _moment(*map(int, found.groups())) if found else None
    return moment and moment.replace(tzinfo=UTC)


def in_utc(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def _unix(line: bytes, now: datetime) -> FtpEntry | None:
    if not (found := _UNIX.fullmatch(line)):
        return None
    kind, name, target = _UNIX_KINDS.get(found["type"], FtpEntryKind.SPECIAL), found["name"], b""
    if kind is FtpEntryKind.LINK:
        name, _, target = name.partition(b" -> ")
    moment = _unix_moment(found, now.replace(tzinfo=None))
    return FtpEntry(name, kind, int(found["size"]), moment.isoformat() if moment else None, target)


def _unix_moment(found: re.Match[bytes], now: datetime) -> datetime | None:
    if found["iso"]:
        return _moment(*map(int, re.findall(rb"\d+", found["iso"])))
    month = _MONTHS.index((found["month"] or found["month2"]).lower()) + 1
    day = int(found["day"] or found["day2"])
    if found["year"]:
        return _moment(int(found["year"]), month, day)
    # A recent date has no year. The server's day may be ahead of ours.
    rest = month, day, int(found["hour"]), int(found["minute"])
    moments = (_moment(year, *rest) for year in (now.year + 1, now.year, now.year - 1))
    return next((each for each in moments if each and each < now + timedelta(days=2)), None)


def _dos(line: bytes) -> FtpEntry | None:
    if not (found := _DOS.fullmatch(line)):
        return None
    year, hour = int(found["year"]), int(found["hour"])
    year += 0 if year > 99 else 2000 if year < 70 else 1900
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == b"PM")
    moment = _moment(year, int(found["month"]), int(found["day"]), hour, int(found["minute"]))
    size = int(found["size"].replace(b",", b"")) if found["size"] else None
    kind = FtpEntryKind.FOLDER if size is None else FtpEntryKind.FILE
    return FtpEntry(found["name"], kind, size, moment.isoformat() if moment else None)


def _moment(
    year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0
) -> datetime | None:
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
