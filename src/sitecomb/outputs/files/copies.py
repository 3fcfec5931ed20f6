"""Reads a saved file back as the response that it came from, with converted links undone."""

from collections.abc import Callable

from sitecomb.common.model import Capture, Head, SavedFile
from sitecomb.config.secrets import Secrets
from sitecomb.outputs.files.conversions import Conversion
from sitecomb.outputs.files.publisher import Folder


def read(
    folder: Folder, file: SavedFile, row: Conversion | None, secrets: Secrets | None
) -> Capture | None:
    """Return a saved file as it was fetched, or None if it has been edited or lost."""
    body = folder.read(file.path, file.size, file.sha256)
    if row and body:
        body = unconverted(body, file, row, secrets)
    charset = f"; charset={row.charset}" if row and row.charset else ""
    head = Head(200, {"content-type": f"{file.type}{charset}"} if file.type else {})
    return None if body is None else Capture(file.url, head, body, len(body))


def unconverted(
    on_disk: bytes,
    file: SavedFile,
    row: Conversion,
    secrets: Secrets | None,
    must_stop: Callable[[], bool] = lambda: False,
) -> bytes | None:
    """Return a converted file with the links that it was fetched with. None if it had to stop."""
    if file.sha256 == row.fetched or not row.undo:
        return on_disk
    from sitecomb import rewrite
    from sitecomb.rewrite.edits import reworded

    patch = reworded(row.undo, secrets.reveal) if secrets else row.undo
    return rewrite.undo(on_disk, patch, must_stop)
