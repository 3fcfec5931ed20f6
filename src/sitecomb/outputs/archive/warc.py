"""Writes WARC 1.1 records, each a gzip member of its own."""

import hashlib
import itertools
import os
import re
import string
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from http import HTTPStatus

from isal import isal_zlib

from sitecomb.common.model import REDACTED
from sitecomb.net import coding

_SECRET = frozenset(
    (b"set-cookie", b"set-cookie2", b"cookie", b"authorization", b"proxy-authorization")
) | {b"authentication-info", b"proxy-authentication-info"}
_FOLD = re.compile(rb"\r?\n[ \t]+")
_USER_IN_URL = re.compile(rb"^(\s*(?:\w+:)?//)[^/?#]*@")
_PHRASES = {status.value: status.phrase.encode() for status in HTTPStatus}
# Common Crawl's mark for a header that no longer describes the stored body.
_SET_ASIDE = b"X-Crawler-"


Fields = dict[str, str | None]  # a field with no value is left out

_AS_GZIP = isal_zlib.MAX_WBITS | 16
_LEVEL = 2
_END = b"\r\n\r\n"
# `base64.b32encode` would take longer to spell a digest than a page takes to hash.
_BASE32_PAIRS = list(map("".join, itertools.product(string.ascii_uppercase + "234567", repeat=2)))


def new_id() -> str:
    """Return a version 4 UUID. The `uuid` module takes four times as long to spell one."""
    h = os.urandom(16).hex()
    return (
        f"<urn:uuid:{h[:8]}-{h[8:12]}-4{h[13:16]}-{'89ab'[int(h[16], 16) & 3]}{h[17:20]}-{h[20:]}>"
    )


@lru_cache(maxsize=1)
def date(seconds: float) -> str:
    whole, micro = divmod(int(seconds * 1e6), 1_000_000)
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(whole))}.{micro:06}Z"


def digest(*parts: bytes | str) -> str:
    """Return the digest of these parts together. A string is the path of a large one."""
    sha1 = hashlib.sha1(usedforsecurity=False)
    for piece in _pieces(parts):
        sha1.update(piece)
    bits = int.from_bytes(sha1.digest())
    return "sha1:" + "".join([_BASE32_PAIRS[bits >> shift & 1023] for shift in range(150, -1, -10)])


def record(fields: Fields, block: bytes) -> bytes:
    return isal_zlib.compress(_header(fields, len(block)) + block + _END, _LEVEL, _AS_GZIP)


def large_record(fields: Fields, start: bytes, path: str) -> Iterator[bytes]:
    """Yield a record whose block is `start` and then a file, in pieces."""
    packer = isal_zlib.compressobj(_LEVEL, wbits=_AS_GZIP)
    header = _header(fields, len(start) + os.path.getsize(path))
    yield from map(packer.compress, _pieces([header, start, path, _END]))
    yield packer.flush()


def _header(fields: Fields, length: int) -> bytes:
    lines = "".join([f"{name}: {value}\r\n" for name, value in fields.items() if value])
    return f"WARC/1.1\r\n{lines}Content-Length: {length}\r\n\r\n".encode()


def _pieces(parts: Iterable[bytes | str]) -> Iterator[bytes]:
    for part in parts:
        if isinstance(part, bytes):
            yield part
        else:
            yield from coding.pieces(part, None)


def protocol(head: bytes) -> str | None:
    """Return the protocol's name in ALPN, if the stored status line does not give it."""
    return None if head.startswith(b"HTTP/1") else f"h{head[5:6].decode('latin-1')}"


def stored_head(head: bytes, status: int, size: int) -> bytes:
    """Return the head to store with a body of that size, unchunked and still in its coding."""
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
