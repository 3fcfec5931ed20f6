"""Takes part in a link check's requests, and spares other hosts those answered recently."""

import json
from collections import defaultdict
from functools import lru_cache, partial
from math import inf

from sitecomb.common import limits
from sitecomb.common.model import REDIRECTS, Head, Outcome, Problem, Reason, Role, Row, Task
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.hooks import FetchHook
from sitecomb.engine.fetch.request_headers import ACCEPT_PAGE
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.requests import PendingRequest
from sitecomb.net import headers
from sitecomb.outputs.check import targets
from sitecomb.outputs.check.policy import LinkCheckPolicy
from sitecomb.outputs.check.recent import RecentAnswers
from sitecomb.outputs.check.static_host import NOWHERE
from sitecomb.rules.scope import Scope
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.queries import StateQueries
from sitecomb.store.state import State

_PERMANENT = (301, 308)
# A longer chain may be a loop, which only real requests bring to an end.
_REDIRECTS_RECALLED = 5
_PAGES_REMEMBERED = 256


class CheckHook(FetchHook):
    """Notes what a verdict needs beyond the outcomes, and recalls other hosts' recent answers."""

    def __init__(self, plan: Plan, policy: LinkCheckPolicy, state: State, scope: Scope) -> None:
        self.plan, self._policy, self.state, self.scope = plan, policy, state, scope
        self._rows = defaultdict[int, dict[str, str]](dict)  # by task, until it is committed
        job = plan.job
        max_age = policy.options.max_cache_age if policy.options and job.state else 0.0
        is_used = max_age and job.external != "none"
        self._recent = RecentAnswers(self.state.db, max_age) if is_used else None
        self._embeds = lru_cache(_PAGES_REMEMBERED)(self._read_embeds)

    def patience(self, origin: str) -> float:
        """Return the seconds for which an origin that fails or asks for a pause is waited for."""
        is_outside = self._is_outside(origin + "/") and origin + "/" not in self.scope
        return self.plan.job.timeout if is_outside and self._policy.is_alone else inf

    def recall(self, pending: PendingRequest) -> Outcome | None:
        task = pending.task
        assert task
        if not self._recent or task.redirects >= _REDIRECTS_RECALLED:
            return None
        if not (answer := self._may_be_recalled(task) and self._recent.recall(task.url)):
            return None
        reason, detail, rows = json.loads(answer)
        self._rows[task.id] = rows | {targets.RECALLED_ROW: ""}
        outcome = Outcome(task, Reason[reason], detail)
        if stored := targets.stored(rows.get):
            found = targets.Targets.of((each, []) for each in stored.targets)
            outcome.document = self._policy.file_with(found)
        return outcome

    def prepare(self, download: Download) -> None:
        pending, lines = download.pending, download.request.headers
        if pending.referrer and pending.referrer.page.startswith(NOWHERE + "/"):
            pending.referrer = None
            lines[:] = [line for line in lines if not line.startswith(b"Referer:")]
        is_status_only = download.task.role is Role.STATUS_ONLY
        if ACCEPT_PAGE in lines and is_status_only and self._is_embed(pending):
            # Picture hosts would answer with a page about the picture.
            lines.remove(ACCEPT_PAGE)

    def excuse(self, download: Download) -> Outcome | None:
        head, wanted, task = download.head, download.wanted, download.task
        is_cut = download.problem or (isinstance(wanted, Problem) and wanted[0] is Reason.TIMEOUT)
        if is_cut and head and head.status == 200 and self._policy.is_status_only(task):
            # It has answered, and its body was wanted only for what more it could tell.
            return Outcome(task, Reason.CHECKED, targets.NOT_READ)
        return None

    def takes_answer(self, download: Download, head: Head) -> bool:
        pending = download.pending
        if head.status in REDIRECTS and (target := headers.location(head, pending.url)):
            redirect = targets.RedirectRow(
                head.status in _PERMANENT, target, "#" in head.get("location")
            )
            if not (pending.is_redirected or download.task.is_at(target)):
                # Where a temporary one leads may be signed, and is not needed.
                redirect = redirect if redirect.is_permanent else redirect._replace(target="")
                self._rows[download.task.id][targets.REDIRECT_ROW] = json.dumps(redirect)
        return False

    def commit(self, outcome: Outcome) -> None:
        """Store the notes on an outcome, and remember a good one, in its transaction."""
        task, rows = outcome.task, self._rows.pop(outcome.task.id, {})
        for row in rows.items():
            self.state.add_result(task.id, Row(*row))
        is_good = outcome.reason in (Reason.CHECKED, Reason.REDIRECT)
        is_new = targets.RECALLED_ROW not in rows
        if not is_new:
            self.state.set(notes.HAS_RECALLED, True)
        if self._is_kept_back_by_nofollow(outcome):
            self.state.add_result(task.id, Row(targets.NOFOLLOW_ROW, ""))
        if self._recent and is_good and is_new and self._may_be_recalled(task):
            rows |= dict(effect for effect in outcome.effects if isinstance(effect, Row))
            self._recent.remember(task.url, json.dumps([outcome.reason.name, outcome.detail, rows]))

    def _is_kept_back_by_nofollow(self, outcome: Outcome) -> bool:
        task, document, job = outcome.task, outcome.document, self.plan.job
        is_page = task.role is Role.STATUS_ONLY and document and document.type.family == "page"
        if not is_page or job.ignore_nofollow or job.ignore_robots or task.url not in self.scope:
            return False
        page = self._source_of(task)[0]
        linking = page and self.state.document(page.url)
        return bool(linking and linking.nofollow)

    def _is_embed(self, pending: PendingRequest) -> bool:
        assert pending.task
        page, url = self._source_of(pending.task)
        return bool(page and url in self._embeds(page.url))

    def _source_of(self, task: Task) -> tuple[Record | None, str]:
        """Return the page or file that led to the task, and the URL that it has for it."""
        parent, url = task.parent, task.url
        for _ in range(limits.REDIRECTS + 1):
            record = self.state.frontier.get(parent) if parent else None
            if record is None or record.reason is not Reason.REDIRECT:
                return record, url
            parent, url = record.parent, record.url
        return None, url

    def _read_embeds(self, source: str) -> set[str]:
        stored = targets.stored(partial(StateQueries(self.state).row, source))
        named = (each for each in (stored.targets if stored else ()) if each[0] == targets.FILE)
        return {self.plan.identity(targets.address_of(each)) for each in named}

    def _may_be_recalled(self, task: Task) -> bool:
        return self._is_outside(task.url) and self._policy.is_status_only(task)

    def _is_outside(self, url: str) -> bool:
        folder = self._policy.folder
        return not (self.scope.is_home(url) or (folder and folder.holds(url)))
