"""What a finished exchange means: a result, a redirect, a robots.txt, or trouble."""

import re
from collections.abc import Callable
from math import inf

from sitecomb import limits, urls
from sitecomb.engine import sitemaps
from sitecomb.engine.fetching.download import Download
from sitecomb.engine.fetching.exchange import SHORT_BODY, Exchange
from sitecomb.engine.fetching.recorder import Recorder
from sitecomb.engine.fetching.redirects import Redirects, redirected
from sitecomb.engine.fetching.scheduler import Scheduler
from sitecomb.engine.fetching.sessions import Sessions
from sitecomb.engine.fetching.sites import Errand
from sitecomb.engine.fetching.trouble import ON_PACE, REFUSALS, Troubles
from sitecomb.engine.observer import Observer
from sitecomb.engine.plan import Plan
from sitecomb.engine.quarantine import changes
from sitecomb.engine.refresh_header import add_refresh_link
from sitecomb.model import Capture, Head, Need, Outcome, Problem, Reason, Task
from sitecomb.net import robots
from sitecomb.read import coding, headers
from sitecomb.read.challenge import is_challenge
from sitecomb.scope import Scope

_REDIRECTS = (301, 302, 303, 307, 308)
_VERDICTS = {401: Reason.FORBIDDEN, 403: Reason.FORBIDDEN, 404: Reason.MISSING, 410: Reason.MISSING}
_FREE_RESTARTS = 2


class Answers:
    def __init__(
        self,
        plan: Plan,
        scope: Scope,
        scheduler: Scheduler,
        troubles: Troubles,
        sessions: Sessions,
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
        errand, site, head = exchange.errand, exchange.site, exchange.head
        if exchange.was_held_back:
            self._troubles.repeat(errand, site, -inf)
            return
        self._observer.request(exchange.log(now))
        self._scheduler.wake(site, now)
        if head and head.wants_password:
            self._troubles.repeat(errand, site, -inf)
            return
        if isinstance(exchange, Download) and self._goes_on(exchange):
            return
        problem = _trouble(exchange)
        if self._recorder and head:
            problem = problem or self._spoils_the_record(exchange, head)
            self._record(self._recorder, exchange, head, problem)
        if problem and exchange.must_restart and errand.restarts < _FREE_RESTARTS:
            errand.restarts += 1
            self._troubles.repeat(errand, site, -inf)
        elif problem and self._is_last_try_for_names(errand):
            assert errand.task
            if head:
                self._troubles.heed(exchange, head, now)
            self._scheduler.settle(errand, sitemaps.without_robots(errand.task, problem))
        elif problem or head is None:
            self._troubles.take(exchange, problem or Problem(Reason.NETWORK, "no answer"), now)
        else:
            site.host.pacer.accepted(exchange.sent_at, now)
            site.health.answered(now, errand.url if errand.task and head.status < 300 else None)
            if not head.fields.keys().isdisjoint(ON_PACE):
                self._troubles.heed(exchange, head, now)
            if isinstance(exchange, Download) and self._plan.is_sitemap(exchange.task.url):
                self._take_sitemap(exchange, head)
            elif isinstance(exchange, Download):
                self._take_download(exchange, head, now)
            elif errand.is_canary:
                self._troubles.canary_answered(errand)
            else:
                self._take_robots(exchange, head, now)

    def _spoils_the_record(self, exchange: Exchange, head: Head) -> Problem | None:
        """An error or a redirect that broke off has its verdict, but an archive wants it whole."""
        errand = exchange.errand
        may_retry = errand.tries < self._plan.job.retries and not errand.is_canary
        if exchange.problem and may_retry and not _is_challenge(exchange, head):
            return exchange.problem
        return None

    def _record(
        self, recorder: Recorder, exchange: Exchange, head: Head, problem: Problem | None
    ) -> None:
        errand = exchange.errand
        recorder.forget(errand)
        is_unchanged = head.status == 304 and errand.task
        if errand.is_canary or is_unchanged or _is_challenge(exchange, head):
            return
        if errand.task and self._plan.is_sitemap(errand.task.url):
            # It is no result, so this only deletes what was left of a broken transfer.
            if problem:
                recorder.failed(exchange, may_be_final=False)
        elif problem:
            recorder.failed(exchange, may_be_final=errand.tries >= self._plan.job.retries)
        elif head.status in _REDIRECTS or not errand.task:
            recorder.answered(exchange)
        else:
            recorder.failed(exchange, may_be_final=True)

    def _goes_on(self, download: Download) -> bool:
        """Deal with the endings that are no verdict on the URL."""
        errand, site, head = download.errand, download.site, download.head
        if download.is_postponed:
            self._scheduler.close(errand)
            return True
        status = head.status if head else None
        dislikes_head = status is None or (status >= 400 and status not in (404, 410, *REFUSALS))
        if download.request.headers_only and dislikes_head:
            site.refuses_head = True
        elif not (download.problem and download.has_advanced):
            return False
        site.try_again(errand, -inf)
        return True

    def _take_download(self, download: Download, head: Head, now: float) -> None:
        errand, task, wanted = download.errand, download.task, download.wanted
        if "set-cookie" in head.fields and not errand.is_abroad:
            is_page = download.kind and download.kind.family == "page"
            if self._sessions.note(task.url, head) and is_page:
                # A 304 would not set the cookie for the next pass.
                download.variant = None
        was_good = download.baseline.document and not self._plan.job.trust_changes
        change = changes.of_status(errand.url, head) if was_good else None
        if _is_challenge(download, head):
            outcome = Outcome(task, Reason.CHALLENGE, f"HTTP {head.status}")
        elif head.status == 304 and download.known:
            outcome = self._plan.conclude(task, download.known, None)
            outcome.is_unchanged = True
            if self._recorder:
                self._recorder.unchanged(download, outcome)
        elif head.status in _REDIRECTS:
            self._redirects.take(errand, task, head, change)
            return
        elif wanted is None and head.status < 300 and self._plan.needs_no_file(task):
            outcome = Outcome(task, Reason.CHECKED, f"HTTP {head.status}")
        elif wanted is None:
            reason = _VERDICTS.get(head.status, Reason.HTTP_ERROR)
            outcome = Outcome(
                task, reason, f"HTTP {head.status}{_unsupported_login(head)}", change=change
            )
        elif wanted is Need.BODY:
            self._scheduler.close(errand)
            self._analyse(task, download.capture())
            return
        elif not isinstance(wanted, Problem):
            outcome = self._plan.conclude(task, download.document(), None)
        elif wanted.reason is Reason.REDIRECT:
            # What was taken for a file's mirror is a page, so it must stand on its own.
            outcome = redirected(task, errand.url, is_page=True)
        else:
            outcome = Outcome(task, *wanted)
        if outcome.reason is not Reason.REDIRECT:
            add_refresh_link(self._plan, outcome, head, errand.url)
        self._scheduler.settle(errand, outcome)

    def _is_last_try_for_names(self, errand: Errand) -> bool:
        url = errand.task.url if errand.task else ""
        is_robots = self._plan.is_sitemap(url) and sitemaps.is_robots(url)
        return is_robots and errand.tries >= self._plan.job.retries

    def _take_sitemap(self, download: Download, head: Head) -> None:
        errand, task, wanted = download.errand, download.task, download.wanted
        target = headers.location(head, errand.url) if head.status in _REDIRECTS else None
        is_robots = sitemaps.is_robots(task.url)
        if target and is_robots and not self._scheduler.boundary.allows(target):
            wanted = Problem(Reason.EXTERNAL, urls.origin(target) + "/")
        elif target and is_robots and _leads_to_robots(errand, target):
            # Wherever it is kept, it speaks for the origin that was asked.
            self._redirects.send_on(errand, target)
            return
        if wanted is Need.BODY:
            self._scheduler.close(errand)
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
        self._scheduler.settle(errand, outcome)

    def _take_robots(self, exchange: Exchange, head: Head, now: float) -> None:
        errand = exchange.errand
        target = headers.location(head, errand.url) if head.status in _REDIRECTS else None
        errand.owner.robots_elsewhere = None
        is_abroad = target and urls.site(target) != urls.site(errand.url)
        if target and is_abroad and not self._scheduler.boundary.allows(target):
            errand.owner.robots_elsewhere = urls.origin(target) + "/"
        elif target and _leads_to_robots(errand, target):
            self._redirects.send_on(errand, target)
            return
        try:
            content = _rules_in(exchange, head) if head.status < 300 else b""
        except coding.CodingError as error:
            self._troubles.take(exchange, Problem(Reason.UNREADABLE, str(error)), now)
            return
        # Markup is no robots.txt, but a page that the server sends for any path.
        if len(content) > limits.ROBOTS_BYTES and not content.lstrip().startswith(b"<"):
            errand.tries = self._plan.job.retries
            detail = f"it is over {limits.ROBOTS_BYTES // 1_000_000} MB"
            self._troubles.take(exchange, Problem(Reason.UNREADABLE, detail), now)
            return
        site = errand.owner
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


def _leads_to_robots(errand: Errand, target: str) -> bool:
    return errand.redirects < limits.REDIRECTS and not limits.is_too_long(target)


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
        is_robots = not (exchange.errand.task or exchange.errand.is_canary)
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
