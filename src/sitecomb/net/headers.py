"""Reading the response headers that have a grammar of their own."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import collapse_rfc2231_value, parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from sitecomb.common import urls
from sitecomb.common.model import Head
from sitecomb.common.patterns import lazy_regex

_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_STRAY_BYTES_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
# `fromtimestamp` fails on Windows for dates that servers do send.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PARAMETER = lazy_regex(r"""(?:[^;"]|"(?:[^"\\]|\\.?)*+"?)++""")
# The mail parser takes quadratic time over quoted semicolons, so they pass as a noncharacter.
_SEMICOLON = "\uffff"
_REFRESH = lazy_regex(
    r"""\s*[\d.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*=\s*)?+(?:"([^"]*)|'([^']*)|(.*))""", re.I
)
_LINK = lazy_regex(r"""<([^<>]*+)>((?:[^,"\n]|"(?:[^"\\]|\\.)*+"?)*+)""")
_PREFIXES = ("ratelimit-", "x-ratelimit-", "x-rate-limit-")
NAMES = ("ratelimit", *(prefix + "remaining" for prefix in _PREFIXES))
_QUOTED = lazy_regex(r'"(?:[^"\\]|\\.)*+"')
_COUNT = lazy_regex(r"\d{1,15}(?:\.\d{1,9})?", re.ASCII)
_LONGEST = 2_000
# A larger number of seconds is a Unix time, and one a thousand times that is in milliseconds.
_UNIX_TIMES = 1e9


@lru_cache(maxsize=256)
def timestamp(date: str) -> float | None:
    """Any of HTTP's three date forms, all of which are UTC."""
    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=256)
def iso_date(date: str) -> str | None:
    seconds = timestamp(date)
    if seconds is None or seconds < 0:
        return None
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def retry_after(head: Head, now: float) -> float | None:
    """Seconds to wait. A date is measured against the server's clock where it gives one."""
    value = head.get("retry-after")
    if re.fullmatch(r"\d+(\.\d+)?", value, re.ASCII):
        return min(float(value), 1e9)
    until = timestamp(value)
    return None if until is None else max(0.0, until - (timestamp(head.get("date")) or now))


def location(head: Head, url: str, file_servers: Collection[str] = ()) -> str | None:
    """The target as given, with raw bytes percent-encoded once.

    From a web site, it is on a file server only if that is one of these origins.
    """
    given = head.get("location")
    if (target := _target(given, url)) or not file_servers:
        return target
    target = urls.on_file_server(quote(given.encode("latin-1"), safe=_ASCII))
    return target if target and urls.origin(target) in file_servers else None


def refresh(head: Head, url: str) -> str | None:
    """Return where the Refresh header leads, by the grammar that it shares with the meta tag."""
    found = _REFRESH.match(head.get("refresh"))
    target = _target("".join(found.groups("")), url) if found else None
    return target and target.partition("#")[0]


def next_page(head: Head, url: str) -> str | None:
    """Return where a Link header (RFC 8288) says that the answer goes on."""
    for given, rest in _LINK.findall(head.fields.get("link", "")):
        parameters: dict[str, str] = {}
        for each in _PARAMETER.findall(rest):
            name, _, value = each.lower().partition("=")
            parameters.setdefault(name.strip(), value.strip(' \t"'))
        # With an anchor, the link is about something else.
        if "next" in parameters.get("rel", "").split() and not parameters.get("anchor"):
            return _target(given.partition("#")[0], url)
    return None


def _target(given: str, url: str) -> str | None:
    return urls.resolve(url, quote(given.encode("latin-1"), safe=_ASCII)) if given else None


def file_name(head: Head) -> str | None:
    """The base name that Content-Disposition suggests, `filename*` first."""
    value = head.get("content-disposition")
    if not value:
        return None
    from email.message import Message

    message = Message()
    # The standard says Latin-1 and most servers send UTF-8.
    spelled = value.encode("latin-1").decode("utf-8", "surrogateescape")
    given = _PARAMETER.findall(spelled.translate(_STRAY_BYTES_AS_LATIN_1))
    message["content-disposition"] = "attachment;" + ";".join(
        part.replace(";", _SEMICOLON) for part in given if "filename" in part.lower()
    )
    try:
        parameters = message.get_params([], header="content-disposition")
    except (TypeError, ValueError):
        return None
    names = [name for key, name in parameters if key.lower() == "filename"]
    if len({isinstance(name, tuple) for name in names}) < len(set(names)):
        # Two names in one form make the header invalid.
        return None
    for masked in sorted(names, key=lambda name: not isinstance(name, tuple)):
        name = _unmasked(masked)
        # The server names the charset, and not every codec gives text that can be written.
        with suppress(ValueError):
            base = re.split(r"[/\\]", collapse_rfc2231_value(name).encode().decode())[-1].strip()
            if base.strip("."):
                return base
    return None


def _unmasked(name: str | tuple[str, str, str]) -> str | tuple[str, str, str]:
    if isinstance(name, tuple):
        return name[0], name[1], name[2].replace(_SEMICOLON, ";")
    return name.replace(_SEMICOLON, ";")


def strong_validator(head: Head) -> str | None:
    """What may be sent as If-Range: only a strong one proves two parts are of the same bytes."""
    if etag := head.get("etag"):
        return None if etag.startswith("W/") else etag
    modified, date = timestamp(head.get("last-modified")), timestamp(head.get("date"))
    return head.get("last-modified") if modified and date and date - modified >= 1 else None


def content_range(head: Head) -> tuple[int, int, int | None] | None:
    """First byte, last byte and total, if the header is valid."""
    match = re.fullmatch(
        r"bytes (\d{1,18})-(\d{1,18})/(\d{1,18}|\*)", head.get("content-range"), re.ASCII | re.I
    )
    if not match:
        return None
    first, last, total = int(match[1]), int(match[2]), None if match[3] == "*" else int(match[3])
    return (first, last, total) if first <= last and (total is None or last < total) else None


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
