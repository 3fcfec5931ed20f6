"""Counts the bytes that one file unpacks to, so that a decompression bomb stops at the limit."""

from collections.abc import Iterator

from sitecomb.common import limits
from sitecomb.documents import deadline
from sitecomb.documents.gaps import TooLargeError


class Allowance:
    """Tracks how many more bytes one file may unpack to, with all that is in it."""

    def __init__(self, left: int | None = None) -> None:
        self.left = limits.UNPACKED_BYTES if left is None else left

    def check(self, size: int) -> None:
        """Refuse what would not fit, and leave the room to smaller files."""
        if size > self.left:
            raise TooLargeError

    def spend(self, size: int) -> None:
        """Count what has been unpacked, which earns the time that a file of that size has."""
        self.left -= size
        self.check(0)
        deadline.extend(size / limits.PARSED_BYTES_A_SECOND)

    def counted(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Pass the pieces on, spending their size."""
        for piece in pieces:
            self.spend(len(piece))
            yield piece
