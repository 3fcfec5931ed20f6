"""What a job and its outputs want of each URL. Pure, and shared with the parser processes.

The same question is asked three times with more to go on: before a URL is queued (`admit`), when
its headers arrive (`wanted`), and when its content is known (`conclude`).
"""

import json
from collections.abc import Sequence

from sitecomb import limits, media, urls
from sitecomb.engine.content import Content, Fetched
from sitecomb.job import Job
from sitecomb.media import FileType
from sitecomb.model import Document, Head, Need, Outcome, Problem, Reason, Role, Row, Task
from sitecomb.outputs.base import Output
from sitecomb.read import documents, headers
from sitecomb.selection import Selection
from sitecomb.units import show_size

# Queues are served lowest rank first.
NO_REQUEST, REDIRECTED, ORDINARY = 0, 1, 2

BUCKET = FileType("xml", "application/xml", "page")
_REFUSING_ROLES = {
    Role.EMBEDDED: Reason.EMBEDDED,
    Role.NOFOLLOW: Reason.NOFOLLOW,
    Role.TRAPPED: Reason.TRAP,
}


class Plan:
    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self.job = job
        self.outputs = outputs
        self.opens_listed_pages = any(output.opens_listed_pages for output in outputs)
        self.takes_assets = any(output.takes_assets for output in outputs)
        self.checks_links = any(output.checks_links for output in outputs)
        defaults = [output.most_bytes for output in outputs]
        self.most_bytes = job.max_bytes or (max(filter(None, defaults)) if all(defaults) else None)
        self._wants_only_text = all(output.reads_text for output in outputs)
        self._takes_files = any(output.takes_files for output in outputs)
        self._is_choosy = self._wants_only_text or not self._takes_files
        # What each row that comes from a text was the answer to.
        self._questions = {o.name: json.dumps([o.name, o.shape()]) for o in outputs if o.reads_text}
        self._selection = Selection(job)
        self._depth_limit = job.depth_limit

    def admit(self, task: Task) -> Reason | None:
        """Why the URL is not to be queued, if it is not."""
        url, role = task.url, task.role
        if role is Role.OUTSIDE:
            return Reason.SCOPE
        if role is not Role.SEED and (refusal := self.refuses_request(url, role)):
            return refusal
        if role < Role.CHECKED:
            return _REFUSING_ROLES[role]
        if self._is_too_deep(task) and not self.checks_links:
            return Reason.DEPTH
        if len(url) > limits.URL_LENGTH:
            return Reason.LONG_URL
        is_filtered = self._selection.judges_results or self._is_choosy
        if not is_filtered or self.checks_links or self._may_be_page(task):
            return None
        name = urls.name(url)
        kind = media.by_name(name) if media.names_type(name) else None
        if refusal := self._selection.refuses_result(url, kind):
            return refusal
        return self._of_no_use(kind or media.UNKNOWN, name)

    def is_only_checked(self, task: Task) -> bool:
        """Whether nothing is wanted of the URL but that it answers."""
        if not self.checks_links:
            return False
        is_file = not self._takes_files and not self._may_be_page(task)
        return task.role is Role.CHECKED or is_file or self._is_too_deep(task)

    def refuses_request(self, url: str, role: Role) -> Reason | None:
        """Where a seed redirects is exempt from --follow, as the seed is, but not from --skip."""
        refusal = self._selection.refuses_request(url)
        return None if refusal is Reason.FOLLOW and role >= Role.FORWARDED else refusal

    def rank(self, task: Task) -> int:
        if self.need(task) is Need.NOTHING:
            return NO_REQUEST
        # A redirect's target may be signed for a short time only.
        return REDIRECTED if task.redirects else ORDINARY + self._selection.rank(task.url)

    def need(self, task: Task) -> Need:
        """What to request, going by the URL alone."""
        if self.checks_links and self.is_only_checked(task):
            return Need.HEADERS
        if task.facts.size_exact and self.too_big(task.facts.size) and not self._is_vague(task):
            return Need.NOTHING
        need = self._need_as_result(task)
        return need if need is Need.BODY or not self.may_have_links(task) else Need.BODY

    def may_have_links(self, task: Task) -> bool:
        """Or, for a file outside the scope, may prove to be a page."""
        if self.job.seeds_only or task.role is Role.LISTED:
            return False
        name = urls.name(task.url)
        return task.role >= Role.FORWARDED or not media.names_file(name) or _is_stylesheet(name)

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType | None:
        """The type of a response, or None when its first bytes are needed to tell."""
        name = urls.name(task.url)
        kind = media.identify(head.get("content-type"), headers.file_name(head) or name, start)
        if kind and kind.extension == "xml" and not media.names_file(name):
            if start is None:
                return None
            return BUCKET if b"<ListBucketResult" in start else kind
        return kind

    def is_parsed(self, task: Task, kind: FileType) -> bool:
        if self.job.seeds_only or task.role is Role.LISTED:
            return False
        return kind.family == "page" or kind.extension == "css"

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        """Whether to read a response's body, or why not. None if its first bytes must tell."""
        if self.checks_links and self.is_only_checked(task):
            return Problem(Reason.CHECKED)
        if kind.family == "page" and task.role is Role.FILE:
            return Problem(Reason.SCOPE)
        refusal = self._selection.refuses_result(task.url, kind)
        if self._is_choosy and not refusal and kind.family != "page":
            refusal = self._of_no_use(kind, urls.name(task.url))
            if not refusal and self._wants_only_text and kind.family != "document":
                if start is None:
                    return None
                refusal = Reason.NO_TEXT if start and not documents.may_hold_text(start) else None
        parsed = self.is_parsed(task, kind)
        if refusal and not (parsed and kind.family == "page"):
            return Problem(Reason.CHECKED if self.checks_links else refusal)
        if problem := self.too_big(size):
            return problem
        need = Need.NOTHING if refusal else self._need_as_result(task)
        if parsed and need is not Need.BODY and (size or 0) > limits.PAGE_BYTES:
            return page_too_large()
        return Need.BODY if parsed else need

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        """With nothing fetched, the document is the stored one, or all that was needed."""
        size = document.facts.size or task.facts.size
        wanted = self.wanted(task, document.type, size, fetched.body.start if fetched else b"")
        if isinstance(wanted, Problem):
            return Outcome(task, *wanted)
        takers = [o for o in self.outputs if o.takes_listings or not document.is_listing]
        if not takers:
            return Outcome(task, Reason.LISTING, document=document)
        if refusal := self._selection.refuses_result(task.url, document.type):
            return Outcome(task, refusal, document=document)
        outcome = Outcome(task, Reason.RESULT, document=document)
        content = Content(task.url, document, fetched)
        for output in takers:
            is_kept = output.reads_text and not fetched
            for effect in self._kept(output, document) if is_kept else output.effects(content):
                if isinstance(effect, Problem):
                    outcome.reason, outcome.detail = effect
                else:
                    outcome.effects.append(effect)
        if self._questions and fetched and outcome.reason is Reason.RESULT and self.job.state:
            rows = (row for row in outcome.effects if isinstance(row, Row))
            kept = {self._questions[r.output]: r.data for r in rows if r.output in self._questions}
            outcome.document = document._replace(rows=json.dumps(kept))
        return outcome

    def has_kept_rows(self, document: Document) -> bool:
        """Whether a stored document holds what was asked of its text. A new keyword is not."""
        return self._questions.keys() <= {o.name for o in self.outputs if self._kept(o, document)}

    def too_big(self, size: int | None) -> Problem | None:
        if size is None or self.most_bytes is None or size <= self.most_bytes:
            return None
        if self.job.max_bytes:
            return Problem(Reason.MAX_BYTES, f"over {show_size(self.most_bytes)}")
        return Problem(Reason.TOO_LARGE, f"over {show_size(self.most_bytes)}; see --max-bytes")

    def _kept(self, output: Output, document: Document) -> list[Row]:
        data = json.loads(document.rows or "{}").get(self._questions.get(output.name))
        return [Row(output.name, data)] if data else []

    def _of_no_use(self, kind: FileType, name: str) -> Reason | None:
        refusals = [output.refuses(kind, name) for output in self.outputs]
        return refusals[0] if all(refusals) else None

    def _is_vague(self, task: Task) -> bool:
        """Whether a file that is too large to search might hold no text anyway."""
        family = media.by_name(urls.name(task.url)).family
        return self._wants_only_text and not self.job.max_bytes and family != "document"

    def _is_too_deep(self, task: Task) -> bool:
        limit = self._depth_limit
        return limit is not None and min(task.depth, task.depth_away) > limit

    def _need_as_result(self, task: Task) -> Need:
        return max([output.need(task) for output in self.outputs])

    def _may_be_page(self, task: Task) -> bool:
        if self.job.seeds_only or task.role < Role.ASSET:
            return False
        return task.role >= Role.FORWARDED or not media.names_file(urls.name(task.url))


def page_too_large() -> Problem:
    limit = show_size(limits.PAGE_BYTES)
    return Problem(Reason.TOO_LARGE, f"links are not read from a page over {limit}")


def _is_stylesheet(name: str) -> bool:
    return media.extension(name) == "css"
