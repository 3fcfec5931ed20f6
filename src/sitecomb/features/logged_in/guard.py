"""Checks each request of a logged-in crawl just before it is sent, and refuses a button.

One page may link plainly to what another marks as a button. So the crawl reads all the pages at
one depth before it goes deeper, and a mark counts whichever of them has answered first.
"""

from collections.abc import Iterable

from sitecomb.common import urls
from sitecomb.common.model import Problem, Reason, Role, TaskKind, Verdict
from sitecomb.engine.commit.committer import Backlog
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.requests import Exchange, PendingRequest, RequestGuard
from sitecomb.features.logged_in import buttons
from sitecomb.features.logged_in.rule import LoggedInRule
from sitecomb.store.state import State

_FROM_LINKS = (TaskKind.PAGE, TaskKind.PROBE, TaskKind.RESAMPLE)


class ButtonGuard(RequestGuard):
    """Refuses what has been marked since it was queued, and what no link has led to."""

    def __init__(self, plan: Plan, state: State, backlog: Backlog) -> None:
        self._pages, self._state, self._backlog = plan.pages, state, backlog
        self._rule = LoggedInRule(plan.job)
        self._depths: dict[str, int] = {}  # by origin, the greatest that has been begun

    def refusal(self, pending: PendingRequest) -> Problem | None:
        task, url, rule = pending.task, pending.url, self._rule
        if pending.handler.is_urgent or not rule.applies_to(url) or rule.is_safe(url):
            return None
        if task:
            is_exempt = task.role >= Role.FORWARDED
            is_elsewhere = pending.is_redirected and not task.is_at(url)
            # `LinkPolicy` has judged the others, and knew which of them a listing names.
            is_unjudged = is_elsewhere or task.kind not in _FROM_LINKS
        else:
            # A probe, or a browser's request. To repeat one of this pass does no new harm.
            record = self._state.frontier.find(urls.identity(url))
            is_exempt = bool(
                record and (record.verdict is Verdict.DONE or record.role is Role.SEED)
            )
            is_elsewhere, is_unjudged = False, True
        if is_exempt or not (
            (is_unjudged and rule.has_sign(url)) or self._state.get(buttons.note_of(url))
        ):
            return None
        return Problem(Reason.UNSAFE, buttons.REDIRECTS_TO + url if is_elsewhere else "")

    def must_wait(self, pending: PendingRequest, under_way: Iterable[Exchange]) -> bool:
        assert pending.task
        origin, depth = urls.origin(pending.url), min(pending.task.depth, pending.task.depth_away)
        if depth <= self._depths.get(origin, 0) or not self._rule.applies_to(pending.url):
            return False
        own = (each for each in under_way if each.origin == origin)
        if self._backlog.uncommitted or any(map(self._may_bring_a_page, own)):
            return True
        self._depths[origin] = depth
        return False

    def _may_bring_a_page(self, exchange: Exchange) -> bool:
        task, head = exchange.pending.task, exchange.head
        is_file = head and head.status == 200 and "html" not in head.get("content-type").lower()
        return bool(task and self._pages.may_be_page(task) and not is_file)
