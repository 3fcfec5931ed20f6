"""A file's content: the bytes themselves, or the path of a large file."""

import io
import os
from typing import BinaryIO

from sitecomb.read.documents.passages import Allowance

Body = bytes | str


def opened(body: Body) -> BinaryIO:
    return io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb")


def size(body: Body) -> int:
    return len(body) if isinstance(body, bytes) else os.path.getsize(body)


def first(body: Body, count: int) -> bytes:
    with opened(body) as stream:
        return stream.read(count)


def last(body: Body, count: int) -> bytes:
    with opened(body) as stream:
        stream.seek(max(0, size(body) - count))
        return stream.read()


def whole(body: Body) -> bytes:
    Allowance().spend(size(body))
    with opened(body) as stream:
        return stream.read()
