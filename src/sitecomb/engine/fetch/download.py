"""Fetches a task, with conditional requests, Range resume and a decision after the headers."""

from functools import partial
from math import inf
from pathlib import Path
from time import perf_counter
from urllib.parse import quote

from sitecomb.common import limits, media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    NO_CONTENT,
    Capture,
    Document,
    Facts,
    Head,
    Need,
    Problem,
    Reason,
    RequestContext,
)
from sitecomb.common.units import show_duration
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.fetch.request_headers import accept, referer
from sitecomb.engine.fetch.revalidation import Revalidator, conditions
from sitecomb.engine.policy.pages import page_too_large
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.requests import SHORT_BODY, Exchange, PendingRequest, truncation
from sitecomb.engine.schedule.retries import REFUSALS, is_challenged
from sitecomb.net import coding, headers
from sitecomb.net.request import Request
from sitecomb.store.staging import BackgroundDigest, Partial, Spool, Staging

_LARGE = 16 << 20
_IN_MEMORY = 1 << 20
_SLOWEST_PAGE = 10_000  # bytes a second
# A resumed download that gains less than this has used up a retry, or a drip would never end.
_HEADWAY = 16_000
# A 206 need not repeat these. No others are kept, since they may hold secrets.
_DESCRIPTION = ("content-type", "content-encoding", "content-disposition", "etag", "last-modified")


class Download(Exchange):
    """Carries a task's request, and decides after the headers whether the body is read."""

    def __init__(
        self,
        pending: PendingRequest,
        plan: Plan,
        staging: Staging,
        budget: Budget,
        revalidator: Revalidator,
        recorder: Recorder,
        *,
        use_head: bool,
    ) -> None:
        assert pending.task
        self.task = task = pending.task
        self.policy, self._pages = plan.policies[task.kind], plan.pages
        self._job, self._staging, self._budget = plan.job, staging, budget
        self._is_recorded = bool(recorder)
        self.original = recorder.original(task.name_for(pending.url)) if recorder else None
        baseline = revalidator.baseline(task)
        self.baseline = None if plan.job.trust_changes else baseline
        self.context: RequestContext | None = revalidator.context(task, pending.url)
        self.known: Document | None = None
        self.kind: FileType | None = None
        # The decision after the headers; None until it is made.
        self.wanted: Need | Problem | None = None
        self.total: int | None = None
        self.is_postponed = False
        self._spool = Spool()
        self._digest: BackgroundDigest | None = None
        self._is_success = self._is_resumed = self._was_wanted = False
        self._resumable: Partial | None = None
        # Where a server has just failed to resume, stopping part-way would repeat on every run.
        self._may_postpone = not pending.restarts
        self._page_deadline = inf
        self._most = self._pages.most_bytes or inf

        self._earlier: Partial | None
        # A WARC holds true responses, and parts that were joined are not one.
        earlier = None if self._is_recorded else self._staging.partial(task.url)
        self._earlier, self._offset = earlier or (None, 0)
        if self._earlier and self._earlier.total:
            # Asking for at least the last byte spares a 416 when the part is already whole.
            self._offset = min(self._offset, self._earlier.total - 1)
        # Ranges count encoded bytes, so only what is likely a page is worth compressing.
        name = urls.name(task.url)
        self._plain = bool(self._offset) or pending.need is Need.HEADERS or media.names_file(name)
        lines = ["Accept-Encoding: " + ("identity" if self._plain else "gzip")]
        if self._earlier and self._offset:
            lines += [f"Range: bytes={self._offset}-", f"If-Range: {self._earlier.validator}"]
        else:
            self.known = revalidator.recall(task, pending.url, baseline.document)
        fields = [line.encode("latin-1") for line in lines]
        fields += accept(task.url, task) if self.policy.asks_as_a_browser else ()
        fields += referer(pending.url, pending.referrer)
        fields += conditions(self.known) if self.known else ()
        request = Request(pending.url, fields, use_head)
        keep = _IN_MEMORY if self._is_recorded else SHORT_BODY
        super().__init__(pending, request, plan.job.timeout, keep)

    @property
    def size(self) -> int:
        """This many bytes of the body are held, a resumed part included."""
        return self._spool.size

    @property
    def has_advanced(self) -> bool:
        """Whether a resumed download got well beyond the one before."""
        return self._is_resumed and self.size >= self._offset + _HEADWAY

    @property
    def unresumable_share(self) -> float | None:
        is_wanted = self._is_success and self.wanted in (None, Need.BODY)
        if not is_wanted or (self._resumable and self._may_postpone):
            return None
        return self.size / self.total if self.total else 0.0

    def on_head(self, head: Head, now: float) -> bool:
        super().on_head(head, now)
        if head.status == 416 and self._offset:
            return self._start_over()
        if not 200 <= head.status < 300 or head.status in NO_CONTENT:
            return True
        # Chunks override a declared length.
        self.total = None if "transfer-encoding" in head.fields else head.length
        if head.status == 206 and not self._join(head):
            return self._start_over()
        self._is_success = True
        if self.pending.is_redirected:
            self._suggest_mirrors_name(head)
        if self._offset and self.size < self._offset:
            self._may_postpone = False
        if self._is_resumed:
            assert self._earlier
            self.head = head = head._replace(fields=head.fields | self._earlier.fields)
            return self._decide(head, None)
        self._staging.drop_partial(self.task.url)
        if (self.total or 0) > _LARGE:
            self._digest = BackgroundDigest()
        validator = headers.strong_validator(head)
        if validator and not self._is_recorded and (self._plain or not coding.declared(head)):
            self._resumable = Partial(validator, self.total, head.fields)
        return self._decide(head, None)

    def on_data(self, data: bytes) -> bool:
        self._budget.bytes += len(data)
        if not self._is_success or self.wanted not in (None, Need.BODY):
            return super().on_data(data)
        self.received += len(data)
        self._spool.write(data)
        if self._digest:
            self._digest.update(data)
        size = self._spool.size
        if self.wanted is None:
            assert self.head
            enough = coding.peek_size(self.head)
            return size < enough or self._decide(self.head, self._spool.start(enough))
        if size > self._most or (
            self._page_deadline < inf and perf_counter() > self._page_deadline
        ):
            self.wanted = self._limit_passed()
            return False
        if self.cut_off and (problem := self.cut_off()):
            # An archive would otherwise gain the same useless part every night.
            self.wanted, self._was_wanted = problem, False
            return False
        if size > _IN_MEMORY:
            self._to_disk()
            left = (self.total or size) - size
            can_wait = left > 0 and self._may_postpone and bool(self._resumable)
            self.is_postponed = can_wait and self._budget.bytes_are_spent
        return not self.is_postponed

    def on_end(self, problem: Problem | None, now: float) -> None:
        if self._is_success and self.head:
            if self.wanted is None and not problem:
                self._decide(self.head, self._spool.start(coding.peek_size(self.head)))
            if self.wanted not in (None, Need.BODY):
                problem = self.problem = None
            elif not problem and self.total is not None and self.size < self.total:
                problem = Problem(Reason.NETWORK, f"cut at {self.size} of {self.total} bytes")
            if self._is_resumed and self.size > (self.total or 0):
                problem = Problem(Reason.NETWORK, "more bytes than the range holds")
                self._resumable = None
                # Windows cannot delete a file that is open.
                self._spool.close()
                self._start_over()
        # The recorder takes over what there is of a body that was wanted.
        if (problem or self.wanted is not Need.BODY) and not (
            self._is_recorded and self._was_wanted
        ):
            self.abandon()
        super().on_end(problem, now)

    def capture(self) -> Capture:
        """Close the body, and return the response for the parsers."""
        assert self.head
        body = self._spool.close()
        took = perf_counter() - self.sent_at
        return Capture(
            self.pending.url,
            self.head,
            body,
            self.size,
            original=self.original,
            seconds=took,
            baseline=self.baseline,
            context=self.context,
            sha256=self._digest.finish() if self._digest else None,
        )

    def remains(self) -> Capture | None:
        if not self._is_success:
            # An answer to a Range that was never asked for is dropped unread.
            return None if self.must_restart else super().remains()
        problem = self.wanted if isinstance(self.wanted, Problem) else self.problem
        if not (problem and self._was_wanted):
            return None
        return self.capture()._replace(truncated=truncation(problem))

    def document(self) -> Document:
        """Describe the content by the headers alone."""
        return Document(self.kind or media.UNKNOWN, self._facts())

    def start_of_body(self, size: int) -> bytes:
        return self._spool.start(size) if self.size else super().start_of_body(size)

    def checkpoint(self) -> None:
        """Put what has arrived where a later run can go on from it."""
        if self._resumable and self.wanted is Need.BODY and self.size:
            self._to_disk()
            self._spool.flush()

    def abandon(self) -> None:
        try:
            self.checkpoint()
        finally:
            self._spool.close()
        if self._spool.path and not self._resumable:
            Path(self._spool.path).unlink(missing_ok=True)

    def _facts(self) -> Facts:
        assert self.head
        size = self.total if self._plain or not coding.declared(self.head) else None
        return Facts(size, size is not None, headers.iso_date(self.head.get("last-modified")))

    def _decide(self, head: Head, start: bytes | None) -> bool:
        start = start and coding.peek(start, head)
        self.kind = self.policy.identify(self.task, head, start)
        self.wanted = self.kind and self.policy.wanted(self.task, self.kind, self.total, start)
        if self.kind is None or self.wanted is None:
            return True
        if (
            self.kind.family == "page"
            and self.pending.is_redirected
            and self._was_taken_for_a_file()
        ):
            self.wanted = Problem(Reason.REDIRECT)
        elif self.wanted is Need.BODY and (
            why := self.policy.refuses_body(self.task, self.kind, self._facts)
        ):
            self.wanted = Problem(why)
        elif self.request.headers_only and self.wanted is Need.BODY:
            self.wanted = Need.HEADERS
        if self.wanted is not Need.BODY:
            return self.total is not None and self.total <= SHORT_BODY
        self._was_wanted = True
        if self.kind.family == "page" or self.kind.extension == "css":
            self._limit_page()
        return True

    def _suggest_mirrors_name(self, head: Head) -> None:
        """Name the file after its mirror's URL, as `/download?id=7` says nothing of it."""
        name = urls.name(self.pending.url)
        if media.names_file(name) and not media.names_file(urls.name(self.task.url)):
            head.fields.setdefault("content-disposition", f"inline; filename*=UTF-8''{quote(name)}")

    def _was_taken_for_a_file(self) -> bool:
        moved = not self.task.is_at(self.pending.url)
        return moved and media.by_name(urls.name(self.task.url)).family != "page"

    def _limit_page(self) -> None:
        if self.total is None:
            self._most = min(self._most, limits.PAGE_BYTES)
        if self.policy.is_status_only(self.task):
            self._most = min(self._most, limits.STATUS_ONLY_BYTES)
            self._page_deadline = perf_counter() + self._job.timeout
        elif not self._job.bandwidth:
            allowed = limits.PAGE_TIMEOUTS * self._job.timeout
            self._page_deadline = perf_counter() + allowed + (self.total or 0) / _SLOWEST_PAGE

    def _limit_passed(self) -> Problem:
        if problem := self._pages.too_big(self.size):
            return problem
        if self.size > self._most:
            return page_too_large()
        took = show_duration(perf_counter() - self.started_at)
        return Problem(Reason.TIMEOUT, f"the page had not ended after {took}")

    def _join(self, head: Head) -> bool:
        """Line a 206 up with the bytes already held, if it is the same file's."""
        span = headers.content_range(head)
        if span is None:
            return False
        first, last, total = span
        if first > self._offset or self.total not in (None, last - first + 1):
            return False
        # A part may be shorter than was asked for, so only a total shows that the file is whole.
        self.total = total or (self._earlier.total if self._earlier else None)
        if self.total is None:
            return False
        if self._earlier and self._offset:
            validator, total, fields = self._earlier
            name = "etag" if validator.startswith('"') or head.get("etag") else "last-modified"
            if (
                head.get(name) not in ("", validator)
                or head.get("content-encoding") not in ("", fields.get("content-encoding"))
                or total not in (None, self.total)
            ):
                return False
            self._resumable, self._is_resumed = self._earlier, True
            self._spool.move_to(self._staging.part_path(self.task.url), keeping=first)
        return True

    def _start_over(self) -> bool:
        self._staging.drop_partial(self.task.url)
        self.must_restart = True
        return False

    def _to_disk(self) -> None:
        if self._spool.path:
            return
        if self._resumable:
            fields = {k: v for k, v in self._resumable.fields.items() if k in _DESCRIPTION}
            partial = self._resumable._replace(fields=fields)
            self._spool.move_to(self._staging.begin_partial(self.task.url, partial))
        else:
            self._spool.move_to(self._staging.new_path())


class Downloads:
    """Starts downloads, and remembers which origins refuse HEAD."""

    def __init__(
        self,
        plan: Plan,
        staging: Staging,
        budget: Budget,
        revalidator: Revalidator,
        recorder: Recorder,
    ) -> None:
        self._start = partial(
            Download,
            plan=plan,
            staging=staging,
            budget=budget,
            revalidator=revalidator,
            recorder=recorder,
        )
        self._refusing_head: set[str] = set()

    def start(self, pending: PendingRequest) -> Download:
        """Return the exchange for a task."""
        use_head = pending.use_head and urls.origin(pending.url) not in self._refusing_head
        return self._start(pending, use_head=use_head)

    def goes_on(self, download: Download) -> bool:
        """Whether it is to be repeated with no try lost.

        That is as a GET, without its Referer, or from where it broke off.
        """
        status = download.head.status if download.head else None
        dislikes_head = status is None or (status >= 400 and status not in (404, 410, *REFUSALS))
        if download.request.headers_only and dislikes_head:
            self._refusing_head.add(download.origin)
            return True
        if status == 403 and _is_referred_from_elsewhere(download) and not is_challenged(download):
            # Some hosts refuse only what other sites embed.
            download.pending.referrer = None
            return True
        return bool(download.problem and download.has_advanced)


def _is_referred_from_elsewhere(download: Download) -> bool:
    page = download.pending.referrer.page if download.pending.referrer else None
    return bool(page and download.request.has("referer") and urls.origin(page) != download.origin)
