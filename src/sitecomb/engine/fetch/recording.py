"""Shows the responses that are no results to the outputs that record every response.

Those are redirects, robots.txt, errors, 304s and what a browser fetched.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sitecomb.common.model import Capture, Role, Task, Write
from sitecomb.engine.output.base import Storage
from sitecomb.engine.parse.redaction import record_of
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.requests import Exchange, PendingRequest
from sitecomb.store.staging import Staging


class Recorder:
    """Hands such responses to the recording output. With no such output it is false."""

    def __init__(
        self,
        plan: Plan,
        storages: Mapping[str, Storage],
        staging: Staging,
        commit: Callable[[Write, Task | None], None],
    ) -> None:
        self._plan, self._staging, self._commit = plan, staging, commit
        self._output = plan.recorder
        self._storage = storages[plan.recorder.name] if plan.recorder else Storage()

    def __bool__(self) -> bool:
        return self._output is not None

    def original(self, url: str) -> Any:
        """Return what the output has of the URL, to which a new record may refer."""
        return self._storage.last_record(url)

    def write_for(self, capture: Capture, *, is_data: bool = False) -> Write:
        """Return the output's record of a response."""
        assert self._output
        secrets = self._plan.job.logins.secrets
        return record_of(self._output, capture, self._staging.new_path, secrets, is_data=is_data)

    def record(self, capture: Capture | None, task: Task | None, *, is_data: bool = False) -> None:
        """Commit the record of a response with the next batch."""
        if capture and self:
            original = self.original(task.name_for(capture.url) if task else capture.url)
            write = self.write_for(capture._replace(original=original), is_data=is_data)
            self._commit(write, task)

    def takes_asset(self, capture: Capture, page: Task) -> bool:
        """Whether it wants what a browser fetched. The filters apply as to any asset."""
        asset = Task(page.id, capture.url, Role.ASSET)
        kind = self._plan.pages.identify(asset, capture.head, b"")
        is_redirect = 300 <= capture.head.status < 400
        return is_redirect or bool(kind and self._plan.is_recorded(asset, kind))

    def wants_it_whole(self, exchange: Exchange) -> bool:
        """Whether an error or a redirect that broke off is worth another try, for its record."""
        return bool(self and exchange.head and exchange.problem)


def forget(pending: PendingRequest) -> None:
    """Delete what was kept of a failed try."""
    remains, pending.remains = pending.remains, None
    if remains and isinstance(remains.body, str):
        Path(remains.body).unlink(missing_ok=True)
