"""Says what a link check requests, and how much of each answer it reads. It is pure policy."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from sitecomb import links
from sitecomb.common import limits, media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    OUTAGES,
    Document,
    Extract,
    Facts,
    Hop,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Row,
    Task,
    Verdict,
)
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Output
from sitecomb.engine.parse.links import excess_of_links
from sitecomb.engine.policy.pages import PagePolicy, page_too_large
from sitecomb.engine.schedule.requests import SHORT_BODY
from sitecomb.extract.fetched import Fetched
from sitecomb.outputs.check import markdown_files, reading, targets
from sitecomb.outputs.check.static_host import NOWHERE, StaticHost, is_markdown
from sitecomb.outputs.check.targets import ANCHORS_ROW, PAGE_ROW, TARGET_ROWS, Targets
from sitecomb.rules.challenge import is_challenge
from sitecomb.rules.scope import Scope
from sitecomb.rules.wrong_types import wrong_type
from sitecomb.store.frontier import Frontier, Record

# A link that ends so gets its verdict, and says nothing of the crawl as a whole.
_ABOUT_THE_LINK = (
    *(Reason.MISSING, Reason.FORBIDDEN, Reason.ROBOTS, Reason.HTTP_ERROR, Reason.REFUSED),
    *(Reason.CHALLENGE, Reason.NETWORK, Reason.TIMEOUT, Reason.BAD_REDIRECT, Reason.NOT_THE_FILE),
)
_MISSES = [r for r in Reason if r.incomplete or r.verdict is Verdict.FAILED or r is Reason.ROBOTS]
_ROWS = (*TARGET_ROWS, ANCHORS_ROW)
_HELD_BACK = (Hop.VIEW, Hop.ACTION)
_NOT_WALKED = (Reason.CHECKED, Reason.SCOPE)


@runtime_checkable
class CheckOptions(Protocol):
    """Describes the output whose result is the links that fail. `map --check` is not one."""

    name: str

    @property
    def base_url(self) -> str:
        """Where a folder that it checks will be published."""

    @property
    def max_cache_age(self) -> float:
        """The seconds for which another host's good answer stands."""


class LinkCheckPolicy(PagePolicy):
    """Admits every target that may be requested, and checks those that are wanted no further."""

    least_need = Need.HEADERS
    # Servers get HEAD wrong too often for it to call a link broken.
    trusts_head = False

    def __init__(self, job: Job, outputs: Sequence[Output]) -> None:
        super().__init__(job, outputs)
        self.options = options = next((o for o in outputs if isinstance(o, CheckOptions)), None)
        self.is_alone = bool(options) and len(outputs) == 1
        self.folder = (
            StaticHost(str(job.paths[0]), options.base_url) if options and job.paths else None
        )
        # With --external none, `Boundary` refuses them, and a resumed run can take that back.
        self._checks_any_host = job.external == "files" or (
            bool(self.options) and job.external != "assets"
        )

    def admit(self, task: Task) -> Reason | None:
        return self.bars(task)

    def is_status_only(self, task: Task) -> bool:
        is_file = not self.takes_files and not self.may_be_page(task)
        return task.role is Role.STATUS_ONLY or is_file or self.is_too_deep(task)

    def need(self, task: Task) -> Need:
        return Need.HEADERS if self.is_status_only(task) else super().need(task)

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        if self._is_markdown(task):
            return page_too_large() if (size or 0) > limits.PAGE_BYTES else Need.BODY
        wanted = self._wanted_by_outputs(task, kind, size, start)
        if not (isinstance(wanted, Problem) and wanted.reason in _NOT_WALKED):
            return wanted
        if kind.family == "page" or reading.row_for(kind):
            is_read = _is_within_limits(task, kind, size or 0)
            return Need.BODY if is_read else wanted._replace(detail=targets.NOT_READ)
        if start is None:
            # A short body is read in any case, and may be an error page under the file's type.
            return None if size and size <= SHORT_BODY else wanted
        is_short = 0 < (size or 0) <= SHORT_BODY
        problem = is_short and wrong_type(task, Document(kind, Facts()), start, None)
        return problem or wanted

    def unwanted(self, reason: Reason) -> Problem:
        return Problem(Reason.CHECKED)

    def extract(self, task: Task, document: Document) -> Extract:
        return Extract.TREE

    def read(self, task: Task, document: Document, fetched: Fetched) -> Outcome | None:
        """Take the anchors of a page that is not walked, or what a stylesheet or script loads."""
        if self._is_markdown(task):
            return self._read_markdown(task, document, fetched)
        kind, body = document.type, fetched.body
        verdict = self._wanted_by_outputs(task, kind, body.size, body.start)
        if not (isinstance(verdict, Problem) and verdict.reason in _NOT_WALKED):
            return self._read_plain_file(task, document, fetched)
        if not _is_within_limits(task, kind, body.size):
            return Outcome(task, verdict.reason, targets.NOT_READ)
        # With no digest it is not stored, so it never stands in for a page that is walked later.
        outcome = Outcome(task, *verdict, Document(kind, document.facts))
        if kind.family == "page":
            if is_challenge(fetched.capture.head, content := body.read()):
                return Outcome(task, Reason.CHALLENGE)
            if problem := wrong_type(task, document, content[:SHORT_BODY], None):
                return Outcome(task, *problem)
            anchors = reading.anchors(self.job, fetched, None)
            outcome.effects.append(Row(ANCHORS_ROW, json.dumps(anchors)))
        elif row := reading.row_for(kind):
            if problem := excess_of_links(fetched, kind):
                return Outcome(task, *problem)
            found = reading.file_targets(fetched, kind)
            hidden = reading.without_secrets(self.job, fetched, found)
            outcome.effects.append(Row(row, hidden.pack()))
            # The caller hides the secrets in these links, which must be done only once.
            outcome.document = self.file_with(found)
        return outcome

    def file_with(self, found: Targets) -> Document:
        """Return the document of a file that is only checked, and leads to these targets."""
        return self._with_links(Document(media.by_name("a.css"), Facts()), [], found)

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        if fetched is None:
            outcome, kept = super().conclude(task, document, None), _kept(document)
            outcome.effects += [Row(name, kept[name]) for name in _ROWS if name in kept]
            return outcome
        rows, row = [], reading.row_for(document.type)
        if document.links is not None:
            lines = links.unpack(document.links)
            if document.type.family == "page":
                row = PAGE_ROW
                anchors = reading.anchors(self.job, fetched, document, lines)
                found = reading.page_targets(self.job, fetched, document, lines, anchors)
                rows.append(Row(ANCHORS_ROW, json.dumps(anchors)))
            elif row:
                found = reading.file_targets(fetched, document.type)
                found = reading.without_secrets(self.job, fetched, found)
            else:
                found = Targets()
            rows.append(Row(row or targets.STYLES_ROW, found.pack()))
            document = self._with_links(document, lines, found)
        outcome = super().conclude(task, document, fetched)
        outcome.effects += rows
        if rows and outcome.document and self.keeps_state and not self.folder:
            kept = _kept(outcome.document) | dict(rows)
            outcome.document = outcome.document._replace(rows=json.dumps(kept))
        return outcome

    def can_reuse(self, task: Task, document: Document) -> bool:
        if self.is_status_only(task) or (document.links is None and not self.takes_files):
            return False
        return document.links is None or not _kept(document).keys().isdisjoint(_ROWS)

    def is_due_again(self, record: Record, before: Task) -> bool:
        is_doubted = record.is_untrusted and not before.is_untrusted
        if record.reason is Reason.CHECKED and not is_doubted:
            return self.is_status_only(before) and not self.is_status_only(record.task())
        return super().is_due_again(record, before)

    def role_beyond(
        self, page: Record, hop: Hop, url: str, role: Role, scope: Scope, *, nofollow: bool
    ) -> Role:
        if hop not in targets.KINDS and hop is not Hop.REDIRECT:
            return role
        is_styled = hop is Hop.MENTION and page.role is Role.STATUS_ONLY
        is_asset = self.job.external == "assets" and (is_styled or hop in (Hop.EMBED, Hop.FRAME))
        is_near = urls.site(url) == urls.site(page.url) or url in scope
        return Role.STATUS_ONLY if is_near or is_asset or self._checks_any_host else role

    def is_reported(self, task: Task, reason: Reason) -> bool:
        if not self.options or task.role >= Role.FORWARDED or task.kind:
            return False
        if self.folder and self.folder.holds(task.url):
            return reason is Reason.NOT_THE_FILE
        return self.is_status_only(task) or (self.is_alone and reason in _ABOUT_THE_LINK)

    def count_reported(self, frontier: Frontier) -> Counter[Reason]:
        found = Counter[Reason]()
        for record in frontier.ended_as(*_MISSES) if self.options else ():
            assert record.reason
            # A site that went down part-way has hidden pages. One that never answered is a link.
            is_dead = self.is_alone and record.reason in OUTAGES and record.role is Role.PAGE
            if self.is_reported(record.task(), record.reason) or (
                is_dead and not frontier.a_result_on(urls.origin(record.url))
            ):
                found[record.reason] += 1
        return found

    def _read_plain_file(self, task: Task, document: Document, fetched: Fetched) -> Outcome | None:
        """Read a folder's page for its targets alone, if it can be. No link of it is walked."""
        is_small_page = (
            document.type.family == "page" and fetched.body.size <= limits.STATUS_ONLY_BYTES
        )
        is_plain_job = not (self.job.links_in or self.job.render or self.rule.reads_pages)
        if not (self.folder and is_small_page and is_plain_job):
            return None
        if excess_of_links(fetched, document.type) or not (read := reading.plain_page(fetched)):
            return None
        found, anchors = read
        outcome = super().conclude(task, self._with_links(document, [], found), fetched)
        outcome.effects += [Row(ANCHORS_ROW, json.dumps(anchors)), Row(PAGE_ROW, found.pack())]
        return outcome

    def _is_markdown(self, task: Task) -> bool:
        return bool(self.folder and is_markdown(task.url) and self.folder.holds(task.url))

    def _read_markdown(self, task: Task, document: Document, fetched: Fetched) -> Outcome:
        """Read a folder's Markdown file, which counts as a page."""
        assert self.options
        found, anchors = markdown_files.read(fetched.body.read(), task.url)
        outcome = Outcome(task, Reason.RESULT, document=self._with_links(document, [], found))
        outcome.effects += [Row(ANCHORS_ROW, json.dumps(anchors)), Row(PAGE_ROW, found.pack())]
        outcome.effects.append(Row(self.options.name, ""))
        return outcome

    def _wanted_by_outputs(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem | None:
        if self.is_status_only(task):
            return Problem(Reason.CHECKED)
        return super().wanted(task, kind, size, start)

    def _with_links(self, document: Document, lines: list[str], found: Targets) -> Document:
        """Return the document with a link for each target that is to be requested."""
        addresses = found.addresses
        if folder := self.folder:
            inside = (folder.root, NOWHERE + "/")
            addresses = {u for u in addresses if not (u.startswith(inside) or folder.holds(u))}
            lines = [Hop.EMBED + u for u in sorted(addresses) if targets.FILE + u in found.lines]
            document = Document(document.type, document.facts, is_shell=document.is_shell)
        lines = [line for line in lines if targets.HIDDEN_EMAIL not in line]
        # The crawl may hold a link back, as it does an action. That is never overruled.
        addresses = addresses - {
            url
            for line in lines
            if (url := line[1:].partition("\t")[0]) in addresses
            and (
                line[0] in targets.KINDS
                or (line[0] in _HELD_BACK and targets.FILE + url not in found.lines)
            )
        }
        return document._replace(
            links=links.pack([*lines, *(Hop.MENTION + url for url in sorted(addresses))])
        )


def _kept(document: Document) -> dict[str, str]:
    rows: dict[str, str] = json.loads(document.rows or "{}")
    return rows


def _is_within_limits(task: Task, kind: FileType, size: int) -> bool:
    """Whether it is small enough to read, and no part of an endless chain of imports."""
    is_near = not reading.row_for(kind) or task.redirects < limits.CHECKED_IMPORTS
    return is_near and size <= limits.STATUS_ONLY_BYTES
