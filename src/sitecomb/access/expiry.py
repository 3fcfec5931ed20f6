"""Telling that a session has ended. A site then answers each page with its login form."""

import re

from sitecomb.access.logins import Logins
from sitecomb.model import Role, Task

_ADDRESS = re.compile(
    r"(?:log|sign)[-_]?[io]n|auth|sso|session|anmeld|connexion|inloggen", re.IGNORECASE
)
_PASSWORD = re.compile(rb"""\stype\s*+=\s*+["']?password\b""", re.IGNORECASE)


def is_login_form(logins: Logins, task: Task, page: bytes) -> bool:
    """One to which a redirect has led. A link may lead a member to one too."""
    if not (task.redirects and logins.has_session):
        return False
    # A seed may be sent to log in on another host.
    is_ours = task.role >= Role.FORWARDED or logins.apply_to(task.url)
    return is_ours and bool(_ADDRESS.search(task.url) and _PASSWORD.search(page))
