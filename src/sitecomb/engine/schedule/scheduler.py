"""Decides which request goes next. A host that must wait holds no slot, so others run at full pace.

Each origin with work is either due at some time, or blocked on a request in flight to its host.
Handlers say what an answer means, and tell the scheduler through its public methods.
"""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from math import inf
from time import perf_counter

from sitecomb.common import limits, urls
from sitecomb.common.model import OUTAGES, Problem, Reason, Task
from sitecomb.common.units import show_duration
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.scope import Boundary
from sitecomb.engine.policy.tasks import NO_REQUEST
from sitecomb.engine.schedule import retries
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.long_downloads import LOOK_EVERY, LongDownloads
from sitecomb.engine.schedule.queues import Host, OriginQueue, Permit
from sitecomb.engine.schedule.referrers import Referrers
from sitecomb.engine.schedule.requests import (
    Exchange,
    Handler,
    Interceptor,
    PendingRequest,
    RequestGuard,
)
from sitecomb.links.referrer_policy import Referrer
from sitecomb.net.fetcher import Fetcher, most_transfers
from sitecomb.net.health import Health
from sitecomb.net.paces import Pacers
from sitecomb.net.pacing import ASKED
from sitecomb.net.robots import LIFETIME, Robots
from sitecomb.store import notes
from sitecomb.store.state import Restraint, State

ROBOTS, CANARY = "robots.txt", "canary"  # the kinds of request that the scheduler itself makes
_READ_AHEAD = 20_000  # tasks held in memory over all origins; the rest wait in the frontier
# An origin that was given up gets a new chance if links to it turn up this much later.
_FORGIVEN_AFTER = 600.0
_OUTAGES_NOTED = 200
# Tasks that need no request can keep `dispatch` busy, and the loop must see a stop in time.
_LONGEST_DISPATCH = 0.1
_PAUSE_WORTH_A_NOTE = 10.0
# One absurd Retry-After must not shut a host out of every later run.
_LONGEST_HOLD = 24 * 3_600.0
_MOST_CHALLENGES = 3
_ASK_GUARD_EVERY = 0.01


class Scheduler:
    """Keeps a queue for each origin and a pacer for each host, and starts each request in time."""

    def __init__(
        self,
        job: Job,
        state: State,
        fetcher: Fetcher,
        boundary: Boundary,
        budget: Budget,
        observer: Observer,
        *,
        was_just_used: bool,
    ) -> None:
        self._job, self._state, self._fetcher = job, state, fetcher
        self._boundary, self._budget, self._observer = boundary, budget, observer
        self._concurrency = min(job.concurrency, most_transfers())
        self._last_used = perf_counter() if was_just_used else -inf
        self._pacers = Pacers(job)
        self._origins: dict[str, OriginQueue] = {}
        self._due: dict[OriginQueue, float] = {}
        self._agenda: list[tuple[float, int, OriginQueue]] = []
        self._order = itertools.count()
        self._ended: list[Exchange] = []
        self._is_paused = False
        self._unadmitted: dict[OriginQueue, None] = {}
        self._referrers = Referrers(state, job.drop_param)
        self._long = LongDownloads(job, state, budget)
        self.retry_policy = retries.RetryPolicy(job.retries)
        # By kind: a `TaskKind`, or one of the two above.
        self.handlers: dict[str, Handler] = {}
        self.interceptors: list[Interceptor] = []
        self.guards: list[RequestGuard] = []
        self.on_new_origin: Callable[[str], None] = lambda _origin: None
        self.on_robots: Callable[[str, Robots], None] = lambda _origin, _robots: None
        # How long an origin may fail or ask for a pause, if less than --retries would allow.
        self.patience: Callable[[str], float] = lambda _origin: inf
        self.hosts: dict[str, Host] = {}
        self.active: dict[Exchange, None] = {}
        self.unpermitted: set[str] = set()  # hosts that have a request ready, and no permit

    # For the loop.

    @property
    def is_idle(self) -> bool:
        """Whether no request is under way or due."""
        return not self._due and not self.active

    @property
    def is_starved(self) -> bool:
        """Whether it has room for requests, and none to make."""
        return not self._due and len(self.active) < self._concurrency

    def announce(self, origin: str, rank: int, count: int) -> None:
        """Note that the frontier has more tasks for this origin."""
        queue = self._origin(origin)
        if queue.given_up and perf_counter() - queue.given_up_at > _FORGIVEN_AFTER:
            queue.given_up, queue.health = None, Health(self._job.retries)
        queue.announce(rank, count)
        queue.host.queued += count if rank != NO_REQUEST else 0
        self._wake(queue)

    def dispatch(self, has_room: Callable[[], bool]) -> float:
        """Start all that may start, and return when to be called again if nothing else happens."""
        began = self._pacers.heartbeat.at = perf_counter()
        while self._agenda and len(self.active) < self._concurrency and has_room():
            when, _, queue = self._agenda[0]
            if self._due.get(queue) != when:
                heapq.heappop(self._agenda)
                continue
            now = perf_counter()
            if when > now or now - began > _LONGEST_DISPATCH:
                return max(when, now)
            heapq.heappop(self._agenda)
            del self._due[queue]
            self._serve(queue, now)
        return inf

    def hand_out_answers(self, count: Callable[[Exchange, str], None]) -> bool:
        """Give each exchange that has ended to its handler, and say whether there was any."""
        ended, self._ended = self._ended, []
        for exchange in ended:
            pending, queue, now = exchange.pending, self._origins[exchange.origin], perf_counter()
            if not exchange.was_held_back:
                count(exchange, queue.host.name)
                self._observer.request(exchange.log(now))
                self._wake(queue, now)
            if exchange.was_held_back or self._answers_challenge(exchange):
                self.add(pending)
                continue
            if exchange.head:
                self._referrers.note(pending, exchange.head)
            for interceptor in self.interceptors:
                if interceptor.intercepts(exchange, now):
                    break
            else:
                pending.handler.take(exchange, now)
        # Requests leave `active` without an end only when the loop drops them all.
        for exchange, problem in () if self.active else self._long.dropped(perf_counter()):
            count(exchange, self._origins[exchange.origin].host.name)
            exchange.pending.handler.fail(exchange.pending, problem)
        return bool(ended)

    def close(self) -> None:
        """Give up this crawl's share of each host's pace."""
        self._pacers.close(perf_counter())

    # For the handlers.

    def add(self, pending: PendingRequest, when: float = -inf, origin: str | None = None) -> None:
        """Queue a request, or queue it again, on its URL's origin unless another is given."""
        queue = self._origin(origin or urls.origin(pending.url))
        queue.add(pending, when)
        self._wake(queue)

    def task_and_referrer(self, url: str) -> tuple[Task | None, Referrer | None]:
        """Return the URL's task in this pass and the page that led to it, if it has them."""
        record = self._state.frontier.find(url)
        task = record.task() if record else None
        return task, self._referrers.of(task) if task else None

    def send_on(self, pending: PendingRequest, target: str, when: float = -inf) -> None:
        """Follow a redirect with the same request, on the target's origin."""
        if pending.task and not pending.is_redirected:
            self._origins[pending.owner].redirected += 1
        pending.url, pending.is_admitted, pending.is_redirected = target, False, True
        pending.redirects += 1
        self.add(pending, when)

    def succeeded(self, exchange: Exchange, now: float) -> None:
        """Note that the origin has given a proper answer, if only a 404."""
        pending, head = exchange.pending, exchange.head
        assert head
        exchange.pacer.accepted(exchange.sent_at, now)
        canary = pending.url if pending.task and head.status < 300 else None
        if self.patience(exchange.origin) < inf:
            canary = None  # Its URLs are asked for once, and robots.txt must do.
        self._origins[exchange.origin].health.answered(now, canary)
        self.heed(exchange, now)

    def heed(self, exchange: Exchange, now: float) -> None:
        """Pause the host if the answer asks for that, and make later runs pause too."""
        host, pacer = self._origins[exchange.origin].host, exchange.pacer
        was_paused = pacer.paused_until > now
        if exchange.head and retries.slow_down(pacer, exchange.sent_at, exchange.head, now):
            pause = pacer.paused_until - now
            self._state.note_wait(host.name, min(pause, _LONGEST_HOLD))
            if not was_paused and _PAUSE_WORTH_A_NOTE <= pause <= limits.LONGEST_RETRY_AFTER:
                self._observer.note(f"{host.name}: {pacer.explain(now)}")

    def failed(self, exchange: Exchange, problem: Problem, now: float) -> bool:
        """Count a failed try. False if the request is already queued again, with no try lost."""
        pending, queue = exchange.pending, self._origins[exchange.origin]
        if problem.reason in retries.FINAL:
            self.give_up(queue.name, problem)
        may_restart = exchange.must_restart and pending.restarts < retries.FREE_RESTARTS
        if may_restart or queue.given_up:
            pending.restarts += may_restart
            self.add(pending)
            return False
        if exchange.head and exchange.head.status >= 400:
            self.heed(exchange, now)
        queue.health.failed(exchange.sent_at, now, pause=problem.reason is not Reason.REFUSED)
        pending.tries += 1
        pending.first_failed = min(pending.first_failed, now)
        # A timeout's clock is coarser than ours.
        if now - min(pending.first_failed, exchange.started_at) > 0.9 * self.patience(queue.name):
            pending.tries = self._job.retries + 2
            if (
                pending.task
                and queue.host.queued
                and queue.health.last_answer < exchange.started_at
            ):
                pending.handler.fail(pending, problem)
                self.give_up(
                    queue.name,
                    Problem(Reason.GIVEN_UP, f"its host keeps failing: {problem.detail}"),
                )
                return False
        return True

    def retry(self, exchange: Exchange, problem: Problem, now: float) -> None:
        """Count a task's failed try. Then try it again, park it behind a canary, or fail it."""
        if not self.failed(exchange, problem, now):
            return
        pending, queue = exchange.pending, self._origins[exchange.origin]
        if queue.health.canary is None and pending.tries == 1:
            # An earlier run of this pass may know of one.
            queue.health.canary = self._state.frontier.a_result_on(queue.name)
        retry = self.retry_policy.after(pending, problem, queue.name, queue.health, now)
        if retry.canary and queue.parked is None:
            queue.parked = []
            self.add(PendingRequest(retry.canary, self.handlers[CANARY]))
        if retry.at is not None:
            queue.add(pending, retry.at)
        elif queue.parked is not None:
            queue.parked.append((pending, problem))
        else:
            pending.handler.fail(pending, problem)
        if retry.is_hopeless:
            self.give_up(queue.name, Problem(Reason.HOST_DOWN, problem.detail))

    def canary_ended(self, canary: PendingRequest, problem: Problem | None, now: float) -> None:
        """Wait on for a failing origin, or give it up. If it was up all along, fail the parked."""
        queue = self._origins[canary.owner]
        if problem is None:
            parked, queue.parked = queue.parked or [], None
            for pending, cause in parked:
                if canary.tries and not pending.outlived_outage:
                    pending.tries, pending.outlived_outage = 0, True
                    queue.add(pending, -inf)
                else:
                    pending.handler.fail(pending, cause)
        elif queue.health.is_out_of_patience(now, refused=problem.reason is Reason.REFUSED):
            self.give_up(queue.name, Problem(Reason.HOST_DOWN, problem.detail))
        else:
            if canary.tries == 1:
                self._observer.note(f"{queue.name} is failing ({problem.detail}); waiting for it")
            self.add(canary)

    def finish(self, pending: PendingRequest, *, is_redirect: bool = False) -> None:
        """Note that a task needs no further request."""
        if not pending.is_started:
            self._dequeued(pending)
        if pending.is_redirected:
            self._origins[pending.owner].redirected -= 1
            self._wake(self._origins[pending.owner])
        if is_redirect and pending.is_started and pending.handler.counts_as_page:
            # Only the page at the end of a redirect counts against --max-pages.
            was_spent = self._budget.spent
            self._budget.pages -= 1
            for queue in self._origins.values() if was_spent else ():
                self._wake(queue)

    def obey(self, origin: str, robots: Robots, elsewhere: str | None, now: float) -> None:
        """Take an origin's robots.txt. `elsewhere` is a host that has it and may not be asked."""
        queue, delay = self._origins[origin], robots.crawl_delay
        queue.robots, queue.robots_elsewhere = robots, elsewhere
        if not elsewhere:
            self.on_robots(origin, robots)
        queue.robots_expire, queue.awaits_robots = now + LIFETIME, False
        if delay > limits.LONGEST_RETRY_AFTER:
            detail = f"robots.txt asks for {show_duration(delay)} between requests"
            self.give_up(origin, Problem(Reason.HOST_DOWN, detail + "; see --ignore-robots"))
            # Should the origin get a new chance, it starts with this same question.
            queue.robots_expire = -inf
        elif queue.host.pacer.obey(delay):
            # The next run, or the next worker, must wait before it asks for robots.txt.
            self._state.note_crawl_delay(queue.host.name, delay)
        self._wake(queue)

    def do_without_robots(self, origin: str, problem: Problem, now: float) -> None:
        """Keep the last copy of an unreachable robots.txt for an hour, or give its origin up."""
        queue = self._origins[origin]
        if queue.robots:
            queue.robots_expire, queue.awaits_robots = now + 3_600, False
            self._wake(queue)
        elif queue.awaits_robots:
            self.give_up(origin, problem)

    def give_up(self, origin: str, problem: Problem) -> None:
        """Fail every request that still waits for this origin, without sending it."""
        queue = self._origins[origin]
        queue.given_up, queue.given_up_at, queue.awaits_robots = problem, perf_counter(), False
        if problem.reason in OUTAGES:
            self._state.set(notes.DOWN, [*(self._state.get(notes.DOWN))[-_OUTAGES_NOTED:], origin])
        for pending, _ in queue.parked or ():
            queue.add(pending, -inf)
        queue.parked = None
        self._wake(queue)

    @property
    def is_paused(self) -> bool:
        """Whether no further task is to start, on any origin."""
        return self._is_paused

    def set_paused(self, is_paused: bool, origin: str | None = None) -> None:
        """Start on no further task, of one origin or of any, or go on again."""
        if origin:
            self._origins[origin].is_paused = is_paused
            self._wake(self._origins[origin])
        elif self._is_paused != is_paused:
            self._is_paused = is_paused
            for queue in () if is_paused else self._origins.values():
                self._wake(queue)

    def ask_interceptors_again(self) -> None:
        """Look again at each origin whose request an interceptor did not admit."""
        unadmitted, self._unadmitted = self._unadmitted, {}
        for queue in unadmitted:
            self._wake(queue)

    # For the workers of a shared crawl.

    def has_requests(self, name: str) -> bool:
        """Whether any request for this host is due or blocked."""
        host = self.hosts[name]
        return bool(host.blocked) or any(queue in self._due for queue in host.origins)

    def permit(self, name: str, permit: Permit | None) -> None:
        """Let requests go to the host while the permit lasts, or with None stop them."""
        self.hosts[name].permit = permit
        if permit:
            self.unpermitted.discard(name)
            self._unblock(self.hosts[name])

    def restrain(self, name: str, past: Restraint, last_used: float) -> None:
        """Pause a host to which another run or worker may have sent as late as `last_used`."""
        pacer, delay = self.hosts[name].pacer, 0.0 if self._job.ignore_robots else past.crawl_delay
        pacer.pause(last_used, max(pacer.memory, delay), "resuming in")
        if past.held_for > 0:
            pacer.pause(perf_counter(), past.held_for, ASKED)

    def set_aside(self, name: str, is_set_aside: bool) -> None:
        """Start on no further task of the host, or go on again."""
        self.hosts[name].is_set_aside = is_set_aside
        for queue in self.hosts[name].origins:
            self._wake(queue)

    def committed(self, task: Task) -> None:
        """Note that a task has been committed."""
        self._origins[urls.origin(task.url)].uncommitted -= 1

    def drop(self, name: str) -> Counter[tuple[str, int]]:
        """Leave a host's tasks to another worker, and return how many each queue has."""
        host, queued = self.hosts[name], Counter[tuple[str, int]]()
        for queue in host.origins:
            queued.update({(queue.name, rank): n for rank, n in queue.drop_lanes().items()})
        host.queued = 0
        self.set_aside(name, False)
        return queued

    def _origin(self, origin: str) -> OriginQueue:
        if origin not in self._origins:
            name = urls.host(origin + "/")
            if name not in self.hosts:
                is_shared = self._state.is_shared
                self.hosts[name] = Host(name, self._pacers.open(name, perf_counter()), is_shared)
                if not is_shared:
                    past = self._state.restraints([name]).get(name, Restraint())
                    self.restrain(name, past, self._last_used)
            self._origins[origin] = OriginQueue(origin, self.hosts[name], Health(self._job.retries))
            self.on_new_origin(origin)
        return self._origins[origin]

    def _wake(self, queue: OriginQueue, when: float = -inf) -> None:
        if when < self._due.get(queue, inf):
            self._due[queue] = when
            heapq.heappush(self._agenda, (when, next(self._order), queue))

    def _serve(self, queue: OriginQueue, now: float) -> None:
        """Take one step for an origin, and put it back on the agenda if there is more to do."""
        host = queue.host
        asked = host.pacer.paused_until - now
        if asked > 0 and asked > self.patience(queue.name) and not queue.given_up:
            detail = f"its host would have to be left alone for {show_duration(asked)}"
            self.give_up(queue.name, Problem(Reason.GIVEN_UP, detail))
        if asked > limits.LONGEST_RETRY_AFTER and not queue.given_up:
            detail = f"the server asked to be left alone for {show_duration(asked)}"
            self.give_up(queue.name, Problem(Reason.HOST_DOWN, detail))
        pending, take = self._next(queue, now)
        if pending is None:
            for interceptor in self.interceptors:
                interceptor.on_idle(queue.name)
            return
        if not self._is_to_be_sent(queue, pending, take, now):
            self._wake(queue, now)
            return
        for interceptor in () if pending.handler.is_urgent else self.interceptors:
            if not interceptor.admits(pending):
                self._unadmitted[queue] = None
                return
        if pending.handler.goes_alone and self._awaits_an_answer(queue):
            opens = inf
        else:
            opens = max(host.pacer.take_turn(now), queue.health.paused_until)
        if not host.is_permitted(now):
            self.unpermitted.add(host.name)
            opens = inf
        if opens == inf:
            if queue not in host.blocked:
                host.blocked.append(queue)
            return
        if opens <= now:
            take()
            self._start(queue, pending)
        self._wake(queue, max(opens, now))

    def _next(
        self, queue: OriginQueue, now: float
    ) -> tuple[PendingRequest | None, Callable[[], object]]:
        """Return the origin's best request, and how to take it off its queue."""
        if queue.urgent:
            return queue.urgent[0], queue.urgent.popleft
        if queue.awaits_robots or queue.parked is not None:
            return None, tuple
        retry_is_due = queue.next_try <= now or (queue.given_up and queue.next_try < inf)
        # While an origin is failing, another URL tells more than the same one again.
        if retry_is_due and not queue.health.failures:
            return queue.retry, queue.pop_retry
        # Redirected tasks hold their origin's connections, or signed links would expire in a queue.
        is_full = queue.redirected >= self._job.connections
        is_paused = self._is_paused or queue.is_paused or is_full or self._budget.spent
        read_ahead = max(8, min(256, _READ_AHEAD // len(self._origins)))
        ranks = NO_REQUEST if is_paused else inf
        last = self._long.last
        if lane := queue.fresh(self._state.frontier, read_ahead, ranks, self._request_for, last):
            if not (self.guards and self._must_wait(lane[0])):
                return lane[0], lane.popleft
            self._wake(queue, now + _ASK_GUARD_EVERY)
        if retry_is_due:
            return queue.retry, queue.pop_retry
        if last and (lane := queue.deferred(ranks)):
            if self._long.is_time_for_last(self.active):
                return lane[0], lane.popleft
            self._wake(queue, now + LOOK_EVERY)
        self._wake(queue, queue.next_try)
        return None, tuple

    def _must_wait(self, pending: PendingRequest) -> bool:
        return any(each.must_wait(pending, [*self.active, *self._ended]) for each in self.guards)

    def _refusal(self, pending: PendingRequest) -> Problem | None:
        return next(filter(None, (each.refusal(pending) for each in self.guards)), None)

    def _request_for(self, task: Task, origin: str) -> PendingRequest:
        handler = self.handlers[task.kind]
        referrer = self._referrers.of(task)
        return PendingRequest(task.spelling, handler, task, None, origin, referrer=referrer)

    def _awaits_an_answer(self, queue: OriginQueue) -> bool:
        return any(each.origin == queue.name and each.head is None for each in self.active)

    def _answers_challenge(self, exchange: Exchange) -> bool:
        """Whether the request is to be repeated with a password, as the server has just asked."""
        pending, head = exchange.pending, exchange.head
        pending.challenges = pending.challenges + 1 if head and head.wants_password else 0
        return 0 < pending.challenges <= _MOST_CHALLENGES

    def _is_to_be_sent(
        self, queue: OriginQueue, pending: PendingRequest, take: Callable[[], object], now: float
    ) -> bool:
        """Whether it goes to the network. If not, it has been ended or waits for robots.txt."""
        handler, problem = pending.handler, None
        if not handler.is_wanted(pending):
            take()
            return False
        if not (pending.is_admitted or handler.is_urgent):
            if queue.robots_elsewhere and self._boundary.allows(queue.robots_elsewhere):
                # A seed has redirected there since.
                queue.robots_elsewhere, queue.robots_expire = None, -inf
            problem = self._boundary.refusal(pending.task, pending.url, queue.robots_elsewhere)
            has_rules = self._job.ignore_robots or queue.robots_expire >= now
            if not (problem or has_rules or queue.given_up):
                queue.awaits_robots = True
                self.add(PendingRequest(queue.name + "/robots.txt", self.handlers[ROBOTS]))
                return False
            if not problem and queue.robots and not queue.robots.allows(pending.url):
                problem = Problem(Reason.ROBOTS)
            pending.is_admitted = not problem and bool(queue.robots or self._job.ignore_robots)
            if pending.is_admitted and not handler.needs_request(pending):
                take()
                handler.end_unsent(pending)
                return False
        if (
            problem := problem
            or (self._refusal(pending) if self.guards else None)
            or queue.given_up
        ):
            take()
            handler.fail(pending, problem)
        elif pending.outcome:
            take()
            handler.end_unsent(pending)
        return not (problem or pending.outcome)

    def _dequeued(self, pending: PendingRequest) -> None:
        host = self._origins[pending.owner].host
        host.queued -= host.queued > 0 and bool(pending.need)

    def _start(self, queue: OriginQueue, pending: PendingRequest) -> None:
        if pending.task and not pending.is_started:
            self._dequeued(pending)
            self._budget.pages += pending.handler.counts_as_page
        pending.is_started = True
        exchange = pending.handler.start(pending)
        exchange.begin(queue.name, queue.host.pacer, queue.host.is_permitted, self._moved_on)
        self.active[exchange] = None
        self._long.started(exchange)
        self._fetcher.start(exchange.request, exchange)

    def _moved_on(self, exchange: Exchange) -> None:
        if exchange.has_ended:
            del self.active[exchange]
            self._ended.append(exchange)
            self._long.ended(exchange)
        host = self._origins[exchange.origin].host
        if host.blocked and (exchange.has_ended or host.pacer.opens_at() < inf):
            self._unblock(host)

    def _unblock(self, host: Host) -> None:
        while host.blocked:
            self._wake(host.blocked.pop(0), perf_counter())
