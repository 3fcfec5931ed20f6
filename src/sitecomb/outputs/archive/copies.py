"""Reads an earlier version of a URL back from the archive, to compare a new one with."""

import io
from pathlib import Path

from sitecomb import urls
from sitecomb.model import Capture
from sitecomb.outputs.archive.index import Filed
from sitecomb.read import coding


def read(folder: Path, filed: Filed) -> bytes | str | None:
    """Return the decoded body of a response, or the text of a WET record."""
    from sitecomb.read import warc

    with open(folder / filed.file, "rb") as file:
        file.seek(filed.offset)
        record = next(warc.records(io.BytesIO(file.read(filed.length))))
    if record.url != filed.entry.target or (head := record.head()) is None:
        return None
    body = b"".join(record.payload(head))
    if filed.entry.kind == "text":
        return body.decode()
    packing = coding.in_transit(Capture(record.url, head, body, len(body)), urls.name(record.url))
    return b"".join(coding.pieces(body, packing))
