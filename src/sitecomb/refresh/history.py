"""Compares each pass with the one before, and then makes it the one that the next is compared with.

`store.versions` has the tables. Until the transaction that finishes the pass, a kill changes
nothing there, so no change is lost or listed twice.
"""

import time
from pathlib import Path

from sitecomb.common.model import Reason, Verdict
from sitecomb.engine.output.base import Output
from sitecomb.engine.passes import NewNotes, PassListener
from sitecomb.engine.policy.plan import Plan
from sitecomb.refresh import gone
from sitecomb.refresh.dead_ends import fail_dead_ends
from sitecomb.store import notes
from sitecomb.store.state import State

_FAILURES_REMEMBERED = 1_000
_DONE = [reason for reason in Reason if reason.verdict is Verdict.DONE]


class ChangeHistory(PassListener):
    """Keeps the versions and the changes in step with the passes."""

    def __init__(self, plan: Plan, state: State) -> None:
        self._plan, self._state = plan, state

    def before_run(self) -> None:
        self._state.versions.withdraw()

    def before_new_pass(self) -> NewNotes:
        state = self._state
        if state.get(notes.IS_FINISHED):
            hiding = state.frontier.ended_as(*gone.HIDING, limit=_FAILURES_REMEMBERED)
            return {notes.HIDING_BEFORE: [record.url for record in hiding]}
        if state.versions and (config_hash := state.get(notes.CONFIG_HASH)):
            state.versions.give_up(config_hash)
        return {notes.HIDING_BEFORE: state.get(notes.HIDING_BEFORE)}

    def compare(self) -> None:
        state = self._state
        if self._plan.keeps_history and state.versions:
            state.versions.withdraw()
            unreached = gone.unreached(self._plan, state)
            unreachable = gone.unreachable(self._plan, state, unreached)
            counts = state.versions.compare(unreachable, len(unreached) - len(unreachable))
            state.set(notes.CHANGE_COUNTS, list(counts or ()))
            state.set(notes.NOISY_PAGES, state.versions.count_noise())

    def doubts_result_file(self, output: Output, earlier: Path, draft: Path) -> bool:
        return fail_dead_ends(self._plan.job, self._state, output, earlier, draft)

    def after_finishing(self) -> None:
        state = self._state
        # A pass that has read nothing says nothing of what the site held.
        if self._plan.keeps_history and (
            state.versions or state.frontier.ended_as(*_DONE, limit=1)
        ):
            state.learn_redirects()
            state.versions.accept(state.get(notes.CONFIG_HASH), state.change_counts, time.time())
