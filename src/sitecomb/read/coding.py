"""Undoing Content-Encoding, in bounded pieces."""

import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from isal import isal_zlib

from sitecomb.model import Capture, Head

PEEK = 2048
_PIECE = 1 << 20
GZIP = b"\x1f\x8b"
_AS_GZIP = zlib.MAX_WBITS | 16
_GZIP_NAMES = (".gz", ".tgz", ".svgz")
_GZIP_TYPES = ("application/gzip", "application/x-gzip")
_UNSUPPORTED = ("br", "zstd", "compress")
_DAMAGE: tuple[Any, ...] = (EOFError, isal_zlib.error, zlib.error)


class CodingError(Exception):
    pass


def declared(head: Head) -> str | None:
    """The compression that the headers name. Servers also put charsets and `none` there."""
    coding = head.get("content-encoding").lower().rpartition(",")[2].strip().removeprefix("x-")
    return coding if coding in ("gzip", "deflate", *_UNSUPPORTED) else None


def in_transit(capture: Capture, name: str) -> str | None:
    """The compression to undo: none when it is the file itself that is compressed."""
    coding = declared(capture.head) if capture.size else None
    if coding != "gzip":
        return coding
    with _open(capture.body) as stream:
        start = stream.read(_PIECE)
    if not start.startswith(GZIP):
        return None
    content_type = capture.head.get("content-type").lower()
    named_gzip = name.lower().endswith(_GZIP_NAMES) and not content_type.startswith("text/html")
    if named_gzip or content_type.startswith(_GZIP_TYPES):
        with suppress(zlib.error):
            packed_twice = zlib.decompressobj(_AS_GZIP).decompress(start, 2) == GZIP
            return coding if packed_twice else None
        return None
    return coding


def peek(start: bytes, head: Head, size: int = PEEK) -> bytes:
    """The first bytes of a body, as far as they can be decoded."""
    if declared(head):
        with suppress(zlib.error):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(start, size)
    return start[:size]


def pieces(body: bytes | str, coding: str | None) -> Iterator[bytes]:
    if coding in _UNSUPPORTED:
        raise CodingError(f"sent as Content-Encoding: {coding}, which was not asked for")
    with _open(body) as stream:
        try:
            if coding is None:
                yield from iter(lambda: stream.read(_PIECE), b"")
            elif coding == "gzip":
                yield from _gunzip(stream)
            else:
                start = stream.read(_PIECE)
                # Some servers leave out the zlib wrapper, whose two bytes check themselves.
                is_wrapped = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
                bits = zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS
                yield from _inflate(zlib.decompressobj(bits), start, stream)
        except _DAMAGE as error:
            raise CodingError(f"damaged {coding} data ({error})") from None


def _open(body: bytes | str) -> BinaryIO:
    return io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb")


def _gunzip(stream: BinaryIO) -> Iterator[bytes]:
    """Each member in turn. As in a browser, what a script prints after the last is passed over."""
    rest = stream.read(_PIECE)
    while rest.startswith(GZIP):
        inflater = isal_zlib.decompressobj(_AS_GZIP)
        yield from _inflate(inflater, rest, stream)
        rest = inflater.unused_data + stream.read(len(GZIP))


def _inflate(inflater: Any, packed: bytes, stream: BinaryIO) -> Iterator[bytes]:
    while True:
        piece = inflater.decompress(packed, _PIECE)
        yield piece
        if inflater.eof:
            return
        if not packed and not piece:
            raise EOFError("it ends early")
        packed = inflater.unconsumed_tail or stream.read(_PIECE)
