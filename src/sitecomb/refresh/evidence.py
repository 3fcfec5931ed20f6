"""Gathers what the steps judge by: second requests, and the saved copies of a site's pages."""

import os
from collections.abc import Generator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sitecomb.common import media, urls
from sitecomb.common.model import Change, Reason, Role, TaskKind, Verdict
from sitecomb.engine.end_of_pass import StepContext
from sitecomb.refresh import copies, error_pages, phrases
from sitecomb.refresh.phrases import Phrases
from sitecomb.refresh.view import View
from sitecomb.store.frontier import Record
from sitecomb.store.pass_queries import PassQueries

_SAMPLED = 8
_LARGEST_SAMPLED = 1_000_000  # bytes; they are read in the crawl's own process


class SecondAnswer(NamedTuple):
    """Holds what a second request gave. With no change, it was a 304 or too large to read."""

    change: Change | None
    view: View | None


class Evidence:
    """Asks for URLs again, and reads saved pages."""

    def __init__(self, context: StepContext) -> None:
        self._context, self._state, self._frontier = context, context.state, context.state.frontier
        self.queries = PassQueries(context.state.db)

    def ask(
        self, wanted: Sequence[str], kind: TaskKind = TaskKind.AGAIN
    ) -> Generator[None, None, list[SecondAnswer]]:
        """Request these URLs as this pass has, and compare each answer with the stored document."""
        names = list(map(kind.name_of, wanted))
        with self._context.transaction():
            for url, name in dict(zip(wanted, names, strict=True)).items():
                self._state.versions.forget_readings(name)
                if record := self._frontier.find(name):
                    self._state.quarantine.remove(record.id)
                    self._context.queue_again(record)
                else:
                    self._context.current_pass.discovery.accept([self._task_for(url, kind)])
        yield
        return list(map(self._answer, names))

    def working_seed(self, origin: str) -> Record | None:
        """Return a seed of the origin, or where it redirects, that has answered in this pass."""
        seeds = self.queries.seeds_on(origin)
        return next((each for each in seeds if has_answered(each)), None)

    def sample(self, origin: str) -> dict[str, View]:
        """Return the views of a few saved pages from all over the origin, its front page first."""
        front = [record.url for record in self.queries.seeds_on(origin)][:1]
        views: dict[str, View] = {}
        for url in dict.fromkeys(front + self.queries.spread_of_pages(origin, _SAMPLED)):
            if (view := self.saved_view(url)) and all(
                view.lines != v.lines for v in views.values()
            ):
                views[url] = view
        return views

    def template(self, origin: str) -> Phrases:
        """Return what those pages share."""
        pages = self.sample(origin).values()
        return error_pages.template_of([phrases.of_lines(view.lines) for view in pages])

    def saved_view(self, url: str) -> View | None:
        """Return the view of the URL's stored document, if it is a page of which one can be had."""
        document = self._state.document(url)
        if not document or document.type.mime not in media.PAGES or document.is_listing:
            return None
        earlier = copies.find(self._state, self._context.storages.values(), url, document)
        if not earlier or (document.facts.size or 0) > _LARGEST_SAMPLED:
            return None
        is_chosen = any(output.chooses_text for output in self._context.plan.outputs)
        if not is_chosen and (view := copies.stored_view(earlier)):
            return view
        # A sample can do without a page that cannot be read.
        with suppress(Exception):
            if body := copies.body_of(earlier):
                return copies.view_of_page(body, document.type.mime or "", url)
        return None

    def _task_for(self, url: str, kind: TaskKind) -> Record:
        task = Record.for_task(kind, url, Role.PAGE)
        if record := self._frontier.find(url):
            task.role, task.parent = min(record.role, Role.PAGE), record.parent
            task.as_linked, task.facts = record.task().spelling, record.facts
        return task

    def _answer(self, name: str) -> SecondAnswer:
        record = self._frontier.find(name)
        assert record
        stored = self._state.versions.reading_of(name)
        change = self._state.quarantine.change_of(record.id)
        return SecondAnswer(change, View.from_stored(stored) if stored else None)


def has_answered(record: Record) -> bool:
    """Whether the URL has given content in this pass, and that content has been taken."""
    is_read = record.verdict is Verdict.DONE or record.has_links
    return is_read and record.reason not in (Reason.REDIRECT, Reason.QUARANTINED)


def made_up_beside(url: str, *, by_query: bool) -> str:
    """Return a URL that no site has, and that the same program would answer."""
    word = "x" + os.urandom(6).hex()
    if by_query:
        return f"{url.rpartition('=')[0]}={word}"
    address = url.partition("?")[0]
    if address.endswith("/") and urls.path(address) != "/":
        return f"{urls.folder(address[:-1])}{word}/"
    ending = media.extension(urls.name(address))
    return urls.folder(address) + word + (ending and f".{ending}")
