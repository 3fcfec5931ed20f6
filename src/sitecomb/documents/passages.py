"""What a reader gives back, and the ways in which it can fail."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitecomb.common import limits
from sitecomb.common.model import Passage, Text
from sitecomb.common.units import printable, show_size
from sitecomb.documents import deadline

TRY_OCR = "try --ocr"
ONLY_PICTURES = f"scanned: pictures and no text, {TRY_OCR}"
EMBEDS_FILES = "the files embedded in it are not searched"
_LONGEST_DETAIL = 120


class Member(NamedTuple):
    """A file inside another. Its pieces are unpacked as they are asked for, and may raise."""

    name: str
    pieces: Iterator[bytes]
    size: int = 0  # as declared, if it is
    content_type: str = ""
    is_layer: bool = False  # it is the same file, less its compression
    is_document: bool = False  # it is known to hold text, whatever it looks like
    stands_alone: bool = False  # it is in an archive or a mailbox, and not part of a document


class UnreadableError(Exception):
    """A sound file cannot be read. The message is the whole reason."""


class LockedError(UnreadableError):
    def __init__(self, lock: str = "a password") -> None:
        super().__init__(f"locked with {lock}")


class TooLargeError(Exception):
    pass


class TooManyError(Exception):
    def __init__(self) -> None:
        super().__init__(f"it holds over {limits.MEMBERS:,} files")


class Allowance:
    """How much more one file may unpack to, with all that is in it."""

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


def failing(error: Exception) -> Iterator[bytes]:
    """Return pieces that raise as soon as they are asked for."""
    yield from ()
    raise error


def failure(error: Exception) -> Text:
    """Return what a reader's error means for its file."""
    if isinstance(error, TooLargeError | MemoryError):
        limit = show_size(limits.UNPACKED_BYTES).replace(".0 ", " ")
        return too_large(f"unpacks to over {limit}")
    return Text([], str(error) if isinstance(error, UnreadableError) else damaged(error))


def too_large(reason: str) -> Text:
    return Text([], reason, is_too_large=True)


def damaged(detail: object) -> str:
    return f"damaged ({quoted(str(detail)) or type(detail).__name__})"


def quoted(words: str) -> str:
    """Cut short and make harmless what comes from the file, as a parser's complaint may."""
    return printable(words[:_LONGEST_DETAIL])


def slide(number: int, text: str) -> Passage:
    return Passage(text, number, f"slide {number}")


def recognised(text: str, page: int | None = None) -> Passage:
    """Return what OCR has read as a passage, which is marked so."""
    return Passage(text, page, f"page {page}, OCR" if page else "OCR", is_ocr=True)


def sheet(name: str, text: str) -> Passage:
    return Passage(text, None, f"sheet {printable(name)}")


def once_each(lines: Iterable[str]) -> str:
    """For headers and the like, which a file stores again for each layout that shows them."""
    return "\n".join(dict.fromkeys(line for line in lines if line.strip()))
