"""Recognises the login form to which a site sends those whom it does not know."""

import re

from sitecomb import urls
from sitecomb.job import Job
from sitecomb.model import Reason, Role, Task
from sitecomb.read.fingerprint import asks_for_password

_ADDRESS = re.compile(
    r"(?:log|sign)[-_]?[io]n|auth(?!or(?!i[sz]))|sso|session|anmeld|connexion|inloggen"
    r"|[?&](?:next|return_?(?:to|url)|redirect(?:_?(?:to|ur[il]))?|destination)=",
    re.IGNORECASE,
)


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
