"""Packs the time of a response by our clock and by the server's, for `Document.times`."""

import struct
import time

from sitecomb.common.model import Head
from sitecomb.net import headers

_OUR_CLOCK = struct.Struct("<d")


def pack(head: Head) -> bytes:
    """Return the times of a response that has just come."""
    return _OUR_CLOCK.pack(time.time()) + head.get("date")[:40].encode("latin-1")


def unpack(packed: bytes | None, otherwise: float | None = None) -> list[float]:
    """Return when a response came by our clock and by the server's, or nothing if it is unknown."""
    if not packed:
        return [otherwise] * 2 if otherwise else []
    (ours,) = _OUR_CLOCK.unpack_from(packed)
    return [ours, headers.timestamp(packed[_OUR_CLOCK.size :].decode("latin-1")) or ours]
