"""Reads a build folder as the site that it will be: for the parsers, and for a browser."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from sitecomb.common import media, urls
from sitecomb.common.errors import CrawlError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import Capture, Outcome, Reason, Role, Task
from sitecomb.engine.output.base import places_of
from sitecomb.engine.policy.plan import Plan
from sitecomb.features.local.source import LocalFiles
from sitecomb.outputs.check import static_host
from sitecomb.outputs.check.static_host import NOWHERE, StaticHost
from sitecomb.rules.selection import Patterns
from sitecomb.saved.items import Item
from sitecomb.saved.walk import LocalFile
from sitecomb.store import notes
from sitecomb.store.frontier import LOCAL, Frontier, Record
from sitecomb.store.state import State


class BuildFolder(LocalFiles):
    """Passes on a folder's files under the URLs that they will be published at."""

    def __init__(
        self,
        host: StaticHost,
        plan: Plan,
        state: State,
        analyse: Callable[[Task, Capture], None],
        deliver: Callable[[Outcome], None],
    ) -> None:
        super().__init__(plan, state, analyse, deliver)
        self._host = host

    def _find_sources(self) -> Iterator[LocalFile]:
        """Enter every file before any is read, so that a run cut short calls none missing."""
        job, outputs, host = self._plan.job, self._plan.outputs, self._host
        self._skip = Patterns(job.skip)
        own = [*places_of(outputs), *filter(None, [job.state_folder])]
        files = list(_published(job.paths[0], own))
        if unread := next((file for file in files if file.error), None):
            assert unread.error
            raise CrawlError(f"cannot read {job.paths[0] / unread.path}: {unread.error.strerror}")
        with self._state.transaction():
            self._state.set(notes.BUILD_FOLDER, [host.folder, host.base])
            names = enumerate(host.url_of(file.path) for file in files)
            self._state.frontier.add((Record(url, Role.PAGE, 0, turn=n) for n, url in names), LOCAL)
        self._tasks = iter(self._state.frontier.queued(LOCAL, 0, -1, len(files)))
        for file in files:
            yield LocalFile(os.path.join(host.folder, file.path), None)

    def _enter(self, source: LocalFile | Item) -> Task | None:
        return next(self._tasks)[1]

    def _admit(self, task: Task) -> Reason | None:
        return Reason.SKIP if self._skip.match(static_host.shown(task.url)) else None


class FolderSite(NamedTuple):
    """Answers a browser's requests from the folder, so that its pages render with no server."""

    folder: StaticHost

    def answer(
        self, frontier: Frontier, url: str, most_bytes: int
    ) -> tuple[int, list[tuple[str, str]], bytes] | None:
        folder = self.folder
        if not folder.holds(url):
            return (404, [], b"") if url.startswith(NOWHERE + "/") else None
        # The frontier has a row for each published file, so no other can be read.
        name = next(filter(frontier.find, folder.files_for(url)), None)
        if name is None or not (path := Path(folder.path_of(name))).is_file():
            return 404, [], b""
        try:
            if path.stat().st_size > most_bytes:
                return 413, [], b""
            mime = media.by_name(urls.name(name)).mime or "application/octet-stream"
            return 200, [("content-type", mime)], path.read_bytes()
        except OSError:
            return 403, [], b""


def _published(top: Path, results: Sequence[Path]) -> Iterator[LocalFile]:
    """Yield the files that a static host would serve from the folder, by their paths within it.

    A symbolic link gives its folder a second set of URLs, unless that folder is above the link.
    """
    left_out = set(map(os.path.realpath, results))
    pending: list[tuple[str, tuple[str, ...]]] = [("", (os.path.realpath(top),))]
    while pending:
        folder, above = pending.pop()
        try:
            with os.scandir(top / folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            yield LocalFile(folder, None, error)
            continue
        for entry in entries:
            real = (
                os.path.realpath(entry)
                if entry.is_symlink()
                else os.path.join(above[-1], entry.name)
            )
            if entry.name in (OWN_FOLDER, ".git") or real in left_out or real in above:
                continue
            if os.path.isdir(real) if entry.is_symlink() else entry.is_dir():
                pending.append((os.path.join(folder, entry.name), (*above, real)))
            elif not entry.is_symlink() or os.path.exists(real):
                yield LocalFile(os.path.join(folder, entry.name), None)
