"""Feeds files on disk to the parsers, in place of fetched bodies."""

import os
import stat
from collections.abc import Callable, Iterator
from email.utils import formatdate
from io import BytesIO
from itertools import islice

from sitecomb.common import urls
from sitecomb.common.model import Capture, Facts, Head, Outcome, Problem, Reason, Role, Task
from sitecomb.engine.output.base import LocalInput, places_of
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Budget
from sitecomb.net import coding, headers
from sitecomb.saved.items import Item, Wishes
from sitecomb.saved.source import Source
from sitecomb.saved.walk import LocalFile
from sitecomb.store.frontier import LOCAL, Record
from sitecomb.store.state import State

Documents = Callable[[Wishes], Iterator[LocalFile | Item | None]]

_AT_ONCE = 32
_BYTES_AT_ONCE = 4 << 20
_IN_MEMORY = 200_000


class LocalFiles:
    """Gives each document of a `Source` a row in the frontier, and passes it to the parsers."""

    def __init__(
        self,
        plan: Plan,
        state: State,
        analyse: Callable[[Task, Capture], None],
        deliver: Callable[[Outcome], None],
        documents: Documents | None = None,
    ) -> None:
        self._plan = plan
        self._state = state
        self._analyse = analyse
        self._deliver = deliver
        # It is kept, as the parsers read large bodies from its temporary folder.
        self._source = Source(plan.job.paths)
        self.too_big = plan.pages.too_big
        self.wants_links = any(
            output.local_input is not LocalInput.WORDS for output in plan.outputs
        )
        self._sources = documents(self) if documents else self._find_sources()
        self.has_more = bool(plan.job.paths)

    def feed(self, budget: Budget) -> int:
        """Pass on a few more files or records, and return how many."""
        sources, size = [], 0
        for source in islice(self._sources, 1 if budget.is_limited else _AT_ONCE):
            sources.append(source)
            size += source.size if isinstance(source, Item) else 0
            if size > _BYTES_AT_ONCE:
                break
        self.has_more = bool(sources)
        with self._state.transaction():
            tasks = [(self._enter(source), source) for source in sources if source]
        for task, source in tasks:
            if task:
                self._pass_on(task, source, budget)
        return sum(task is not None for task, _ in tasks)

    def refuses(self, url: str, head: Head, start: bytes, size: int) -> Problem | None:
        """Say why the job does not want a record of an archive or a corpus."""
        task = Task(0, url, Role.LISTED)
        # Its name may promise no text where its record has some, as a scan's does.
        if (reason := self._plan.pages.admit(task)) and reason is not Reason.NO_TEXT:
            return Problem(reason)
        return self._refuses_body(task, head, coding.peek(start, head), size)

    def _find_sources(self) -> Iterator[LocalFile | Item | None]:
        yield from self._source.documents(self, places_of(self._plan.outputs))

    def _enter(self, source: LocalFile | Item) -> Task | None:
        """Give it a row in the frontier, unless it has been met before."""
        frontier, url, names = self._state.frontier, source.url, source.names()
        name = next((name for name in names if not frontier.find(name)), None)
        if name is None:
            return None
        frontier.add([Record(name, Role.LISTED, 0)], LOCAL)
        record = frontier.find(name)
        assert record
        # Filters are to see the URL itself. But only first captures pair up as `/` and its index.
        return record.task() if urls.index_pair(url) else record.task()._replace(url=url)

    def _pass_on(self, task: Task, source: LocalFile | Item, budget: Budget) -> None:
        try:
            capture = source.content if isinstance(source, Item) else self._read(task, source)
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
        capture = file.read(wants_links=self.wants_links)._replace(url=task.url)
        if capture.head.status != 200:
            return Problem(Reason.NO_TEXT)
        head, body = capture.head, capture.body
        with BytesIO(body) if isinstance(body, bytes) else open(body, "rb") as stream:
            start = stream.read(coding.peek_size(head))
            if problem := self._refuses_body(task, head, coding.peek(start, head), capture.size):
                return problem
            is_small = capture.size <= _IN_MEMORY
            return capture._replace(body=start + stream.read()) if is_small else capture

    def _admit(self, task: Task) -> Reason | None:
        return self._plan.pages.admit(task)

    def _refuses_body(self, task: Task, head: Head, start: bytes, size: int) -> Problem | None:
        kind = self._plan.pages.identify(task, head, start)
        assert kind
        # Chunk framing is no part of the size.
        is_chunked = head.get("transfer-encoding")
        wanted = self._plan.pages.wanted(task, kind, None if is_chunked else size, start)
        return wanted if isinstance(wanted, Problem) else None
