"""Compares an answer with what its URL held before. It is pure policy."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb import media, urls
from sitecomb.config.job import Job
from sitecomb.model import (
    REDIRECTS,
    Baseline,
    Change,
    Document,
    Head,
    Problem,
    Reason,
    Role,
    RunKind,
    Task,
)
from sitecomb.read import fingerprint, headers, links
from sitecomb.read.fingerprint import Sample, asks_for_password

# No error page is larger, so a larger body is saved at once and never held beside the old one.
LARGEST_PAGE, _LARGEST_FILE = 2_000_000, 500_000
_FEW_LINKS, _A_PARAGRAPH, _NEVER_EMPTIED = 5, 16, 1_000
_MOVED = "moved"
_BLANK = re.compile(rb"(?:<[!/]?[\w ]+>|\s)*+")
_REFERENCE = re.compile(rb"(?:href|src)\s*=", re.IGNORECASE)
_STAMP = re.compile(rb"\d[.-]\d")
_TEMPORARY_REDIRECTS = (302, 303, 307)
DENIED = "denied"
_NEVER_TEXT = ("archive", "image", "video", "audio", "program", "font")
_OFFICE = ("doc", "docx", "xls", "xlsx", "ppt", "pptx", "odt", "ods", "odp", "epub", "rtf")
_BINARY, _TEXT = Sample(is_binary=True).pack(), Sample().pack()
_ADDRESS = re.compile(
    r"(?:log|sign)[-_]?[io]n|auth(?!or(?!i[sz]))|sso|session|anmeld|connexion|inloggen"
    r"|[?&](?:next|return_?(?:to|url)|redirect(?:_?(?:to|ur[il]))?|destination)=",
    re.IGNORECASE,
)


def sample_of(start: bytes, page: bytes | None, *, has_session: bool) -> bytes:
    """Return what a later pass needs of this body to tell an edit from another page."""
    if page is None:
        return _BINARY if _is_binary(start) else _TEXT
    return fingerprint.sample_page(page, has_session=has_session).pack()


def may_be_an_error_page(document: Document) -> bool:
    """Whether it is small enough for an error page, and is no listing."""
    largest = LARGEST_PAGE if document.type.family == "page" else _LARGEST_FILE
    return (document.facts.size or 0) <= largest and not document.is_listing


def wrong_type(
    task: Task, document: Document, start: bytes, earlier: Document | None
) -> Problem | None:
    """Say why the answer cannot be the file that the URL names or held, if it cannot."""
    name, kind = urls.name(task.url), document.type
    was_file = earlier is not None and earlier.type.family != "page"
    is_blank = (document.facts.size or 0) < 200 and _BLANK.fullmatch(start)
    if earlier and is_blank and (earlier.facts.size or 0) >= _NEVER_EMPTIED:
        return Problem(Reason.NOT_THE_FILE, "an empty answer came in its place")
    if (earlier and not was_file) or _is_binary(start):
        return None
    expected = earlier.type if earlier else media.by_name(name) if kind.family == "page" else kind
    is_opaque = expected.extension == "pdf" or expected.family in _NEVER_TEXT
    if kind.family == "page":
        is_named = media.names_file(name)
        is_promised = is_opaque or expected.extension in _OFFICE or (was_file and is_named)
        # A wiki's `File:Logo.png` is a page about the file.
        if not is_promised or (
            not was_file and task.role is not Role.LISTED and _is_about(name, start)
        ):
            return None
        return Problem(Reason.NOT_THE_FILE, "an HTML page came in its place")
    if is_opaque and media.identify("", "", start) == media.HTML:
        return Problem(Reason.NOT_THE_FILE, "an HTML page came in its place")
    if is_opaque and earlier and earlier.sample == _BINARY and expected.extension != "svg":
        what = "a text" if start else "an empty answer"
        return Problem(Reason.NOT_THE_FILE, f"{what} came in its place")
    return None


def lost_login(
    document: Document, body: bytes, earlier: Document | None, *, has_session: bool
) -> Reason | None:
    """Say why a page is no result, if it has given its words for a password field.

    A member's page counts too when it has lost words along with its link to log out.
    """
    if not (earlier and earlier.sample and document.sample):
        return None
    before, now = Sample.unpack(earlier.sample), Sample.unpack(document.sample)
    is_new = now.asks_for_password and not before.asks_for_password
    if not has_session:
        return Reason.NEEDS_LOGIN if is_new and fingerprint.share_kept(before, body) < 0.5 else None
    is_visitor = is_new or (before.offers_logout and not now.offers_logout)
    return Reason.LOGGED_OUT if is_visitor and fingerprint.share_kept(before, body) < 0.9 else None


def of_body(url: str, document: Document, body: bytes, earlier: Document) -> Change:
    """Describe a body that differs from the stored one."""
    sample = Sample.unpack(earlier.sample) if earlier.sample else Sample()
    is_page = document.type.family == earlier.type.family == "page"
    size, earlier_size = len(body), earlier.facts.size or 0
    if not is_page:
        is_rewritten = document.type != earlier.type or 2 * size < earlier_size
    elif earlier.sample:
        title = fingerprint.sample_page(body).title
        is_rewritten = title != sample.title or fingerprint.share_kept(sample, body) < 0.5
    else:
        # A state of format 2 has no samples.
        before = _links(earlier)
        has_links = 2 * len(before & _links(document)) > len(before)
        is_rewritten = not has_links or abs(size - earlier_size) > earlier_size / 4
    if is_page or is_rewritten:
        return Change(*fingerprint.fingerprints(body, url, sample), is_rewritten)
    # Any number of small files may come to hold the same version number or date.
    digest = urls.digest(url) if size <= 64 and _STAMP.search(body) else document.sha256
    assert digest
    return Change(digest, digest)


def is_improvised(page: Document) -> bool:
    """Whether it has few links and no validators, like most error pages."""
    return len(_links(page)) < _FEW_LINKS and not (page.etag or page.last_modified)


def of_new_page(
    url: str, document: Document, body: bytes, baseline: Baseline, *, is_repeat: bool
) -> Change | None:
    """Describe a page that has no earlier copy, unless nothing about it calls for a wait.

    `is_repeat` says that another URL has just given the same bytes.
    """
    is_login = bool(document.sample and Sample.unpack(document.sample).asks_for_password)
    if baseline.run is RunKind.FIRST and not (is_repeat or is_login):
        return None
    is_bare = len(_links(document)) < _FEW_LINKS
    is_doubtful = is_improvised(document) and (is_repeat or baseline.run is RunKind.REFRESH)
    is_later = baseline.run is RunKind.REFRESH or (is_bare and baseline.run is RunKind.RESUMED)
    if not (is_doubtful or is_login or is_later):
        return None
    return Change(*fingerprint.fingerprints(body, url, Sample()), is_doubtful)


def of_status(url: str, head: Head, earlier: Document | None, *, is_start: bool) -> Change | None:
    """Describe a refusal or a temporary redirect, either of which may stand for every page.

    Where the walk starts, a permanent redirect counts too, as it cuts off all the rest.
    """
    if earlier is None or earlier.variant == _MOVED:
        return None
    if head.status in (401, 403):
        return Change(DENIED, DENIED)
    is_doubted = head.status in (REDIRECTS if is_start else _TEMPORARY_REDIRECTS)
    target = headers.location(head, url) if is_doubted else None
    if target is None:
        return None
    # A login or maintenance page is told where to send the visitor back to.
    address, _, query = target.partition("?")
    pairs = (pair for pair in query.split("&") if not _ADDRESS.search("?" + pair))
    own = unquote(urls.path(url))
    digest = urls.digest(" ".join([address, *(p for p in pairs if p and own not in unquote(p))]))
    return Change(digest, digest, is_rewritten=True)


def as_moved(document: Document) -> Document:
    """Mark the document of a URL whose redirect or refusal is real, so it is not doubted again."""
    return document._replace(etag=None, last_modified=None, variant=_MOVED)


class Version(NamedTuple):
    """Pairs a URL's stored document with how its new answer differs."""

    earlier: Document
    change: Change


def are_one_error_page(a: Version, b: Version, among: Sequence[object]) -> bool:
    """Whether two URLs that held different things now give the same answer.

    `among` is all that give it. Two names of one page, which change together, do not count.
    """
    are_rewritten = a.change.is_rewritten and b.change.is_rewritten
    apart = fingerprint.words_apart(a.change.text, b.change.text) if are_rewritten else None
    apart = 0 if a.change.markup == b.change.markup else apart
    first, second = a.earlier, b.earlier
    if apart is None or first.sha256 == second.sha256:
        return False
    if not (first.type.family == second.type.family == "page"):
        return are_rewritten or len(among) > 2
    if not (first.sample and second.sample):
        return not apart and (are_rewritten or first.links != second.links)
    one, other = Sample.unpack(first.sample), Sample.unpack(second.sample)
    if apart:
        # An error page may name a server or show a tip, but they differed far more before.
        return 3 * apart + _A_PARAGRAPH <= len(one.words ^ other.words)
    overlap = one.overlap(other)
    if not are_rewritten:
        # `/latest` may well become a copy of `/v2`.
        return len(among) > 3 and (one.title != other.title or overlap < 0.6)
    if a.change.markup != b.change.markup and overlap >= 0.6 and len(one.words) >= _A_PARAGRAPH:
        # They differed in little but their names before, too.
        return False
    return one.title != other.title or overlap < 0.95 or len(among) > 3


def _is_binary(start: bytes) -> bool:
    is_utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    return (b"\0" in start and not is_utf16) or b"%PDF-" in start[:1024]


def _is_about(name: str, start: bytes) -> bool:
    title = fingerprint.title_of(start).decode(errors="replace").replace("_", " ").lower()
    return name.rpartition(":")[2].replace("_", " ").lower() in title and bool(
        _REFERENCE.search(start)
    )


def _links(document: Document) -> set[str]:
    return set(links.unpack(document.links)) if document.links else set()


def login_form(job: Job, task: Task, page: bytes) -> Reason | None:
    """Say why the page at the end of a redirect is no result, if it is a login form.

    A link may lead a member to one too, and a visitor may meet one for a few closed pages.
    """
    if not (_ADDRESS.search(task.url) and asks_for_password(page)):
        return None
    # A seed may be sent to log in on another host.
    is_a_seed = task.role >= Role.FORWARDED
    if job.logins.has_session:
        return Reason.LOGGED_OUT if is_a_seed or job.logins.apply_to(task.url) else None
    was_asked_for = any(_ADDRESS.search(urls.path(seed)) for seed in job.seeds[:100])
    return Reason.NEEDS_LOGIN if is_a_seed and not was_asked_for else None
