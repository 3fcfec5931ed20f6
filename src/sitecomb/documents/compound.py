"""The streams at the top of a compound file, the container of doc, xls and ppt."""

import struct
from collections.abc import Sequence

_LAST_SECTOR = 0xFFFFFFFA  # higher numbers are markers
_SMALL_STREAM = 4096
_SMALL_SECTOR = 64
_ENTRY = struct.Struct("<64sH2xIII36xII4x")


class CompoundFile:
    def __init__(self, content: bytes) -> None:
        if len(content) < 512 or content[30] not in (9, 12):
            raise ValueError("cut short, or its header is broken")
        self._sector = 1 << content[30]
        self._sectors = memoryview(content)[self._sector :]
        directory, self._small_table, more = struct.unpack_from("<I8xI4xI", content, 48)
        self._table = self._allocation_table(list(_numbers(content[76:512])), more)
        listing = self._read(directory)
        entries = list(_ENTRY.iter_unpack(listing[: len(listing) - len(listing) % _ENTRY.size]))
        *_, child, self._small_sectors, _ = entries[0]
        # Embedded documents have streams of the same names, further down the tree.
        self.streams: dict[str, tuple[int, int]] = {}
        waiting, seen = [child], set()
        while waiting:
            if (index := waiting.pop()) < len(entries) and index not in seen:
                seen.add(index)
                name, length, left, right, _, start, size = entries[index]
                title = name[: length - 2].decode("utf-16-le", "replace")
                self.streams[title.lower()] = start, size
                waiting += [left, right]
        self.deeper_streams = {
            name[: length - 2].decode("utf-16-le", "replace").lower()
            for index, (name, length, *_) in enumerate(entries)
            if length and index not in seen
        }

    def stream(self, name: str) -> bytes:
        start, size = self.streams[name]
        if size >= _SMALL_STREAM:
            content = self._read(start)
        else:
            table = _numbers(self._read(self._small_table))
            sectors = memoryview(self._read(self._small_sectors))
            content = _chain(sectors, _SMALL_SECTOR, table, start)
        if len(content) < size:
            raise ValueError("cut short")
        return content[:size]

    def _read(self, start: int) -> bytes:
        return _chain(self._sectors, self._sector, self._table, start)

    def _allocation_table(self, listed: list[int], more: int) -> list[int]:
        most = len(self._sectors) // self._sector**2 * 4 + 8
        while more <= _LAST_SECTOR and len(listed) < most:
            *further, more = _numbers(_sector(self._sectors, self._sector, more))
            listed += further
        used = [number for number in listed[:most] if number <= _LAST_SECTOR]
        return [n for at in used for n in _numbers(_sector(self._sectors, self._sector, at))]


def _numbers(content: bytes | memoryview) -> Sequence[int]:
    return struct.unpack_from(f"<{len(content) // 4}I", content)


def _sector(sectors: memoryview, size: int, number: int) -> memoryview:
    if number * size >= len(sectors):
        raise ValueError("cut short")
    return sectors[number * size : (number + 1) * size]


def _chain(sectors: memoryview, size: int, table: Sequence[int], number: int) -> bytes:
    pieces: dict[int, memoryview] = {}
    while number <= _LAST_SECTOR:
        if number in pieces or number >= len(table):
            raise ValueError("its sectors are out of order")
        pieces[number] = _sector(sectors, size, number)
        number = table[number]
    return b"".join(pieces.values())
