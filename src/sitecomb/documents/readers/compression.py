"""Undoes gzip, bzip2, xz and Zstandard in bounded pieces, for whole files and zip members."""

import bz2
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from isal import igzip_lib

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.body import PIECE, Body, first, peek, pieces_of
from sitecomb.documents.files import InputFile, Member
from sitecomb.documents.formats import START, Format, recognise
from sitecomb.documents.gaps import TooLargeError
from sitecomb.documents.readers.tar import tar_members

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Makes an object with the interface of `bz2.BZ2Decompressor`.
NewDecompressor = Callable[[], Any]

_BY_FIRST_BYTE: dict[bytes, NewDecompressor] = {
    b"\x1f": lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP),
    b"B": bz2.BZ2Decompressor,
    b"\xfd": lzma.LZMADecompressor,
}
_ENDING = re.compile(r"\.(gz|bz2|xz|zst)\Z", re.IGNORECASE)
_HELD_UNMEASURED = 32_000_000


def read_compressed(file: InputFile) -> Iterator[Member]:
    """Yield the members of a compressed tar file, or else the one file inside."""
    body, name, allowance = file.body, file.name, file.allowance
    start, pieces = peek(allowance.counted(_unpacked(body)), START)
    if recognise(start) is Format.TAR:
        yield from tar_members(pieces)
    else:
        yield Member(_ENDING.sub("", name), _measured(pieces, body, allowance), is_layer=True)


def decompressed(packed: Iterator[bytes], new: NewDecompressor, *, many: bool) -> Iterator[bytes]:
    """Yield the content of one stream, or with `many` of all that follow each other."""
    data = b""
    while True:
        decompressor = new()
        while not decompressor.eof:
            is_drained = decompressor.needs_input and not (data := data or next(packed, b""))
            try:
                piece, data = decompressor.decompress(data, PIECE), b""
            except MemoryError:
                raise
            except Exception as error:  # each library has a class of its own
                raise ValueError(error) from None
            if is_drained and not (piece or decompressor.eof):
                raise ValueError("cut short")
            yield piece
        # Tapes, and xz itself, pad a stream with zeros.
        unpadded = (each.lstrip(b"\0") for each in chain([decompressor.unused_data], packed))
        if not (many and (data := next(filter(None, unpadded), b""))):
            return


def new_inflater() -> Any:
    """Return a decompressor of bare deflate data."""
    return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE)


def new_zstd() -> Any:
    """Return a decompressor of one Zstandard frame."""
    return zstd.ZstdDecompressor()


def _unpacked(body: Body) -> Iterator[bytes]:
    new = _BY_FIRST_BYTE.get(first(body, 1), new_zstd)
    # Small pieces, since what comes of the one with damage in it is lost.
    return decompressed(pieces_of(body, 1 << 13), new, many=True)


def _measured(pieces: Iterator[bytes], body: Body, allowance: Allowance) -> Iterator[bytes]:
    """Pass the pieces on. A file that proves large is first unpacked to nowhere, to see if it fits.

    These formats declare no size, and a bomb would otherwise fill memory up to the limit.
    """
    size = 0
    for piece in pieces:
        yield piece
        if (size := size + len(piece)) > _HELD_UNMEASURED:
            if not _fits(body, Allowance(allowance.left + size)):
                raise TooLargeError
            yield from pieces


def _fits(body: Body, allowance: Allowance) -> bool:
    # Damage is met again, and reported, by the pass that keeps the content.
    with suppress(Exception):
        for _ in allowance.counted(_unpacked(body)):
            pass
    return allowance.left >= 0
