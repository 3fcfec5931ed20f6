"""Archiving the exchanges that never reach a parser: redirects, robots.txt, errors and 304s."""

from collections.abc import Callable
from pathlib import Path

from sitecomb import media, urls
from sitecomb.engine.fetch.download import Download, Supplies
from sitecomb.engine.parse import redaction
from sitecomb.engine.schedule.queues import PendingRequest
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.media import FileType
from sitecomb.model import Append, Capture, Document, Facts, Outcome, Reason, Role, Row, Task
from sitecomb.outputs.archive import Archive, records, warc


class Recorder:
    def __init__(
        self, archive: Archive, supplies: Supplies, append: Callable[[Append, int | None], None]
    ) -> None:
        self._archive = archive
        self._supplies, self._plan = supplies, supplies.plan
        self._append = append

    def answered(self, exchange: Exchange) -> None:
        """A redirect or a robots.txt, which a replay needs whatever the filters say."""
        task = exchange.pending.task
        if task and (exchange.request.headers_only or self._plan.is_only_checked(task)):
            return
        if capture := exchange.remains():
            original = self._supplies.original(urls.identity(capture.url))
            self.record(capture._replace(original=original), task)

    def failed(self, exchange: Exchange, *, may_be_final: bool) -> None:
        """Hold an error or a cut body, if there is one, in case no other try does better."""
        pending, capture = exchange.pending, exchange.remains()
        if capture is None:
            return
        if isinstance(exchange, Download):
            pending.remains = capture
            if not (may_be_final and self._is_wanted(exchange)):
                self.forget(pending)
        elif may_be_final:
            self.record(capture, None)

    def relayed(self, capture: Capture, page: Task, *, is_code: bool) -> None:
        """What the browser asked for. The filters apply, as they do to a page's other assets."""
        asset = Task(page.id, capture.url, Role.ASSET)
        kind = self._plan.identify(asset, capture.head, b"")
        if 300 <= capture.head.status < 400 or self._takes(asset, kind or media.UNKNOWN):
            append = records.exchange(capture, self._supplies.staging.new_path)
            if not is_code:
                # A pass keeps one record of a kind, and the crawl may want this URL as a page.
                # Queries by POST share a URL.
                assert capture.head.wire
                query = capture.head.wire.request.partition(b"\r\n\r\n")[2]
                kind_of_data = f"data {warc.digest(query)}" if query else "data"
                append = append._replace(entry=append.entry._replace(kind=kind_of_data))
            self._append(redaction.marked(self._plan.job.logins.secrets, append, capture), page.id)

    def forget(self, pending: PendingRequest) -> None:
        remains, pending.remains = pending.remains, None
        if remains and isinstance(remains.body, str):
            Path(remains.body).unlink(missing_ok=True)

    def unchanged(self, download: Download, outcome: Outcome) -> None:
        name = self._archive.name
        is_result = any(isinstance(e, Row) and e.output == name for e in outcome.effects)
        if is_result and download.head and download.original:
            revisit = records.not_modified(download.request.url, download.head, download.original)
            outcome.effects.append(revisit)

    def record(self, capture: Capture, task: Task | None) -> None:
        append = records.exchange(capture, self._supplies.staging.new_path)
        append = redaction.marked(self._plan.job.logins.secrets, append, capture)
        self._append(append, task.id if task else None)

    def _is_wanted(self, download: Download) -> bool:
        task = download.task
        if download.request.headers_only or self._plan.is_only_checked(task):
            return False
        return self._takes(task, download.kind or media.by_name(urls.name(task.url)))

    def _takes(self, task: Task, kind: FileType) -> bool:
        takers = self._plan.takers(task, Document(kind, Facts()))
        return not isinstance(takers, Reason) and self._archive in takers
