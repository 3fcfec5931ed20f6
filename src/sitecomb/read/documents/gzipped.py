"""Unpacking a gzip file, as far as it goes and no further than the limit."""

import io
from typing import Any

from isal import igzip, isal_zlib

from sitecomb.read.documents.body import Body, opened
from sitecomb.read.documents.passages import Allowance, damaged

_DAMAGE: tuple[Any, ...] = (igzip.BadGzipFile, isal_zlib.error)


def gunzip(body: Body) -> tuple[bytes, str | None]:
    """The content, and what kept the rest of it from being read."""
    content, allowance = io.BytesIO(), Allowance()
    with opened(body) as packed, igzip.open(packed) as stream:  # type: ignore[no-untyped-call]
        try:
            # Small pieces, since the one in which the damage lies is lost.
            while piece := stream.read1(1 << 13):
                allowance.spend(len(piece))
                content.write(piece)
        except EOFError:
            return content.getvalue(), damaged("cut short")
        except _DAMAGE as error:
            return content.getvalue(), damaged(error)
    return content.getvalue(), None
