"""Makes sitemaps a kind of task for `--sitemaps`, with its own policy and handler.

    robots.txt ─names─▶ index ─names─▶ sitemap ─lists─▶ URLs at depth 1

Each file on that way is a task of this kind, so a page's link to the same file is another
task. Such a task's depth counts the files that led to it, and its role
says whether it must exist. No trap rule applies, as a sitemap has an end.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sitecomb import links
from sitecomb.common import limits, media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import (
    REDIRECTS,
    Document,
    Facts,
    Head,
    Hop,
    Need,
    Outcome,
    Problem,
    Reason,
    Role,
    Task,
    TaskKind,
    Verdict,
)
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.pages import TaskHandler
from sitecomb.engine.fetch.robots import may_follow
from sitecomb.engine.policy.pages import PagePolicy, page_too_large
from sitecomb.engine.policy.scope import Boundary
from sitecomb.engine.policy.tasks import TaskPolicy
from sitecomb.engine.schedule.retries import is_challenged
from sitecomb.extract.fetched import Body, Fetched
from sitecomb.links import Link
from sitecomb.net import coding, headers
from sitecomb.net.robots import Robots
from sitecomb.rules.scope import Scope
from sitecomb.store.frontier import FAR, Record

_KIND = TaskKind.SITEMAP
GUESSED, _NAMED = Role.STATUS_ONLY, Role.LISTED
# Like a page, it is read whole within a limit on size and time.
_TYPE = FileType("sitemap", None, "page")
# The protocol has one level of index. Sites use a few, and only a program makes more.
_MOST_INDEXES = 4
# An index's sitemaps wait for all else, which keeps the queue short and a budget for pages.
_INDEXED = 1_000_000


class SitemapPolicy(TaskPolicy):
    """Says which sitemaps are read, reads them, and offers what they name."""

    kind = _KIND
    unpacks_files = True

    def __init__(self, pages: PagePolicy) -> None:
        self._job, self._pages = pages.job, pages

    def admit(self, task: Task) -> Reason | None:
        # A pattern for --follow describes pages, and would seldom think of their sitemap.
        refusal = self._pages.refuses_request(urls.without_fragment(task.url), Role.FORWARDED)
        if refusal and task.depth:
            return refusal
        if task.role is Role.OUTSIDE:
            return Reason.FOREIGN_SITEMAP
        if limits.is_too_long(task.url):
            return Reason.LONG_URL
        return Reason.NESTED_SITEMAP if task.depth > _MOST_INDEXES + 1 else None

    def rank(self, task: Task) -> int:
        return _INDEXED if task.depth > 1 and not task.redirects else super().rank(task)

    def identify(self, task: Task, head: Head, start: bytes | None) -> FileType:
        return _TYPE

    def wanted(
        self, task: Task, kind: FileType, size: int | None, start: bytes | None
    ) -> Need | Problem:
        is_vast = (size or 0) > limits.PAGE_BYTES
        return self._pages.too_big(size) or (page_too_large() if is_vast else Need.BODY)

    def read(self, task: Task, document: Document, fetched: Fetched) -> Outcome:
        from sitecomb.features.sitemaps.sitemap import read_sitemap

        body, url = fetched.body, fetched.capture.url
        if _is_robots(task.url):
            named = links.pack(Hop.ONWARD + name for name in _named_in(body, url))
            return self.conclude(task, document._replace(links=named), None)
        # Names and headers are often wrong about this, and the first bytes never are.
        packing = coding.of_file(body.start)
        sitemap = read_sitemap(coding.pieces(body.content, packing), url)
        if not (sitemap.is_recognised or (packing and sitemap.flaw)):
            is_page = media.identify("", "", body.start) == media.HTML
            flaw = "it is an HTML page" if is_page else sitemap.flaw or "it is not a sitemap"
            return _missed(task, Problem(Reason.UNREADABLE, flaw))
        hop = Hop.ONWARD if sitemap.is_index else Hop.LINK
        document = document._replace(links=links.pack(hop + entry for entry in sitemap.entries))
        if sitemap.flaw is None:
            return self.conclude(task, document, None)
        # A 304 would hide the flaw from the next pass.
        document = document._replace(etag=None, last_modified=None)
        taken = f"; taken up to there: {len(sitemap.entries):,}" if sitemap.entries else ""
        return Outcome(task, Reason.BAD_SITEMAP, sitemap.flaw + taken, document)

    def conclude(self, task: Task, document: Document, fetched: Fetched | None) -> Outcome:
        reason = Reason.SITEMAP_NAMES if _is_robots(task.url) else Reason.SITEMAP
        return Outcome(task, reason, document=document)

    def is_due_again(self, record: Record, before: Task) -> bool:
        # A guess may come to nothing, but the same file is missed once something names it.
        return record.reason is Reason.NO_SITEMAP and record.role > before.role

    def tasks_for_seed(self, seed: str) -> Iterable[Record]:
        # A seed that is itself a sitemap stands for those of its site.
        url = seed if media.names_sitemap(urls.name(seed)) else urls.origin(seed) + "/robots.txt"
        return [Record.for_task(_KIND, url, _NAMED)]

    def offers(self, source: Record, found: list[Link], scope: Scope) -> Iterator[Record | Link]:
        if not found and _is_robots(source.url):
            guess = urls.origin(source.url) + "/sitemap.xml"
            yield Record.for_task(_KIND, guess, GUESSED, 1, source.id)
        for link in found:
            yield link if link.hop is Hop.LINK else self._offer(source, link, scope)

    def _offer(self, source: Record, link: Link, scope: Scope) -> Record:
        url = urls.identity(link.url, self._job.keep_empty_query)
        if len(url) > limits.URL_LENGTH:
            link = Link(link.hop, url := url[: limits.URL_LENGTH] + "/")
        offer = Record.for_task(_KIND, url, source.role, source.depth, source.id)
        offer.as_linked = link.url
        # Only robots.txt can vouch for a sitemap on another site.
        is_near = urls.site(url) == urls.site(source.url) or scope.is_home(url) or url in scope
        if link.hop is Hop.REDIRECT:
            offer.redirects = source.redirects + 1
        elif is_near or _is_robots(source.url) or self._job.external == "files":
            offer.role, offer.depth = _NAMED, source.depth + 1
        else:
            offer.role, offer.depth = Role.OUTSIDE, FAR
        return offer


@dataclass(eq=False)
class SitemapHandler(TaskHandler):
    """Fetches a sitemap, or the robots.txt that names them."""

    boundary: Boundary

    def retry(self, download: Download, problem: Problem, now: float) -> None:
        pending, task = download.pending, download.task
        if self.scheduler.retry_policy.has_tries_left(pending) or not _is_robots(task.url):
            super().retry(download, problem, now)
        else:
            self.scheduler.heed(download, now)
            self.end_with(pending, _without_robots(task, problem))

    def answered(self, download: Download, head: Head) -> None:
        pending, task, wanted = download.pending, download.task, download.wanted
        target = headers.location(head, pending.url) if head.status in REDIRECTS else None
        is_robots = _is_robots(task.url)
        if target and is_robots and not self.boundary.allows(target):
            wanted = Problem(Reason.EXTERNAL, urls.origin(target) + "/")
        elif target and is_robots and may_follow(pending, target):
            # Wherever it is kept, it speaks for the origin that was asked.
            self.scheduler.send_on(pending, target)
            return
        if wanted is Need.BODY:
            self.parse(pending, download.capture())
            return
        if target and not is_robots and task.redirects < limits.REDIRECTS:
            outcome = Outcome(task, Reason.REDIRECT, target)
        elif head.status == 304 and download.known:
            outcome = download.policy.conclude(task, download.known, None)
            outcome.is_unchanged = True
        elif isinstance(wanted, Problem):
            download.abandon()
            outcome = _missed(task, wanted)
        elif head.status in REDIRECTS:
            outcome = _missed(task, Problem(Reason.BAD_REDIRECT))
        else:
            reason = Reason.CHALLENGE if is_challenged(download) else Reason.HTTP_ERROR
            outcome = _missed(task, Problem(reason, f"HTTP {head.status}"))
        self.end_with(pending, outcome)


def _is_robots(url: str) -> bool:
    return url == _KIND.name_of(f"{urls.origin(url)}/robots.txt")


def _missed(task: Task, problem: Problem) -> Outcome:
    """Return the outcome of an answer that is not the file."""
    if _is_robots(task.url):
        return _without_robots(task, Problem(Reason.SITEMAP_NAMES, problem.describe()))
    if problem.reason.verdict is not Verdict.FAILED:
        return Outcome(task, *problem)
    is_absent = task.role is GUESSED and problem.reason is not Reason.TOO_LARGE
    return Outcome(task, Reason.NO_SITEMAP if is_absent else Reason.BAD_SITEMAP, problem.describe())


def _without_robots(task: Task, problem: Problem) -> Outcome:
    """Return the outcome of an empty robots.txt, which leads on to the guess."""
    empty = Document(_TYPE, Facts(), hashlib.sha256().hexdigest(), links=links.pack([]))
    return Outcome(task, *problem, empty)


def _named_in(body: Body, url: str) -> list[str]:
    content = body.read()
    if len(content) > limits.ROBOTS_BYTES:
        content = content[: limits.ROBOTS_BYTES].rpartition(b"\n")[0]
    return list(filter(None, (urls.resolve(url, name) for name in Robots(content, "*").sitemaps)))
