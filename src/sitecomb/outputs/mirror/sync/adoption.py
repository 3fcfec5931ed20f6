"""Recognises a file that another program has downloaded, by its size and its date."""

import os
from email.utils import formatdate
from typing import NamedTuple

from sitecomb.common import media, urls
from sitecomb.common.model import Capture, Head, Task
from sitecomb.net import coding, headers
from sitecomb.outputs.mirror.storage import MirrorStorage
from sitecomb.outputs.mirror.sync.entries import ListedEntry
from sitecomb.saved import representation


class ForeignFile(NamedTuple):
    """Describes a file that stands where a URL's would go."""

    path: str
    status: os.stat_result

    @property
    def modified(self) -> int:
        """This is its date, which wget and rclone take from the server."""
        return int(self.status.st_mtime)

    def is_described_by(self, head: Head) -> bool:
        """Whether an answer gives its size and its date."""
        stated = head.length, headers.timestamp(head.get("last-modified"))
        is_whole = head.status == 200 and not coding.declared(head)
        return is_whole and stated == (self.status.st_size, self.modified)

    def head_as_downloaded(self) -> Head:
        """Return what is known of the answer that the other program had."""
        dates = {"last-modified": self.modified, "date": self.status.st_ctime}
        return Head(200, {name: formatdate(when, usegmt=True) for name, when in dates.items()})

    def capture(self, url: str, head: Head) -> Capture:
        """Return the file as the body of that answer."""
        return Capture(url, head, self.path, self.status.st_size, is_borrowed=True, is_adopted=True)


class Adoption:
    """Finds candidates, and says when a listing is evidence enough for one."""

    def __init__(self, storage: MirrorStorage) -> None:
        self._storage = storage
        # A file that is an hour out of date looks like one listed in another time zone. So the
        # zone comes from an answer, for each month, as summer time changes it.
        self._zones: dict[tuple[str, str], int | None] = {}
        self._checked_listings: set[int | None] = set()

    def candidate(self, task: Task, entry: ListedEntry | None) -> ForeignFile | None:
        """Return the file at the task's place, unless its entry shows that it is another."""
        if (found := self._storage.unclaimed(task)) is None:
            return None
        candidate = ForeignFile(*found)
        if entry and entry.facts.size_exact and entry.facts.size != candidate.status.st_size:
            return None
        is_another = entry and entry.facts.modified and entry.zone(candidate.modified) is None
        return None if is_another else candidate

    def is_vouched_for(self, task: Task, entry: ListedEntry, candidate: ForeignFile) -> bool:
        """Whether the entry shows that it is the server's file, with no request."""
        zone, size = self._zones.get(_month(task, entry)), candidate.status.st_size
        mime = media.by_name(urls.name(task.url)).mime
        return (
            entry.facts.size_exact
            and task.parent in self._checked_listings
            and zone == entry.zone(candidate.modified) is not None
            and entry.judge(candidate.head_as_downloaded(), size) == entry.text
            and not representation.needs_charset(candidate.path, mime, size)
        )

    def learn(self, task: Task, entry: ListedEntry, candidate: ForeignFile) -> None:
        """Note that an answer has agreed with both the entry and the file."""
        self._zones[_month(task, entry)] = entry.zone(candidate.modified)
        self._checked_listings.add(task.parent)


def _month(task: Task, entry: ListedEntry) -> tuple[str, str]:
    return urls.origin(task.url), (entry.facts.modified or "")[:7]
