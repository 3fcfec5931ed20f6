"""The main loop.

frontier ─▶ scheduler ─▶ fetcher ─▶ answers ─▶ pool ─▶ committer ─▶ frontier
"""

import time
from collections.abc import Iterator, Sized
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from math import inf
from time import perf_counter

from sitecomb.engine.commit.committer import Committer
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.coordinator import Parts, Posting
from sitecomb.engine.ending.finishing import finish_outputs
from sitecomb.engine.fetch.download import Download, Supplies
from sitecomb.engine.fetch.pages import PageHandler
from sitecomb.engine.fetch.probes import CookieRestorer, Prober
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.fetch.revalidation import Revalidator
from sitecomb.engine.local.files import LocalFiles
from sitecomb.engine.parse.pool import Pool
from sitecomb.engine.parsing.parsers import Engine, open_parsers
from sitecomb.engine.passes import Pass
from sitecomb.engine.policy import file_names, session_ids
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.pulse import Pulse
from sitecomb.engine.review import Review
from sitecomb.engine.schedule.budget import Budget
from sitecomb.engine.schedule.retries import RetryPolicy
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.model import Capture, Outcome, Problem, Verdict
from sitecomb.net.fetcher import Fetcher
from sitecomb.net.guard import AddressGuard
from sitecomb.observer import Observer
from sitecomb.outputs.archive import archive_among
from sitecomb.scope import Scope
from sitecomb.store import parking

# With this many URLs still to fetch, no request waits for a page's links.
_LONG_QUEUE = 100
_TICK = 0.2
_WIND_DOWN = 1.0
# Between looks at the network during a commit. Each look costs the commit some of its speed.
_OFTEN, _SELDOM = 0.0002, 0.02
# A kill costs these, and the commit under way.
_MOST_UNCOMMITTED = 384
_MOST_UNPUBLISHED = 10_000


@dataclass(slots=True)
class Run:
    plan: Plan
    observer: Observer
    budget: Budget
    is_interrupted: bool = False
    error: str | None = None
    waits_for_a_site: bool = False
    is_finisher: bool = False
    is_finished: bool = False  # the state is told only by `conclude`

    def must_stop(self) -> bool:
        return self.is_interrupted or bool(self.error)


class Loop:
    def __init__(self, run: Run, stats: RunStats, posting: Posting) -> None:
        self._run, self._stats, self._space = run, stats, posting.space
        self._plan, self._state = run.plan, posting.space.state
        self._is_stopping, self._noted_at = False, perf_counter()
        self._pulse, self._has_polled = Pulse(self._attend), False
        self.scope = Scope(run.plan.job)
        with ExitStack() as stack:
            self._crew = posting.crew(self._assemble(stack))
            self._resources = stack.pop_all()

    def _assemble(self, stack: ExitStack) -> Parts:
        plan, space, state, scope = self._plan, self._space, self._state, self.scope
        job, observer, budget = plan.job, self._run.observer, self._run.budget
        guard = AddressGuard(job.seeds, allow_private=job.allow_private)
        archive = archive_among(plan.outputs)
        fetcher = Fetcher(job, guard, transcribes=archive is not None)
        self._fetcher = stack.enter_context(closing(fetcher))
        pool = open_parsers(plan, space.staging, fetcher.wake)
        self._pool = stack.enter_context(closing(pool))
        discovery = Discovery(plan, state, scope, observer, self._pulse)
        self._committer = committer = Committer(space, discovery, observer, self._pulse)
        index = space.segments.index if space.segments else None
        supplies = Supplies(
            plan, space.staging, budget, Revalidator(plan, state, space.store, index)
        )
        recorder = None
        if archive and archive.writes_warc and index:
            supplies = supplies._replace(is_recorded=True, original=index.original)
            recorder = Recorder(archive, supplies, committer.append)
        moves = space.store.publisher if space.store else ()
        self._backlog = backlog = Backlog(self._run, pool, committer, moves, recorder)
        scheduler = Scheduler(
            supplies, state, fetcher, backlog, discovery.boundary, resumed=space.was_just_used
        )
        self._scheduler = scheduler
        stack.callback(scheduler.leave_hosts)
        troubles = RetryPolicy(job, state, scheduler, observer)
        prober = Prober(job, scheduler, troubles, observer)
        sessions = CookieRestorer(state, scheduler, prober)
        scheduler.on_new_site = sessions.prepare
        self._answers = PageHandler(
            plan, scope, scheduler, troubles, sessions, pool.submit, observer, recorder
        )
        self._review = Review(plan, state, committer, discovery, prober, self._stats)
        pool.connect(Engine(supplies, scope, scheduler, troubles, observer, recorder))
        self._local = LocalFiles(plan, state, pool.submit, backlog.deliver)
        return Parts(
            plan,
            space,
            observer,
            scope,
            guard,
            budget,
            self._stats,
            discovery,
            scheduler,
            committer,
            self._review,
        )

    def begin(self) -> None:
        self._crew.begin()

    def crawl(self) -> Iterator[bool]:
        """Yields False after each commit."""
        yield from self._work()
        yield from self._wind_down()
        if self._state.quarantine and not (self._run.must_stop() or self._state.is_shared):
            self._review.settle_what_is_clear(self._crew.transaction)
            yield from self._wind_down()

    def finish(self) -> None:
        run = self._run
        self._leave_downloads()
        self._state.db.make_room_for_sorts()
        if self._crew.claim_finish(run.error):
            is_crawled = not (self._backlog or self.has_work_left)
            run.waits_for_a_site = self.current_pass.waits_for_a_site()
            is_crawled &= not (run.error or run.waits_for_a_site)
            run.is_finished = finish_outputs(
                self._plan,
                self._space,
                run.observer,
                is_crawled=is_crawled,
                is_whole=is_crawled and not self.current_pass.may_lack_results(),
                must_stop=run.must_stop,
                is_interrupted=lambda: run.is_interrupted,
            )
            run.is_finisher = True
            if run.is_finished and not parking.has_any(self._state):
                self._committer.holding.clear()
                if not self._stats.failed:
                    self._space.staging.clear()
        self._state.set("active_at", time.time())
        now = perf_counter()
        budget = run.budget.ended_by(now)
        cause = "error" if run.error else "interrupt" if run.is_interrupted else budget
        self._stats.close_logbook(cause or "end", now)

    def conclude(self) -> None:
        self._crew.end(is_finished=self._run.is_finished)

    def interrupt(self) -> None:
        if self._space.segments:
            self._space.segments.is_interrupted = True
        self._fetcher.wake()

    def close(self) -> None:
        with self._resources:
            self._leave_downloads()

    @property
    def current_pass(self) -> Pass:
        return self._crew.current_pass

    @property
    def has_work_left(self) -> bool:
        state = self._state
        return self._local.has_more or state.frontier.has_queued() or bool(state.quarantine)

    @property
    def _must_stop(self) -> bool:
        return self._run.must_stop() or perf_counter() >= self._run.budget.deadline

    @property
    def _can_commit(self) -> bool:
        if self._is_stopping:
            return bool(self._committer)
        return not self._may_linger and self._crew.can_commit(len(self._pool))

    @property
    def _is_fed(self) -> bool:
        ahead = self._stats.queued - self._backlog.uncommitted
        return ahead >= _LONG_QUEUE and not self._committer.has_redirect

    @property
    def _waits_for_the_network(self) -> bool:
        """While the parsers keep up, it is the network that sets the pace, and not the CPU."""
        return len(self._pool) < self._plan.job.connections

    @property
    def _attend_every(self) -> float:
        # The workers of a shared crawl wait for each other's commits, which must be short.
        if self._is_stopping or self._state.is_shared or self._committer.has_redirect:
            return inf
        return _OFTEN if self._waits_for_the_network else _SELDOM

    @property
    def _may_linger(self) -> bool:
        return self._is_fed and perf_counter() < self._committer.due

    def _work(self) -> Iterator[bool]:
        run, crew, next_tick = self._run, self._crew, 0.0
        while not (self._must_stop or crew.is_called_off):
            now = perf_counter()
            if now >= next_tick:
                next_tick = now + _TICK
                self._tick(now)
            has_news = crew.keep_in_touch(now)
            if self._take_answers() and self._is_fed:
                # The servers can work on these while we commit.
                self._scheduler.dispatch()
                self._fetcher.send()
            if self._advance() or has_news:
                yield False
            if self._must_stop:
                return
            if self._committer.has_redirect and self._can_commit:
                # It came during that commit, and its target goes ahead of what is queued.
                continue
            due = self._scheduler.dispatch()
            if self._local.has_more and self._backlog.has_room and not run.budget.spent:
                self._stats.queued += self._local.feed(run.budget)
            elif self._scheduler.is_idle and not self._backlog and crew.is_over():
                return
            else:
                self._wait(min(due, next_tick, crew.due))

    def _wait(self, until: float) -> None:
        self._pool.hand_over()
        if self._may_linger:
            until = min(until, self._committer.due)
        if self._has_polled or self._can_commit:
            until = 0.0
        self._has_polled = False
        self._fetcher.poll(until, singly=self._waits_for_the_network)

    def _attend(self) -> None:
        """A turn of the loop in the middle of a commit, as far as requests go."""
        if self._must_stop:
            return
        self._fetcher.poll(0.0, singly=self._waits_for_the_network)
        # That may have used up a call to wake, so the next poll must not wait.
        self._has_polled = True
        self._take_answers()
        if not (self._committer.has_redirect or self._must_stop):
            self._scheduler.dispatch()
            self._fetcher.send()
        self._pool.hand_over()

    def _take_answers(self) -> bool:
        ended = self._scheduler.ended()
        for exchange in ended:
            self._stats.ended(exchange)
            (exchange.pending.caller or self._answers).take(exchange, perf_counter())
        return bool(ended)

    def _advance(self) -> bool:
        """Move what has been fetched one stage on. True if anything was committed."""
        for outcome in self._pool.collect():
            self._backlog.deliver(outcome)
        with self._pulse.beating(self._attend_every):
            committed = self._committer.commit(self._crew.transaction) if self._can_commit else []
            if self._space.store:
                no_more_come = self._scheduler.is_idle or self._is_stopping
                is_last = no_more_come and not self._backlog.uncommitted
                self._space.store.publisher.step(
                    self._fetcher.wake, hurry=is_last, through=self._pulse.through
                )
        if committed:
            self._stats.committed(committed)
        return bool(committed)

    def _wind_down(self) -> Iterator[bool]:
        """Give what has been fetched a moment to be committed."""
        deadline, self._is_stopping = perf_counter() + _WIND_DOWN, True
        self._leave_downloads()
        while True:
            self._take_answers()
            if self._advance():
                yield False
            is_pressed = self._run.is_interrupted or self._crew.is_called_off
            if (is_pressed and perf_counter() > deadline) or not self._backlog:
                return
            self._fetcher.poll(perf_counter() + 0.01)

    def _leave_downloads(self) -> None:
        self._fetcher.drop_all()
        self._pool.leave()
        while self._scheduler.active:
            exchange, _ = self._scheduler.active.popitem()
            if isinstance(exchange, Download):
                # On a full disk, the part that did fit is still good.
                with suppress(OSError):
                    exchange.abandon()

    def _tick(self, now: float) -> None:
        for exchange in self._scheduler.active:
            if isinstance(exchange, Download) and now - exchange.started_at > _TICK:
                exchange.checkpoint()
        if now - self._noted_at > 30:
            self._noted_at = now
            self._state.set("active_at", time.time())
        self._crew.share_the_guard()
        self._stats.report(self._scheduler, self._run.budget, now)


class Backlog:
    def __init__(
        self, run: Run, pool: Pool, committer: Committer, moves: Sized, recorder: Recorder | None
    ) -> None:
        self._run = run
        self._pool, self._committer, self._moves = pool, committer, moves
        self._recorder = recorder

    def __bool__(self) -> bool:
        return bool(self.uncommitted or self._moves)

    @property
    def uncommitted(self) -> int:
        return len(self._pool) + len(self._committer)

    @property
    def has_room(self) -> bool:
        is_long = self.uncommitted >= _MOST_UNCOMMITTED or len(self._moves) >= _MOST_UNPUBLISHED
        return not (is_long or self._pool.is_full or self._run.error)

    def deliver(self, outcome: Outcome) -> None:
        outcome = file_names.settled(self._run.plan, session_ids.settled(outcome))
        self._committer.add(outcome)
        if self._run.plan.job.halt_on_error and outcome.reason.verdict is Verdict.FAILED:
            cause = outcome.detail or outcome.reason.phrase
            error = f"--halt-on-error: {outcome.task.url} failed ({cause})"
            self._run.error = self._run.error or error

    def deliver_with(self, outcome: Outcome, remains: Capture) -> None:
        """A URL has failed, and what there is of its last response goes into the archive."""
        assert self._recorder
        if isinstance(remains.body, bytes):
            self._recorder.record(remains, outcome.task)
            self.deliver(outcome)
        else:
            verdict = Problem(outcome.reason, outcome.detail)
            self._pool.submit(outcome.task, remains._replace(verdict=verdict))
