"""Durations and sizes: refused with a ValueError, or read as what they say."""

import re
from contextlib import suppress
from fractions import Fraction
from math import isclose, isfinite

from sitecomb.common import units

SEEDS = [b"500ms", b"1h 30m .5s", b"7", b"10MB", b"1.5 GiB"]
WORDS = ["ms", "s", "m", "h", "d", "kb", "ib", "t", ".", " ", "-", "e9", "inf", "٣", "K", "²"]
FOUND = [b"9007199254740993"]
_SECONDS = {"": 1, "ms": Fraction(1, 1000), "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_BYTES = {"": 1} | {
    prefix + binary: (1024 if binary else 1000) ** power
    for power, prefix in enumerate("kmgt", 1)
    for binary in ("", "i")
}


def check(data):
    text = data.decode(errors="replace")
    parts = re.findall(r"([\d.]+)\s*([a-z]*)", text.lower())
    seconds = size = None
    with suppress(ValueError):
        seconds = units.parse_duration(text)
    with suppress(ValueError):
        size = units.parse_size(text)
    if seconds is not None:
        assert isfinite(seconds)
        assert isclose(seconds, sum(Fraction(number) * _SECONDS[unit] for number, unit in parts))
        assert isclose(units.parse_duration(f" {text.upper()}\r\n"), seconds)
        units.show_duration(seconds)
    if size is not None:
        ((number, unit),) = parts
        assert abs(size - Fraction(number) * _BYTES[unit.removesuffix("b")]) <= 0.5
        assert units.parse_size(f" {text.upper()}\r\n") == size
        assert isclose(
            units.parse_size(units.show_size(size % 10**18)), size % 10**18, rel_tol=0.05
        )
    assert units.printable(text).replace("\u200c", "").replace("\u200d", "").isprintable()
