"""Reads a response back from the archive."""

import gzip
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from sitecomb.model import Capture
from sitecomb.outputs.archive.index import Filed


def read(folder: Path, filed: Filed) -> Capture | None:
    """Return the response in that record, or None if it is damaged or lost."""
    from sitecomb.read import warc

    with suppress(OSError, warc.DamageError), open(folder / filed.file, "rb") as file:
        file.seek(filed.offset)
        record = next(warc.records(cast(BinaryIO, gzip.GzipFile(fileobj=file))), None)
        if record and record.url == filed.entry.target and (head := record.head()):
            body = b"".join(record.payload(head))
            return Capture(record.url, head, body, len(body))
    return None
