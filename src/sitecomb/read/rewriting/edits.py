"""Applying edits to a file, and taking them back. A page may need millions, so none is held."""

import io
from collections.abc import Callable
from typing import NamedTuple

from isal import isal_zlib


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Splicer:
    """Takes edits in order. Its patch has a line for each reverse edit."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._result = io.BytesIO()
        self._patch = bytearray()
        self._done = 0

    def add(self, start: int, end: int, new: bytes) -> None:
        self._result.write(self._body[self._done : start])
        at, self._done = self._result.tell(), end
        self._result.write(new)
        self._patch += f"{at} {at + len(new)} {self._body[start:end].hex()}\n".encode()

    def finish(self) -> tuple[bytes, bytes]:
        """The result, and a patch for `undo`."""
        self._result.write(self._body[self._done :])
        return self._result.getvalue(), isal_zlib.compress(self._patch)


def undo(edited: bytes, patch: bytes, must_stop: Callable[[], bool]) -> bytes | None:
    """None if it had to stop."""
    splicer = Splicer(edited)
    for line in io.BytesIO(isal_zlib.decompress(patch)):
        if must_stop():
            return None
        start, end, old = line.decode().split(" ")
        splicer.add(int(start), int(end), bytes.fromhex(old))
    return splicer.finish()[0]


def reworded(patch: bytes, change: Callable[[str], str]) -> bytes:
    """Return the patch with each text that it puts back changed. The texts are read as Latin-1."""
    result = bytearray()
    for line in io.BytesIO(isal_zlib.decompress(patch)):
        start, end, old = line.decode().split(" ")
        new = change(bytes.fromhex(old).decode("latin-1")).encode("latin-1")
        result += f"{start} {end} {new.hex()}\n".encode()
    return isal_zlib.compress(result)
