"""Files on disk as a crawl's source. They enter where a fetched body would, after the network."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sitecomb.engine.budget import Budget
from sitecomb.engine.plan import Plan
from sitecomb.model import Capture, Head, Need, Outcome, Problem, Reason, Role, SavedFile, Task
from sitecomb.read import coding
from sitecomb.store import manifest
from sitecomb.store.frontier import LOCAL, Record
from sitecomb.store.shelf import OWN_FOLDER
from sitecomb.store.state import State
from sitecomb.units import printable

_AT_ONCE = 32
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
        self._files = _Walk().over(plan.job.paths)
        self.has_more = bool(plan.job.paths)

    def feed(self, budget: Budget) -> int:
        """Pass on a few more files. Returns how many."""
        files = list(islice(self._files, 1 if budget.is_limited else _AT_ONCE))
        self.has_more = bool(files)
        frontier, tasks = self._state.frontier, []
        with self._state.transaction():
            for file in files:
                name = file.saved.url if file.saved else printable(file.path)
                if not frontier.find(name):
                    frontier.add([Record(name, Role.LISTED, 0)], LOCAL)
                    record = frontier.find(name)
                    assert record
                    tasks.append((record.task(), file))
        for task, file in tasks:
            try:
                capture = self._read(task, file)
            except OSError as error:
                capture = Problem(Reason.UNREADABLE, error.strerror or str(error))
            if isinstance(capture, Problem):
                self._deliver(Outcome(task, *capture))
            else:
                budget.pages, budget.bytes = budget.pages + 1, budget.bytes + capture.size
                self._analyse(task, capture)
        return len(tasks)

    def _read(self, task: Task, file: _File) -> Capture | Problem:
        if file.error:
            raise file.error
        if refusal := self._plan.admit(task):
            return Problem(refusal)
        status = os.stat(file.path)
        if not stat.S_ISREG(status.st_mode):
            return Problem(Reason.UNREADABLE, "not a regular file")
        head = Head(200, {"content-type": (file.saved and file.saved.type) or ""})
        with open(file.path, "rb") as stream:
            start = stream.read(coding.PEEK)
            kind = self._plan.identify(task, head, start)
            assert kind
            wanted = self._plan.wanted(task, kind, status.st_size, start)
            if isinstance(wanted, Problem):
                return wanted
            assert wanted is Need.BODY
            body = file.path if status.st_size > _IN_MEMORY else start + stream.read()
        return Capture(task.url, head, body, status.st_size, is_borrowed=True)


class _Walk:
    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._manifests: set[str] = set()
        self._saved: dict[str, SavedFile] = {}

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
        ours = (
            (OWN_FOLDER, manifest.NAME) if self._learn(os.path.abspath(folder)) else (OWN_FOLDER,)
        )
        return [
            os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name not in ours
        ]

    def _learn(self, folder: str) -> bool:
        """Take in the original URLs, if this is a folder that `get` wrote."""
        if folder not in self._manifests and os.path.isfile(Path(folder, manifest.NAME)):
            for file in manifest.read(Path(folder, manifest.NAME)):
                self._manifests.add(folder)
                path = os.path.join(folder, os.fsdecode(file.path.encode()))
                self._saved[os.path.normpath(path)] = file
        return folder in self._manifests
