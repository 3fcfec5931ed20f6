"""What a server says is left of its quota: the IETF's RateLimit header, and its forerunners."""

import re
from typing import NamedTuple

from sitecomb.model import Head
from sitecomb.read.headers import timestamp

_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
NAMES = ("ratelimit", *(prefix + "remaining" for prefix in _PREFIXES))
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')
_COUNT = re.compile(r"\d{1,15}(?:\.\d{1,9})?", re.ASCII)
_LONGEST = 2_000
# A larger number of seconds is a Unix time, and one a thousand times that is in milliseconds.
_UNIX_TIMES = 1e9


class Quota(NamedTuple):
    remaining: int
    seconds: float | None  # until there is more
    is_unit_known: bool = True  # some servers' X-RateLimit-Reset counts milliseconds


def quota(head: Head, now: float) -> Quota | None:
    """The tightest that the headers state."""
    if _number(head.get("age")):
        # What comes from a cache describes the quota of whoever filled it.
        return None
    found = _in_one_header(head.fields.get("ratelimit", "")) or _in_two_headers(head, now)
    return min(found, key=lambda each: (each.remaining, -(each.seconds or 0)), default=None)


def _in_one_header(value: str) -> list[Quota]:
    """`"burst";r=50;t=30, "daily";r=900`, or the older `limit=100, remaining=50, reset=5`."""
    if len(value) > _LONGEST:
        return []
    bare = _QUOTED.sub("", value)
    policies = [_pairs(item.split(";")[1:]) for item in re.split(r"[,\n]", bare)]
    older = _pairs(re.split(r"[,\n]", bare))
    stated = [(policy.get("r"), policy.get("t")) for policy in policies]
    stated.append((older.get("remaining"), older.get("reset")))
    return [Quota(int(left), seconds) for left, seconds in stated if left is not None]


def _in_two_headers(head: Head, now: float) -> list[Quota]:
    return [
        Quota(int(left), *_reset(head.get(prefix + "reset"), timestamp(head.get("date")) or now))
        for prefix in _PREFIXES
        if (left := _number(head.get(prefix + "remaining"))) is not None
    ]


def _reset(value: str, now: float) -> tuple[float | None, bool]:
    number = _number(value)
    if number is not None and number < _UNIX_TIMES:
        return number, False
    if number is None:
        moment = timestamp(value)
    else:
        moment = number if number < 1_000 * _UNIX_TIMES else number / 1_000
    return (None if moment is None else max(0.0, moment - now)), True


def _pairs(parts: list[str]) -> dict[str, float | None]:
    return {key.strip(): _number(value) for key, _, value in (p.partition("=") for p in parts)}


def _number(text: str) -> float | None:
    return float(text) if _COUNT.fullmatch(text.strip(" \t")) else None
