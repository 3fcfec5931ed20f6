"""Finds what differs in a page's text each time that it is served: clocks and tokens.

Missing an edit is worse than reporting a clock, so the rules are narrow. A time of day or a date
alone, as in a timetable, is never taken for a clock, nor a product code for a token.
"""

import re

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|"
    rf"(?:{_DAY}[ -]{_MONTH}|{_MONTH} {_DAY})(?:,?[ -]\d{{4}})?)"
)
_ZONE = r"(?: ?[ap]\.?m\.?)?(?:z| ?[+-]\d\d:?\d\d| (?-i:[A-Z]{3,4}))?(?: \d{4}\b)?"
_MINUTE, _SECOND = rf"\d\d?:\d\d{_ZONE}", rf"\d\d?:\d\d:\d\d(?:[.,]\d{{1,9}})?{_ZONE}"
_TIME = f"(?:{_SECOND}|{_MINUTE})"
_AT = "(?:t|,? (?:at |- )?)"
_MOMENT = f"{_DATE}(?:{_AT}{_TIME})?|{_TIME}(?:,? (?:on )?{_DATE})?"
_DURATION = r"\d{1,9}(?:[.,]\d{1,20})? ?(?:[mµ]?s|(?:milli|micro)?sec(?:ond)?s?)\b"
_VOLATILE = re.compile(
    "|".join(
        (
            # What the page says of its own making.
            r"\b(?:generated|rendered|served|cached|retrieved|printed|loaded|updated|refreshed|"
            r"(?:current|server|local) time|time now|time is|it is now|today is|time ?stamp)"
            rf"(?: (?:on|at|in|is|now))?:? (?:{_MOMENT}|{_DURATION}|1\d{{9}}[\d.]{{0,10}})",
            rf"\b(?:{_DATE}{_AT}{_SECOND}|{_SECOND},? {_DATE})",
            r"\b(?:\d{1,4}|an?) (?:second|sec|minute|min|hour|day|week|month|year)s? ago\b",
            r"\b(?:token|csrf|nonce|(?:session|request|trace|ray)[ _-]?id)[:=]? ?"
            r"(?=[\w+/=-]{0,200}\d)[\w+/=-]{6,200}",
        )
    ),
    re.IGNORECASE,
)
_RUN = re.compile(r"(?<![A-Za-z0-9_-])[A-Za-z0-9_-]{16,}+")
_SWITCH = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")
_NAMES_A_DIGEST = re.compile(r"sha-?\d|md5|checksum|digest|fingerprint|commit", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-f-]+", re.IGNORECASE)
_DIGIT = re.compile(r"\d|ago")
_MARK = "\N{OBJECT REPLACEMENT CHARACTER}"


def masked(line: str) -> str:
    """Return the line with one space between its words, and a mark for each clock and token."""
    line = " ".join(line.split())
    if not _DIGIT.search(line):
        return line
    line = _VOLATILE.sub(_MARK, line)
    return line if _NAMES_A_DIGEST.search(line) else _RUN.sub(_unless_a_name, line)


def _unless_a_name(run: re.Match[str]) -> str:
    """Mask a run that looks random. A name such as `report-2024-q3-final` does not."""
    word = run[0]
    parts = [word] if _HEX.fullmatch(word) else re.split("[_-]", word)
    is_random = any(len(part) >= 12 and len(_SWITCH.findall(part)) >= 2 for part in parts)
    return _MARK if is_random else word
