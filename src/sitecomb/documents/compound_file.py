"""Opens an OLE compound file, the container of doc, xls, ppt and msi, and reads its streams."""

import io
import struct
from array import array
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

_LAST_SECTOR = 0xFFFFFFFA  # higher numbers are markers
_SMALL_STREAM = 4096
_SMALL_SECTOR = 64
_DIRECTORY_ENTRY = struct.Struct("<64sH2xIII16s20xII4x")


class _Sectors(NamedTuple):
    """A file that is cut into numbered sectors of one size."""

    file: BinaryIO
    size: int
    start: int = 0

    def read(self, number: int) -> bytes:
        self.file.seek(self.start + number * self.size)
        if not (sector := self.file.read(self.size)):
            raise ValueError("cut short")
        return sector

    def chain(self, number: int, table: Sequence[int]) -> bytes:
        """Return a sector and those that follow it. The table has the successor of each."""
        pieces: dict[int, bytes] = {}
        while number <= _LAST_SECTOR:
            if number in pieces or number >= len(table):
                raise ValueError("its sectors are out of order")
            pieces[number] = self.read(number)
            number = table[number]
        return b"".join(pieces.values())


class CompoundFile:
    """Lists a compound file's streams, by their names in lower case. Damage raises an error.

    `streams` are those at the top. An embedded document has streams of the same names further down
    the tree, which are `deeper_streams`.
    """

    def __init__(self, file: BinaryIO) -> None:
        header = file.read(512)
        if len(header) < 512 or header[30] not in (9, 12):
            raise ValueError("cut short, or its header is broken")
        self._sectors = _Sectors(file, size=1 << header[30], start=1 << header[30])
        directory, self._small_table, more = struct.unpack_from("<I8xI4xI", header, 48)
        self._table = self._allocation_table(list(_numbers(header[76:])), more)
        listing = self._sectors.chain(directory, self._table)
        listing = listing[: len(listing) - len(listing) % _DIRECTORY_ENTRY.size]
        entries = list(_DIRECTORY_ENTRY.iter_unpack(listing))
        names = [e[0][: e[1] - 2].decode("utf-16-le", "replace").lower() for e in entries]
        *_, child, self.class_id, self._small_sectors, _ = entries[0]
        self.streams: dict[str, tuple[int, int]] = {}  # the first sector and the size of each
        waiting, seen = [child], set()
        while waiting:
            if (index := waiting.pop()) < len(entries) and index not in seen:
                seen.add(index)
                _, _, left, right, _, _, start, size = entries[index]
                self.streams[names[index]] = start, size
                waiting += [left, right]
        self.deeper_streams = {
            name for index, name in enumerate(names) if entries[index][1] and index not in seen
        }

    def stream(self, name: str) -> bytes:
        """Return the content of one of `streams`."""
        start, size = self.streams[name]
        if size >= _SMALL_STREAM:
            content = self._sectors.chain(start, self._table)
        else:
            table = _numbers(self._sectors.chain(self._small_table, self._table))
            packed = io.BytesIO(self._sectors.chain(self._small_sectors, self._table))
            content = _Sectors(packed, _SMALL_SECTOR).chain(start, table)
        if len(content) < size:
            raise ValueError("cut short")
        return content[:size]

    def _allocation_table(self, listed: list[int], more: int) -> Sequence[int]:
        """Return each sector's successor. `listed` are the first of the sectors that hold them."""
        sectors = self._sectors
        most = (sectors.file.seek(0, io.SEEK_END) - sectors.start) // sectors.size**2 * 4 + 8
        while more <= _LAST_SECTOR and len(listed) < most:
            *further, more = _numbers(sectors.read(more))
            listed += further
        table = array("I")
        for number in listed[:most]:
            if number <= _LAST_SECTOR:
                table.extend(_numbers(sectors.read(number)))
        return table


def _numbers(content: bytes) -> Sequence[int]:
    return struct.unpack_from(f"<{len(content) // 4}I", content)
