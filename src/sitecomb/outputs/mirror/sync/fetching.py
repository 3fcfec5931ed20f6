"""Spares a mirror the requests for unchanged files, and the downloads of those on disk."""

from dataclasses import dataclass, field

from sitecomb.common.model import AS_LISTED, Capture, Head, Need, Outcome, Problem, Reason, Task
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.hooks import FetchHook
from sitecomb.engine.fetch.pages import PageHandler
from sitecomb.engine.fetch.revalidation import Revalidator
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.net import coding
from sitecomb.outputs.mirror.sync.adoption import Adoption
from sitecomb.outputs.mirror.sync.entries import ListedEntry
from sitecomb.outputs.mirror.sync.listings import Listings
from sitecomb.store.state import State


@dataclass(eq=False)
class SyncHook(FetchHook):
    """Requests no file that its listing shows unchanged, and downloads none that is on disk."""

    handler: PageHandler
    state: State
    revalidator: Revalidator
    listings: Listings
    adoption: Adoption
    recheck: bool
    # By task, until its outcome: its document's `listed`, and whether no request was made.
    _learned: dict[int, tuple[str | None, bool]] = field(default_factory=dict)

    def spares_request(self, pending: PendingRequest) -> bool:
        task = pending.task
        assert task
        if pending.is_started or self.handler.plan.pages.is_status_only(task):
            return False
        entry = self.listings.entry(task)
        trusted = entry if entry and not self.recheck and self.listings.is_trusted(task) else None
        if trusted and (outcome := self._unchanged_by(trusted, task)):
            pending.outcome = outcome
            return True
        if (candidate := self.adoption.candidate(task, entry)) is None:
            return False
        if trusted and self.adoption.is_vouched_for(task, trusted, candidate):
            capture = candidate.capture(pending.url, candidate.head_as_downloaded())
            pending.capture = capture._replace(context=self.revalidator.context(task, pending.url))
            self._learned[task.id] = trusted.text, True
            return True
        pending.need, pending.use_head, pending.subject = Need.HEADERS, True, candidate
        return False

    def takes_answer(self, download: Download, head: Head) -> bool:
        pending, task = download.pending, download.task
        is_direct = not pending.is_redirected and head.status in (200, 304, 404, 410)
        self._learned[task.id] = self._learn(download, head) if is_direct else None, False
        candidate, pending.subject = pending.subject, None
        if not (candidate and download.request.headers_only) or isinstance(
            download.wanted, Problem
        ):
            return False
        if candidate.is_described_by(head):
            if entry := self.listings.entry(task):
                self.adoption.learn(task, entry, candidate)
            capture = candidate.capture(pending.url, head)
            self.handler.parse(pending, capture._replace(context=download.context))
        else:
            pending.need, pending.use_head = Need.BODY, False
            self.handler.scheduler.add(pending)
        return True

    def vouch(self, task: Task, capture: Capture) -> Capture:
        """Mark a response that is the very file which its listing describes."""
        entry = self.listings.entry(task)
        is_described = entry and entry.describes(capture.head, capture.size)
        return capture._replace(is_vouched_for=True) if is_described else capture

    def note_entry(self, outcome: Outcome) -> None:
        """Give a new document the entry that its answer has confirmed, for the next pass."""
        listed, is_unasked = self._learned.pop(outcome.task.id, (None, False))
        if listed and outcome.document and not outcome.is_unchanged:
            outcome.document = outcome.document._replace(listed=listed)
        if is_unasked and outcome.reason is Reason.RESULT:
            outcome.detail = AS_LISTED

    def _unchanged_by(self, entry: ListedEntry, task: Task) -> Outcome | None:
        """Return the outcome that a 304 would give, if the entry can stand for one."""
        stored = self.revalidator.baseline(task).document
        if not stored or stored.listed != entry.text or self.listings.is_spot_check(task):
            return None
        if not (known := self.revalidator.recall(task, task.spelling, stored)):
            return None
        outcome = self.handler.plan.pages.conclude(task, known, None)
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
