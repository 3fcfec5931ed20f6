"""Finds the versions of one URL through a crawl's state, in its mirror and in its archive."""

from contextlib import suppress
from datetime import datetime
from itertools import groupby
from math import inf
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.layout import holds_sidecars
from sitecomb.common.model import Capture
from sitecomb.net import coding
from sitecomb.outputs.archive import copies
from sitecomb.outputs.archive.index import WarcIndex
from sitecomb.saved.mirrors import Mirror, MirrorVersion
from sitecomb.saved.records import Records, folders_of
from sitecomb.store.reader import Snapshot


class Kept(NamedTuple):
    """Describes a version that can be restored. The size and digest are of the body as fetched."""

    fetched_at: float
    until: float
    size: int | None
    sha256: str


def fetched_body(snapshot: Snapshot, url: str, sha256: str) -> bytes | None:
    """Return the URL's body with that digest, current or earlier, without its content coding.

    It is None if no copy is kept, or if the copy has been edited.
    """
    for each in dict.fromkeys([url, *(urls.index_pair(url) or ())]):
        for version in reversed(_in_mirror(snapshot, each, are_dated=False)):
            if version.sha256 == sha256 and (body := version.as_fetched()) is not None:
                return body
        if copy := _archived(snapshot, each, sha256):
            with suppress(coding.CodingError):
                return b"".join(copies.decoded(copy))
    return None


def versions_of(snapshot: Snapshot, url: str) -> list[Kept]:
    """List the URL's versions that are kept, from the oldest to the current one."""
    found = [
        Kept(each.fetched_at, each.until, each.size, each.sha256)
        for each in _in_mirror(snapshot, url, are_dated=True)
        if each.sha256 and each.is_kept
    ]
    found += (each for each in _in_archive(snapshot, url) if not _is_among(each, found))
    runs = (list(run) for _, run in groupby(sorted(found), lambda each: each.sha256))
    return [run[0]._replace(until=run[-1].until) for run in runs]


def _is_among(version: Kept, others: list[Kept]) -> bool:
    return any(
        each.sha256 == version.sha256
        and each.fetched_at < version.until
        and version.fetched_at < each.until
        for each in others
    )


def _in_mirror(snapshot: Snapshot, url: str, *, are_dated: bool) -> list[MirrorVersion]:
    folders = folders_of(snapshot)
    if (folder := folders.get("get") or folders.get("text")) is None:
        return []
    with suppress(OSError):
        # The history of changes has no index by URL, and a diff needs no dates.
        records = Records.of(snapshot, url, with_passes=are_dated)
        versions = Mirror(folder, records, only=url).versions()
        # Markdown is no version of the URL's body, so it counts only where nothing else is kept.
        if "get" in folders or "archive" not in folders:
            return [each for each in versions if not holds_sidecars(each.layout)]
    return []


def _in_archive(snapshot: Snapshot, url: str) -> list[Kept]:
    if "archive" not in folders_of(snapshot):
        return []
    query = (
        "SELECT date, source FROM records "
        "WHERE url = ? AND kind = 'whole' AND revisits IS NULL AND source IS NOT NULL ORDER BY date"
    )
    rows = snapshot.state.db.execute(query, (url,)).fetchall()
    times = [*(datetime.fromisoformat(date).timestamp() for date, _ in rows), inf]
    return [
        Kept(times[number], times[number + 1], _archived_size(snapshot, url, sha256), sha256)
        for number, (_, sha256) in enumerate(rows)
    ]


def _archived_size(snapshot: Snapshot, url: str, sha256: str) -> int | None:
    document = snapshot.state.document(url)
    if document and document.sha256 == sha256:
        return document.facts.size
    filed = WarcIndex(snapshot.state).copy_of(url, sha256)
    return filed and copies.decoded_size(folders_of(snapshot)["archive"], filed)


def _archived(snapshot: Snapshot, url: str, sha256: str) -> Capture | None:
    folder = folders_of(snapshot).get("archive")
    filed = WarcIndex(snapshot.state).copy_of(url, sha256) if folder else None
    return copies.read(folder, filed) if folder and filed else None
