"""Decides when a refresh may ask "has it changed?" and trust a 304."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property

from sitecomb import links
from sitecomb.common.model import Baseline, Capture, Document, Reason, RunKind, Task
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Storage
from sitecomb.engine.output.content import row_key
from sitecomb.engine.policy.plan import Plan
from sitecomb.store.state import State

# A larger saved copy is not read in the loop, and the document is downloaded instead.
_LARGEST_COPY = 10_000_000


class Revalidator:
    """Finds what is stored of a URL, and the validators that a request for it may carry."""

    def __init__(self, plan: Plan, state: State, storages: Mapping[str, Storage]) -> None:
        self._plan, self._state, self._storages = plan, state, storages

    @cached_property
    def _is_empty(self) -> bool:
        """Whether no earlier pass has stored anything. Ask only once the pass has begun."""
        return self._state.get("pass") == 1 or not self._state.has_documents()

    @cached_property
    def _nothing_stored(self) -> Baseline:
        return Baseline(None, RunKind(self._state.get("run_kind") or RunKind.FIRST))

    @cached_property
    def _visitor(self) -> str:
        job = self._plan.job
        # A stored page has only the links that these selectors chose.
        return visitor_of(job, self._state) + (_digest(ascii(job.links_in)) if job.links_in else "")

    def baseline(self, task: Task) -> Baseline:
        """Return what an answer for this task is to be compared with."""
        document = None if self._is_empty else self._state.document(task.url)
        empty = self._nothing_stored
        return empty._replace(document=document) if document else empty

    def variant(self, task: Task, url: str) -> str:
        """Say who asks for which URL, as validators belong to both. `url` may be a mirror's."""
        if url == task.url or task.is_at(url):
            return self._visitor
        address, _, query = url.partition("?")
        return f"{self._visitor} {_digest(address)} {_digest(query)}"

    def saved_copy(self, task: Task, url: str, document: Document | None) -> Capture | None:
        """Return the saved body of a document whose stored links are out of date."""
        if not (document and self._has_old_links(task, document)):
            return None
        if not document.sha256 or (document.facts.size or 0) > _LARGEST_COPY:
            return None
        # An archive has it under the URL that answered, which may be a mirror's.
        for name in dict.fromkeys([task.url, task.name_for(url)]):
            for storage in self._storages.values():
                if (read := storage.copy_of(name, document.sha256)) and (copy := read()):
                    return copy._replace(url=url)
        return None

    def _has_old_links(self, task: Task, document: Document) -> bool:
        """Whether an earlier version read it, which missed links that an output now wants."""
        if document.links_version == links.VERSION or document.is_listing:
            return False
        is_wanted = not all(output.takes_only_text for output in self._plan.outputs)
        # A page's scripts may name further pages.
        is_wanted = is_wanted or any(".js" in line for line in links.unpack(document.links or b""))
        # A logged-in crawl must know which of the links are buttons.
        is_wanted |= bool(self._plan.job.logins)
        is_page = self._plan.policy(task.url) is self._plan.pages
        return is_wanted and is_page and self._plan.pages.is_parsed(task, document.type)

    def recall(
        self, task: Task, url: str, document: Document | None, *, has_copy: bool = False
    ) -> Document | None:
        """Return the stored document with the validators that may be sent, if a 304 would do.

        It would if the document, and what was saved, serve all that is now wanted.
        """
        if document is None:
            return None
        document = self._for_variant(document, self.variant(task, url))
        if not (document.etag or document.last_modified):
            return None
        job, pages = self._plan.job, self._plan.pages
        if self._plan.policy(task.url) is not pages:
            return document
        if not pages.can_reuse(task, document):
            return None
        # The same scripts may build another page now.
        is_page = document.type.family == "page" and not document.is_listing
        if is_page and (job.render or not pages.rule.can_judge(document)):
            return None
        if self._has_old_links(task, document):
            if not has_copy:
                return None
        elif pages.is_parsed(task, document.type) != (document.links is not None):
            return None
        takers = pages.takers(task, document)
        for output in () if isinstance(takers, Reason) else takers:
            if output.keeps_rows and output.need(task):
                # A new keyword, say, needs the text again.
                key = output.key_for(task.url, document.type, job.language)
                # A document with no variant is of format 2, whose readers missed text.
                is_stale = output.takes_only_text and document.variant is None
                rows = {} if is_stale else json.loads(document.rows or "{}")
                if row_key(key, job.only_languages) not in rows:
                    return None
            storage = self._storages.get(output.name)
            if storage and not storage.can_reuse(task, url, document):
                return None
        return document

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
    """Return the headers that ask for a body only if it is not this document's."""
    lines = [f"If-None-Match: {known.etag}"] if known.etag else []
    lines += [f"If-Modified-Since: {known.last_modified}"] if known.last_modified else []
    return [line.encode("latin-1") for line in lines]


def visitor_of(job: Job, state: State) -> str:
    """Hash all that tells the site who is asking, slowly enough to hide a password."""
    logins = job.logins
    passwords = [(origin, each.name, each.password) for origin, each in logins.passwords.items()]
    cookies = [(cookie.domain, cookie.name, cookie.value) for cookie in logins.cookies]
    agent = [job.user_agent] if job.user_agent != Job.user_agent else []
    parts = [sorted(job.header), sorted({each[1:] for each in passwords}), sorted(cookies), agent]
    parts += [[logins.form.url, ascii(logins.form.login.name)]] if logins.form else []
    parts += [["unasked"]] if passwords and job.auth_no_challenge else []
    if not any(parts):
        return ""
    salt = bytes.fromhex(state.get("salt"))
    return hashlib.scrypt(ascii(parts).encode(), salt=salt, n=2**14, r=8, p=1, dklen=8).hex()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
