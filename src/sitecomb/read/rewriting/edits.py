"""Applying edits to a source, and taking them back. A page may need millions, so none is held."""

import codecs
import io
import json
from collections.abc import Callable
from typing import NamedTuple

from isal import isal_zlib


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Splicer:
    """Takes edits in order. Its patch is the codec's name, then a line for each reverse edit."""

    def __init__(self, source: str, codec: str) -> None:
        self._source = source
        self._result = io.BytesIO()
        self._patch = bytearray(f"{codec}\n".encode())
        self._encoder = codecs.getincrementalencoder(codec)()
        self._done = self._growth = 0

    def add(self, edit: Edit) -> None:
        start, end, text = edit
        self._result.write(self._encoder.encode(self._source[self._done : start] + text))
        at, old = start + self._growth, json.dumps(self._source[start:end])
        self._patch += f"{at} {at + len(text)} {old}\n".encode()
        self._done, self._growth = end, self._growth + len(text) - (end - start)

    def finish(self) -> tuple[bytes, bytes]:
        """The result, and a patch for `undo`."""
        self._result.write(self._encoder.encode(self._source[self._done :], final=True))
        return self._result.getvalue(), isal_zlib.compress(self._patch)


def undo(edited: bytes, patch: bytes, must_stop: Callable[[], bool]) -> bytes | None:
    """None if it had to stop."""
    lines = io.BytesIO(isal_zlib.decompress(patch))
    codec = lines.readline().decode().strip()
    splicer = Splicer(edited.decode(codec), codec)
    for line in lines:
        if must_stop():
            return None
        start, end, text = line.decode().split(" ", 2)
        splicer.add(Edit(int(start), int(end), json.loads(text)))
    return splicer.finish()[0]
