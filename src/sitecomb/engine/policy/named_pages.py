"""Follows the pages that are named only in a script's data, such as a menu.

A script's names are guesses, and may go by its page's URL or else by its own. So three are
requested as samples, and the rest follow, as links of that page, once a sample is a page.

A crawl that takes no scripts reads those of a page that lacks its menu, and no others. Each is
a task of its own kind, and is never a result.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from sitecomb import links
from sitecomb.common import limits, media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    Document,
    Head,
    Hop,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Task,
    TaskKind,
)
from sitecomb.engine.policy.pages import PagePolicy
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.extract.fetched import Fetched
from sitecomb.links import Link, script_data
from sitecomb.links.references import resolve_all
from sitecomb.links.script_needs import Needs
from sitecomb.rules.scope import Scope
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_SCRIPT = media.by_name("menu.js")
_MOST_WAITING = 100  # documents, for one sample
_REMEMBERED = 4_096


class MenuPolicy(TaskPolicy):
    """Reads a script for the pages that it names, and for nothing else."""

    kind = TaskKind.MENU

    def __init__(self, pages: PagePolicy) -> None:
        self._pages = pages

    def admit(self, task: Task) -> Reason | None:
        # A pattern for --follow describes pages, and would seldom think of their menu.
        refusal = self._pages.refuses_request(urls.without_fragment(task.url), Role.FORWARDED)
        return refusal or (Reason.LONG_URL if limits.is_too_long(task.url) else None)

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType:
        return _SCRIPT

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem:
        return Problem(Reason.EMBEDDED) if (size or 0) > limits.PAGE_BYTES else Need.BODY

    def read(self, task: Task, document: Document, fetched: Fetched) -> Outcome:
        if isinstance(problem := self.wanted(task, _SCRIPT, fetched.body.size, None), Problem):
            return Outcome(task, *problem)
        names = script_data.pages(fetched.body.read().decode("utf-8-sig", "replace"))
        needs, secrets = Needs([], [], [], "", pages=names).pack(), self._pages.job.logins.secrets
        secrets.adopt(fetched.capture.head.learned)
        needs = secrets.hide_in_json(needs) if needs and secrets else needs
        return self.conclude(
            task, document._replace(links=links.pack([]), script_needs=needs), None
        )

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        return Outcome(task, Reason.MENU, document=document)

    def amend(self, outcome: Outcome) -> Outcome:
        return self._pages.amend(outcome)

    def offers(self, source: Record, found: list[Link], scope: Scope) -> Iterator[Record]:
        for redirect in found:
            if urls.site(redirect.url) == urls.site(source.url):
                offer = _menu_task(source, redirect.url)
                offer.redirects = source.redirects + 1
                yield offer


def _menu_task(source: Record, url: str) -> Record:
    task = Record.for_task(TaskKind.MENU, urls.identity(url), Role.ASSET, source.depth, source.id)
    task.as_linked, task.depth_away, task.clean = url, source.depth_away, source.clean
    task.is_guess = True
    return task


class NamedPages:
    """Says which scripts must be read for pages, and which of those pages are due."""

    def __init__(
        self, plan: Plan, state: State, scope: Scope, replay: Callable[[Iterable[int]], None]
    ) -> None:
        """`replay` has the links of those records followed again."""
        self._plan, self._state, self._scope, self._replay = plan, state, scope, replay
        self._has_samples = state.get(notes.HAS_NAMED_SAMPLES)
        self._is_read = lru_cache(_REMEMBERED)(self._is_read_as_an_asset)

    def menu_tasks(self, page: Record, needs: Needs) -> list[Record]:
        """Return a task for each script of the page that must be read, and would not be."""
        job = self._plan.job
        if page.role < Role.PAGE or job.render or job.links_in:
            return []
        if self._plan.pages.is_too_deep(_one_step_on(page)):
            return []
        return [_menu_task(page, url) for url in needs.menus if not self._is_read(url)]

    def lines_for(self, source: Record, page: Record, needs: Needs) -> list[str]:
        """Return the links that `source` gives its page. With inline scripts, it is that page."""
        if page.role < Role.PAGE or self._plan.job.links_in:
            return []
        rooted = [name for name in needs.pages if name.startswith(("/", "http:", "https:"))]
        relative = [name for name in needs.pages if not name.startswith(("/", "http:", "https:"))]
        due, _ = self._due(rooted, page.url, source)
        by_page, is_wrong = self._due(relative, page.url, source)
        if is_wrong and urls.folder(source.url) != urls.folder(page.url):
            by_page += self._due(relative, source.url, source)[0]
        return [Hop.NAMED + url for url in due + by_page]

    def learn(self, record: Record) -> None:
        """Take in how a URL has ended, which may be a sample."""
        if self._has_samples or record.is_guess:
            self._replay(self._state.get(_note(record.url)))

    def _wanted(self, names: list[str], base: str) -> Iterator[str]:
        logins = self._plan.job.logins
        for url in resolve_all(names, base, None):
            # Nothing shows whether a menu's entry is a button.
            is_safe = script_data.is_page_file(url) or not (logins and logins.apply_to(url))
            is_refused = self._plan.pages.refuses_request(url, Role.PAGE)
            if is_safe and url in self._scope and not is_refused:
                yield url

    def _due(self, references: list[str], base: str, source: Record) -> tuple[list[str], bool]:
        """Return the URLs to request by one reading, and whether that reading has proved wrong.

        They are only the samples while none of those is a page.
        """
        found = list(self._wanted(references, base))
        # A folder has an index page whichever reading is right.
        telling = [url for url in found if not url.startswith(urls.folder(base) + "index.")]
        if not telling:
            return [], True
        samples = list(dict.fromkeys(telling[at] for at in (0, len(telling) // 2, -1)))
        names = list({self._plan.identity(url) for url in samples})
        records = list(self._state.frontier.find_all(names))
        if any(map(self._is_a_page, records)):
            return found, False
        for note in map(_note, names):
            waiting = self._state.get(note)
            if source.id not in waiting and len(waiting) < _MOST_WAITING:
                self._state.set(note, [*waiting, source.id])
        if not self._has_samples:
            self._has_samples = True
            self._state.set(notes.HAS_NAMED_SAMPLES, True)
        ended = [each for each in records if each.reason not in (None, Reason.QUARANTINED)]
        return samples, len(ended) == len(names)

    def _is_a_page(self, record: Record) -> bool:
        document = self._state.document(record.url) if record.has_links else None
        # An application's server gives its empty shell for any URL.
        return record.has_links and not (document and document.is_shell)

    def _is_read_as_an_asset(self, url: str) -> bool:
        pages = self._plan.pages
        return pages.takes_assets and not pages.admit(Task(0, url, Role.ASSET))


def _one_step_on(page: Record) -> Task:
    return page.task()._replace(depth=page.depth + 1, depth_away=page.depth_away + 1)


def _note(url: str) -> notes.Note[list[int]]:
    return notes.AWAITING_SAMPLE.of(urls.digest(url))
