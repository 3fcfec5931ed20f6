"""Decides where a run takes up the work, and whether it has ended its pass over the site."""

import os
from pathlib import Path
from typing import Any

from sitecomb.common import urls
from sitecomb.common.model import OUTAGES, PASSING, Reason, RunKind, Verdict
from sitecomb.common.units import show_duration
from sitecomb.engine.commit.discovery import Discovery
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Output
from sitecomb.engine.policy import known_failures
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule import long_downloads
from sitecomb.net.guard import AddressGuard
from sitecomb.rules.scope import Scope
from sitecomb.store import notes, parking
from sitecomb.store.state import State

_HOLD_WORTH_A_NOTE = 5.0
_FAILURES_REMEMBERED = 1_000
_WORTH_RESUMING = 120  # URLs, which take a minute at the default pace
_DONE = [reason for reason in Reason if reason.verdict is Verdict.DONE]


NewNotes = dict[notes.Note[Any], Any]


class PassListener:
    """Lets a feature act when a pass begins or ends. The methods do nothing here."""

    def before_run(self) -> None:
        """Act before a run resumes a pass or starts one, in the same transaction."""

    def objection_to_resuming(self) -> str | None:
        """Say why an unfinished pass must be started again, if it must."""
        return None

    def before_new_pass(self) -> NewNotes:
        """Look at the last pass before it is cleared, and return the notes that the next gets."""
        return {}

    def compare(self) -> None:
        """Compare the pass with the one before, in a transaction. It may be called again."""

    def doubts_result_file(self, output: Output, earlier: Path, draft: Path) -> bool:
        """Whether the draft must not replace an earlier result file. If so, it has failed a URL."""
        return False

    def after_finishing(self) -> None:
        """Act on a finished pass, in the transaction that records it as one."""


class Pass:
    """Begins, resumes and ends one pass over the site, which may take several runs."""

    def __init__(
        self,
        plan: Plan,
        state: State,
        scope: Scope,
        guard: AddressGuard,
        discovery: Discovery,
        observer: Observer,
    ) -> None:
        self.listeners: list[PassListener] = []
        self._plan, self._job, self._observer = plan, plan.job, observer
        self._state, self._frontier = state, state.frontier
        self._scope, self.roots, self.discovery = scope, scope.roots, discovery
        self._guard, self._knows_private = guard, guard.is_open
        self._last_root = 0
        self._news: str | None = None
        self.is_resumed = False

    def begin(self, config_hash: str) -> None:
        """Start or resume in a transaction. `Discovery.queued` then holds all the work."""
        state, discovery = self._state, self.discovery
        before = state.get(notes.CONFIG_HASH)
        if self._job.paths:
            # Files on this machine are read afresh each time, so no pass over them is resumed.
            before, config_hash = "", os.urandom(16).hex()
        if not state.get(notes.SALT):
            state.set(notes.SALT, os.urandom(16).hex())
        for listener in self.listeners:
            listener.before_run()
        self.is_resumed = before == config_hash and not state.get(notes.IS_FINISHED)
        if not self.is_resumed:
            key = parking.key_of(map(self._plan.identity_of_seed, self._job.seeds))
            parking.park(state, unless=key)
            self.is_resumed = parking.restore(state, key, config_hash)
        objection = self._objection_to_resuming() if self.is_resumed else None
        self.is_resumed &= not objection
        if self.is_resumed:
            self._resume()
        else:
            self._start(config_hash, is_same=before == config_hash)
        discovery.queued.clear()
        discovery.queued.update({(origin, rank): n for origin, rank, n in state.frontier.queues()})
        if objection:
            self._news = f"{objection}: starting it again"
        elif before == config_hash and state.get(notes.RUN_KIND) == RunKind.REFRESH:
            self._news = "refreshing a finished crawl"
        elif before == config_hash:
            self._news = "the last run got nothing: starting again"
        elif before:
            self._news = "what is crawled has changed: starting a new pass"

    def report_start(self, done: int, queued: int) -> None:
        """Tell the user what this run takes up, and which hosts have asked it to wait."""
        news = f"resuming: {done:,} done, {queued:,} queued" if self.is_resumed else self._news
        if news:
            self._observer.note(news)
        for host, seconds in self._state.waits().items():
            if seconds >= _HOLD_WORTH_A_NOTE:
                self._observer.note(f"{host}: server asked for {show_duration(seconds)} more")

    def catch_up(self) -> None:
        """Take in the roots that earlier runs, or other workers, have added to the scope."""
        for number, root in self._state.roots(after=self._last_root).items():
            self._last_root = number
            if self._scope.add(root):
                self.discovery.forget_offers()

    def update_address_guard(self, *, ask: bool = False) -> None:
        """Open the address guard for the whole pass, once a seed proves to be on a private one."""
        if self._guard.is_open and not self._knows_private:
            self._state.set(notes.SEED_IS_PRIVATE, True)
        elif ask and not self._guard.is_open:
            self._guard.is_open = bool(self._state.get(notes.SEED_IS_PRIVATE))
        self._knows_private = self._guard.is_open

    def compare(self) -> None:
        """Have the pass compared with the one before, in a transaction, once no URL is left."""
        for listener in self.listeners:
            listener.compare()

    def waits_for_a_site(self) -> bool:
        """Whether one of the seeds' sites went down part-way, so that the next run must resume.

        A site that stays down holds the pass up only once, unless there is no other to refresh.
        """
        down = {origin for origin in self._state.get(notes.DOWN) if self.is_own(origin)}
        own = {urls.site(root) for root in self._scope.roots or self._job.seeds}
        if own - {urls.site(origin + "/") for origin in down}:
            down -= set(self._state.get(notes.WAITED_FOR))
        has_results = any(map(self._frontier.a_result_on, down))
        return has_results and bool(self._frontier.ended_as(*OUTAGES, limit=1))

    def may_lack_results(self) -> bool:
        """Whether a failure that may pass could have hidden what an earlier pass found."""
        excused = set(self._state.get(notes.FAILED_BEFORE))
        return any(
            not self._plan.pages.is_status_only(record.task())
            and (record.url not in excused or self._state.document(record.url))
            for record in self._frontier.ended_as(*PASSING, limit=2 * _FAILURES_REMEMBERED)
        )

    def end(self, *, is_finished: bool) -> None:
        """Record whether the pass is finished and what is to be retried, within a transaction."""
        state = self._state
        if self.waits_for_a_site():
            state.set(notes.WAITED_FOR, [*state.get(notes.WAITED_FOR), *state.get(notes.DOWN)])
            self._queue_again(OUTAGES)
        state.set(notes.IS_FINISHED, is_finished)
        for listener in self.listeners if is_finished else ():
            listener.after_finishing()

    def _start(self, config_hash: str, *, is_same: bool) -> None:
        state, seeds = self._state, self._job.seeds
        # A link that is always broken hides nothing, and must not hold result files back for ever.
        lasting = (Reason.HTTP_ERROR, Reason.TIMEOUT, Reason.NETWORK, Reason.NOT_THE_FILE)
        failed = self._frontier.ended_as(*lasting, Reason.NO_ACCESS, limit=_FAILURES_REMEMBERED)
        is_known = bool(seeds and state.known_on(urls.origin(seeds[0]), 1))
        dead = self._handed_on(notes.DEAD_BEFORE) | known_failures.dead_links(state)
        slow = self._handed_on(notes.TOO_SLOW_BEFORE) | long_downloads.too_slow(state)
        new_notes: NewNotes = {notes.DEAD_BEFORE: dead, notes.TOO_SLOW_BEFORE: slow}
        new_notes[notes.FAILED_BEFORE] = [record.url for record in failed]
        for listener in self.listeners:
            new_notes |= listener.before_new_pass()
        state.begin_pass(config_hash)
        for note, value in new_notes.items():
            state.set(note, value)
        if is_known or (is_same and state.has_documents()):
            state.set(notes.RUN_KIND, RunKind.REFRESH)
        self.discovery.add_seeds()

    def _handed_on(self, note: notes.Note[dict[str, str]]) -> dict[str, str]:
        """Return what a note by URL says of those that this pass has left unsettled."""
        if self._state.get(notes.IS_FINISHED) or not (known := self._state.get(note)):
            return {}
        settled = {record.url for record in self._frontier.find_all(list(known)) if record.reason}
        return {url: value for url, value in known.items() if url not in settled}

    def _objection_to_resuming(self) -> str | None:
        if self._is_cheap_to_start_over():
            return "the last refresh did not get far"
        return next(filter(None, (each.objection_to_resuming() for each in self.listeners)), None)

    def _is_cheap_to_start_over(self) -> bool:
        """Whether a refresh has done so little that asking again is better than trusting it."""
        is_handed_out = any(output.backpressure for output in self._plan.outputs)
        is_refresh = self._state.get(notes.RUN_KIND) == RunKind.REFRESH and not self._is_limited
        if is_handed_out or not (is_refresh or long_downloads.has_found_more(self._state)):
            return False
        done = self._frontier.ended_as(*_DONE, limit=_WORTH_RESUMING)
        known = filter(None, (self._state.document(record.url) for record in done))
        return len(done) < _WORTH_RESUMING and all(
            each.etag or each.last_modified or each.type.family == "page" for each in known
        )

    @property
    def _is_limited(self) -> bool:
        """Whether the run has a budget, all of which it could spend on the same URLs every time."""
        job = self._job
        return bool(job.max_pages or job.max_time or job.max_total or job.halt_on_error)

    def _resume(self) -> None:
        state = self._state
        self.catch_up()
        self.discovery.readmit_external()
        state.set(notes.RUN_KIND, state.get(notes.RUN_KIND) or RunKind.RESUMED)
        state.begin_run()
        self._queue_again(OUTAGES if self._is_limited else PASSING)

    def _queue_again(self, reasons: tuple[Reason, ...]) -> None:
        while records := self._frontier.ended_as(*reasons, limit=_FAILURES_REMEMBERED):
            for record in records:
                self._frontier.enqueue(record, record.rank)
                self._frontier.save(record)

    def is_own(self, origin: str) -> bool:
        """Whether it is one of the seeds' sites."""
        seeds = self._job.seeds if self._job.seeds_only else ()
        return self._scope.is_home(origin + "/") or origin in map(urls.origin, seeds)
