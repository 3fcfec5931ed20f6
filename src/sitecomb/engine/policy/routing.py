"""Says which outputs take a URL as a result."""

from collections.abc import Sequence

from sitecomb.common import media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Reason, Role, Task
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Output
from sitecomb.rules.selection import Filter


class OutputRouter:
    """Says which of a job's outputs take a URL as a result, and why the others do not."""

    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self._filter = Filter(job)
        self._outputs = outputs
        self._own_filters = [Filter(output.filters) for output in outputs]
        self._any_takes_assets = any(output.takes_assets for output in outputs)
        self.seeks_styled_files = self._any_takes_assets and any(
            each.names_styled_files for each in (self._filter, *self._own_filters)
        )
        # The common case, in which no question need be asked.
        self.takes_everything = not (
            self._filter or any(self._own_filters) or any(output.is_choosy for output in outputs)
        )

    def of(self, task: Task, kind: FileType | None) -> Sequence[Output] | Reason:
        """Return the takers. With no `kind`, they are those that might take a file of any type."""
        if self.takes_everything:
            return self._outputs
        if refusal := self._filter.refuses(task.url, kind):
            return refusal
        refusals = [
            own.refuses(task.url, kind) or self._is_of_no_use(output, task, kind)
            for output, own in zip(self._outputs, self._own_filters, strict=True)
        ]
        takers = [output for output, why in zip(self._outputs, refusals, strict=True) if not why]
        # A filter of the user's explains more than an output's own refusal does.
        return takers or min(filter(None, refusals), key=list(Reason).index)

    def _is_of_no_use(self, output: Output, task: Task, kind: FileType | None) -> Reason | None:
        kind = kind or media.UNKNOWN
        # Alone, such an output is never shown what pages embed. Here another may have fetched it.
        is_embedded = task.role is Role.ASSET and kind.family not in ("page", "document")
        if is_embedded and self._any_takes_assets and not output.takes_embedded(kind):
            return Reason.EMBEDDED
        return output.refuses(kind, urls.name(task.url))
