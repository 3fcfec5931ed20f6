"""Reads a checksum file that a filter keeps out of the results, as its files are still checked."""

import io
import json
from collections.abc import Iterator

from sitecomb.common import limits, media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    Document,
    Head,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Task,
    TaskKind,
)
from sitecomb.common.units import show_size
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.outputs.mirror.checksums import formats as checksums
from sitecomb.outputs.mirror.checksums.formats import Checksum
from sitecomb.rules.wrong_types import is_binary
from sitecomb.store import versions
from sitecomb.store.frontier import Record

_TEXT = media.by_name(".txt")


class ChecksumsPolicy(TaskPolicy):
    """Keeps what such a file says as the `copy` of its document. The file is not saved."""

    kind = TaskKind.CHECKSUMS

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType:
        return _TEXT

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        if start is None:
            return None
        if is_binary(start):
            return Problem(Reason.NO_TEXT)
        if (size or 0) > limits.PAGE_BYTES:
            return Problem(Reason.TOO_LARGE, f"checksums of over {show_size(limits.PAGE_BYTES)}")
        return Need.BODY

    def read(self, task: Task, document: Document, fetched: Fetched) -> Outcome:
        body, baseline = fetched.body, fetched.capture.baseline
        if isinstance(problem := self.wanted(task, _TEXT, body.size, body.start), Problem):
            return Outcome(task, *problem)
        name = urls.name(urls.without_fragment(task.url))
        found = list(checksums.read(io.BufferedReader(io.BytesIO(body.read())), name))
        had_some = baseline and baseline.document and baseline.document.copy
        if had_some and not found and media.identify("", "", body.start) == media.HTML:
            return Outcome(task, Reason.NOT_THE_FILE, "an HTML page came in its place")
        copy = versions.pack(json.dumps(found)) if found else None
        return self.conclude(task, document._replace(copy=copy), None)

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        return Outcome(task, Reason.CHECKSUMS, document=document)


def task_for(url: str) -> Record:
    """Return the task that reads the checksum file."""
    return Record.for_task(TaskKind.CHECKSUMS, url, Role.LISTED)


def checksums_in(document: Document | None) -> Iterator[Checksum]:
    """Yield what such a task has read."""
    if document and document.copy:
        for name, algorithms, digest in json.loads(versions.unpack(document.copy)):
            yield Checksum(name, tuple(algorithms), digest)
