"""Where a redirect leads: to a task of its own, or on with the same one, as to a file's mirror."""

import re
import time
from math import inf

from sitecomb import limits, media, urls
from sitecomb.engine.fetching.scheduler import Scheduler
from sitecomb.engine.fetching.sites import Errand
from sitecomb.engine.fetching.trouble import Troubles
from sitecomb.engine.plan import Plan, is_same_address
from sitecomb.model import Change, Facts, Head, Outcome, Reason, Role, Task
from sitecomb.read import headers
from sitecomb.scope import Scope

_FILES = ("document", "archive", "image", "video", "audio", "program")


class Redirects:
    def __init__(self, plan: Plan, scope: Scope, scheduler: Scheduler, troubles: Troubles) -> None:
        self._plan = plan
        self._scope = scope
        self._scheduler = scheduler
        self._troubles = troubles

    def take(self, errand: Errand, task: Task, head: Head, change: Change | None) -> None:
        target, when = headers.location(head, errand.url), _earliest(head)
        if target is None:
            given = re.sub(r"//[^/]*@", "//", head.get("location")[: limits.URL_LENGTH])
            detail = f"HTTP {head.status} to {given[:200] or 'nowhere'}"
            outcome = Outcome(task, Reason.BAD_REDIRECT, detail)
        elif task.redirects + errand.redirects >= limits.REDIRECTS:
            outcome = Outcome(task, Reason.BAD_REDIRECT, f"over {limits.REDIRECTS} redirects")
        elif not self._stays(task, target) and not self._is_mirror(task, target):
            is_page = media.by_name(urls.name(target)).family == "page" or not urls.name(target)
            outcome = redirected(task, target, is_page=is_page and not target.startswith(task.url))
        elif limits.is_too_long(target):
            outcome = Outcome(task, Reason.LONG_URL, f"it redirects to {target[:200]}")
        elif refusal := self._plan.refuses_request(target, task.role):
            outcome = Outcome(task, refusal, f"it redirects to {target}")
        else:
            # The task keeps its own URL, so that a file is saved where the user saw it listed.
            errand.owner.abroad += not errand.is_abroad
            errand.is_abroad, errand.need = True, None
            self.send_on(errand, target, when)
            return
        if outcome.reason is Reason.REDIRECT:
            outcome.change = change
        if when > -inf and outcome.reason is Reason.REDIRECT:
            errand.outcome = outcome
            self._troubles.repeat(errand, errand.owner, when)
        else:
            self._scheduler.settle(errand, outcome)

    def _stays(self, task: Task, target: str) -> bool:
        """Whether the redirect changes nothing but what may be a session id."""
        if self._plan.job.keep_empty_query and target.endswith("?") != task.url.endswith("?"):
            return False
        return is_same_address(task, target)

    def _is_mirror(self, task: Task, target: str) -> bool:
        """Whether a file is being sent to another place that serves it."""
        name, new_name = urls.name(task.url), urls.name(target)
        is_listed = task.role is Role.LISTED or task.facts != Facts()
        if not name or (new_name != name and media.by_name(new_name).family == "page"):
            return False
        is_near = urls.site(target) == urls.site(task.url)
        if not (is_listed or media.names_file(name)):
            # `/download?id=7` may lead to a link that is signed afresh each time.
            is_signed = bool(new_name and urls.query(target)) and new_name != name and not is_near
            return is_signed and target not in self._scope and media.by_name(name).family != "page"
        has_moved = is_near and target in self._scope
        return bool(new_name) and not (has_moved and media.names_file(new_name))

    def send_on(self, errand: Errand, target: str, when: float = -inf) -> None:
        errand.url = target
        errand.redirects += 1
        self._troubles.repeat(errand, self._scheduler.site(urls.origin(target)), when)


def _earliest(head: Head) -> float:
    """A Retry-After pauses the host that sent it, but the target may be on another."""
    wait = headers.retry_after(head, time.time())
    return time.perf_counter() + min(wait, limits.LONGEST_RETRY_AFTER) if wait else -inf


def redirected(task: Task, target: str, *, is_page: bool) -> Outcome:
    """A login page is no stand-in for a file that the user named."""
    if is_page and task.role is Role.SEED and media.by_name(urls.name(task.url)).family in _FILES:
        return Outcome(task, Reason.NOT_THE_FILE, f"it redirects to the page {target}")
    return Outcome(task, Reason.REDIRECT, target)
