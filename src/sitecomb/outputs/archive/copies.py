"""Reads a response back from the archive."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.model import Capture
from sitecomb.net import coding, headers
from sitecomb.outputs.archive.index import Filed


def read(folder: Path, filed: Filed) -> Capture | None:
    """Return the response in that record, or None if it is damaged or lost."""
    return _read(folder, filed, wants_plain_body=True)


def decoded(copy: Capture) -> Iterator[bytes]:
    """Yield a response's body as `get` would save it, without its content coding."""
    name = headers.file_name(copy.head) or urls.name(copy.url)
    return coding.pieces(copy.body, coding.in_transit(copy, name))


def decoded_size(folder: Path, filed: Filed) -> int | None:
    """Return the size of that body, which is read only if it has a content coding."""
    with suppress(coding.CodingError):
        if copy := _read(folder, filed, wants_plain_body=False):
            return sum(map(len, decoded(copy))) if copy.body else copy.size
    return None


def _read(folder: Path, filed: Filed, *, wants_plain_body: bool) -> Capture | None:
    from sitecomb.saved import warc

    with suppress(OSError, warc.DamageError), open(folder / filed.file, "rb") as file:
        file.seek(filed.offset)
        record = next(warc.records(file), None)
        if record and record.url == filed.entry.target and (head := record.head()):
            if not (wants_plain_body or coding.declared(head) or head.get("transfer-encoding")):
                return Capture(record.url, head, b"", record.unread)
            body = b"".join(record.payload(head))
            return Capture(record.url, head, body, len(body))
    return None
