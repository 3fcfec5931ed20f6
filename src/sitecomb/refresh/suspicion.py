"""Chooses, in a parser process, the answers that must wait in quarantine for the review."""

from sitecomb import links
from sitecomb.common import limits, urls
from sitecomb.common.model import Change, Document, RunKind, Task
from sitecomb.engine.policy.plan import Plan
from sitecomb.extract.fetched import Fetched
from sitecomb.refresh import error_pages
from sitecomb.refresh.comparison import Comparison
from sitecomb.refresh.error_pages import Loss
from sitecomb.rules.wrong_types import is_binary, title_of

A_FEW_BYTES, _A_NOTICE = 200, 2_000


class Suspicion:
    """Remembers the last new page, as on a first run an error page is known by its repeats."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._last: tuple[Task, Document, Fetched, bytes] | None = None
        self._last_stored: tuple[str, str | None] | None = None  # its origin and digest
        self._repeats = 0

    def change_of(
        self, task: Task, document: Document, comparison: Comparison, fetched: Fetched
    ) -> Change | None:
        """Say what the answer has lost and gained, if it may be an error page."""
        capture = fetched.capture
        if capture.baseline is None or capture.is_vouched_for or document.is_listing:
            return None
        if self._plan.keeps_copies and capture.earlier:
            is_held = comparison.differs and comparison.may_be_an_error_page()
            return comparison.change() if is_held else None
        if fetched.body.size > limits.COMPARED_BYTES:
            return None
        is_page, fields = document.type.family == "page", capture.head.fields
        has_validator = "etag" in fields or "last-modified" in fields
        if self._plan.keeps_copies and capture.baseline.run is RunKind.REFRESH:
            # Scripts make the notices and pictures that stand in for files, with no validator.
            may_stand_in = fetched.body.size <= _A_NOTICE or is_binary(fetched.body.start)
            return comparison.change() if is_page or (may_stand_in and not has_validator) else None
        if not is_page:
            return None
        if not has_validator:
            return self._as_a_repeat(task, document, fetched)
        # A stored page is the same to the byte. It may well have a second name, but not a third.
        stored = urls.origin(task.url), document.sha256
        self._repeats = self._repeats + 1 if stored == self._last_stored else 0
        self._last_stored = stored
        return self._as_new(task, document, fetched) if self._repeats > 1 else None

    def _as_a_repeat(self, task: Task, document: Document, fetched: Fetched) -> Change | None:
        """Describe a page as new, if it says what the last one did."""
        # A body on disk is deleted before the next one comes.
        if fetched.capture.rendered is not None or not isinstance(fetched.body.content, bytes):
            return None
        title = title_of(fetched.body.read())
        last, self._last = self._last, (task, document, fetched, title)
        if not (
            last and last[3] == title and may_be_twins(last[0].url, last[1], task.url, document)
        ):
            return None
        change = self._as_new(task, document, fetched)
        are_alike = last[1].sha256 == document.sha256 or error_pages.are_alike(
            Loss.of(self._as_new(*last[:3]), set()), Loss.of(change, set())
        )
        # The tree is not to outlive its batch.
        fetched.page = None
        return change if are_alike else None

    def _as_new(self, task: Task, document: Document, fetched: Fetched) -> Change:
        fetched.capture = fetched.capture._replace(earlier=None)
        return Comparison(self._plan, task, document, fetched).change()


def may_be_twins(url: str, page: Document, other_url: str, other: Document) -> bool:
    """Whether two pages of one site are about as large, and have the same links.

    A link whose query repeats its own page's name, as one to log in and return does, is left out.
    """
    if abs((page.facts.size or 0) - (other.facts.size or 0)) > A_FEW_BYTES:
        return False
    if urls.origin(url) != urls.origin(other_url):
        return False
    return page.links == other.links or _links(url, page) == _links(other_url, other)


def _links(url: str, page: Document) -> list[str]:
    name = urls.name(url)
    lines = links.unpack(page.links) if page.links else []
    return [line for line in lines if not (name and name in line.partition("?")[2])]
