"""Deciding when a refresh may ask "has it changed?" and trust a 304."""

import json
from functools import cached_property

from sitecomb import urls
from sitecomb.engine.content import row_key
from sitecomb.engine.plan import Plan
from sitecomb.model import Document, Reason, Task
from sitecomb.outputs.archive import Archive, archive_among
from sitecomb.store.ledger import Ledger
from sitecomb.store.shelf import Shelf
from sitecomb.store.state import State


class Memory:
    def __init__(
        self, plan: Plan, state: State, shelf: Shelf | None, ledger: Ledger | None
    ) -> None:
        self._ledger = ledger
        self._plan = plan
        self._state = state
        self._shelf = shelf

    @cached_property
    def _is_empty(self) -> bool:
        """First asked once the pass has begun. What a first pass has stored, it is done with."""
        return self._state.recall("pass") == 1 or not self._state.has_documents()

    def recall(self, task: Task, url: str) -> Document | None:
        """The stored document, if it and what was saved serve all that is now wanted.

        `url` is the one to be requested, which may be a mirror's.
        """
        document = None if self._is_empty else self._state.document(task.url)
        if document is None or not (document.etag or document.last_modified):
            return None
        if self._plan.is_sitemap(task.url):
            return document
        if self._plan.job.render and document.type.family == "page" and not document.is_listing:
            # The same scripts may build another page now.
            return None
        if self._plan.is_parsed(task, document.type) != (document.links is not None):
            return None
        is_judged = self._plan.language_rule and document.type.family == "page"
        if is_judged and not document.is_listing and document.languages is None:
            return None
        takers = self._plan.takers(task, document)
        if isinstance(takers, Reason):
            return document
        if self._shelf and any(output.destination for output in takers):
            owners = {task.url, (urls.index_pair(task.url) or [task.url])[0]}
            if not any(self._shelf.holds(url, document.sha256) for url in owners):
                return None
        archive = archive_among(takers)
        if archive and not self._is_archived(archive, urls.identity(url), document):
            return None
        # A new keyword needs the text again.
        questions = {row_key(o.question, self._plan.only_languages) for o in takers if o.keeps_rows}
        return document if questions <= json.loads(document.rows or "{}").keys() else None

    def _is_archived(self, archive: Archive, url: str, document: Document) -> bool:
        assert self._ledger
        if archive.writes_text_of(document) and not self._ledger.texts(url, document.sha256):
            return False
        original = self._ledger.original(url)
        return not archive.writes_warc or bool(original and original.source == document.sha256)
