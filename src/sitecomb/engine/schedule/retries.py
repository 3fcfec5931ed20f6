"""The retry rule says what is a failure, how often it is tried again, and how long to wait.

It is pure policy. The scheduler applies it.
"""

import time
from typing import NamedTuple

from sitecomb.common import limits
from sitecomb.common.model import Head, Problem, Reason
from sitecomb.engine.schedule.requests import SHORT_BODY, Exchange, PendingRequest
from sitecomb.net import coding, headers
from sitecomb.net.health import Health
from sitecomb.net.pacing import ASKED, Pacer, backoff
from sitecomb.rules.challenge import is_challenge

REFUSALS = (429, 502, 503)
# No further try could help, for any URL of the origin.
FINAL = (Reason.CERTIFICATE, Reason.PRIVATE, Reason.SCOPE, Reason.NO_SESSION)
# A transfer that must start over, as after a bad range, does so this often without losing a try.
FREE_RESTARTS = 2
_ON_PACE = ("retry-after", *headers.NAMES)
_FIRST_WAIT = 0.5


def failure_of(exchange: Exchange) -> Problem | None:
    """Say what went wrong, if another try could go better."""
    head = exchange.head
    if exchange.must_restart:
        return Problem(Reason.NETWORK, "a range that does not fit" if head else "connection lost")
    if head is None:
        return exchange.problem or Problem(Reason.NETWORK, "no answer")
    if head.status < 300:
        return exchange.problem
    if is_challenged(exchange):
        return None
    if head.status in REFUSALS:
        return head.verdict or Problem(Reason.REFUSED, f"HTTP {head.status}")
    if head.status >= 500 or head.status == 408:
        return Problem(Reason.HTTP_ERROR, f"HTTP {head.status}")
    return None


def is_challenged(exchange: Exchange) -> bool:
    """Whether the answer is a bot challenge, which is reported and never tried again."""
    head, start = exchange.head, bytes(exchange.excerpt)
    return head is not None and is_challenge(head, start and coding.peek(start, head, SHORT_BODY))


def wait_before(tries: int) -> float:
    """Return the seconds to wait after that many failed tries."""
    return backoff(_FIRST_WAIT, tries)


class Retry(NamedTuple):
    """Says what follows a task's failed try."""

    at: float | None  # None if it is out of tries
    canary: str | None  # a URL that worked before, to ask whether the whole origin is down
    is_hopeless: bool  # the origin is to be given up


class RetryPolicy:
    """Decides how often a task is tried, and when its origin comes under suspicion."""

    def __init__(self, retries: int) -> None:
        self._retries = retries

    def has_tries_left(self, pending: PendingRequest) -> bool:
        """Whether another try would follow, should the one under way fail."""
        return pending.tries < self._retries

    def after(
        self, pending: PendingRequest, problem: Problem, origin: str, health: Health, now: float
    ) -> Retry:
        """Decide what follows a failure, which `pending` and `health` have counted."""
        refused = problem.reason is Reason.REFUSED
        # A limiter may well exempt robots.txt, so it proves nothing about a refusal.
        canary = health.canary or (None if refused else origin + "/robots.txt")
        allowed = max(1, self._retries + (0 if canary else 1)) if refused else self._retries
        is_out = pending.tries > allowed
        # An answer since its first failure shows that the origin is not to blame.
        in_doubt = health.failures > 1 and health.last_answer < pending.first_failed
        # Asking on and on for URLs that are themselves broken would lengthen the host's pauses.
        is_stuck = refused and (pending.tries > 1 or health.failures > 2)
        needs_canary = health.is_suspect or is_stuck or (is_out and in_doubt)
        # After a refusal, the host's pacer does the waiting.
        at = None if is_out else now + (0.0 if refused else wait_before(pending.tries))
        return Retry(at, canary if needs_canary else None, not canary and health.is_hopeless(now))


def slow_down(pacer: Pacer, sent_at: float, head: Head, now: float) -> bool:
    """Pause the host after a refusal, a Retry-After or a spent quota, and say whether it did."""
    if head.status not in REFUSALS and head.fields.keys().isdisjoint(_ON_PACE):
        return False
    asked = _note_quota(pacer, sent_at, head, now)
    if head.status >= 300 and (stated := headers.retry_after(head, time.time())) is not None:
        asked = stated
    if head.status in REFUSALS:
        pacer.refused(sent_at, now, head.status, asked)
    elif asked:
        pacer.pause(now, asked, ASKED)
    return head.status in REFUSALS or bool(asked)


def _note_quota(pacer: Pacer, sent_at: float, head: Head, now: float) -> float | None:
    """Tell the pacer of a stated quota, and return how long to wait if it is used up."""
    quota = headers.quota(head, time.time())
    if quota is None:
        return None
    # A longer time may be in milliseconds, or for an API on the same host. A refusal will tell.
    is_confirmed = head.status in (403, *REFUSALS) and quota.is_unit_known and not quota.remaining
    is_near = (quota.seconds or 0) <= limits.LONGEST_RETRY_AFTER
    seconds = quota.seconds if is_near or is_confirmed else None
    pacer.allow(sent_at, now, quota.remaining, seconds or 0.0)
    return None if quota.remaining else seconds
