"""Handles the frontier's tasks, and says what an answer means for a page or a file."""

import re
import time
from abc import abstractmethod
from dataclasses import dataclass, field
from functools import lru_cache
from math import inf

from sitecomb.common import limits, media, urls
from sitecomb.common.model import (
    REDIRECTS,
    Capture,
    Document,
    Facts,
    Head,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Row,
    Task,
)
from sitecomb.engine.commit.committer import Backlog
from sitecomb.engine.fetch import recording
from sitecomb.engine.fetch.download import Download, Downloads
from sitecomb.engine.fetch.hooks import FetchHook
from sitecomb.engine.fetch.probes import CookieRestorer
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.parse.header_links import add_header_links
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.requests import Exchange, Handler, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.net import headers
from sitecomb.rules.scope import Scope

_VERDICTS = {401: Reason.FORBIDDEN, 403: Reason.FORBIDDEN, 404: Reason.MISSING, 410: Reason.MISSING}
_FILES = ("document", "archive", "image", "video", "audio", "program")


@dataclass(eq=False)
class TaskHandler(Handler):
    """Downloads a task, with retries. A subclass says what a proper answer means."""

    plan: Plan
    scheduler: Scheduler
    downloads: Downloads
    backlog: Backlog

    def start(self, pending: PendingRequest) -> Exchange:
        return self.downloads.start(pending)

    def take(self, exchange: Exchange, now: float) -> None:
        assert isinstance(exchange, Download)
        if exchange.is_postponed:
            self.scheduler.finish(exchange.pending)
        elif self.downloads.goes_on(exchange):
            self.scheduler.add(exchange.pending)
        elif problem := self.failure_of(exchange):
            self.retry(exchange, problem, now)
        else:
            assert exchange.head
            self.scheduler.succeeded(exchange, now)
            self.answered(exchange, exchange.head)

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        assert pending.task
        self.end_with(pending, Outcome(pending.task, *problem))

    def failure_of(self, download: Download) -> Problem | None:
        """Say what went wrong, if another try could go better."""
        if problem := retries.failure_of(download):
            download.abandon()
        return problem

    def retry(self, download: Download, problem: Problem, now: float) -> None:
        """Have a failed download tried again, or failed."""
        self.scheduler.retry(download, problem, now)

    @abstractmethod
    def answered(self, download: Download, head: Head) -> None:
        """Act on a proper answer: call `end_with` or `parse`, or have the request sent on."""

    def parse(self, pending: PendingRequest, capture: Capture) -> None:
        """End the request, and give its body to the parsers."""
        assert pending.task
        self.scheduler.finish(pending)
        self.backlog.submit(pending.task, capture)

    def end_with(self, pending: PendingRequest, outcome: Outcome) -> None:
        """End the request with an outcome that needs no parser."""
        self.scheduler.finish(pending, is_redirect=outcome.reason is Reason.REDIRECT)
        self.backlog.deliver(outcome)


@dataclass(eq=False)
class PageHandler(TaskHandler):
    """Handles pages and files, which are the tasks that can be results."""

    scope: Scope
    recorder: Recorder
    cookies: CookieRestorer
    counts_as_page: bool = True
    hooks: list[FetchHook] = field(default_factory=list)

    def is_wanted(self, pending: PendingRequest) -> bool:
        for hook in () if pending.is_admitted or pending.is_started else self.hooks:
            if outcome := hook.recall(pending):
                self.end_with(pending, outcome)
                return False
        return True

    def needs_request(self, pending: PendingRequest) -> bool:
        assert pending.task
        pending.need = self.plan.policies[pending.task.kind].need(pending.task)
        pending.use_head = pending.need is Need.HEADERS and self.plan.pages.trusts_head
        if pending.need is Need.BODY and not pending.is_started:
            pending.capture = self.backlog.parsers.cached(pending.url)
        if pending.need is Need.NOTHING or pending.capture:
            return False
        return not any(hook.spares_request(pending) for hook in self.hooks)

    def end_unsent(self, pending: PendingRequest) -> None:
        task = pending.task
        assert task
        if pending.capture:
            self.parse(pending, pending.capture)
        else:
            document = _unfetched(media.by_name(urls.name(task.url)))
            self.end_with(
                pending, pending.outcome or self.plan.pages.conclude(task, document, None)
            )

    def start(self, pending: PendingRequest) -> Exchange:
        download = self.downloads.start(pending)
        for hook in self.hooks:
            hook.prepare(download)
        return download

    def take(self, exchange: Exchange, now: float) -> None:
        assert isinstance(exchange, Download)
        for hook in self.hooks:
            if outcome := hook.excuse(exchange):
                exchange.abandon()
                self.scheduler.succeeded(exchange, now)
                self.end_with(exchange.pending, outcome)
                return
        super().take(exchange, now)

    def failure_of(self, download: Download) -> Problem | None:
        problem, pending, head = retries.failure_of(download), download.pending, download.head
        if not (self.recorder and head):
            return problem
        recording.forget(pending)
        if head.status == 304 or retries.is_challenged(download):
            return problem
        has_tries = self.scheduler.retry_policy.has_tries_left(pending)
        if has_tries and self.recorder.wants_it_whole(download):
            problem = problem or download.problem
        task = download.task
        is_wanted = not (download.request.headers_only or download.policy.is_status_only(task))
        if head.status in REDIRECTS and not problem:
            # A replay needs it, whatever the filters say.
            self.recorder.record(download.remains() if is_wanted else None, task)
            return None
        # An error or a cut body is held, in case no other try does better.
        pending.remains = download.remains()
        kind = download.kind or media.by_name(urls.name(task.url))
        if pending.remains and not (
            is_wanted and not (problem and has_tries) and self.plan.is_recorded(task, kind)
        ):
            recording.forget(pending)
        return problem

    def answered(self, download: Download, head: Head) -> None:
        for hook in self.hooks:
            if hook.takes_answer(download, head):
                return
        pending, task, wanted = download.pending, download.task, download.wanted
        if "set-cookie" in head.fields and not pending.is_redirected:
            is_page = download.kind and download.kind.family == "page"
            if self.cookies.note(task.url, head) and is_page:
                # A 304 would not set the cookie for the next pass.
                download.context = None
        if wanted is Need.BODY and not retries.is_challenged(download):
            self.parse(pending, download.capture())
            return
        if (outcome := self._outcome_of(download, head)) is None:
            return
        if outcome.reason is not Reason.REDIRECT:
            add_header_links(self.plan, outcome, head, pending.url)
        for hook in self.hooks:
            hook.amend(download, head, outcome)
        if outcome.reason is Reason.REDIRECT and (when := _earliest(head)) > -inf:
            pending.outcome = outcome
            self.scheduler.add(pending, when, pending.owner)
        else:
            self.end_with(pending, outcome)

    def end_with(self, pending: PendingRequest, outcome: Outcome) -> None:
        remains = pending.remains
        if remains and isinstance(remains.body, str):
            # Too large to record here, so a parser does it and gives the same verdict.
            self.parse(pending, remains._replace(verdict=Problem(outcome.reason, outcome.detail)))
        else:
            self.recorder.record(remains, outcome.task)
            super().end_with(pending, outcome)

    def _outcome_of(self, download: Download, head: Head) -> Outcome | None:
        """Judge an answer that has no body for the parsers. None if it has been sent on."""
        task, wanted, policy = download.task, download.wanted, download.policy
        if retries.is_challenged(download):
            return Outcome(task, Reason.CHALLENGE, f"HTTP {head.status}")
        if head.status == 304 and download.known:
            return self._unchanged(download, head, download.known)
        if head.status in REDIRECTS:
            return self._redirect(download.pending, task, head)
        if wanted is None and head.status < 300 and policy.needs_no_file(task):
            return Outcome(task, Reason.CHECKED, f"HTTP {head.status}")
        if head.verdict:
            return Outcome(task, *head.verdict)
        if wanted is None:
            reason = _VERDICTS.get(head.status, Reason.HTTP_ERROR)
            return Outcome(task, reason, f"HTTP {head.status}{_unsupported_login(head)}")
        if not isinstance(wanted, Problem):
            return policy.conclude(task, download.document(), None)
        if wanted.reason is Reason.REDIRECT:
            # What was taken for a file's mirror is a page, so it must stand on its own.
            return _redirected(task, download.pending.url, is_page=True)
        return Outcome(task, *wanted)

    def _unchanged(self, download: Download, head: Head, known: Document) -> Outcome:
        outcome = download.policy.conclude(download.task, known, None)
        outcome.is_unchanged = True
        takers = {effect.output for effect in outcome.effects if isinstance(effect, Row)}
        if download.original and self.plan.recorder and self.plan.recorder.name in takers:
            capture = Capture(download.request.url, head, b"", 0, original=download.original)
            outcome.effects.append(self.recorder.write_for(capture))
        return outcome

    def _redirect(self, pending: PendingRequest, task: Task, head: Head) -> Outcome | None:
        """Make the target a task, or follow it at once if it is the same URL or a file's mirror."""
        target = headers.location(head, pending.url, self.plan.job.file_servers)
        if target is None:
            given = re.sub(r"//[^/]*@", "//", head.get("location")[: limits.URL_LENGTH])
            detail = f"HTTP {head.status} to {given[:200] or 'nowhere'}"
            return Outcome(task, Reason.BAD_REDIRECT, detail)
        if task.redirects + pending.redirects >= limits.REDIRECTS:
            return Outcome(task, Reason.BAD_REDIRECT, f"over {limits.REDIRECTS} redirects")
        if not self._stays(task, target) and not self._is_mirror(task, target):
            is_page = media.by_name(urls.name(target)).family == "page" or not urls.name(target)
            return _redirected(task, target, is_page=is_page and not target.startswith(task.url))
        if limits.is_too_long(target):
            return Outcome(task, Reason.LONG_URL, f"it redirects to {target[:200]}")
        if refusal := self.plan.pages.refuses_request(target, task.role):
            return Outcome(task, refusal, f"it redirects to {target}")
        # The task keeps its own URL, so that a file is saved where the user saw it listed.
        self.scheduler.send_on(pending, target, _earliest(head))
        return None

    def _stays(self, task: Task, target: str) -> bool:
        """Whether the redirect changes nothing but what may be a session id."""
        if self.plan.job.keep_empty_query and target.endswith("?") != task.url.endswith("?"):
            return False
        return task.is_at(target)

    def _is_mirror(self, task: Task, target: str) -> bool:
        """Whether a file is being sent to another place that serves it."""
        name, new_name = urls.name(task.url), urls.name(target)
        is_listed = task.role is Role.LISTED or task.facts != Facts()
        if not name or (new_name != name and media.by_name(new_name).family == "page"):
            return False
        is_near = urls.site(target) == urls.site(task.url)
        if not (is_listed or media.names_file(name)):
            # `/download?id=7` may lead to a link that is signed afresh each time.
            is_signed = bool(new_name and urls.query(target)) and new_name != name and not is_near
            return is_signed and target not in self.scope and media.by_name(name).family != "page"
        has_moved = is_near and target in self.scope
        return bool(new_name) and not (has_moved and media.names_file(new_name))


def _redirected(task: Task, target: str, *, is_page: bool) -> Outcome:
    """Return a redirect's outcome. A page cannot take the place of a file that the user named."""
    if is_page and task.role is Role.SEED and media.by_name(urls.name(task.url)).family in _FILES:
        return Outcome(task, Reason.NOT_THE_FILE, f"it redirects to the page {target}")
    return Outcome(task, Reason.REDIRECT, target)


def _earliest(head: Head) -> float:
    """Return when a redirect may be followed. Its Retry-After holds on the target's host too."""
    wait = headers.retry_after(head, time.time())
    return time.perf_counter() + min(wait, limits.LONGEST_RETRY_AFTER) if wait else -inf


def _unsupported_login(head: Head) -> str:
    """Name a login scheme that we lack, or the user would take a right password for a wrong one."""
    offered = head.fields.get("www-authenticate", "") if head.status == 401 else ""
    scheme = re.match(r"(?i)ntlm|negotiate", offered)
    is_only = scheme and not re.search(r"(?i)\b(?:basic|digest)\b", offered)
    return f"; it wants a {scheme[0]} login, which is not supported" if scheme and is_only else ""


@lru_cache(maxsize=64)
def _unfetched(kind: media.FileType) -> Document:
    return Document(kind, Facts())
