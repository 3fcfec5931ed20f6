"""Undoing Content-Encoding, in bounded pieces.

A coding is written as the header writes it: the names of its layers, innermost first.
"""

import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from isal import isal_zlib

from sitecomb.common import limits
from sitecomb.common.model import Capture, Head

PEEK = 2048
# Zstandard gives nothing until it has a whole block, of up to 128 KiB.
_LONG_PEEK = 140_000
_PIECE = 1 << 16
_PLAIN_PIECE = 1 << 20
_MOST_LAYERS = 5
_GZIP = re.compile(rb"\x1f\x8b")
# A frame of data, or one that is to be skipped.
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")
_LONGEST_SIGNATURE = 4
_DAMAGE: tuple[Any, ...] = (EOFError, ValueError, isal_zlib.error, zlib.error)

_Pieces = Iterator[bytes]


class CodingError(Exception):
    pass


def declared(head: Head) -> str | None:
    """Return the compression that the headers name, if any."""
    value = head.fields.get("content-encoding")
    return _known(value) if value else None


def as_sent(capture: Capture) -> str | None:
    """Return all the compression that a browser would undo."""
    return _present(capture.body, declared(capture.head)) if capture.size else None


def in_transit(capture: Capture, name: str) -> str | None:
    """Return the compression to undo, which leaves out that of a file that is itself packed."""
    if not (coding := as_sent(capture)):
        return None
    innermost, _, outer = coding.partition(",")
    form, content_type = _FORMATS[innermost], capture.head.get("content-type").lower()
    is_named = name.lower().endswith(form.endings) and not content_type.startswith("text/html")
    is_packed_file = is_named or content_type.partition(";")[0].strip() in form.types
    if is_packed_file and not _holds(capture.body, coding, innermost):
        return outer or None
    return coding


def of_file(start: bytes) -> str | None:
    """Return the compression that a file's first bytes show."""
    return "gzip" if _GZIP.match(start) else "zstd" if _ZSTD.match(start) else None


def peek_size(head: Head) -> int:
    """Return how much of a body `peek` needs."""
    return PEEK if declared(head) in (None, "gzip") else _LONG_PEEK


def peek(start: bytes, head: Head, size: int = PEEK) -> bytes:
    """Return the first bytes of a body, as far as they can be decoded."""
    coding = _present(start, declared(head))
    return (coding and _start(start, coding, size)) or start[:size]


def pieces(body: bytes | str, coding: str | None) -> _Pieces:
    """Yield the decoded body. The caller limits its size."""
    layers = coding.split(",") if coding else []
    if len(layers) > _MOST_LAYERS:
        raise CodingError(f"compressed more than {_MOST_LAYERS} times over")
    decoded = 0

    def bounded(between: _Pieces) -> _Pieces:
        # A vast inner layer that unpacks to nothing would never reach the caller's limit.
        size = 0
        for piece in between:
            size += len(piece)
            if size > 2 * decoded + _PLAIN_PIECE:
                raise CodingError(f"damaged {coding} data (an inner layer is mostly padding)")
            yield piece

    with io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb") as file:
        stream: _Pieces = iter(lambda: file.read(_PIECE if layers else _PLAIN_PIECE), b"")
        for depth, layer in enumerate(reversed(layers)):
            stream = _undo(layer, bounded(stream) if depth else stream)
        for piece in stream:
            decoded += len(piece)
            yield piece


@lru_cache(maxsize=64)
def _known(value: str) -> str | None:
    # Servers also put charsets and `none` there, and S3 the `aws-chunked` of the upload.
    words = (word.removeprefix("x-") for word in re.findall(r"[\w-]+", value.lower()))
    return ",".join([word for word in words if word in _FORMATS][: _MOST_LAYERS + 1]) or None


def _present(body: bytes | str, coding: str | None) -> str | None:
    """Leave out each layer whose signature is missing, as one that is named twice by mistake."""
    found = None
    for layer in reversed(coding.split(",") if coding else ()):
        signature = _FORMATS[layer].signature
        if signature is None or signature.match(_start(body, found, _LONGEST_SIGNATURE)):
            found = f"{layer},{found}" if found else layer
    return found


def _holds(body: bytes | str, coding: str, layer: str) -> bool:
    """Tell whether the body, once decoded, is still packed in that format."""
    if signature := _FORMATS[layer].signature:
        return signature.match(_start(body, coding, _LONGEST_SIGNATURE)) is not None
    size = 0
    with suppress(CodingError):
        for piece in pieces(body, f"{layer},{coding}"):
            if (size := size + len(piece)) > limits.PAGE_BYTES:
                break
        return size > 0
    return False


def _start(body: bytes | str, coding: str | None, size: int) -> bytes:
    if coding is None and isinstance(body, bytes):
        return body[:size]
    start = b""
    with suppress(CodingError):
        for piece in pieces(body, coding):
            if len(start := start + piece[:size]) >= size:
                break
    return start[:size]


def _undo(layer: str, packed: _Pieces) -> _Pieces:
    if (decode := _FORMATS[layer].decode) is None:
        raise CodingError(f"sent as Content-Encoding: {layer}, which was not asked for")
    try:
        yield from filter(None, decode(packed))
    except _DAMAGE as error:
        raise CodingError(f"damaged {layer} data ({error})") from None


def _topped_up(start: bytes, packed: _Pieces) -> bytes:
    while len(start) < _LONGEST_SIGNATURE and (more := next(packed, b"")):
        start += more
    return start


def _gunzip(packed: _Pieces) -> _Pieces:
    """Decode each member. As in a browser, what a script prints after the last is passed over."""
    rest = b""
    while _GZIP.match(rest := _topped_up(rest, packed)):
        inflater = isal_zlib.decompressobj(zlib.MAX_WBITS | 16)
        yield from _inflate(inflater, rest, packed)
        rest = inflater.unused_data


def _undeflate(packed: _Pieces) -> _Pieces:
    start = _topped_up(b"", packed)
    # Some servers leave out the zlib wrapper, whose two bytes check themselves, or use gzip's.
    is_zlib = start and start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    bits = zlib.MAX_WBITS | 32 if is_zlib or _GZIP.match(start) else -zlib.MAX_WBITS
    return _inflate(zlib.decompressobj(bits), start, packed)


def _inflate(inflater: Any, data: bytes, packed: _Pieces) -> _Pieces:
    while True:
        piece = inflater.decompress(data, _PIECE)
        yield piece
        if inflater.eof:
            return
        if not data and not piece:
            raise EOFError("it ends early")
        data = inflater.unconsumed_tail or next(packed, b"")


def _unbrotli(packed: _Pieces) -> _Pieces:
    import brotli

    decoder = brotli.Decompressor()
    try:
        for data in packed:
            yield decoder.process(data, output_buffer_limit=_PIECE)
            while not decoder.is_finished():
                piece = decoder.process(b"", output_buffer_limit=_PIECE)
                if not piece and decoder.can_accept_more_data():
                    break
                yield piece
    except brotli.error as error:
        raise ValueError(error) from None
    if not decoder.is_finished():
        raise EOFError("it ends early")


def _unzstd(packed: _Pieces) -> _Pieces:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    data = b""
    while _ZSTD.match(data := _topped_up(data, packed)):
        decoder = zstd.ZstdDecompressor()
        while not decoder.eof:
            if decoder.needs_input and not (data := data or next(packed, b"")):
                raise EOFError("it ends early")
            try:
                piece, data = decoder.decompress(data, _PIECE), b""
            except zstd.ZstdError as error:
                raise ValueError(error) from None
            yield piece
        data = decoder.unused_data


class _Format(NamedTuple):
    decode: Callable[[_Pieces], _Pieces] | None
    signature: re.Pattern[bytes] | None = None
    # The names and the types of files that are kept in this format.
    endings: tuple[str, ...] = ()
    types: tuple[str, ...] = ()


_FORMATS = {
    "gzip": _Format(
        _gunzip, _GZIP, (".gz", ".tgz", ".svgz"), ("application/gzip", "application/x-gzip")
    ),
    "deflate": _Format(_undeflate, None, (".zz",), ("application/zlib",)),
    "br": _Format(_unbrotli, None, (".br",), ("application/brotli", "application/x-brotli")),
    "zstd": _Format(_unzstd, _ZSTD, (".zst", ".tzst"), ("application/zstd", "application/x-zstd")),
    "compress": _Format(
        None, re.compile(rb"\x1f\x9d"), (".z", ".taz"), ("application/x-compress",)
    ),
    # These need a dictionary that only the browser which asked for them had.
    "dcb": _Format(None),
    "dcz": _Format(None),
}


def start_of(capture: Capture, most: int) -> bytes:
    """Return a response's body as a browser would decode it, cut at that many bytes."""
    body = bytearray()
    for piece in pieces(capture.body, as_sent(capture)):
        body += piece
        if len(body) >= most:
            break
    return bytes(body[:most])
