"""Reads one record of an archive back as the response that it came from."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.model import Capture, Head
from sitecomb.net import coding
from sitecomb.saved import representation
from sitecomb.saved.archive import warc
from sitecomb.saved.archive.packages import FilePart
from sitecomb.saved.base import Unavailable
from sitecomb.store.warc_index import FiledRecord

_IN_MEMORY = 8 << 20


def read(folder: Path, filed: FiledRecord) -> Capture | None:
    """Return the body in a record of our own, as `get` would save it. None if damaged or lost."""
    with suppress(OSError, warc.DamageError, coding.CodingError, Unavailable):
        head, pieces = response_at(FilePart(folder / filed.file), filed.offset, filed.entry.target)
        head.fields.pop("content-encoding", None)
        body = b"".join(pieces)
        return Capture(filed.entry.target, head, body, len(body))
    return None


def response_at(file: FilePart, offset: int, url: str) -> tuple[Head, Iterator[bytes]]:
    """Return a record's body as `get` would save it, after the headers that describe that.

    The pieces raise `Unavailable` at their end if the record has only a part of the body.
    """
    fields: dict[str, str] = {}

    def pieces() -> Iterator[bytes]:
        with file.record_at(offset) as record, ExitStack() as stack:
            head = record.head()
            if head is None or url not in (record.url, urls.resolve(record.url, record.url)):
                raise warc.DamageError("the record is not the one that its index names")
            is_packed = coding.declared(head)
            capture = _whole(url, head, record, stack) if is_packed else Capture(url, head, b"", 0)
            fields.update(representation.headers_of(capture))
            fields["last-modified"] = head.get("last-modified")
            yield b""
            yield from representation.decoded(capture) if is_packed else record.payload(head)
            if record.gap:
                raise Unavailable(f"not archived whole: {record.gap}")
            record.finish()

    next(body := pieces())
    return Head(200, fields), body


def _whole(url: str, head: Head, record: warc.WarcRecord, stack: ExitStack) -> Capture:
    """Hold all of a body, as undoing its coding takes more than one look at it."""
    if record.unread <= _IN_MEMORY:
        body = b"".join(record.payload(head))
        return Capture(url, head, body, len(body))
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sitecomb"))
    with open(path := f"{folder}/body", "wb") as file:
        file.writelines(record.payload(head))
        return Capture(url, head, path, file.tell())
