"""Durations, sizes and text as people write and read them."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from sitecomb.common.patterns import lazy_regex

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_DURATION_PART = lazy_regex(_NUMBER + r"\s*(ms|s|m|h|d)\s*")
_SIZE = lazy_regex(_NUMBER + r"\s*(?:([kmgt])(i?))?b?")
_LONGEST = 40
# Persian and Indic spelling needs these two.
_JOINERS = "\u200c\u200d"
_TYPESETTING = dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u2060\ufeff")) | {0xFFFE: "-"}


def parse_duration(text: str) -> float:
    """Seconds in `500ms`, `1m30s` or a bare number."""
    spelled = text.strip().lower()
    if 0 < len(spelled) <= _LONGEST:
        if re.fullmatch(_NUMBER, spelled):
            return float(spelled)
        if not _DURATION_PART.sub("", spelled):
            return sum(float(n) * _SECONDS[unit] for n, unit in _DURATION_PART.findall(spelled))
    raise ValueError(f"{text!r} is not a duration; write it as 500ms, 10s or 1m30s")


def parse_moment(text: str, now: float) -> float:
    """Return the time that `2026-01-31`, `2026-01-31 18:00Z` or an age such as `7d` names.

    With no zone, it is in UTC, as are all the times that sitecomb prints.
    """
    spelled = text.strip()
    with suppress(ValueError, OverflowError, OSError):
        if re.match(r"\d{4}-?\d\d-?\d\d(?![\dA-SU-Za-su-z.])", spelled):
            moment = datetime.fromisoformat(spelled.upper().removesuffix(" UTC"))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        # A bare number could be a year, days or seconds.
        if spelled[-1:].isalpha():
            return now - parse_duration(spelled)
    raise ValueError(f"{text!r} is not a date or an age; write 2026-01-31, 2026-01-31T18:00Z or 7d")


def parse_size(text: str) -> int:
    """Bytes in `10MB` (powers of 1000), `1GiB` (powers of 1024) or a bare number."""
    spelled = text.strip().lower()
    match = _SIZE.fullmatch(spelled) if len(spelled) <= _LONGEST else None
    if not match:
        raise ValueError(f"{text!r} is not a size; write it as 10MB, 1GiB or plain bytes")
    number, prefix, binary = match.groups()
    factor: int = (1024 if binary else 1000) ** ("kmgt".index(prefix) + 1 if prefix else 0)
    # A float would lose the last digits of a large number.
    whole, _, decimals = number.partition(".")
    scale: int = 10 ** len(decimals)
    return (2 * int(whole + decimals) * factor + scale) // (2 * scale)


def show_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"


def show_duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{rest} s"
    if minutes < 60:
        return f"{minutes} min {rest} s" if rest else f"{minutes} min"
    return f"{minutes // 60} h {minutes % 60} min"


def show_count(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("ch") else "s"
    return f"{count:,} {noun}{ending}"


def printable(text: str) -> str:
    """Text from a site, with whatever could drive a terminal shown as an escape."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in _JOINERS else c.encode("unicode_escape").decode() for c in text
    )


def readable(text: str) -> str:
    """As `printable`, less the invisible marks that typesetting leaves in running text."""
    return text if text.isprintable() else printable(text.translate(_TYPESETTING))
