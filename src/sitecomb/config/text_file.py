"""Reading a file that the user made: a list, a job, cookies or a script."""

import re
import sys
from pathlib import Path

from sitecomb.common import limits
from sitecomb.common.errors import UsageError
from sitecomb.common.units import show_size

# ZIP (.xlsx, .ods, .docx), the older Office files, and gzip.
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")


def read_text(path: Path | None, advice: str = "save it as plain text") -> str:
    """In whatever encoding it was saved, with plain line ends. None is standard input."""
    from turbohtml.detect import detect

    content = read_bytes(path, limits.URL_LIST_BYTES)
    if content.startswith(_PACKED):
        raise UsageError(f"{name_of(path)} is an Office file or an archive, not text; {advice}")
    text = content.decode(detect(content).codec or "ascii")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def read_bytes(path: Path | None, most: int) -> bytes:
    try:
        with path.open("rb") if path else sys.stdin.buffer as file:
            content = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"cannot read {name_of(path)}: {error.strerror}") from None
    if len(content) > most:
        raise UsageError(f"{name_of(path)} is over the limit of {show_size(most)}")
    return content


def name_of(path: Path | None) -> str:
    return str(path or "standard input")
