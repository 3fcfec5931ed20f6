"""Decides when a refresh may ask "has it changed?" and trust a 304."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property

from sitecomb import links
from sitecomb.common.model import Baseline, Document, Reason, RequestContext, RunKind, Task
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Storage
from sitecomb.engine.output.content import row_key
from sitecomb.engine.policy.plan import Plan
from sitecomb.store import notes
from sitecomb.store.state import State


class Revalidator:
    """Finds what is stored of a URL, and the validators that a request for it may carry."""

    def __init__(self, plan: Plan, state: State, storages: Mapping[str, Storage]) -> None:
        self._plan, self._state, self._storages = plan, state, storages

    @cached_property
    def _is_empty(self) -> bool:
        """Whether no earlier pass has stored anything. Ask only once the pass has begun."""
        return self._state.get(notes.PASS) == 1 or not self._state.has_documents()

    @cached_property
    def _nothing_stored(self) -> Baseline:
        return Baseline(None, RunKind(self._state.get(notes.RUN_KIND)))

    @cached_property
    def _direct(self) -> RequestContext:
        job = self._plan.job
        # A stored page has only the links that these selectors chose.
        selectors = _digest(ascii(job.links_in)) if job.links_in else ""
        return RequestContext(visitor_of(job, self._state) + selectors)

    def baseline(self, task: Task) -> Baseline:
        """Return what an answer for this task is to be compared with."""
        document = None if self._is_empty else self._state.document(task.url)
        empty = self._nothing_stored
        return Baseline(document, empty.run) if document else empty

    def context(self, task: Task, url: str) -> RequestContext:
        """Say who asks, and at which mirror if `url` is not the task's own."""
        if url == task.url or task.is_at(url):
            return self._direct
        address, _, query = url.partition("?")
        return RequestContext(self._direct.visitor, _digest(address), _digest(query))

    def recall(self, task: Task, url: str, document: Document | None) -> Document | None:
        """Return the stored document with the validators that may be sent, if a 304 would do.

        It would if the document, and what was saved, serve all that is now wanted.
        """
        if document is None:
            return None
        document = _with_validators_for(document, self.context(task, url))
        if not (document.etag or document.last_modified):
            return None
        job, pages = self._plan.job, self._plan.pages
        if task.kind:
            return document
        if not pages.can_reuse(task, document):
            return None
        # The same scripts may build another page now.
        is_page = document.type.family == "page" and not document.is_listing
        if is_page and (job.render or not pages.rule.can_judge(document)):
            return None
        is_parsed = pages.is_parsed(task, document.type)
        if is_parsed != (document.links is not None):
            return None
        if is_parsed and document.links_version != links.VERSION:
            return None
        takers = pages.takers(task, document)
        for output in () if isinstance(takers, Reason) else takers:
            if output.keeps_rows and output.need(task):
                # A new keyword, say, needs the text again.
                key = output.key_for(task.url, document.type, job.language)
                if row_key(key, job.only_languages) not in json.loads(document.rows or "{}"):
                    return None
            storage = self._storages.get(output.name)
            if storage and not storage.can_reuse(task, url, document):
                return None
        return document


def _with_validators_for(document: Document, context: RequestContext) -> Document:
    """Return the document without the validators that do not hold for this request."""
    if (document.visitor, document.mirror) != context[:2]:
        return document._replace(etag=None, last_modified=None)
    if document.mirror_query == context.mirror_query:
        return document
    # A signed link differs each time. An ETag names one body, where an old date fits any.
    return document._replace(last_modified=None)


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
    # Our own version always counts as the first, or each upgrade would download everything again.
    given, default = (
        re.sub(r"sitecomb/[\d.]+", "sitecomb/0.1.0", each)
        for each in (job.user_agent, Job.user_agent)
    )
    agent = [given] if given != default else []
    parts = [sorted(job.header), sorted({each[1:] for each in passwords}), sorted(cookies), agent]
    parts += [[logins.form.url, ascii(logins.form.login.name)]] if logins.form else []
    parts += [["unasked"]] if passwords and job.auth_no_challenge else []
    if not any(parts):
        return ""
    salt = bytes.fromhex(state.get(notes.SALT))
    return hashlib.scrypt(ascii(parts).encode(), salt=salt, n=2**14, r=8, p=1, dklen=8).hex()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
