"""Writing a download's sidecar. That waits for the commit, which settles the file's own name."""

import hashlib
from pathlib import Path

from sitecomb import limits
from sitecomb.model import Place, Reason, SavedFile
from sitecomb.outputs import templates
from sitecomb.store.frontier import Frontier, Record


def stage_sidecar(
    values: dict[str, str], file: str, record: Record, frontier: Frontier, staged: str
) -> tuple[SavedFile, Place]:
    known = {
        "id": str(record.id),
        "depth": str(min(record.depth, record.depth_away)),
        "linked_url": _before_redirects(record, frontier),
    }
    place, text = templates.sidecar(values | known, file)
    Path(staged).write_bytes(text)
    sha256 = hashlib.sha256(text).hexdigest()
    return SavedFile(record.url, "", len(text), sha256, "text/plain"), place


def _before_redirects(record: Record, frontier: Frontier) -> str:
    for _ in range(min(record.redirects, limits.REDIRECTS)):
        parent = frontier.get(record.parent) if record.parent else None
        if parent is None or parent.reason is not Reason.REDIRECT:
            break
        record = parent
    return record.url
