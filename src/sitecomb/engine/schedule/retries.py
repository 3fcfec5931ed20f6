"""What follows a request that went wrong: another try, a canary, or giving up."""

import time
from math import inf

from sitecomb import limits
from sitecomb.config.job import Job
from sitecomb.engine.schedule.queues import Host, OriginQueue, PendingRequest
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.model import Head, Outcome, Problem, Reason
from sitecomb.net import robots
from sitecomb.net.pacing import ASKED, backoff
from sitecomb.observer import Observer
from sitecomb.read import headers
from sitecomb.store.state import State

REFUSALS = (429, 502, 503)
ON_PACE = ("retry-after", *headers.NAMES)
_FINAL = (Reason.CERTIFICATE, Reason.PRIVATE)
_PAUSE_WORTH_A_NOTE = 10.0
# One absurd Retry-After must not shut a host out of every later run.
_LONGEST_HOLD = 24 * 3_600.0


class RetryPolicy:
    def __init__(self, job: Job, state: State, scheduler: Scheduler, observer: Observer) -> None:
        self._retries = job.retries
        self._state = state
        self._scheduler = scheduler
        self._observer = observer

    def take(self, exchange: Exchange, problem: Problem, now: float) -> None:
        pending, site = exchange.pending, exchange.site
        if problem.reason in _FINAL:
            self._scheduler.give_up(site, problem)
        if site.given_up:
            self.repeat(pending, site, -inf)
            return
        refused = problem.reason is Reason.REFUSED
        if exchange.head and exchange.head.status >= 400:
            self.heed(exchange, exchange.head, now)
        site.health.failed(exchange.sent_at, now, pause=not refused)
        pending.tries += 1
        pending.first_failed = min(pending.first_failed, now)
        if pending.task:
            self._task_failed(pending, site, problem, now)
        elif not pending.is_canary:
            self._robots_failed(pending, site, problem, now)
        elif site.health.is_out_of_patience(now, refused=refused):
            self._scheduler.give_up(site, Problem(Reason.HOST_DOWN, problem.detail))
        else:
            if pending.tries == 1:
                self._observer.note(f"{site.origin} is failing ({problem.detail}); waiting for it")
            self.repeat(pending, site, -inf)

    def repeat(self, pending: PendingRequest, site: OriginQueue, when: float) -> None:
        if pending.task or pending.caller:
            site.try_again(pending, when)
        else:
            site.checks.append(pending)
        self._scheduler.wake(site)

    def canary_answered(self, canary: PendingRequest) -> None:
        """The site is up. If it was up all along, the parked URLs are to blame."""
        site = canary.owner
        parked, site.parked = site.parked or [], None
        for pending, problem in parked:
            if canary.tries and not pending.outlived_outage:
                pending.tries, pending.outlived_outage = 0, True
                site.try_again(pending, -inf)
            else:
                self._fail(pending, problem)

    def note_robots(self, site: OriginQueue, outcome: str) -> None:
        """It is no task, so the frontier has no row from which `why` could tell."""
        self._state.set(robots.NOTE + site.origin, outcome)

    def heed(self, exchange: Exchange, head: Head, now: float) -> None:
        """Pause the host if the answer is a refusal, has a Retry-After, or ends a quota."""
        host = exchange.site.host
        asked = _note_quota(host, exchange.sent_at, head, now)
        if head.status >= 300 and (stated := headers.retry_after(head, time.time())) is not None:
            asked = stated
        before = host.pacer.paused_until
        if head.status in REFUSALS:
            host.pacer.refused(exchange.sent_at, now, head.status, asked)
        elif asked:
            host.pacer.pause(now, asked, ASKED)
        else:
            return
        pause = host.pacer.paused_until - now
        self._state.hold(host.name, min(pause, _LONGEST_HOLD))
        if before <= now and _PAUSE_WORTH_A_NOTE <= pause <= limits.LONGEST_RETRY_AFTER:
            self._observer.note(f"{host.name}: {host.pacer.explain(now)}")

    def _task_failed(
        self, pending: PendingRequest, site: OriginQueue, problem: Problem, now: float
    ) -> None:
        health, refused = site.health, problem.reason is Reason.REFUSED
        if health.canary is None and pending.tries == 1:
            # An earlier run of this pass may know of one.
            health.canary = self._state.frontier.a_result_on(site.origin)
        # A limiter may well exempt robots.txt, so it proves nothing about a refusal.
        canary = health.canary or (None if refused else site.origin + "/robots.txt")
        allowed = max(1, self._retries + (0 if canary else 1)) if refused else self._retries
        # An answer since its first failure shows that the site is not to blame.
        in_doubt = health.failures > 1 and health.last_answer < pending.first_failed
        out_of_tries = pending.tries > allowed
        # Asking on and on for URLs that are themselves broken would lengthen the host's pauses.
        is_stuck = refused and (pending.tries > 1 or health.failures > 2)
        needs_canary = health.is_suspect or is_stuck or (out_of_tries and in_doubt)
        if canary and site.parked is None and needs_canary:
            site.parked = []
            site.checks.append(PendingRequest(canary, site, is_canary=True))
        if not out_of_tries:
            site.try_again(pending, now + (0.0 if refused else backoff(0.5, pending.tries)))
        elif site.parked is not None:
            site.parked.append((pending, problem))
        else:
            self._fail(pending, problem)
        if not canary and health.is_hopeless(now):
            self._scheduler.give_up(site, Problem(Reason.HOST_DOWN, problem.detail))

    def _robots_failed(
        self, pending: PendingRequest, site: OriginQueue, problem: Problem, now: float
    ) -> None:
        owner = pending.owner
        if pending.tries <= self._retries:
            self.repeat(pending, site, -inf)
            return
        self.note_robots(owner, f"failed: {problem.describe()}")
        if owner.robots:
            # An unreachable robots.txt leaves the last copy in force.
            owner.robots_expire, owner.awaits_robots = now + 3_600, False
            self._scheduler.wake(owner)
        elif problem.reason in (Reason.NETWORK, Reason.TIMEOUT) and site is owner:
            self._scheduler.give_up(owner, Problem(Reason.HOST_DOWN, problem.detail))
        elif problem.reason is Reason.CHALLENGE:
            self._scheduler.give_up(owner, problem)
        else:
            detail = f"robots.txt cannot be read ({problem.detail}); see --ignore-robots"
            self._scheduler.give_up(owner, Problem(Reason.NO_ROBOTS, detail))

    def _fail(self, pending: PendingRequest, problem: Problem) -> None:
        assert pending.task
        self._scheduler.settle(pending, Outcome(pending.task, *problem))


def _note_quota(host: Host, sent_at: float, head: Head, now: float) -> float | None:
    """Returns how long to wait, if it is used up."""
    quota = headers.quota(head, time.time())
    if quota is None:
        return None
    # A longer time may be in milliseconds, or for an API on the same host. A refusal will tell.
    is_confirmed = head.status in (403, *REFUSALS) and quota.is_unit_known and not quota.remaining
    is_near = (quota.seconds or 0) <= limits.LONGEST_RETRY_AFTER
    seconds = quota.seconds if is_near or is_confirmed else None
    host.pacer.allow(sent_at, now, quota.remaining, seconds or 0.0)
    return None if quota.remaining else seconds
