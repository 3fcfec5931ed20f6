"""Spells the bytes of a file's name that are not UTF-8, so that every path in the state is text.

Python and the manifest write such a byte as a lone surrogate, which no database stores. Everywhere
else it is the noncharacter U+FFFF and two hexadecimal digits. No portable name has that character.
"""

import os
import re

from sitecomb.common.patterns import lazy_regex

_MARK = "\uffff"
_NEEDS_MARKS = lazy_regex(f"[\udc80-\udcff{_MARK}]")
_MARKED = lazy_regex(f"{_MARK}([89A-F][0-9A-F])".encode())


def from_bytes(name: bytes) -> str:
    """Return the path that stands for these bytes."""
    return _NEEDS_MARKS.sub(_marked, name.decode(errors="surrogateescape"))


def to_bytes(path: str) -> bytes:
    """Return the bytes that a path has on disk. The rest is UTF-8, whatever the locale says."""
    return _MARKED.sub(lambda match: bytes([int(match[1], 16)]), path.encode())


def from_surrogates(text: str) -> str:
    """Return the path that a manifest's text stands for."""
    return text if text.isascii() else from_bytes(text.encode(errors="surrogateescape"))


def to_surrogates(path: str) -> str:
    """Return a path as a manifest spells it."""
    return to_bytes(path).decode(errors="surrogateescape") if _MARK in path else path


def for_system(path: str) -> str:
    """Return a path as Python's file functions take it."""
    return path if path.isascii() else os.fsdecode(to_bytes(path))


def _marked(match: re.Match[str]) -> str:
    return "".join(f"{_MARK}{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))
