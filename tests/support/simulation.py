"""The real scheduler, pacer and retry rules on a simulated clock, against a scripted server.

Hours of crawling take milliseconds, and the same script always gives the same crawl.
"""

import heapq
import itertools
from collections import Counter
from math import inf
from typing import NamedTuple
from unittest.mock import Mock, patch

from sitecomb.common import urls
from sitecomb.common.model import Baseline, Head, Problem, Reason, Role, RunKind, Task
from sitecomb.config.job import Job
from sitecomb.engine.crawl import make_plan
from sitecomb.engine.fetch.download import Downloads
from sitecomb.engine.fetch.pages import PageHandler
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.fetch.robots import CanaryHandler, RobotsHandler
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.tasks import ORDINARY
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.scheduler import CANARY, ROBOTS, Scheduler
from sitecomb.net.paces import Paces
from sitecomb.outputs.mirror.output import Files

ORIGIN = "http://simulated.test"
RESET = Problem(Reason.NETWORK, "connection reset")
HANG = Problem(Reason.TIMEOUT, "no answer")


class Asked(NamedTuple):
    time: float
    path: str
    in_flight: int  # other requests that the server is still working on


class Simulation:
    """`server` maps an `Asked` to a status, a status and headers, `RESET` or `HANG`.

    With `after`, it is the next crawl in the process of that simulation.
    """

    def __init__(self, server, files, *, latency=0.02, after=None, **options):
        self._server, self._latency = server, latency
        self._job = Job(seeds=(ORIGIN,), **options)
        self._tasks = [(n, Task(n, f"{ORIGIN}/{n}.zip", Role.LISTED)) for n in range(1, files + 1)]
        self._events, self._order, self._busy_until = [], itertools.count(), []
        self.now, self.paces = (after.now, after.paces) if after else (0.0, Paces())
        self.log = []
        self.reasons = Counter()
        with (
            patch("sitecomb.net.paces.PROCESS", self.paces),
            patch("sitecomb.engine.schedule.scheduler.perf_counter", lambda: self.now),
            patch("sitecomb.engine.schedule.requests.perf_counter", lambda: self.now),
        ):
            self._run()

    @property
    def refused_share(self):
        return sum(answer != 200 for _, answer in self.log) / len(self.log)

    def times(self, path):
        return [asked.time for asked, _ in self.log if asked.path == path]

    def deliver(self, outcome):
        self.reasons[outcome.reason] += 1

    def start(self, request, exchange):
        self._after(0.0005, lambda: self._send(request, exchange))

    def _run(self):
        job, observer = self._job, Observer()
        plan = make_plan(job, [Files()], [])
        state = Mock(is_shared=False, restraints=lambda _hosts: {}, note_wait=lambda *_: None)
        state.frontier.queued = lambda _origin, _rank, after, n: self._tasks[after : after + n]
        staging = Mock(partial=lambda _url: None, drop_partial=lambda _url: None)
        state.get, state.frontier.a_result_on = lambda note: note.empty(), lambda _origin: None
        memory = Mock(baseline=lambda _task: Baseline(None, RunKind.FIRST))
        memory.recall = lambda *_, **__: None
        budget, recorder = Budget(job, 0.0), Recorder(plan, {}, staging, None)
        downloads = Downloads(plan, staging, budget, memory, recorder)
        boundary = Mock(refusal=lambda *_: None)
        scheduler = Scheduler(job, state, self, boundary, budget, observer, was_just_used=False)
        parsers = Mock(cached=lambda _url: None)
        backlog = Mock(deliver=self.deliver, submit=self._analyse, parsers=parsers)
        scheduler.handlers = {
            "": PageHandler(plan, scheduler, downloads, backlog, None, recorder, None),
            ROBOTS: RobotsHandler(job, state, scheduler, None, recorder, observer),
            CANARY: CanaryHandler(job, scheduler),
        }
        scheduler.announce(ORIGIN, ORDINARY, len(self._tasks))
        while True:
            scheduler.hand_out_answers(lambda *_: None)
            due = scheduler.dispatch(lambda: True)
            if scheduler.is_idle:
                scheduler.close()
                return
            self.now = min(due, self._events[0][0] if self._events else inf)
            assert self.now < 1e6, "the crawl hangs"
            if self._events and self._events[0][0] <= self.now:
                heapq.heappop(self._events)[2]()

    def _analyse(self, _task, _capture):
        self.reasons[Reason.RESULT] += 1

    def _after(self, seconds, action):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def _send(self, request, exchange):
        if not exchange.on_send(self.now):
            exchange.on_end(None, self.now)
            return
        self._busy_until = [end for end in self._busy_until if end > self.now]
        asked = Asked(self.now, urls.path(request.url), len(self._busy_until))
        answer = self._server(asked)
        self.log.append((asked, answer))
        seconds = self._latency if answer == 200 else min(self._latency, 0.02)
        if answer == 200:
            self._busy_until.append(self.now + seconds)
        seconds = self._job.timeout if answer is HANG else seconds
        self._after(seconds, lambda: self._answer(exchange, answer))

    def _answer(self, exchange, answer):
        if isinstance(answer, Problem):
            exchange.on_end(answer, self.now)
            return
        status, fields = answer if isinstance(answer, tuple) else (answer, {})
        exchange.on_head(Head(status, {"content-type": "application/zip", **fields}), self.now)
        exchange.on_end(None, self.now)
