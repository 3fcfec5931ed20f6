"""Reads a file's body, which is the bytes themselves or the path of a large file."""

import io
import os
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from sitecomb.documents.allowance import Allowance

Body = bytes | str
PIECE = 1 << 16


def opened(body: Body) -> BinaryIO:
    """Open the body as a binary file."""
    return io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb")


def size(body: Body) -> int:
    """Return the number of bytes."""
    return len(body) if isinstance(body, bytes) else os.path.getsize(body)


def first(body: Body, count: int) -> bytes:
    """Return that many bytes from the start."""
    with opened(body) as stream:
        return stream.read(count)


def last(body: Body, count: int) -> bytes:
    """Return that many bytes from the end."""
    with opened(body) as stream:
        stream.seek(max(0, size(body) - count))
        return stream.read()


def pieces_of(body: Body, length: int = PIECE) -> Iterator[bytes]:
    """Yield all the bytes, in pieces of that length."""
    with opened(body) as stream:
        yield from iter(partial(stream.read, length), b"")


def failing(error: Exception) -> Iterator[bytes]:
    """Return pieces that raise as soon as they are asked for."""
    yield from ()
    raise error


def peek(pieces: Iterator[bytes], count: int) -> tuple[bytes, Iterator[bytes]]:
    """Return the first bytes of a stream, and the whole stream again.

    A failure after some bytes have come is put off until the stream is read that far.
    """
    start = b""
    try:
        while len(start) < count and (piece := next(filter(None, pieces), b"")):
            start += piece
    except Exception as error:
        if not start:
            raise
        pieces = failing(error)
    return start[:count], chain([start], pieces)


def whole(body: Body) -> bytes:
    """Return all the bytes, unless they are over the limit on unpacked size."""
    Allowance().check(size(body))
    with opened(body) as stream:
        return stream.read()
