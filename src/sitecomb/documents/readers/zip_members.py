"""Reads the members of a zip file in bounded pieces.

`zipfile` finds them. It does not unpack them here, as it sets no bound on what a piece of bzip2 or
LZMA expands to, and stops at a declared size, which may be a lie that other readers pass.
"""

import bz2
import copy
import lzma
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

from sitecomb.documents.allowance import Allowance
from sitecomb.documents.body import PIECE
from sitecomb.documents.files import Member
from sitecomb.documents.gaps import LockedError, UnreadableError
from sitecomb.documents.readers import compression

_ENCRYPTED, _IN_UTF8 = 0x1, 0x800
_UNICODE_PATH = 0x7075
_METHODS: dict[int, compression.NewDecompressor] = {
    zipfile.ZIP_DEFLATED: compression.new_inflater,
    zipfile.ZIP_BZIP2: bz2.BZ2Decompressor,
    93: compression.new_zstd,
    95: lzma.LZMADecompressor,
}


def members_of(archive: zipfile.ZipFile, allowance: Allowance) -> Iterator[Member]:
    """Yield each file of a plain zip file."""
    for entry in archive.infolist():
        is_folder = not entry.compress_size and entry.filename.endswith(("/", "\\"))
        if not (is_folder or stat.S_ISLNK(entry.external_attr >> 16)):
            pieces = allowance.counted(unpacked(archive, entry))
            yield Member(_name(entry), pieces, entry.file_size, stands_alone=True)


def unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield a member's content, and check it at the end. The caller limits its size."""
    if entry.flag_bits & _ENCRYPTED:
        raise LockedError
    as_stored = copy.copy(entry)
    as_stored.compress_type, as_stored.file_size = zipfile.ZIP_STORED, entry.compress_size
    del as_stored.CRC
    checksum = 0
    with archive.open(as_stored) as stream:
        pieces: Iterator[bytes] = iter(partial(stream.read, PIECE), b"")
        if entry.compress_type != zipfile.ZIP_STORED and entry.compress_size:
            pieces = compression.decompressed(pieces, _method(entry, stream), many=False)
        for piece in pieces:
            checksum = zlib.crc32(piece, checksum)
            yield piece
    if checksum != entry.CRC:
        raise ValueError("its checksum is wrong")


def _method(entry: zipfile.ZipInfo, stream: IO[bytes]) -> compression.NewDecompressor:
    if entry.compress_type == zipfile.ZIP_LZMA:
        # The same stream as in a .lzma file, under another header.
        properties = stream.read(9)[4:]
        decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE)
        has_end_mark = entry.flag_bits & 0x2
        size = struct.pack("<q", -1 if has_end_mark else entry.file_size)
        decompressor.decompress(properties + size)
        return lambda: decompressor
    if entry.compress_type not in _METHODS:
        method = zipfile.compressor_names.get(entry.compress_type, "an unknown method")  # type: ignore[attr-defined]
        raise UnreadableError(f"packed with {method}, which is not read")
    return _METHODS[entry.compress_type]


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _IN_UTF8:
        written = entry.orig_filename.encode("cp437")
        # macOS and Linux write UTF-8 without saying so.
        with suppress(UnicodeError):
            name = (_unicode_path(entry.extra, written) or written).decode()
    return name.replace("\\", "/")


def _unicode_path(extra: bytes, written: bytes) -> bytes | None:
    """Return the name in Info-ZIP's extra field, unless the member has since been renamed."""
    start = struct.pack("<BI", 1, zlib.crc32(written))
    offset = 0
    while offset + 4 <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, offset)
        field = extra[offset + 4 : offset + 4 + size]
        if kind == _UNICODE_PATH and field.startswith(start):
            return field.removeprefix(start)
        offset += 4 + size
    return None
