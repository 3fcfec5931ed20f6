"""Defines the ways in which reading a file can fall short, and the words that report them."""

from typing import NamedTuple

from sitecomb.common import limits
from sitecomb.common.units import printable, show_size

_LONGEST_DETAIL = 120


class Gap(NamedTuple):
    """The reason why some or all of a file's content is missing."""

    reason: str
    is_too_large: bool = False


TRY_OCR = "try --ocr"
ONLY_PICTURES = Gap(f"scanned: pictures and no text, {TRY_OCR}")
# It is only mentioned, or no run over a shelf of books would ever count as whole.
UNREAD_COVER = Gap("its cover is a picture")
EMBEDS_FILES = Gap("the files embedded in it are not searched")


class UnreadableError(Exception):
    """A sound file cannot be read. The message is the whole reason."""


class LockedError(UnreadableError):
    """A file is encrypted."""

    def __init__(self, lock: str = "a password") -> None:
        super().__init__(f"locked with {lock}")


class TooLargeError(Exception):
    """A file unpacks to more than the limit."""


class TooManyError(Exception):
    """A file holds more members than the limit."""

    def __init__(self) -> None:
        super().__init__(f"it holds over {limits.MEMBERS:,} files")


def gap_of(error: Exception) -> Gap:
    """Return what a reader's error means for its file."""
    if isinstance(error, TooLargeError | MemoryError):
        limit = show_size(limits.UNPACKED_BYTES).replace(".0 ", " ")
        return Gap(f"unpacks to over {limit}", is_too_large=True)
    return Gap(str(error)) if isinstance(error, UnreadableError) else damaged(error)


def damaged(detail: object) -> Gap:
    """Return the gap of a damaged file. The detail is a text or an error."""
    return Gap(f"damaged ({quoted(str(detail)) or type(detail).__name__})")


def quoted(words: str) -> str:
    """Cut short and make harmless what comes from the file, as a parser's complaint may."""
    return printable(words[:_LONGEST_DETAIL])
