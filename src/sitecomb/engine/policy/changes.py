"""Compares an answer with what its URL held before. It is pure policy."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sitecomb import media, urls
from sitecomb.config.job import Job
from sitecomb.model import (
    Baseline,
    Change,
    Document,
    Head,
    Hop,
    Problem,
    Reason,
    Role,
    RunKind,
    Task,
)
from sitecomb.read import fingerprint, headers, links
from sitecomb.read.fingerprint import Sample, asks_for_password
from sitecomb.store.state import State

# No error page is larger, so a larger body is saved at once and never held beside the old one.
LARGEST_PAGE, _LARGEST_FILE = 1_000_000, 16_000
_FEW_LINKS = 5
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
    """What a later pass needs of this body to tell an edit from another page altogether."""
    if page is None:
        return _BINARY if _is_binary(start) else _TEXT
    return fingerprint.sample_page(page, seeks_password=has_session).pack()


def may_be_an_error_page(document: Document) -> bool:
    largest = LARGEST_PAGE if document.type.family == "page" else _LARGEST_FILE
    return (document.facts.size or 0) <= largest and not document.is_listing


def wrong_type(
    url: str, document: Document, start: bytes, earlier: Document | None
) -> Problem | None:
    """Why the answer cannot be the file that the URL names or held, if it cannot."""
    name, kind = urls.name(url), document.type
    was_file = earlier is not None and earlier.type.family != "page"
    if (earlier and not was_file) or _is_binary(start):
        return None
    expected = earlier.type if earlier else media.by_name(name) if kind.family == "page" else kind
    is_opaque = expected.extension == "pdf" or expected.family in _NEVER_TEXT
    if kind.family == "page":
        is_named = media.names_file(name)
        is_promised = is_opaque or expected.extension in _OFFICE or (was_file and is_named)
        # A wiki's `File:Logo.png` is a page about the file.
        if not is_promised or (not was_file and _is_about(name, start)):
            return None
        return Problem(Reason.NOT_THE_FILE, "an HTML page came in its place")
    if is_opaque and media.identify("", "", start) == media.HTML:
        return Problem(Reason.NOT_THE_FILE, "an HTML page came in its place")
    if is_opaque and earlier and earlier.sample == _BINARY and expected.extension != "svg":
        what = "a text" if start else "an empty answer"
        return Problem(Reason.NOT_THE_FILE, f"{what} came in its place")
    return None


def is_logged_out(document: Document, body: bytes, earlier: Document | None) -> bool:
    """Whether a page has given some of its words for a password field."""
    if not (earlier and earlier.sample and document.sample):
        return False
    before, now = Sample.unpack(earlier.sample), Sample.unpack(document.sample)
    is_new = now.asks_for_password and not before.asks_for_password
    return is_new and fingerprint.share_kept(before, body) < 0.9


def of_body(url: str, document: Document, body: bytes, earlier: Document) -> Change:
    """Describe a body that differs from the stored one."""
    sample = Sample.unpack(earlier.sample) if earlier.sample else Sample()
    is_page = document.type.family == earlier.type.family == "page"
    size, earlier_size = len(body), earlier.facts.size or 0
    if not is_page:
        is_rewritten = document.type != earlier.type or 2 * size < earlier_size
    elif earlier.sample:
        title = fingerprint.sample_page(body, seeks_password=False).title
        is_rewritten = title != sample.title or fingerprint.share_kept(sample, body) < 0.5
    else:
        # A state of format 2 has no samples.
        before = _links(earlier)
        has_links = 2 * len(before & _links(document)) > len(before)
        is_rewritten = not has_links or abs(size - earlier_size) > earlier_size / 4
    if is_page or is_rewritten:
        return Change(*fingerprint.fingerprints(body, url, sample), is_rewritten)
    assert document.sha256
    return Change(document.sha256, document.sha256)


def of_new_page(
    url: str, document: Document, body: bytes, baseline: Baseline, *, is_repeat: bool
) -> Change | None:
    """Describe a page that has no earlier copy, unless nothing about it calls for a wait.

    `is_repeat` says that another URL has just given the same bytes.
    """
    is_bare = len(_links(document)) < _FEW_LINKS
    is_improvised = is_bare and not (document.etag or document.last_modified)
    is_login = bool(document.sample and Sample.unpack(document.sample).asks_for_password)
    is_doubtful = is_improvised and (is_repeat or baseline.run is RunKind.REFRESH)
    is_later = baseline.run is RunKind.REFRESH or (is_bare and baseline.run is RunKind.RESUMED)
    if not (is_doubtful or is_login or is_later):
        return None
    return Change(*fingerprint.fingerprints(body, url, Sample()), is_doubtful)


def of_status(url: str, head: Head) -> Change | None:
    """Describe a refusal or a temporary redirect, either of which may stand for every page."""
    if head.status in (401, 403):
        return Change(DENIED, DENIED)
    target = headers.location(head, url) if head.status in _TEMPORARY_REDIRECTS else None
    if target is None:
        return None
    digest = hashlib.sha256(target.partition("?")[0].encode()).hexdigest()[:16]
    return Change(digest, digest, is_rewritten=True)


class Version(NamedTuple):
    """A URL's stored document, and how its new answer differs."""

    earlier: Document
    change: Change


def are_one_error_page(a: Version, b: Version, among: Sequence[object]) -> bool:
    """Whether two URLs that held different things now give the same answer.

    `among` is all that give it. Two names of one page, which change together, do not count.
    """
    are_rewritten = a.change.is_rewritten and b.change.is_rewritten
    is_same = a.change.markup == b.change.markup or (
        are_rewritten and a.change.text == b.change.text
    )
    first, second = a.earlier, b.earlier
    if not is_same or first.sha256 == second.sha256:
        return False
    if not (first.type.family == second.type.family == "page"):
        return are_rewritten or len(among) > 2
    if not (first.sample and second.sample):
        return are_rewritten or first.links != second.links
    one, other = Sample.unpack(first.sample), Sample.unpack(second.sample)
    if one.title != other.title or one.overlap(other) < (0.95 if are_rewritten else 0.6):
        return True
    return are_rewritten and len(among) > 3


def _is_binary(start: bytes) -> bool:
    is_utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    return (b"\0" in start and not is_utf16) or b"%PDF-" in start[:1024]


def _is_about(name: str, start: bytes) -> bool:
    title = fingerprint.title_of(start).decode(errors="replace").replace("_", " ").lower()
    return name.rpartition(":")[2].replace("_", " ").lower() in title


def _links(document: Document) -> set[str]:
    return set(links.unpack(document.links)) if document.links else set()


def login_form(job: Job, task: Task, page: bytes) -> Reason | None:
    """Why the page at the end of a redirect is no result, if it is a login form.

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


def fail_a_dead_end(job: Job, state: State, earlier: Path) -> None:
    """Fail the pass's only page if it leads nowhere, and the earlier file shows that it did."""
    is_walked = job.seeds and not job.seeds_only and job.depth_limit != 0
    if not is_walked or job.trust_changes or state.get("run_kind") == RunKind.REFRESH:
        return
    found = state.frontier.ended_as(Reason.RESULT, Reason.LISTING, limit=2)
    page = state.document(found[0].url) if len(found) == 1 else None
    if not (page and earlier.is_file()) or page.type.family != "page" or page.is_listing:
        return
    seed, folder = found[0], urls.folder(found[0].url)
    lines = links.unpack(page.links) if page.links else []
    if any(line.startswith(Hop.LINK + folder) for line in lines):
        return
    below = re.compile(re.escape(folder) + r"[^\s\",]*[^\s\",:]")
    with earlier.open(encoding="utf-8", errors="replace") as file:
        if all(state.frontier.find(url) for line in file for url in below.findall(line)):
            return
    seed.reason, seed.detail = Reason.ERROR_PAGE, f"it leads to none of the URLs in {earlier}"
    with state.transaction():
        state.frontier.settle(seed)
