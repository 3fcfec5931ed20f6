"""Gives the names of months and days in the locale that a cell's format names, as `[$-407]` does.

The code is a language, in Windows's number or as a tag, with a calendar and a set of numerals.
"""

import locale
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_LOCALE = re.compile(r"\[\$[^-]*-(?:([0-9a-f]{1,8})|([a-z][a-z0-9-]*)(?:,([0-9a-f]{1,4}))?)\]")
_OTHER_SYSTEM = re.compile(r"\[(?:dbnum|natnum[1-9]|~(?!gregorian\])|hijri)")
_SYSTEM_FORMATS = {
    **dict.fromkeys(("[$-f800]", "[$-x-sysdate]"), "dddd, mmmm d, yyyy"),
    **dict.fromkeys(("[$-f400]", "[$-x-systime]"), "h:mm:ss AM/PM"),
}
_GREGORIAN, _IN_ENGLISH, _WESTERN = 1, 2, 1
_FIRST_GENITIVE = 0xF800  # from here on, a language's number asks for its months' genitives
# Python's table does not tell a language's scripts apart.
_SCRIPTS = {
    **dict.fromkeys((0x081A, 0x181A, 0x241A, 0x2C1A), "sr_Latn"),
    **dict.fromkeys((0x0C1A, 0x1C1A, 0x281A, 0x301A), "sr_Cyrl"),
    0x082C: "az_Cyrl",
    0x0843: "uz_Cyrl",
    0x201A: "bs_Cyrl",
}


class DateNames(NamedTuple):
    """The words in a date. Months start with January, and days with Monday."""

    months: Sequence[str]
    months_after_day: Sequence[str]  # which many languages inflect
    short_months: Sequence[str]
    days: Sequence[str]
    short_days: Sequence[str]
    halves: Sequence[str] = ("AM", "PM")
    separator: str = "/"


_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ENGLISH = DateNames(_MONTHS, _MONTHS, [m[:3] for m in _MONTHS], _DAYS, [d[:3] for d in _DAYS])


def system_format(code: str) -> str | None:
    """Return the format of the United States, if the code asks for that of the reader's system."""
    return next((us for mark, us in _SYSTEM_FORMATS.items() if mark in code.lower()), None)


def date_names(tokens: Iterable[str]) -> DateNames | None:
    """Return the names for a format, or None if its language, calendar or numerals are unknown."""
    names: DateNames | None = _ENGLISH
    for token in map(str.lower, tokens):
        if _OTHER_SYSTEM.match(token):
            return None
        if found := _LOCALE.fullmatch(token):
            systems, language = divmod(int(found[1] or "0", 16), 0x10000)
            numerals, calendar = divmod(int(found[3], 16) if found[3] else systems, 0x100)
            if numerals > _WESTERN or calendar > _IN_ENGLISH:
                return None
            if calendar <= _GREGORIAN and (found[2] or language):
                names = _names_in(found[2] or _tag(language))
    return names


def _tag(language: int) -> str:
    if language >= _FIRST_GENITIVE or language < 0x400:
        language = language & 0x3FF | 0x400
    return _SCRIPTS.get(language) or locale.windows_locale.get(language, "")


@lru_cache(maxsize=64)
def _names_in(tag: str) -> DateNames | None:
    parts = re.split("[-_]", tag.partition("-x-")[0])
    if parts[0] == "en":
        return _ENGLISH
    from babel import Locale, UnknownLocaleError

    for known in ("_".join(parts), parts[0]):
        try:
            found = Locale.parse(known)
        except (ValueError, UnknownLocaleError):
            continue
        months, days = found.months, found.days["format"]
        halves = found.day_periods["format"]["abbreviated"]
        alone = [months["stand-alone"]["wide"][n] for n in range(1, 13)]
        inflected = [months["format"]["wide"][n] for n in range(1, 13)]
        return DateNames(
            alone,
            # Catalan's come with a preposition, which a format writes itself.
            alone if " " in inflected[0] else inflected,
            # A format writes its own full stops.
            [months["stand-alone"]["abbreviated"][n].rstrip(".") for n in range(1, 13)],
            [days["wide"][n] for n in range(7)],
            [days["abbreviated"][n].rstrip(".") for n in range(7)],
            (halves.get("am", "AM"), halves.get("pm", "PM")),
            "." if "." in found.date_formats["short"].pattern else "/",
        )
    return None
