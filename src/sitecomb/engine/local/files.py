"""Files on disk as a crawl's source. They enter where a fetched body would, after the network."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sitecomb import urls
from sitecomb.engine.local.archives import Archived, Archives, companions, is_archive
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Budget
from sitecomb.layout import DRAFT, OWN_FOLDER, holds_sidecars
from sitecomb.model import Capture, Head, Outcome, Problem, Reason, Role, SavedFile, Task
from sitecomb.outputs.files import manifest
from sitecomb.read import coding
from sitecomb.store.frontier import LOCAL, Record
from sitecomb.store.state import State
from sitecomb.units import printable

_AT_ONCE = 32
_BYTES_AT_ONCE = 4 << 20
_IN_MEMORY = 200_000


class _File(NamedTuple):
    path: str
    saved: SavedFile | None  # what a manifest says of it
    error: OSError | None = None


class LocalFiles:
    def __init__(
        self,
        plan: Plan,
        state: State,
        analyse: Callable[[Task, Capture], None],
        deliver: Callable[[Outcome], None],
    ) -> None:
        self._plan = plan
        self._state = state
        self._analyse = analyse
        self._deliver = deliver
        self._archives: Archives | None = None
        self._sources = self._find_sources()
        self.has_more = bool(plan.job.paths)

    def feed(self, budget: Budget) -> int:
        """Pass on a few more files or records. Returns how many."""
        sources, size = [], 0
        for source in islice(self._sources, 1 if budget.is_limited else _AT_ONCE):
            sources.append(source)
            size += source.size if isinstance(source, Archived) else 0
            if size > _BYTES_AT_ONCE:
                break
        self.has_more = bool(sources)
        with self._state.transaction():
            tasks = [(self._enter(source), source) for source in sources if source]
        for task, source in tasks:
            if task:
                self._pass_on(task, source, budget)
        return sum(task is not None for task, _ in tasks)

    def _find_sources(self) -> Iterator[_File | Archived | None]:
        """None stands for a stretch of work with nothing to show, after which Ctrl-C is heard."""
        archives = []
        for file in _Walk().over(self._plan.job.paths):
            if file.error or not is_archive(file.path):
                yield file
            else:
                archives.append(file.path)
        if archives:
            # It is kept, as the parsers read from its temporary folder.
            self._archives = Archives(self._plan)
            yield from self._archives.read(archives)

    def _enter(self, source: _File | Archived) -> Task | None:
        """Give it a row in the frontier, unless it has been met before."""
        frontier = self._state.frontier
        if isinstance(source, Archived):
            url, names = source.url, source.names()
        elif source.saved:
            # Another folder may hold another version of the same URL.
            url = source.saved.url
            names = iter([url, f"{url}#{printable(source.path)}"])
        else:
            # In a file's name, `?` starts no query.
            url, names = printable(source.path).replace("?", "%3F"), iter([printable(source.path)])
        name = next((name for name in names if not frontier.find(name)), None)
        if name is None:
            return None
        frontier.add([Record(name, Role.LISTED, 0)], LOCAL)
        record = frontier.find(name)
        assert record
        # Filters are to see the URL itself. But only first captures pair up as `/` and its index.
        return record.task() if urls.index_pair(url) else record.task()._replace(url=url)

    def _pass_on(self, task: Task, source: _File | Archived, budget: Budget) -> None:
        try:
            capture = source.content if isinstance(source, Archived) else self._read(task, source)
        except OSError as error:
            capture = Problem(Reason.UNREADABLE, error.strerror or str(error))
        if isinstance(capture, Problem):
            self._deliver(Outcome(task, *capture))
        else:
            budget.pages, budget.bytes = budget.pages + 1, budget.bytes + capture.size
            self._analyse(task, capture)

    def _read(self, task: Task, file: _File) -> Capture | Problem:
        if file.error:
            raise file.error
        if refusal := self._plan.pages.admit(task):
            return Problem(refusal)
        status = os.stat(file.path)
        if not stat.S_ISREG(status.st_mode):
            return Problem(Reason.UNREADABLE, "not a regular file")
        head = Head(200, {"content-type": (file.saved and file.saved.type) or ""})
        with open(file.path, "rb") as stream:
            start = stream.read(coding.PEEK)
            kind = self._plan.pages.identify(task, head, start)
            assert kind
            wanted = self._plan.pages.wanted(task, kind, status.st_size, start)
            if isinstance(wanted, Problem):
                return wanted
            body = file.path if status.st_size > _IN_MEMORY else start + stream.read()
        return Capture(task.url, head, body, status.st_size, is_borrowed=True)


class _Walk:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._manifests: set[str] = set()
        self._saved: dict[str, SavedFile] = {}
        self._sidecars: set[str] = set()

    def over(self, paths: Sequence[Path]) -> Iterator[_File]:
        for path in paths:
            for folder in Path(os.path.abspath(path)).parents:
                self._learn(str(folder))
            pending = [os.fspath(path)]
            while pending:
                name = pending.pop()
                if not os.path.isdir(name):
                    yield _File(name, self._saved.get(os.path.abspath(name)))
                    continue
                try:
                    pending += reversed(self._entries(name))
                except OSError as error:
                    yield _File(name, None, error)

    def _entries(self, folder: str) -> list[str]:
        # Symbolic links are followed, but to no folder twice.
        real = os.path.realpath(folder)
        if real in self._seen:
            return []
        self._seen.add(real)
        names = sorted(os.listdir(folder))
        passed_over = {OWN_FOLDER, *companions(names), *(n for n in names if n.endswith(DRAFT))}
        if self._learn(os.path.abspath(folder)):
            passed_over.add(manifest.NAME)
        # What `get` saved is the site's, whatever it is called.
        passed_over -= {n for n in passed_over if os.path.abspath(Path(folder, n)) in self._saved}
        if self._sidecars:
            passed_over |= {n for n in names if os.path.abspath(Path(folder, n)) in self._sidecars}
        return [os.path.join(folder, name) for name in names if name not in passed_over]

    def _learn(self, folder: str) -> bool:
        """Take in the original URLs, if this is a folder that `get` wrote."""
        if folder not in self._manifests and os.path.isfile(Path(folder, manifest.NAME)):
            for file, layout in manifest.read(Path(folder, manifest.NAME)):
                self._manifests.add(folder)
                path = os.path.join(folder, os.fsdecode(file.path.encode()))
                if holds_sidecars(layout):
                    self._sidecars.add(os.path.normpath(path))
                else:
                    self._saved[os.path.normpath(path)] = file
        return folder in self._manifests
