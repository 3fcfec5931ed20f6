"""Boosted decision trees, evaluated for all the blocks of a page at once.

Walking each tree for each block would take several times as long as all the rest. So a feature is
a column: one large integer with a 16-bit lane for each block. A split is then a few operations on
whole columns, which run in C. A lane holds the upper half of a 32-bit float. For numbers that are
not negative, such halves sort as the numbers do, and the top bit is free to take a carry.
"""

import struct
from array import array
from collections.abc import Iterable, Sequence
from typing import TypedDict

LANE = 16
# Scores are log odds in units of 1 / SCALE.
SCALE = 64
_MIDDLE = 1 << (LANE - 1)


class Trees(TypedDict):
    """A forest as it is stored.

    A test is a column and the least value that passes. A split takes the blocks that are in a
    slot, moves those that pass a test to another slot, and adds to their score. Each tree starts
    with all the blocks in slot 0.
    """

    base: int
    tests: list[list[int]]  # column, least value
    trees: list[list[list[int]]]  # slot, test, addition; the nth split fills slot n


def pack(rows: Iterable[bytes], width: int) -> list[int]:
    """Turn rows of `width` little-endian floats into columns."""
    halves = array("H", b"".join(rows))
    return [int.from_bytes(halves[2 * n + 1 :: 2 * width], "little") for n in range(width)]


def unpack(column: int, count: int) -> tuple[int, ...]:
    return struct.unpack(f"<{count}H", column.to_bytes(2 * count, "little"))


def ones(count: int) -> int:
    """Return the column that has 1 in each lane."""
    return int.from_bytes(b"\1\0" * count, "little")


def scores(forest: Trees, columns: Sequence[int], count: int) -> list[float]:
    """Return the log odds of each of the `count` blocks."""
    everything = ones(count)
    passing = [
        (columns[column] + everything * (_MIDDLE - least)) >> (LANE - 1)
        for column, least in forest["tests"]
    ]
    sums = {forest["base"] + _MIDDLE: everything}
    for tree in forest["trees"]:
        slots = [everything]
        for slot, test, addition in tree:
            moved = slots[slot] & passing[test]
            slots.append(moved)
            if moved:
                slots[slot] ^= moved
                sums[addition] = sums.get(addition, 0) + moved
    total = sum(addition * times for addition, times in sums.items())
    return [(lane - _MIDDLE) / SCALE for lane in unpack(total, count)]
