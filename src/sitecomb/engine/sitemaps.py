"""Sitemaps as tasks of the frontier. Pure policy.

    robots.txt ─names─▶ index ─names─▶ sitemap ─lists─▶ URLs at depth 1

Each file on that way is queued under its URL with `#sitemap` after it. No other URL has a fragment,
so a page's link to the same file is a task of its own, and neither has to know of the other.

Such a task's depth counts the files that led to it, and its role says whether it must exist.
"""

import hashlib

from sitecomb import limits, media, urls
from sitecomb.config.job import Job
from sitecomb.media import FileType
from sitecomb.model import Document, Facts, Outcome, Problem, Reason, Role, Task, Verdict
from sitecomb.read import links

MARK = "#sitemap"
GUESSED, NAMED = Role.CHECKED, Role.LISTED
# Like a page, it is read whole within a limit on size and time.
KIND = FileType("sitemap", None, "page")
# The protocol has one level of index. Sites use a few, and only a program makes more.
MOST_INDEXES = 4

_ROBOTS = "/robots.txt" + MARK


def are_read(job: Job) -> bool:
    """Not if the job takes nothing beyond its seeds."""
    return job.sitemaps and bool(job.seeds) and not job.seeds_only and job.depth_limit != 0


def robots_of(url: str) -> str:
    return urls.origin(url) + _ROBOTS


def is_robots(url: str) -> bool:
    return url == robots_of(url)


def start_for(seed: str) -> str:
    """A seed that is itself a sitemap stands for those of its site."""
    return seed + MARK if media.names_sitemap(urls.name(seed)) else robots_of(seed)


def guess_for(url: str) -> str:
    return urls.origin(url) + "/sitemap.xml" + MARK


def refusal(task: Task) -> Reason | None:
    if task.role is Role.OUTSIDE:
        return Reason.FOREIGN_SITEMAP
    if limits.is_too_long(task.url):
        return Reason.LONG_URL
    return Reason.NESTED_SITEMAP if task.depth > MOST_INDEXES + 1 else None


def read(task: Task, document: Document) -> Outcome:
    reason = Reason.SITEMAP_NAMES if is_robots(task.url) else Reason.SITEMAP
    return Outcome(task, reason, document=document)


def missed(task: Task, problem: Problem) -> Outcome:
    """The server has answered, but not with the file."""
    if is_robots(task.url):
        return without_robots(task, Problem(Reason.SITEMAP_NAMES, problem.describe()))
    if problem.reason.verdict is not Verdict.FAILED:
        return Outcome(task, *problem)
    is_absent = task.role is GUESSED and problem.reason is not Reason.TOO_LARGE
    return Outcome(task, Reason.NO_SITEMAP if is_absent else Reason.BAD_SITEMAP, problem.describe())


def without_robots(task: Task, problem: Problem) -> Outcome:
    """It stands for an empty robots.txt, which leads on to the guess."""
    empty = Document(KIND, Facts(), hashlib.sha256().hexdigest(), links=links.pack([]))
    return Outcome(task, *problem, empty)
