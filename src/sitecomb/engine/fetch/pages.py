"""What a finished exchange means: a result, a redirect, a robots.txt, or trouble."""

import re
import time
from collections.abc import Callable
from math import inf

from sitecomb import limits, media, urls
from sitecomb.engine import sitemaps
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.probes import CookieRestorer
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.parse.links import add_refresh_link
from sitecomb.engine.policy import changes
from sitecomb.engine.policy.plan import Plan, is_same_address
from sitecomb.engine.schedule.queues import PendingRequest
from sitecomb.engine.schedule.requests import SHORT_BODY, Exchange
from sitecomb.engine.schedule.retries import ON_PACE, REFUSALS, RetryPolicy
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.model import Capture, Change, Facts, Head, Need, Outcome, Problem, Reason, Role, Task
from sitecomb.net import robots
from sitecomb.observer import Observer
from sitecomb.read import coding, headers
from sitecomb.read.challenge import is_challenge
from sitecomb.scope import Scope

_REDIRECTS = (301, 302, 303, 307, 308)
_VERDICTS = {401: Reason.FORBIDDEN, 403: Reason.FORBIDDEN, 404: Reason.MISSING, 410: Reason.MISSING}
_FREE_RESTARTS = 2
_FILES = ("document", "archive", "image", "video", "audio", "program")


class PageHandler:
    def __init__(
        self,
        plan: Plan,
        scope: Scope,
        scheduler: Scheduler,
        troubles: RetryPolicy,
        sessions: CookieRestorer,
        analyse: Callable[[Task, Capture], None],
        observer: Observer,
        recorder: Recorder | None = None,
    ) -> None:
        self._plan = plan
        self._redirects = Redirects(plan, scope, scheduler, troubles)
        self._scheduler = scheduler
        self._troubles = troubles
        self._sessions = sessions
        self._analyse = analyse
        self._observer = observer
        self._recorder = recorder

    def take(self, exchange: Exchange, now: float) -> None:
        pending, site, head = exchange.pending, exchange.site, exchange.head
        if exchange.was_held_back:
            self._troubles.repeat(pending, site, -inf)
            return
        self._observer.request(exchange.log(now))
        self._scheduler.wake(site, now)
        if head and head.wants_password:
            self._troubles.repeat(pending, site, -inf)
            return
        if isinstance(exchange, Download) and self._goes_on(exchange):
            return
        problem = _trouble(exchange)
        if self._recorder and head:
            problem = problem or self._spoils_the_record(exchange, head)
            self._record(self._recorder, exchange, head, problem)
        if problem and exchange.must_restart and pending.restarts < _FREE_RESTARTS:
            pending.restarts += 1
            self._troubles.repeat(pending, site, -inf)
        elif problem and self._is_last_try_for_names(pending):
            assert pending.task
            if head:
                self._troubles.heed(exchange, head, now)
            self._scheduler.settle(pending, sitemaps.without_robots(pending.task, problem))
        elif problem or head is None:
            self._troubles.take(exchange, problem or Problem(Reason.NETWORK, "no answer"), now)
        else:
            site.host.pacer.accepted(exchange.sent_at, now)
            site.health.answered(now, pending.url if pending.task and head.status < 300 else None)
            if not head.fields.keys().isdisjoint(ON_PACE):
                self._troubles.heed(exchange, head, now)
            if isinstance(exchange, Download) and self._plan.is_sitemap(exchange.task.url):
                self._take_sitemap(exchange, head)
            elif isinstance(exchange, Download):
                self._take_download(exchange, head, now)
            elif pending.is_canary:
                self._troubles.canary_answered(pending)
            else:
                self._take_robots(exchange, head, now)

    def _spoils_the_record(self, exchange: Exchange, head: Head) -> Problem | None:
        """An error or a redirect that broke off has its verdict, but an archive wants it whole."""
        pending = exchange.pending
        may_retry = pending.tries < self._plan.job.retries and not pending.is_canary
        if exchange.problem and may_retry and not _is_challenge(exchange, head):
            return exchange.problem
        return None

    def _record(
        self, recorder: Recorder, exchange: Exchange, head: Head, problem: Problem | None
    ) -> None:
        pending = exchange.pending
        recorder.forget(pending)
        is_unchanged = head.status == 304 and pending.task
        if pending.is_canary or is_unchanged or _is_challenge(exchange, head):
            return
        if pending.task and self._plan.is_sitemap(pending.task.url):
            # It is no result, so this only deletes what was left of a broken transfer.
            if problem:
                recorder.failed(exchange, may_be_final=False)
        elif problem:
            recorder.failed(exchange, may_be_final=pending.tries >= self._plan.job.retries)
        elif head.status in _REDIRECTS or not pending.task:
            recorder.answered(exchange)
        else:
            recorder.failed(exchange, may_be_final=True)

    def _goes_on(self, download: Download) -> bool:
        """Deal with the endings that are no verdict on the URL."""
        pending, site, head = download.pending, download.site, download.head
        if download.is_postponed:
            self._scheduler.close(pending)
            return True
        status = head.status if head else None
        dislikes_head = status is None or (status >= 400 and status not in (404, 410, *REFUSALS))
        if download.request.headers_only and dislikes_head:
            site.refuses_head = True
        elif not (download.problem and download.has_advanced):
            return False
        site.try_again(pending, -inf)
        return True

    def _take_download(self, download: Download, head: Head, now: float) -> None:
        pending, task, wanted = download.pending, download.task, download.wanted
        if "set-cookie" in head.fields and not pending.is_redirected:
            is_page = download.kind and download.kind.family == "page"
            if self._sessions.note(task.url, head) and is_page:
                # A 304 would not set the cookie for the next pass.
                download.variant = None
        was_good = download.baseline.document and not self._plan.job.trust_changes
        change = changes.of_status(pending.url, head) if was_good else None
        if _is_challenge(download, head):
            outcome = Outcome(task, Reason.CHALLENGE, f"HTTP {head.status}")
        elif head.status == 304 and download.known:
            outcome = self._plan.conclude(task, download.known, None)
            outcome.is_unchanged = True
            if self._recorder:
                self._recorder.unchanged(download, outcome)
        elif head.status in _REDIRECTS:
            self._redirects.take(pending, task, head, change)
            return
        elif wanted is None and head.status < 300 and self._plan.needs_no_file(task):
            outcome = Outcome(task, Reason.CHECKED, f"HTTP {head.status}")
        elif wanted is None:
            reason = _VERDICTS.get(head.status, Reason.HTTP_ERROR)
            outcome = Outcome(
                task, reason, f"HTTP {head.status}{_unsupported_login(head)}", change=change
            )
        elif wanted is Need.BODY:
            self._scheduler.close(pending)
            self._analyse(task, download.capture())
            return
        elif not isinstance(wanted, Problem):
            outcome = self._plan.conclude(task, download.document(), None)
        elif wanted.reason is Reason.REDIRECT:
            # What was taken for a file's mirror is a page, so it must stand on its own.
            outcome = redirected(task, pending.url, is_page=True)
        else:
            outcome = Outcome(task, *wanted)
        if outcome.reason is not Reason.REDIRECT:
            add_refresh_link(self._plan, outcome, head, pending.url)
        self._scheduler.settle(pending, outcome)

    def _is_last_try_for_names(self, pending: PendingRequest) -> bool:
        url = pending.task.url if pending.task else ""
        is_robots = self._plan.is_sitemap(url) and sitemaps.is_robots(url)
        return is_robots and pending.tries >= self._plan.job.retries

    def _take_sitemap(self, download: Download, head: Head) -> None:
        pending, task, wanted = download.pending, download.task, download.wanted
        target = headers.location(head, pending.url) if head.status in _REDIRECTS else None
        is_robots = sitemaps.is_robots(task.url)
        if target and is_robots and not self._scheduler.boundary.allows(target):
            wanted = Problem(Reason.EXTERNAL, urls.origin(target) + "/")
        elif target and is_robots and _leads_to_robots(pending, target):
            # Wherever it is kept, it speaks for the origin that was asked.
            self._redirects.send_on(pending, target)
            return
        if wanted is Need.BODY:
            self._scheduler.close(pending)
            self._analyse(task, download.capture())
            return
        if target and not is_robots and task.redirects < limits.REDIRECTS:
            outcome = Outcome(task, Reason.REDIRECT, target)
        elif head.status == 304 and download.known:
            outcome = sitemaps.read(task, download.known)
            outcome.is_unchanged = True
        elif isinstance(wanted, Problem):
            download.abandon()
            outcome = sitemaps.missed(task, wanted)
        else:
            is_redirect = head.status in _REDIRECTS
            detail = "" if is_redirect else f"HTTP {head.status}"
            reason = Reason.BAD_REDIRECT if is_redirect else Reason.HTTP_ERROR
            reason = Reason.CHALLENGE if _is_challenge(download, head) else reason
            outcome = sitemaps.missed(task, Problem(reason, detail))
        self._scheduler.settle(pending, outcome)

    def _take_robots(self, exchange: Exchange, head: Head, now: float) -> None:
        pending = exchange.pending
        target = headers.location(head, pending.url) if head.status in _REDIRECTS else None
        pending.owner.robots_elsewhere = None
        is_redirected = target and urls.site(target) != urls.site(pending.url)
        if target and is_redirected and not self._scheduler.boundary.allows(target):
            pending.owner.robots_elsewhere = urls.origin(target) + "/"
        elif target and _leads_to_robots(pending, target):
            self._redirects.send_on(pending, target)
            return
        try:
            content = _rules_in(exchange, head) if head.status < 300 else b""
        except coding.CodingError as error:
            self._troubles.take(exchange, Problem(Reason.UNREADABLE, str(error)), now)
            return
        # Markup is no robots.txt, but a page that the server sends for any path.
        if len(content) > limits.ROBOTS_BYTES and not content.lstrip().startswith(b"<"):
            pending.tries = self._plan.job.retries
            detail = f"it is over {limits.ROBOTS_BYTES // 1_000_000} MB"
            self._troubles.take(exchange, Problem(Reason.UNREADABLE, detail), now)
            return
        site = pending.owner
        absent = f"none (HTTP {head.status}), so everything is allowed"
        absent = "on another host, and --external is none" if site.robots_elsewhere else absent
        self._troubles.note_robots(site, "read and obeyed" if head.status < 300 else absent)
        if target:
            self._observer.note(f"{site.origin}/robots.txt redirects without end; taken as absent")
        site.robots = robots.Robots(content, self._plan.job.robots_token)
        site.robots_expire, site.awaits_robots = now + robots.LIFETIME, False
        self._scheduler.obey_crawl_delay(site, site.robots.crawl_delay)
        self._scheduler.wake(site)


def _rules_in(exchange: Exchange, head: Head) -> bytes:
    sent, content = bytes(exchange.excerpt), b""
    packing = coding.in_transit(Capture(exchange.request.url, head, sent, len(sent)), "robots.txt")
    for piece in coding.pieces(sent, packing):
        content += piece
        if len(content) > limits.ROBOTS_BYTES:
            return content[: limits.ROBOTS_BYTES + 1]
    return content


def _leads_to_robots(pending: PendingRequest, target: str) -> bool:
    return pending.redirects < limits.REDIRECTS and not limits.is_too_long(target)


def _unsupported_login(head: Head) -> str:
    """Or the user would take a right password for a wrong one."""
    offered = head.fields.get("www-authenticate", "") if head.status == 401 else ""
    scheme = re.match(r"(?i)digest|ntlm|negotiate", offered)
    is_only = scheme and not re.search(r"(?i)\bbasic\b", offered)
    return f"; it wants a {scheme[0]} login, which is not supported" if scheme and is_only else ""


def _trouble(exchange: Exchange) -> Problem | None:
    """What went wrong, if another try could go better."""
    head = exchange.head
    if exchange.must_restart:
        return Problem(Reason.NETWORK, "a range that does not fit" if head else "connection lost")
    if head is None or head.status < 300:
        return exchange.problem
    if _is_challenge(exchange, head):
        # Without its robots.txt a site is off limits; any other challenge settles one URL.
        is_robots = not (exchange.pending.task or exchange.pending.is_canary)
        is_unreadable = is_robots and (head.status >= 500 or head.status in REFUSALS)
        return Problem(Reason.CHALLENGE, f"HTTP {head.status}") if is_unreadable else None
    if head.status in REFUSALS:
        return Problem(Reason.REFUSED, f"HTTP {head.status}")
    if head.status >= 500 or head.status == 408:
        return Problem(Reason.HTTP_ERROR, f"HTTP {head.status}")
    return None


def _is_challenge(exchange: Exchange, head: Head) -> bool:
    start = exchange.excerpt
    return is_challenge(head, coding.peek(bytes(start), head, SHORT_BODY) if start else b"")


class Redirects:
    def __init__(
        self, plan: Plan, scope: Scope, scheduler: Scheduler, troubles: RetryPolicy
    ) -> None:
        self._plan = plan
        self._scope = scope
        self._scheduler = scheduler
        self._troubles = troubles

    def take(self, pending: PendingRequest, task: Task, head: Head, change: Change | None) -> None:
        target, when = headers.location(head, pending.url), _earliest(head)
        if target is None:
            given = re.sub(r"//[^/]*@", "//", head.get("location")[: limits.URL_LENGTH])
            detail = f"HTTP {head.status} to {given[:200] or 'nowhere'}"
            outcome = Outcome(task, Reason.BAD_REDIRECT, detail)
        elif task.redirects + pending.redirects >= limits.REDIRECTS:
            outcome = Outcome(task, Reason.BAD_REDIRECT, f"over {limits.REDIRECTS} redirects")
        elif not self._stays(task, target) and not self._is_mirror(task, target):
            is_page = media.by_name(urls.name(target)).family == "page" or not urls.name(target)
            outcome = redirected(task, target, is_page=is_page and not target.startswith(task.url))
        elif limits.is_too_long(target):
            outcome = Outcome(task, Reason.LONG_URL, f"it redirects to {target[:200]}")
        elif refusal := self._plan.refuses_request(target, task.role):
            outcome = Outcome(task, refusal, f"it redirects to {target}")
        else:
            # The task keeps its own URL, so that a file is saved where the user saw it listed.
            pending.owner.redirected += not pending.is_redirected
            pending.is_redirected, pending.need = True, None
            self.send_on(pending, target, when)
            return
        if outcome.reason is Reason.REDIRECT:
            outcome.change = change
        if when > -inf and outcome.reason is Reason.REDIRECT:
            pending.outcome = outcome
            self._troubles.repeat(pending, pending.owner, when)
        else:
            self._scheduler.settle(pending, outcome)

    def _stays(self, task: Task, target: str) -> bool:
        """Whether the redirect changes nothing but what may be a session id."""
        if self._plan.job.keep_empty_query and target.endswith("?") != task.url.endswith("?"):
            return False
        return is_same_address(task, target)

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
            return is_signed and target not in self._scope and media.by_name(name).family != "page"
        has_moved = is_near and target in self._scope
        return bool(new_name) and not (has_moved and media.names_file(new_name))

    def send_on(self, pending: PendingRequest, target: str, when: float = -inf) -> None:
        pending.url = target
        pending.redirects += 1
        self._troubles.repeat(pending, self._scheduler.site(urls.origin(target)), when)


def _earliest(head: Head) -> float:
    """A Retry-After pauses the host that sent it, but the target may be on another."""
    wait = headers.retry_after(head, time.time())
    return time.perf_counter() + min(wait, limits.LONGEST_RETRY_AFTER) if wait else -inf


def redirected(task: Task, target: str, *, is_page: bool) -> Outcome:
    """A login page is no stand-in for a file that the user named."""
    if is_page and task.role is Role.SEED and media.by_name(urls.name(task.url)).family in _FILES:
        return Outcome(task, Reason.NOT_THE_FILE, f"it redirects to the page {target}")
    return Outcome(task, Reason.REDIRECT, target)
