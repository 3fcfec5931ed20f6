"""Reading the response headers that have a grammar of their own."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.message import Message
from email.utils import collapse_rfc2231_value, parsedate_to_datetime
from functools import lru_cache
from urllib.parse import quote

from sitecomb import urls
from sitecomb.model import Head

_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_STRAY_BYTES_AS_LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
# `fromtimestamp` fails on Windows for dates that servers do send.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# The parser takes quadratic time, and no honest name is near this long.
_LONGEST_DISPOSITION = 4_000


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


def location(head: Head, url: str) -> str | None:
    """The target as given, with raw bytes percent-encoded once."""
    given = head.get("location")
    return urls.resolve(url, quote(given.encode("latin-1"), safe=_ASCII)) if given else None


def file_name(head: Head) -> str | None:
    """The base name that Content-Disposition suggests, `filename*` first."""
    value = head.get("content-disposition")
    if not value or len(value) > _LONGEST_DISPOSITION:
        return None
    message = Message()
    # The standard says Latin-1 and most servers send UTF-8.
    spelled = value.encode("latin-1").decode("utf-8", "surrogateescape")
    message["content-disposition"] = spelled.translate(_STRAY_BYTES_AS_LATIN_1)
    try:
        parameters = message.get_params([], header="content-disposition")
    except (TypeError, ValueError):
        return None
    names = [name for key, name in parameters if key.lower() == "filename"]
    if len({isinstance(name, tuple) for name in names}) < len(set(names)):
        # Two names in one form make the header invalid.
        return None
    for name in sorted(names, key=lambda name: not isinstance(name, tuple)):
        # The server names the charset, and not every codec gives text that can be written.
        with suppress(ValueError):
            base = re.split(r"[/\\]", collapse_rfc2231_value(name).encode().decode())[-1].strip()
            if base.strip("."):
                return base
    return None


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
