"""Deciding when a refresh may ask "has it changed?" and trust a 304."""

import hashlib
import json
from functools import cached_property

from sitecomb import urls
from sitecomb.config.job import Job
from sitecomb.engine.policy.plan import Plan, is_same_address, known_as
from sitecomb.model import Baseline, Document, Reason, RunKind, Task
from sitecomb.outputs.archive import Archive, archive_among
from sitecomb.outputs.archive.index import WarcIndex
from sitecomb.outputs.content import row_key
from sitecomb.outputs.files.store import FileStore
from sitecomb.store.state import State


class Revalidator:
    def __init__(
        self, plan: Plan, state: State, store: FileStore | None, index: WarcIndex | None
    ) -> None:
        self._index = index
        self._plan = plan
        self._state = state
        self._store = store

    @cached_property
    def _is_empty(self) -> bool:
        """First asked once the pass has begun. What a first pass has stored, it is done with."""
        return self._state.get("pass") == 1 or not self._state.has_documents()

    @cached_property
    def _nothing_stored(self) -> Baseline:
        return Baseline(None, RunKind(self._state.get("run_kind") or RunKind.FIRST))

    @cached_property
    def _visitor(self) -> str:
        return visitor_of(self._plan.job, self._state)

    def baseline(self, task: Task) -> Baseline:
        """What an answer for this task is to be compared with."""
        document = None if self._is_empty else self._state.document(task.url)
        return (
            self._nothing_stored._replace(document=document) if document else self._nothing_stored
        )

    def variant(self, task: Task, url: str) -> str:
        """Who asks for which URL, as validators belong to both. `url` may be a mirror's."""
        if url == task.url or is_same_address(task, url):
            return self._visitor
        address, _, query = url.partition("?")
        return f"{self._visitor} {_digest(address)} {_digest(query)}"

    def recall(self, task: Task, url: str, document: Document | None) -> Document | None:
        """The stored document with the validators that may be sent, if a 304 would do.

        It would if the document, and what was saved, serve all that is now wanted.
        """
        if document is None:
            return None
        document = self._for_variant(document, self.variant(task, url))
        if not (document.etag or document.last_modified):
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
        if self._store and any(output.destination for output in takers):
            owners = {task.url, (urls.index_pair(task.url) or [task.url])[0]}
            if not any(self._store.holds(url, document.sha256) for url in owners):
                return None
        archive = archive_among(takers)
        if archive and not self._is_archived(archive, known_as(task, url), document):
            return None
        # A new keyword needs the text again.
        readers = [o for o in takers if o.keeps_rows and o.need(task)]
        cache_keys = {row_key(o.cache_key, self._plan.only_languages) for o in readers}
        return document if cache_keys <= json.loads(document.rows or "{}").keys() else None

    def _is_archived(self, archive: Archive, url: str, document: Document) -> bool:
        assert self._index
        if archive.writes_text_of(document) and not self._index.texts(url, document.sha256):
            return False
        original = self._index.original(url)
        return not archive.writes_warc or bool(original and original.source == document.sha256)

    def _for_variant(self, document: Document, variant: str) -> Document:
        stored = document.variant
        if stored is None:
            # A state of format 2 does not say which mirror its validators came from.
            stored = self._state.get("first_visitor") or ""
            is_near = variant.partition(" ")[0] == stored
        else:
            is_near = " " in stored and variant.rpartition(" ")[0] == stored.rpartition(" ")[0]
        if stored == variant:
            return document
        # A signed link differs each time. An ETag names one body, where an old date fits any.
        return document._replace(etag=document.etag if is_near else None, last_modified=None)


def conditions(known: Document) -> list[bytes]:
    """The headers that ask for a body only if it is not this document's."""
    lines = [f"If-None-Match: {known.etag}"] if known.etag else []
    lines += [f"If-Modified-Since: {known.last_modified}"] if known.last_modified else []
    return [line.encode("latin-1") for line in lines]


def visitor_of(job: Job, state: State) -> str:
    """A digest of all that tells the site who is asking. It is slow to guess a password from."""
    logins = job.logins
    passwords = [(origin, each.name, each.password) for origin, each in logins.passwords.items()]
    cookies = [(cookie.domain, cookie.name, cookie.value) for cookie in logins.cookies]
    agent = [job.user_agent] if job.user_agent != Job.user_agent else []
    parts = [sorted(job.header), sorted({each[1:] for each in passwords}), sorted(cookies), agent]
    if not any(parts):
        return ""
    salt = bytes.fromhex(state.get("salt"))
    return hashlib.scrypt(ascii(parts).encode(), salt=salt, n=2**14, r=8, p=1, dklen=8).hex()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
