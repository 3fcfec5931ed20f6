"""A response's head as it is stored: agreeing with the stored body, and without its secrets."""

import re
from http import HTTPStatus

from sitecomb.model import REDACTED

_SECRET = frozenset(
    (b"set-cookie", b"set-cookie2", b"cookie", b"authorization", b"proxy-authorization")
) | {b"authentication-info", b"proxy-authentication-info"}
_FOLD = re.compile(rb"\r?\n[ \t]+")
_USER_IN_URL = re.compile(rb"^(\s*(?:\w+:)?//)[^/?#]*@")
_PHRASES = {status.value: status.phrase.encode() for status in HTTPStatus}
# Common Crawl's mark for a header that no longer describes the stored body.
_SET_ASIDE = b"X-Crawler-"


def protocol(head: bytes) -> str | None:
    """Its name in ALPN, if the stored status line does not give it."""
    return None if head.startswith(b"HTTP/1") else f"h{head[5:6].decode('latin-1')}"


def stored_head(head: bytes, status: int, size: int) -> bytes:
    """For a body of that size, whose chunks have been joined and whose coding is left on."""
    first, *fields = _FOLD.sub(b" ", head).splitlines()
    if protocol(head) or len(first.split()) < 3:
        # Many readers know only HTTP/1, and some insist on a phrase.
        first = b"HTTP/1.1 %d %b" % (status, _PHRASES.get(status, b"Unknown"))
    lines, length, has_length = [first], b"%d" % size, False
    for line in fields:
        if not line:
            break
        name, _, value = line.partition(b":")
        known_as = name.rstrip().lower()
        if known_as in _SECRET:
            line = name + b": " + REDACTED
        elif known_as == b"content-length" and value.strip() == length and not has_length:
            has_length = True
        elif known_as in (b"content-length", b"transfer-encoding"):
            line = _SET_ASIDE + line
        elif known_as == b"location":
            line = name + b":" + _USER_IN_URL.sub(rb"\1", value)
        lines.append(line)
    if not has_length:
        lines.append(b"Content-Length: " + length)
    return b"\r\n".join(lines) + b"\r\n\r\n"
