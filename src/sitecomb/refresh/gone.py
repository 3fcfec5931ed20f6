"""Decides which of the URLs that a pass has not reached are gone, and asks the server about them.

A URL is not gone while something that was not read could lead to it. A listing leads only to what
it held, so a folder that fails hides its own files and no others. A page may link anywhere, so one
that fails hides everything. If it failed in the pass before too, it hides only what it led to, or
one broken page would keep anything from ever being gone.
"""

from collections.abc import Collection, Iterable, Iterator

from sitecomb import links
from sitecomb.common import urls
from sitecomb.common.media import UNKNOWN, FileType
from sitecomb.common.model import (
    PASSING,
    Document,
    Head,
    Outcome,
    Problem,
    Reason,
    Role,
    Task,
    TaskKind,
    Verdict,
)
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.rules import parameters
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# After these, what is stored of a page or a listing is only a part of its links.
_READ_IN_PART = (Reason.UNREADABLE, Reason.TOO_LARGE, Reason.UNRENDERED, Reason.BAD_SITEMAP)
HIDING = (
    *(each for each in Reason if each.verdict is Verdict.FAILED and each is not Reason.MISSING),
    Reason.UNRENDERED,
)


class UnlinkedPolicy(TaskPolicy):
    """Asks whether the server still has a file that nothing links to. Its body is never read."""

    kind = TaskKind.UNLINKED

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType:
        return UNKNOWN

    def wanted(self, task: Task, kind: FileType, size: int | None, start: bytes | None) -> Problem:
        return Problem(Reason.UNLINKED)

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        return Outcome(task, Reason.UNLINKED)

    def amend(self, outcome: Outcome) -> Outcome:
        if outcome.reason is Reason.MISSING:
            return Outcome(outcome.task, Reason.REMOVED, outcome.detail)
        is_unanswered = outcome.reason in PASSING
        return outcome if is_unanswered else Outcome(outcome.task, Reason.UNLINKED)


def task_for(url: str) -> Record:
    """Return the task that asks whether the server still has the URL."""
    return Record.for_task(TaskKind.UNLINKED, url, Role.LISTED)


def unreached(plan: Plan, state: State) -> list[str]:
    """List what the last pass found and this one has not, but for views that it has not sampled.

    Those are neither gone nor missed: only repeats lead to them, or they combine the same terms.
    """
    found = state.versions.unreached(state.get(notes.CONFIG_HASH))
    if not any("?" in url for url in found):
        return found
    repeats = [record.url for record in state.frontier.ended_as(Reason.REPEAT)]
    behind = _led_to(plan, state, repeats)
    terms = {term for url in repeats for term in _terms_at(url)}
    return [
        url
        for url in found
        if not (urls.query(url) and (url in behind or terms.issuperset(_terms_at(url))))
    ]


def _terms_at(url: str) -> list[tuple[str, parameters.Term]]:
    return [(parameters.stem(url), term) for term in parameters.terms(url)]


def unreachable(plan: Plan, state: State, unreached: list[str]) -> list[str]:
    """Return those of the URLs that nothing can have hidden from this pass."""
    excused = set(state.get(notes.HIDING_BEFORE))
    if not unreached or any(
        _may_lead_anywhere(plan, state, record, excused)
        for record in state.frontier.ended_as(*HIDING)
    ):
        return []
    hidden = _led_to(plan, state, _unread(state))
    return [url for url in unreached if url not in hidden]


def _may_lead_anywhere(plan: Plan, state: State, failed: Record, excused: Collection[str]) -> bool:
    is_sitemap = failed.kind is TaskKind.SITEMAP
    if failed.kind and not is_sitemap:
        return False
    if document := state.document(failed.url):
        has_links = is_sitemap or document.is_listing or document.type.family == "page"
        if failed.reason in _READ_IN_PART:
            return has_links and (is_sitemap or plan.pages.may_be_page(failed.task()))
        if document.is_listing or not has_links:
            return False
    elif failed.url.endswith("/") and failed.parent:
        above = state.document(state.frontier.get(failed.parent).url)
        if above and above.is_listing:
            return False
    return failed.url not in excused and (is_sitemap or plan.pages.may_be_page(failed.task()))


def _unread(state: State) -> Iterator[str]:
    """Yield the URLs of this pass whose links, if they have any, were not followed.

    What is not found leads nowhere, unless it is a seed: then it is more likely the site is broken.
    """
    query = (
        "SELECT url FROM urls u WHERE has_links = 0 AND verdict != ? "
        "AND (reason != 'MISSING' OR role >= ?) AND (EXISTS (SELECT 1 FROM documents d "
        "WHERE d.url = u.url AND d.links IS NOT NULL) "
        "OR EXISTS (SELECT 1 FROM redirects r WHERE r.url = u.url))"
    )
    values = Verdict.DONE.value, Role.FORWARDED.value
    yield from (url for (url,) in state.db.execute(query, values).fetchall())
    for redirect in state.frontier.ended_as(Reason.REDIRECT):
        end = state.frontier.find_final(redirect.url)
        if not (end and (end.has_links or end.reason is Reason.MISSING)):
            yield redirect.url


def _led_to(plan: Plan, state: State, starts: Iterable[str]) -> set[str]:
    """Return what these URLs led to when they were last read, by way of what was not reached."""
    found, waiting = set[str](), list(starts)
    while waiting:
        lines = (line for packed in state.links_of(waiting) for line in links.unpack(packed))
        targets = {plan.identity(links.Link.from_line(line).url) for line in lines}
        targets.update(state.redirects_of(waiting))
        if any(url == _as_a_sitemap(url) for url in waiting):
            targets.update([*map(_as_a_sitemap, targets)])
        targets -= found
        targets -= {record.url for record in state.frontier.find_all(list(targets))}
        found |= targets
        waiting = list(targets)
    return found


def _as_a_sitemap(url: str) -> str:
    return TaskKind.SITEMAP.name_of(urls.without_fragment(url))
