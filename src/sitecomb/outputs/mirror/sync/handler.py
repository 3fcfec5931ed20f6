"""Handles pages and files for a job that keeps a mirror."""

from dataclasses import dataclass

from sitecomb.common.model import AS_LISTED, Capture, Head, Need, Outcome, Problem, Task
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.pages import PageHandler
from sitecomb.engine.fetch.revalidation import Revalidator
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.net import coding
from sitecomb.outputs.mirror.sync.adoption import Adoption, Candidate
from sitecomb.outputs.mirror.sync.entries import Entry
from sitecomb.outputs.mirror.sync.listings import Listings
from sitecomb.store.state import State


@dataclass(eq=False, kw_only=True)
class SyncHandler(PageHandler):
    """Requests no file that its listing shows unchanged, and downloads none that is on disk."""

    state: State
    revalidator: Revalidator
    listings: Listings
    adoption: Adoption

    def __post_init__(self) -> None:
        self._asks_about_all = any(output.asks_about_all for output in self.plan.outputs)

    def needs_request(self, pending: PendingRequest) -> bool:
        is_needed, task = super().needs_request(pending), pending.task
        if not (is_needed and task and pending.need) or pending.is_started:
            return is_needed
        entry = self.listings.entry(task)
        trusted = entry if not self._asks_about_all and self.listings.is_trusted(task) else None
        if trusted and (outcome := self._unchanged_by(trusted, task)):
            pending.outcome = outcome
            return False
        if (candidate := self.adoption.candidate(task, entry)) is None:
            return True
        if trusted and self.adoption.is_vouched_for(task, trusted, candidate):
            capture = candidate.capture(pending.url, candidate.head_as_downloaded())
            context = self.revalidator.context(task, pending.url)
            pending.subject = capture._replace(
                context=context, listed=trusted.text, is_unasked=True
            )
            return False
        pending.need, pending.subject = Need.HEADERS, candidate
        return True

    def answered(self, download: Download, head: Head) -> None:
        pending, task = download.pending, download.task
        is_direct = not pending.is_redirected and head.status in (200, 304, 404, 410)
        download.listed = self._learn(download, head) if is_direct else None
        candidate, pending.subject = pending.subject, None
        is_a_question = isinstance(candidate, Candidate) and download.request.headers_only
        if not is_a_question or isinstance(download.wanted, Problem):
            super().answered(download, head)
        elif candidate.is_described_by(head):
            if entry := self.listings.entry(task):
                self.adoption.learn(task, entry, candidate)
            capture = candidate.capture(pending.url, head)
            self.parse(pending, capture._replace(context=download.context, listed=download.listed))
        else:
            pending.need = Need.BODY
            self.scheduler.add(pending)

    def capture_of(self, download: Download) -> Capture:
        capture, entry = download.capture(), self.listings.entry(download.task)
        if not (entry or download.listed):
            return capture
        is_as_listed = bool(entry and entry.describes(capture.head, capture.size))
        return capture._replace(listed=download.listed, is_as_listed=is_as_listed)

    def _unchanged_by(self, entry: Entry, task: Task) -> Outcome | None:
        """Return the outcome that a 304 would give, if the entry can stand for one."""
        stored = self.revalidator.baseline(task).document
        if not stored or stored.listed != entry.text or self.listings.is_spot_check(task):
            return None
        if not (known := self.revalidator.recall(task, task.spelling, stored)):
            return None
        outcome = self.plan.pages.conclude(task, known, None)
        outcome.is_unchanged, outcome.detail = True, outcome.detail or AS_LISTED
        return outcome

    def _learn(self, download: Download, head: Head) -> str | None:
        """Compare an answer with its entry, and return what the document's `listed` is to hold."""
        task, known = download.task, download.known
        size = None if coding.declared(head) else download.total
        if head.status == 304 and known:
            # A 304 need not repeat the validators.
            validators = {"etag": known.etag or "", "last-modified": known.last_modified or ""}
            head, size = head._replace(fields=validators | head.fields), known.facts.size
        listed = self.listings.learn(task, head, known, size)
        if head.status != 200 and known and listed != known.listed:
            stored = self.state.document(task.url)
            assert stored
            self.state.remember(task.url, stored._replace(listed=listed))
        return listed
