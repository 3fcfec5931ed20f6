"""Feeds files on disk to the parsers, in place of fetched bodies."""

import os
import stat
from collections.abc import Callable, Iterator
from email.utils import formatdate
from itertools import islice

from sitecomb.common import urls
from sitecomb.common.model import Capture, Facts, Head, Outcome, Problem, Reason, Role, Task
from sitecomb.common.units import printable
from sitecomb.engine.output.base import places_of
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Budget
from sitecomb.features.local.archives import Archived, Archives, is_archive
from sitecomb.features.local.folders import LocalFile, Walk
from sitecomb.net import coding, headers
from sitecomb.store.frontier import LOCAL, Record
from sitecomb.store.state import State

_AT_ONCE = 32
_BYTES_AT_ONCE = 4 << 20
_IN_MEMORY = 200_000


class LocalFiles:
    """Gives each local file or archived capture a row in the frontier, and passes it on."""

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
        """Pass on a few more files or records, and return how many."""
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

    def _find_sources(self) -> Iterator[LocalFile | Archived | None]:
        """Yield files, then captures. None marks a pause, in which Ctrl-C can be heard."""
        archives = []
        for file in Walk(places_of(self._plan.outputs)).over(self._plan.job.paths):
            if file.error or not is_archive(file.path):
                yield file
            else:
                archives.append(file.path)
        if archives:
            # It is kept, as the parsers read from its temporary folder.
            self._archives = Archives(self._refuses_record, self._plan.pages.too_big)
            yield from self._archives.read(archives)

    def _enter(self, source: LocalFile | Archived) -> Task | None:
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

    def _pass_on(self, task: Task, source: LocalFile | Archived, budget: Budget) -> None:
        try:
            capture = source.content if isinstance(source, Archived) else self._read(task, source)
        except OSError as error:
            capture = Problem(Reason.UNREADABLE, error.strerror or str(error))
        if isinstance(capture, Problem):
            self._deliver(Outcome(task, *capture))
        else:
            budget.pages, budget.bytes = budget.pages + 1, budget.bytes + capture.size
            self._analyse(task, capture)

    def _read(self, task: Task, file: LocalFile) -> Capture | Problem:
        if file.error:
            raise file.error
        if refusal := self._admit(task):
            return Problem(refusal)
        status = os.stat(file.path)
        facts = Facts(status.st_size, True, headers.iso_date(formatdate(status.st_mtime)))
        if refusal := self._admit(task._replace(facts=facts)):
            return Problem(refusal)
        if not stat.S_ISREG(status.st_mode):
            return Problem(Reason.UNREADABLE, "not a regular file")
        head = Head(200, {"content-type": (file.saved and file.saved.type) or ""})
        with open(file.path, "rb") as stream:
            start = stream.read(coding.PEEK)
            if problem := self._refuses_body(task, head, start, status.st_size):
                return problem
            body = file.path if status.st_size > _IN_MEMORY else start + stream.read()
        return Capture(task.url, head, body, status.st_size, is_borrowed=True, date="")

    def _admit(self, task: Task) -> Reason | None:
        return self._plan.pages.admit(task)

    def _refuses_record(self, url: str, head: Head, start: bytes, size: int) -> Problem | None:
        task = Task(0, url, Role.LISTED)
        if reason := self._plan.pages.admit(task):
            return Problem(reason)
        return self._refuses_body(task, head, coding.peek(start, head), size)

    def _refuses_body(self, task: Task, head: Head, start: bytes, size: int) -> Problem | None:
        kind = self._plan.pages.identify(task, head, start)
        assert kind
        # Chunk framing is no part of the size.
        is_chunked = head.get("transfer-encoding")
        wanted = self._plan.pages.wanted(task, kind, None if is_chunked else size, start)
        return wanted if isinstance(wanted, Problem) else None
