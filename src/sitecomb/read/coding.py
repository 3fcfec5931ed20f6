"""Undoing Content-Encoding, in bounded pieces."""

import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from isal import igzip, isal_zlib

from sitecomb.model import Capture, Head

PEEK = 2048
_PIECE = 1 << 20
_GZIP = b"\x1f\x8b"
_GZIP_NAMES = (".gz", ".tgz", ".svgz")
_GZIP_TYPES = ("application/gzip", "application/x-gzip")
_UNSUPPORTED = ("br", "zstd", "compress")
_DAMAGE: tuple[Any, ...] = (EOFError, igzip.BadGzipFile, isal_zlib.error, zlib.error)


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
        if stream.read(2) != _GZIP:
            return None
    content_type = capture.head.get("content-type").lower()
    named_gzip = name.lower().endswith(_GZIP_NAMES) and not content_type.startswith("text/html")
    if named_gzip or content_type.startswith(_GZIP_TYPES):
        packed_twice = next(pieces(capture.body, coding), b"").startswith(_GZIP)
        return coding if packed_twice else None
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
            if coding == "deflate":
                yield from _inflate(stream)
            else:
                reader = igzip.open(stream) if coding else stream  # type: ignore[no-untyped-call]
                yield from iter(lambda: reader.read(_PIECE), b"")
        except _DAMAGE as error:
            raise CodingError(f"damaged {coding} data ({error})") from None


def _open(body: bytes | str) -> BinaryIO:
    return io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb")


def _inflate(stream: BinaryIO) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(_PIECE)
        piece = inflater.decompress(packed, _PIECE)
        if not packed and not piece:
            raise EOFError("it ends early")
        yield piece
