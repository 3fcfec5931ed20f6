"""What a reader gives back, and the ways in which it can fail."""

from collections.abc import Iterable

from sitecomb import limits, media
from sitecomb.model import Passage, Text
from sitecomb.units import printable, show_size

ONLY_PICTURES = "scanned: pictures and no text"
EMBEDS_FILES = "the files embedded in it are not searched"
_LONGEST_DETAIL = 120


class LockedError(Exception):
    def __init__(self, lock: str = "a password") -> None:
        super().__init__(f"locked with {lock}")


class TooLargeError(Exception):
    pass


class Allowance:
    """How much more one file may unpack to."""

    def __init__(self) -> None:
        self._left = limits.UNPACKED_BYTES

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise TooLargeError


def too_large() -> Text:
    limit = show_size(limits.UNPACKED_BYTES).replace(".0 ", " ")
    return Text([], f"unpacks to over {limit}", is_too_large=True)


def damaged(detail: object) -> str:
    return f"damaged ({quoted(str(detail)) or type(detail).__name__})"


def quoted(words: str) -> str:
    """Cut short and make harmless what comes from the file, as a parser's complaint may."""
    return printable(words[:_LONGEST_DETAIL])


def unread_attachments(names: Iterable[str]) -> str | None:
    """Return the gap for these attached files, unless none of them can hold text."""
    unread = [
        name or "unnamed"
        for name in dict.fromkeys(names)
        if media.by_name(name).family not in ("image", "video", "audio", "font")
        # Distiller attaches its own settings.
        and not name.endswith(".joboptions")
    ]
    return f"attachments are not searched ({quoted(', '.join(unread))})" if unread else None


def slide(number: int, text: str) -> Passage:
    return Passage(text, number, f"slide {number}")


def sheet(name: str, text: str) -> Passage:
    return Passage(text, None, f"sheet {printable(name)}")


def once_each(lines: Iterable[str]) -> str:
    """For headers and the like, which a file stores again for each layout that shows them."""
    return "\n".join(dict.fromkeys(line for line in lines if line.strip()))
