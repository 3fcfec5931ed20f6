"""Handles the two requests that the scheduler makes itself: robots.txt and the canary."""

from dataclasses import dataclass
from time import perf_counter

from sitecomb.common import limits, urls
from sitecomb.common.model import REDIRECTS, Head, Problem, Reason
from sitecomb.config.job import Job
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.scope import Boundary
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.requests import Exchange, Handler, PendingRequest
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.net import coding, headers, robots
from sitecomb.net.request import Request
from sitecomb.store import notes
from sitecomb.store.state import State

_AS_IT_IS = [b"Accept-Encoding: identity"]


@dataclass(eq=False)
class RobotsHandler(Handler):
    """Fetches an origin's robots.txt, through any redirects, and gives the scheduler its rules."""

    job: Job
    state: State
    scheduler: Scheduler
    boundary: Boundary
    recorder: Recorder
    observer: Observer
    is_urgent = True

    def start(self, pending: PendingRequest) -> Exchange:
        request = Request(pending.url, _AS_IT_IS, may_be_absent=True)
        return Exchange(pending, request, self.job.timeout, limits.ROBOTS_BYTES)

    def take(self, exchange: Exchange, now: float) -> None:
        pending, head, problem = exchange.pending, exchange.head, retries.failure_of(exchange)
        has_tries = self.scheduler.retry_policy.has_tries_left(pending)
        if head and retries.is_challenged(exchange):
            # Without its robots.txt an origin is off limits.
            if head.status >= 500 or head.status in retries.REFUSALS:
                problem = Problem(Reason.CHALLENGE, f"HTTP {head.status}")
        elif has_tries and self.recorder.wants_it_whole(exchange):
            problem = problem or exchange.problem
        elif not (problem and has_tries):
            self.recorder.record(exchange.remains(), None)
        if head and not problem:
            self.scheduler.succeeded(exchange, now)
            problem = self._read(exchange, head, now)
        if problem and self.scheduler.failed(exchange, problem, now):
            if pending.tries <= self.job.retries:
                self.scheduler.add(pending)
            else:
                self._note(pending, f"failed: {problem.describe()}")
                self.fail(pending, _verdict(problem, is_own=exchange.origin == pending.owner))

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        self.scheduler.do_without_robots(pending.owner, problem, perf_counter())

    def _read(self, exchange: Exchange, head: Head, now: float) -> Problem | None:
        pending, content, elsewhere = exchange.pending, b"", None
        target = headers.location(head, pending.url) if head.status in REDIRECTS else None
        outcome = f"none (HTTP {head.status}), so everything is allowed"
        if target and urls.site(target) != urls.site(pending.url):
            elsewhere = None if self.boundary.allows(target) else urls.origin(target) + "/"
        if elsewhere:
            outcome = "on another host, and --external is none"
        elif target and may_follow(pending, target):
            self.scheduler.send_on(pending, target)
            return None
        elif target:
            self.observer.note(f"{pending.owner}/robots.txt redirects without end; taken as absent")
        elif head.status < 300:
            capture, outcome = exchange.remains(), "read and obeyed"
            assert capture
            try:
                content = coding.start_of(capture, limits.ROBOTS_BYTES + 1)
            except coding.CodingError as error:
                return Problem(Reason.UNREADABLE, str(error))
        # Markup is no robots.txt, but a page that the server sends for any path.
        if len(content) > limits.ROBOTS_BYTES and not content.lstrip().startswith(b"<"):
            pending.tries = self.job.retries
            return Problem(Reason.UNREADABLE, f"it is over {limits.ROBOTS_BYTES // 10**6} MB")
        self._note(pending, outcome)
        rules = robots.Robots(content, self.job.robots_token)
        self.scheduler.obey(pending.owner, rules, elsewhere, now)
        return None

    def _note(self, pending: PendingRequest, outcome: str) -> None:
        """Store how the request ended for `why`, as the frontier has no row for it."""
        self.state.set(notes.ROBOTS_OUTCOME.of(pending.owner), outcome)


class CanaryHandler(Handler):
    """Asks again for a URL that worked, to tell a failing origin from a few failing URLs."""

    is_urgent = True

    def __init__(self, job: Job, scheduler: Scheduler) -> None:
        self._timeout, self._scheduler = job.timeout, scheduler

    def start(self, pending: PendingRequest) -> Exchange:
        return Exchange(pending, Request(pending.url, _AS_IT_IS), self._timeout, 0)

    def take(self, exchange: Exchange, now: float) -> None:
        if (problem := retries.failure_of(exchange)) is None:
            self._scheduler.succeeded(exchange, now)
        if problem is None or self._scheduler.failed(exchange, problem, now):
            self._scheduler.canary_ended(exchange.pending, problem, now)

    def fail(self, pending: PendingRequest, problem: Problem) -> None:
        pass


def may_follow(pending: PendingRequest, target: str) -> bool:
    """Whether a request for robots.txt may follow one more redirect."""
    return pending.redirects < limits.REDIRECTS and not limits.is_too_long(target)


def _verdict(problem: Problem, *, is_own: bool) -> Problem:
    """Say why an origin's URLs fail, when its robots.txt has failed for good."""
    if is_own and problem.reason in (Reason.NETWORK, Reason.TIMEOUT):
        return Problem(Reason.HOST_DOWN, problem.detail)
    detail = f"robots.txt cannot be read ({problem.detail}); see --ignore-robots"
    return problem if problem.reason is Reason.CHALLENGE else Problem(Reason.NO_ROBOTS, detail)
