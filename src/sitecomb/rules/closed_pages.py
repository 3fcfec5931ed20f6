"""Tells a login form or a refusal that comes with status 200 from the page that was asked for."""

import re

from sitecomb.common import urls
from sitecomb.common.model import Document, Reason, Role, Task
from sitecomb.common.patterns import lazy_regex
from sitecomb.config.job import Job
from sitecomb.extract.fetched import Fetched
from sitecomb.rules import login_form
from sitecomb.rules.application import Applications
from sitecomb.rules.login_address import LOG_IN, LoginSign, login_sign

_HEADING = lazy_regex(
    rf"\b(?:{LOG_IN}|(?:access|permission) denied|(?:authentication|password) required)\b",
    re.IGNORECASE,
)
_MOST_WORDS = 150  # a page with more has something to read beside its form


def after_a_redirect(job: Job, task: Task, page: bytes) -> Reason | None:
    """Say why the page at the end of a redirect is no result, if it is a login form.

    A link may lead a member to one too, and a visitor may meet one for a few closed pages.
    """
    if not (login_sign(task.url) and login_form.asks_for_password(page)):
        return None
    # A seed may be sent to log in on another host.
    is_a_seed = task.role >= Role.FORWARDED
    if job.logins.has_session:
        return Reason.LOGGED_OUT if is_a_seed or job.logins.apply_to(task.url) else None
    was_asked_for = any(login_sign(urls.path(seed)) for seed in job.seeds[:100])
    return Reason.NEEDS_LOGIN if is_a_seed and not was_asked_for else None


def refusal(
    job: Job, applications: Applications, task: Task, document: Document, fetched: Fetched
) -> Reason | None:
    """Say why the page is no result, if it is only a login form or a refusal."""
    is_seed = task.role >= Role.FORWARDED
    # The applications' refusals all say nofollow, so an ordinary page costs nothing here.
    may_be = document.nofollow or (is_seed and not job.seeds_only)
    if not may_be or document.type.family != "page" or job.trust_changes or job.paths:
        return None
    body, url = fetched.capture.rendered or fetched.body.read(), fetched.capture.url
    is_denied = applications.denies_access(body, fetched)
    if not (is_denied or is_seed) or login_sign(url) >= LoginSign.WORD:
        return None
    if not _has_a_login_form(body, fetched):
        return Reason.FORBIDDEN if is_denied else None
    if not (is_denied or _is_only_a_form(fetched)):
        return None
    if job.logins.has_session:
        return Reason.LOGGED_OUT
    return Reason.NEEDS_LOGIN if is_seed else Reason.FORBIDDEN


def _has_a_login_form(body: bytes, fetched: Fetched) -> bool:
    if not login_form.asks_for_password(body):
        # This spares most seeds another parse.
        return False
    content_type, encoding = fetched.capture.head.get("content-type"), fetched.parse().tree.encoding
    return login_form.find(body, content_type, encoding) is not None


def _is_only_a_form(fetched: Fetched) -> bool:
    tree = fetched.parse().tree
    is_named = any(_HEADING.search(each.text) for each in tree.select("title, h1"))
    return is_named and len(tree.to_text().split()) <= _MOST_WORDS
