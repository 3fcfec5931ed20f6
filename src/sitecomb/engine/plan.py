"""What a job and its outputs want of each URL. Pure, and shared with the parser processes.

The same question is asked three times with more to go on: before a URL is queued (`admit`), when
its headers arrive (`wanted`), and when its content is known (`conclude`).
"""

from collections.abc import Sequence

from sitecomb import limits, media, urls
from sitecomb.job import Job
from sitecomb.media import FileType
from sitecomb.model import Document, Head, Need, Outcome, Problem, Reason, Role, Task
from sitecomb.outputs.base import Content, Output
from sitecomb.read import headers
from sitecomb.selection import Selection
from sitecomb.units import show_size

# Queues are served lowest rank first.
NO_REQUEST, REDIRECTED, ORDINARY = 0, 1, 2

BUCKET = FileType("xml", "application/xml", "page")


class Plan:
    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        self.job = job
        self.outputs = outputs
        self.opens_listed_pages = any(output.opens_listed_pages for output in outputs)
        self._selection = Selection(job)
        self._depth_limit = job.depth_limit

    def admit(self, task: Task) -> Reason | None:
        """Why the URL is not to be queued, if it is not."""
        url, role = task.url, task.role
        if role is Role.OUTSIDE:
            return Reason.SCOPE
        if role is not Role.SEED and (refusal := self.refuses_request(url, role)):
            return refusal
        if role is Role.NOFOLLOW:
            return Reason.NOFOLLOW
        if role is Role.TRAPPED:
            return Reason.TRAP
        if self._depth_limit is not None and min(task.depth, task.depth_away) > self._depth_limit:
            return Reason.DEPTH
        if len(url) > limits.URL_LENGTH:
            return Reason.LONG_URL
        if self._selection.judges_results and not self._may_be_page(task):
            name = urls.name(url)
            kind = media.by_name(name) if media.names_file(name) else None
            return self._selection.refuses_result(url, kind)
        return None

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
        if task.facts.size_exact and self._too_big(task.facts.size):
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

    def wanted(self, task: Task, kind: FileType, size: int | None) -> Need | Problem:
        """Whether to read a response's body, or why it is declined."""
        if kind.family == "page" and task.role is Role.FILE:
            return Problem(Reason.SCOPE)
        refusal = self._selection.refuses_result(task.url, kind)
        parsed = self.is_parsed(task, kind)
        if refusal and not (parsed and kind.family == "page"):
            return Problem(refusal)
        if problem := self._too_big(size):
            return problem
        need = Need.NOTHING if refusal else self._need_as_result(task)
        if parsed and need is not Need.BODY and (size or 0) > limits.PAGE_BYTES:
            return page_too_large()
        return Need.BODY if parsed else need

    def conclude(self, task: Task, document: Document, content: Content | None) -> Outcome:
        wanted = self.wanted(task, document.type, document.facts.size or task.facts.size)
        if isinstance(wanted, Problem):
            return Outcome(task, *wanted)
        if document.is_listing:
            return Outcome(task, Reason.LISTING, document=document)
        if refusal := self._selection.refuses_result(task.url, document.type):
            return Outcome(task, refusal, document=document)
        effects = [
            e for output in self.outputs for e in output.effects(task.url, document, content)
        ]
        return Outcome(task, Reason.RESULT, document=document, effects=effects)

    def _need_as_result(self, task: Task) -> Need:
        return max([output.need(task) for output in self.outputs])

    def _may_be_page(self, task: Task) -> bool:
        if self.job.seeds_only or task.role < Role.ASSET:
            return False
        return task.role >= Role.FORWARDED or not media.names_file(urls.name(task.url))

    def _too_big(self, size: int | None) -> Problem | None:
        if size is not None and self.job.max_bytes is not None and size > self.job.max_bytes:
            return Problem(Reason.MAX_BYTES, show_size(size))
        return None


def page_too_large() -> Problem:
    limit = show_size(limits.PAGE_BYTES)
    return Problem(Reason.TOO_LARGE, f"links are not read from a page over {limit}")


def _is_stylesheet(name: str) -> bool:
    return media.extension(name) == "css"
