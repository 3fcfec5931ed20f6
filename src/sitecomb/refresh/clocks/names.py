"""Reads the names of months, weekdays and units of time from Unicode's CLDR, as Babel ships it."""

import pickle
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

# Scripts that put no space between words, or between a word and its ending.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
# A leading zero stands alone, so that "01月" holds the name "1月".
TOKEN = re.compile(rf"[^\W\d_{UNSPACED}]+|[1-9]\d*|\w")
MINUTE, HOUR, DAY = 60, 3_600, 86_400

_UNITS = {"second": 1, "minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY}
_UNITS |= {"month": 2_629_746, "year": 31_556_952}
_MAIN_LANGUAGES = (
    *("en", "de", "fr", "es", "pt", "it", "nl", "pl", "cs", "sv", "ru", "uk", "el", "ro", "hu"),
    *("tr", "ar", "fa", "he", "hi", "id", "vi", "th", "ja", "ko", "zh", "zh_Hant"),
)
_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?![a-z])")


class Kind(Enum):
    MONTH = auto()  # the value is from 1
    WEEKDAY = auto()  # from 0, for Monday
    HALF_DAY = auto()  # 0 for AM, 1 for PM
    UNIT = auto()
    RELATIVE = auto()  # such as "yesterday", which is 1 unit ago
    BEFORE_AGE = auto()  # such as "vor"; 1 for the past, -1 for the future
    AFTER_AGE = auto()  # such as "ago"


class Meaning(NamedTuple):
    kind: Kind
    value: int = 0
    unit: int = 0  # in seconds
    language: str = ""  # for the parts of an age


# By its first token, each name with what it can mean.
Vocabulary = dict[str, dict[str, tuple[Meaning, ...]]]


def fold(text: str) -> str:
    """Return the text in lower case and with plain spaces, at the same length."""
    if not text.isascii():
        for odd, plain in ("İi", "\xa0 ", "\u202f ", "\u2009 ", "’'"):
            text = text.replace(odd, plain)
    return text.lower()


@lru_cache(64)
def vocabularies(language: str, with_main_languages: bool) -> tuple[Vocabulary, ...]:
    """Return the names in a page's language, and in either English or all the web's main ones."""
    usual = _MAIN_LANGUAGES if with_main_languages else ("en",)
    tag = _TAG.match(language.strip().lower())
    own = [tag[1], *([f"{tag[1]}_{tag[2].title()}"] if tag[2] else ())] if tag else []
    return _vocabulary(usual), *(_vocabulary((each,)) for each in own if each not in usual)


@cache
def _vocabulary(locales: tuple[str, ...]) -> Vocabulary:
    found: Vocabulary = {}
    for locale in locales:
        data = _load(locale)
        for name, meaning in (*_calendar_names(data), *_age_names(data, locale)):
            if first := TOKEN.match(name := fold(name).strip(" .")):
                names = found.setdefault(first[0], {})
                if meaning not in names.get(name, ()):
                    names[name] = (*names.get(name, ()), meaning)
    return found


def _load(locale: str) -> dict[str, Any]:
    """Read a locale's file. Babel's own loader would keep all of it in memory for good."""
    from babel import core, localedata

    try:
        with open(localedata.resolve_locale_filename(locale), "rb") as file:
            data: dict[str, Any] = pickle.load(file)
    except (OSError, ValueError):
        return {}
    if data.get("months"):
        return data
    parent = core.get_global("parent_exceptions").get(locale, "root")
    return {} if parent == "root" else _load(parent)


def _calendar_names(data: dict[str, Any]) -> Iterator[tuple[str, Meaning]]:
    tables = {"months": Kind.MONTH, "days": Kind.WEEKDAY, "day_periods": Kind.HALF_DAY}
    for table, kind in tables.items():
        for widths in data.get(table, {}).values():
            for names in (names for width, names in widths.items() if width != "narrow"):
                for key, name in names.items():
                    if kind is not Kind.HALF_DAY:
                        yield name, Meaning(kind, key)
                    elif key in ("am", "pm"):
                        yield name, Meaning(kind, key == "pm")


def _age_names(data: dict[str, Any], locale: str) -> Iterator[tuple[str, Meaning]]:
    fields, durations = data.get("date_fields", {}), data.get("unit_patterns", {})
    for tense, sign in ("past", 1), ("future", -1):
        # What the patterns of several units have in common is the word for "ago", or for "in".
        tables = (fields.get(unit, {}).get(tense, {}) for unit in ("minute", "hour", "day"))
        patterns = [pattern for table in tables for pattern in table.values()]
        before = _common_start([p.partition("{0}")[0] for p in patterns if "{0}" in p])
        after = _common_start([p.partition("{0}")[2][::-1] for p in patterns if "{0}" in p])[::-1]
        yield before, Meaning(Kind.BEFORE_AGE, sign, language=locale)
        yield after, Meaning(Kind.AFTER_AGE, sign, language=locale)
        for unit, seconds in _UNITS.items():
            for width in unit, f"{unit}-short", f"{unit}-narrow":
                for pattern in fields.get(width, {}).get(tense, {}).values():
                    name = pattern.partition("{0}")[2].removesuffix(after)
                    yield name, Meaning(Kind.UNIT, 0, seconds, locale)
    for unit, seconds in _UNITS.items():
        for forms in durations.get(f"duration-{unit}", {}).values():
            for pattern in (pattern for form, pattern in forms.items() if form != "per"):
                yield pattern.partition("{0}")[2], Meaning(Kind.UNIT, 0, seconds, locale)
        for offset, name in fields.get(unit, {}).get("relative", {}).items():
            if offset or seconds in (1, DAY):
                yield name, Meaning(Kind.RELATIVE, -offset, seconds, locale)


def _common_start(texts: list[str]) -> str:
    """Return the whole words with which all the texts start."""
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    start = "".join(column[0] for column in columns)
    return start if re.search(f"[{UNSPACED}]", start) else start[: start.rfind(" ") + 1]
