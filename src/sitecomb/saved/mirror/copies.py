"""Reads a mirror's file back as the response that it came from, with converted links undone.

A patch in the state undoes them exactly. Without one, `Siblings` finds the URL of each link's file.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable
from urllib.parse import quote

from sitecomb.common import limits, media, urls
from sitecomb.common.layout import CONVERTIBLE
from sitecomb.common.model import Capture, Head, SavedFile
from sitecomb.config.secrets import Secrets
from sitecomb.net import coding
from sitecomb.saved.mirror.siblings import Siblings
from sitecomb.store.files import entry_page, names
from sitecomb.store.files.conversions import Conversion
from sitecomb.store.files.publisher import Folder

_START = 8_192  # bytes, which take in the target of an entry page
_STEM = re.compile(r"[^.~]*")


def response_of(
    file: SavedFile, path: str, row: Conversion | None, siblings: Siblings, *, may_guess: bool
) -> Capture:
    """Return the response that the file at a path stands for, even if it has been edited.

    The body is that path, unless links were undone. An entry page gives its redirect, which has no
    location if the target is gone. With `may_guess`, links that no patch fits are undone too.
    """
    with open(path, "rb") as stream:
        start, size = stream.read(_START), os.fstat(stream.fileno()).st_size
        head = _head_of(file, row, start)
        capture = Capture(file.url, head, path, size, is_borrowed=True, date="")
        if file.type not in CONVERTIBLE or size > limits.PAGE_BYTES or coding.declared(head):
            return capture
        if reference := entry_page.target_of(start):
            target = siblings.target_of(file, reference)
            return Capture(file.url, Head(302, {"location": target.url} if target else {}), b"", 0)
        if not (may_guess or (row and row.undo)):
            return capture
        stream.seek(0)
        body = written = stream.read()
    on_disk = file._replace(sha256=hashlib.sha256(body).hexdigest() if row else "")
    if row and on_disk.sha256 in (row.fetched, row.written):
        body = unconverted(body, on_disk, row, None) or b""
    elif may_guess:
        body = siblings.with_urls(file, body, media.charset(head.get("content-type")))
    return capture if body == written else Capture(file.url, head, body, len(body), date="")


def read(
    folder: Folder, file: SavedFile, row: Conversion | None, secrets: Secrets | None
) -> Capture | None:
    """Return a saved file's body exactly as it was fetched, or None if it is edited or lost."""
    body = folder.read(file.path, file.size, file.sha256)
    if row and body:
        body = unconverted(body, file, row, secrets)
    if body is None:
        return None
    head = _head_of(file, row, b"")
    head.fields.pop("content-encoding", None)
    return Capture(file.url, head, body, len(body))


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


def _head_of(file: SavedFile, row: Conversion | None, start: bytes) -> Head:
    """Return the headers that are on record, or else those that the file itself shows."""
    fields = {"content-type": file.type} if file.type else {}
    if file.headers is not None:
        return Head(200, fields | json.loads(file.headers or "{}"))
    if row and row.charset:
        fields["content-type"] = f"{file.type}; charset={row.charset}"
    if file.type in CONVERTIBLE:
        if packing := coding.of_file(start):
            fields["content-encoding"] = packing
    elif name := _suggested_name(file):
        fields["content-disposition"] = f"inline; filename*=UTF-8''{quote(name, safe='')}"
    return Head(200, fields)


def _suggested_name(file: SavedFile) -> str | None:
    """Return a file's name if its URL did not give it, so that the server must have."""
    if not urls.is_web(file.url) or (
        not urls.query(file.url) and media.names_file(urls.name(file.url))
    ):
        return None
    name, usual = file.path.rpartition("/")[2], names.in_tree(file.url, media.UNKNOWN, None).name
    is_own = name == names.own(file.url) or _STEM.findall(name)[0] == _STEM.findall(usual)[0]
    return None if is_own else name
