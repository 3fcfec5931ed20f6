"""Tells an HTML page that comes in the place of a file. It is pure policy."""

import re

from sitecomb.common import media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Document, Problem, Reason, Role, Task
from sitecomb.common.patterns import lazy_regex

_TITLE = lazy_regex(rb"<title[^<>]*>([^<]{0,300})", re.IGNORECASE)
_REFERENCE = lazy_regex(rb"(?:href|src)\s*=", re.IGNORECASE)
_TITLE_WITHIN = 20_000
_NEVER_TEXT = ("archive", "image", "video", "audio", "program", "font")
_OFFICE = ("doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp", "epub", "rtf")


def wrong_type(
    task: Task, document: Document, start: bytes, earlier: Document | None
) -> Problem | None:
    """Say why the answer cannot be the file that the URL names or held, if it cannot."""
    name, kind = urls.name(task.url), document.type
    was_file = earlier is not None and earlier.type.family != "page"
    if (earlier and not was_file) or is_binary(start):
        return None
    expected = earlier.type if earlier else media.by_name(name) if kind.family == "page" else kind
    if kind.family == "page":
        was_named = was_file and media.names_file(name)
        is_promised = is_never_text(expected) or expected.extension in _OFFICE or was_named
        # A wiki's `File:Logo.png` is a page about the file.
        may_be_about = not was_file and task.role is not Role.LISTED
        is_wrong = is_promised and not (may_be_about and _is_about(name, start))
    else:
        is_wrong = is_never_text(expected) and media.identify("", "", start) == media.HTML
    return Problem(Reason.NOT_THE_FILE, "an HTML page came in its place") if is_wrong else None


def is_never_text(kind: FileType) -> bool:
    """Whether it is a PDF, an archive, a picture or the like."""
    return kind.extension == "pdf" or kind.family in _NEVER_TEXT


def is_binary(start: bytes) -> bool:
    """Whether a body that starts so is no text."""
    is_utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    return (b"\0" in start and not is_utf16) or b"%PDF-" in start[:1024]


def title_of(page: bytes) -> bytes:
    """Return a page's title, without the cost of a parse."""
    title = _TITLE.search(page, 0, _TITLE_WITHIN)
    return title[1] if title else b""


def _is_about(name: str, start: bytes) -> bool:
    title = title_of(start).decode(errors="replace").replace("_", " ").lower()
    return name.rpartition(":")[2].replace("_", " ").lower() in title and bool(
        _REFERENCE.search(start)
    )
