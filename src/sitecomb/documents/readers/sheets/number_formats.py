"""Shows a number as Excel does under a format such as `#,##0.00` or `dd/mm/yyyy`.

What a file leaves to the reader's locale is shown as in the United States. A date that cannot be
shown as its format asks, such as one in another calendar, is given as in ISO 8601.
"""

import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise
from math import isfinite

from sitecomb.documents.readers.sheets.locales import DateNames, date_names, system_format

# Takes a cell's number, and returns it as shown and by value.
Formatter = Callable[[float], tuple[str, str]]

_ACCOUNTS = '_({0}* #,##0{1}_);_({0}* (#,##0{1});_({0}* "-"_)'
BUILT_IN = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
    12: "# ?/?", 13: "# ??/??", 14: "m/d/yyyy", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy",
    18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "m/d/yyyy h:mm",
    45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
    **dict.fromkeys((5, 6), "$#,##0;($#,##0)"), **dict.fromkeys((7, 8), "$#,##0.00;($#,##0.00)"),
    **dict.fromkeys((37, 38), "#,##0;(#,##0)"), **dict.fromkeys((39, 40), "#,##0.00;(#,##0.00)"),
    41: _ACCOUNTS.format("", ""), 42: _ACCOUNTS.format("$", ""),
    43: _ACCOUNTS.format("", ".00"), 44: _ACCOUNTS.format("$", ".00"),
    # These are dates in the locales of East Asia.
    **dict.fromkeys((*range(27, 32), *range(34, 37), *range(50, 59)), "yyyy/m/d"),
    **dict.fromkeys((32, 33), "h:mm:ss"),
    # These are dates and times in Thai, whose years are Buddhist.
    **dict.fromkeys((*range(71, 79), 80, 81), "d/m/bbbb"),
}  # fmt: skip

_LONGEST_CODE = 255  # as in Excel
_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.I | re.DOTALL
)
_DATE_PART = re.compile(r"[ymdhs]+|\[(h+|m+|s+)\]|am/pm|a/p", re.IGNORECASE)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq,
    ">": operator.gt, ">=": operator.ge, "<>": operator.ne,
}  # fmt: skip
_USUAL = re.compile(r"[^0#?.,%/E]*(#,##0|0)((?:\.0+)?)[^0#?.,%/E]*")
_DIGITS = ("0", "#", "?")
# Letters for an era, a year in it, a quarter and the like, or for the parts of a date in Thai.
_UNKNOWN_PART = re.compile(r"(?![tz])[a-z\u0e01-\u0e2e]|\u4e0a", re.IGNORECASE)
_ONLY_UNKNOWN_PARTS = re.compile(r"[geab]|[\u0e27\u0e14\u0e1b]", re.IGNORECASE)
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_LAST_DAY = 2_957_003  # in the year 9999, from either start
_EXACT = Context(prec=2_000, rounding=ROUND_HALF_UP)


def general(number: float) -> str:
    """Return a number with the 15 digits that a sheet keeps."""
    written = f"{number:.15g}"
    if "e" in written and 1e-20 < abs(number) < 1e21:
        return f"{Decimal(written):f}"
    return written


def days_of(written: str, counts_from_1904: bool) -> float:
    """Return the number that stands for a date in ISO 8601."""
    start = datetime(1904, 1, 1) if counts_from_1904 else datetime(1899, 12, 30)
    return (datetime.fromisoformat(written).replace(tzinfo=None) - start) / timedelta(days=1)


def as_it_is(number: float) -> tuple[str, str]:
    """Format a number that has no format."""
    written = general(number)
    return written, written


@lru_cache(maxsize=256)
def formatter(code: str, counts_from_1904: bool = False) -> Formatter:
    """Return the function that applies a format."""
    if code.lower() in ("", "general", "@") or len(code) > _LONGEST_CODE:
        return as_it_is
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(system_format(code) or code):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    sections = [_Section(tokens, counts_from_1904) for tokens in parts[:3]]
    # Columns of dates and prices repeat their values.
    return lru_cache(maxsize=1024)(partial(_formatted, sections))


def _formatted(sections: list["_Section"], number: float) -> tuple[str, str]:
    if not isfinite(number):
        return as_it_is(number)
    if any(section.condition for section in sections):
        chosen = next((section for section in sections if section.admits(number)), None)
        return chosen.show(number) if chosen else as_it_is(number)
    if number < 0 and len(sections) > 1:
        return sections[1].show(number, has_sign=False)
    return sections[2 if number == 0 and len(sections) > 2 else 0].show(number)


class _Section:
    """The part of a format that is for positive numbers, for negative ones, or for zero."""

    def __init__(self, tokens: list[str], counts_from_1904: bool) -> None:
        self.condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        self._from_1904 = counts_from_1904
        self._is_date = any(map(_DATE_PART.fullmatch, tokens)) or (
            any(map(_ONLY_UNKNOWN_PARTS.fullmatch, tokens))
            and not any(token.lower() in (*_DIGITS, "general", "@") for token in tokens)
        )
        is_known = self._is_date and not any(
            _UNKNOWN_PART.match(token) and not _DATE_PART.fullmatch(token) for token in tokens
        )
        self._names = date_names(tokens) if is_known else None
        self._tokens = _with_minutes(tokens) if self._is_date else tokens
        self._number = _usual_number(tokens) or partial(_number, tokens)

    def admits(self, number: float) -> bool:
        found = self.condition
        return not found or bool(_COMPARISONS[found[1]](number, float(found[2])))

    def show(self, number: float, *, has_sign: bool = True) -> tuple[str, str]:
        if self._is_date:
            if not 0 <= number < _LAST_DAY:
                return as_it_is(number)
            shown, value = _date(self._tokens, number, self._from_1904, self._names)
            return " ".join(shown.split()), value
        shown = " ".join(self._number(Decimal(f"{abs(number):.15g}")).split())
        is_negative = has_sign and number < 0 and re.search("[1-9]", shown)
        return "-" + shown if is_negative else shown, general(number)


@lru_cache(maxsize=1024)
def _literal(token: str) -> str:
    match token[0]:
        case '"':
            return token.strip('"')
        case "\\":
            return token[1:]
        case "_" | "*":  # these only make room
            return ""
        case "[":  # a colour, a condition, or a currency with its locale
            return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    return token


def _usual_number(tokens: list[str]) -> Callable[[Decimal], str] | None:
    """Return a quicker `_number`, if the format is one of those that Python's own can express."""
    shape = "".join(t if len(t) == 1 else "E" if t[0] in "eE" else " " for t in tokens)
    if not (found := _USUAL.fullmatch(shape)):
        return None
    before = "".join(map(_literal, tokens[: found.start(1)]))
    after = "".join(map(_literal, tokens[found.end(2) :]))
    unit = Decimal(1).scaleb(-found[2].count("0"))
    layout = ",f" if "," in found[1] else "f"
    return lambda number: before + format(_EXACT.quantize(number, unit), layout) + after


def _number(tokens: list[str], number: Decimal) -> str:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        is_number = ("general", "@")
        return "".join(
            general(float(number)) if t.lower() in is_number else _literal(t) for t in tokens
        )
    if (
        "/" in tokens[places[0] :]
        and tokens[(slash := tokens.index("/", places[0])) - 1] in _DIGITS
    ):
        return _fraction(tokens[:slash], tokens[slash + 1 :], number)
    if mark := next((token for token in tokens if token.lower() in ("e+", "e-")), None):
        at = tokens.index(mark)
        return _scientific(tokens[:at], mark, tokens[at + 1 :], number)
    # A comma between digits groups them, and each one after them stands for a thousand.
    point = tokens.index(".") if "." in tokens else len(tokens)
    is_grouped = "," in tokens[places[0] : min(places[-1], point)]
    end = places[-1] + 1
    while tokens[end : end + 1] == [","]:
        end += 1
    scale = 2 * tokens.count("%") - 3 * (end - places[-1] - 1)
    before = [t for i, t in enumerate(tokens[:point]) if t != "," or not places[0] < i < end]
    after = [t for i, t in enumerate(tokens) if i > point and (t != "," or i >= end)]
    decimals = sum(token in _DIGITS for token in after)
    whole, _, fraction = f"{_rounded(number.scaleb(scale), decimals):f}".partition(".")
    shown = _whole_part(before, whole.lstrip("0"), is_grouped)
    return f"{shown}.{_decimal_part(after, fraction)}" if point < len(tokens) else shown


def _rounded(number: Decimal, decimals: int) -> Decimal:
    return _EXACT.quantize(number, Decimal(1).scaleb(-decimals))


def _whole_part(tokens: list[str], digits: str, is_grouped: bool = False) -> str:
    """Fill the places from the right. The first takes all the digits that are left."""
    places = [token for token in tokens if token in _DIGITS]
    digits = digits.zfill(len(places) - places.index("0") if "0" in places else 0)
    left = len(places)
    if is_grouped:
        digits, left = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits), 1
    pieces = []
    for token in reversed(tokens):
        if token in _DIGITS:
            left -= 1
            cut = len(digits) - 1 if left > 0 else 0
            pieces.append(digits[cut:])
            digits = digits[:cut]
        else:
            pieces.append(_literal(token))
    return "".join(reversed(pieces)) + digits


def _decimal_part(tokens: list[str], digits: str) -> str:
    places = "".join(token for token in tokens if token in _DIGITS)
    shown = iter(digits.rstrip("0").ljust(places.rfind("0") + 1, "0"))
    return "".join(next(shown, "") if token in _DIGITS else _literal(token) for token in tokens)


def _scientific(before: list[str], mark: str, after: list[str], number: Decimal) -> str:
    point = before.index(".") if "." in before else len(before)
    step = max(sum(token in _DIGITS for token in before[:point]), 1)
    decimals = sum(token in _DIGITS for token in before[point:])
    exponent = number.adjusted() // step * step if number else 0
    if _rounded(number.scaleb(-exponent), decimals) >= 10**step:
        exponent += step
    sign = "-" if exponent < 0 else mark[1].strip("-")
    digits = _whole_part(after, str(abs(exponent)))
    return _number(before, number.scaleb(-exponent)) + mark[0] + sign + digits


def _fraction(before: list[str], after: list[str], number: Decimal) -> str:
    start = len(before)
    while start and before[start - 1] in _DIGITS:
        start -= 1
    end = next((i for i, t in enumerate(after) if t not in _DIGITS and not t.isdigit()), len(after))
    written, rest = "".join(after[:end]), "".join(map(_literal, after[end:]))
    if not (under := int(written) if written.isdecimal() else 0):
        under = Fraction(number).limit_denominator(10 ** max(end, 1) - 1).denominator
    over = int(_rounded(number * under, 0))
    has_whole_part = any(token in _DIGITS for token in before[:start])
    whole, over = divmod(over, under) if has_whole_part else (0, over)
    shown = _whole_part(
        before[:start], str(whole) if whole or (has_whole_part and not over) else ""
    )
    return shown + (f"{over}/{under}" if over or not has_whole_part else "") + rest


def _with_minutes(tokens: list[str]) -> list[str]:
    """Put the parts of a date in lower case, with `M` for each `m` that means minutes."""
    tokens = [token.lower() if _DATE_PART.fullmatch(token) else token for token in tokens]
    parts = [index for index, token in enumerate(tokens) if _DATE_PART.fullmatch(token)]
    units = ["", *(tokens[index].lstrip("[")[0] for index in parts), ""]
    for index, earlier, later in zip(parts, units, units[2:], strict=False):
        if tokens[index] in ("m", "mm") and (earlier == "h" or later == "s"):
            tokens[index] = tokens[index].upper()
    return tokens


def _date(
    tokens: list[str], days: float, counts_from_1904: bool, names: DateNames | None
) -> tuple[str, str]:
    """Return a date or time as shown, and as in ISO 8601. Without names, both are the latter."""
    decimals = min(tokens.count("0"), 3)
    seconds, fraction = divmod(round(days * 86_400 * 10**decimals), 10**decimals)
    # Excel takes 1900 for a leap year.
    start = datetime(1904, 1, 1) if counts_from_1904 else datetime(1899, 12, 30 + (days < 60))
    moment = start + timedelta(seconds=seconds)
    day, _, time = moment.isoformat().partition("T")
    value = time if days < 1 else f"{day} {time}".removesuffix(" 00:00:00")
    if names is None:
        return value, value
    has_halves = "am/pm" in tokens or "a/p" in tokens
    hour = (moment.hour % 12 or 12) if has_halves else moment.hour
    numbers = {
        "m": moment.month,
        "d": moment.day,
        "h": hour,
        "M": moment.minute,
        "s": moment.second,
    }
    digits = iter(f"{fraction:0{decimals}}")
    pieces = []
    is_span = False
    for token, following in pairwise([*tokens, " "]):
        unit, length = token[0], len(token)
        if token in ("am/pm", "a/p"):
            pieces.append((names.halves if token == "am/pm" else "AP")[moment.hour >= 12])
        elif unit == "[" and _DATE_PART.fullmatch(token):
            pieces.append(f"{seconds // _SECONDS[token[1]]:0{length - 2}}")
            is_span = True
        elif unit == "y":
            pieces.append(str(moment.year)[0 if length > 2 else 2 :])
        elif unit == "d" and length > 2:
            pieces.append((names.short_days if length == 3 else names.days)[moment.weekday()])
        elif unit == "m" and length > 2:
            # A Finnish format writes the month's ending itself.
            has_ending = _literal(following)[:1].isalpha()
            is_inflected = ("d" in tokens or "dd" in tokens) and not has_ending
            months = names.months_after_day if is_inflected else names.months
            name = (names.short_months if length == 3 else months)[moment.month - 1]
            pieces.append(name[:1] if length == 5 else name)
        elif token == "/" and _literal(following).startswith(" "):
            # German Excel stores "d. mmmm" as "d/ mmmm", with the sign for any date's separator.
            pieces.append(names.separator)
        elif unit in numbers:
            pieces.append(f"{numbers[unit]:0{min(length, 2)}}")
        else:
            pieces.append(next(digits, "") if token == "0" else _literal(token))
    return "".join(pieces), general(days) if is_span else value
