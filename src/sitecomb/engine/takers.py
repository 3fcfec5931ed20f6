"""Which of a job's outputs take a URL as a result, and why the others do not."""

from collections.abc import Sequence

from sitecomb import media, urls
from sitecomb.job import Job
from sitecomb.media import FileType
from sitecomb.model import Reason, Role, Task
from sitecomb.outputs.base import Output
from sitecomb.selection import Filter


class Takers:
    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self._filter = Filter(job)
        self._outputs = outputs
        self._narrowed = [Filter(output.narrowing) for output in outputs]
        self._any_takes_assets = any(output.takes_assets for output in outputs)
        self.seek_styled_files = self._any_takes_assets and any(
            each.names_styled_files for each in (self._filter, *self._narrowed)
        )
        # The common case, in which no question need be asked.
        self.take_everything = not (
            self._filter or any(self._narrowed) or any(output.is_choosy for output in outputs)
        )

    def of(self, task: Task, kind: FileType | None) -> Sequence[Output] | Reason:
        """With no `kind`, it is a file of unknown type, and those that might take it."""
        if self.take_everything:
            return self._outputs
        if refusal := self._filter.refuses(task.url, kind):
            return refusal
        refusals = [
            narrowed.refuses(task.url, kind) or self._is_of_no_use(output, task, kind)
            for output, narrowed in zip(self._outputs, self._narrowed, strict=True)
        ]
        takers = [output for output, why in zip(self._outputs, refusals, strict=True) if not why]
        # A filter of the user's explains more than an output's own taste does.
        return takers or min(filter(None, refusals), key=list(Reason).index)

    def _is_of_no_use(self, output: Output, task: Task, kind: FileType | None) -> Reason | None:
        kind = kind or media.UNKNOWN
        # Alone, such an output is never shown what pages embed. Here another may have fetched it.
        is_embedded = task.role is Role.ASSET and kind.family not in ("page", "document")
        if is_embedded and self._any_takes_assets and not output.takes_assets:
            return Reason.EMBEDDED
        return output.refuses(kind, urls.name(task.url))
