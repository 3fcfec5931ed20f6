"""Says what the way in which a URL ended means for a link to it."""

import re
from typing import Literal

from sitecomb.common.model import UNUSABLE, Reason, Verdict

LinkVerdict = Literal["broken", "unchecked", "moved"]

_STATUS = re.compile(r"HTTP (\d{3})\b")
# The other statuses are what sites tell a crawler that they would not tell a visitor.
_BROKEN_STATUS = re.compile(r"400|404|410|414|5\d\d")
_TURNED_AWAY = (
    *(Reason.FORBIDDEN, Reason.CHALLENGE, Reason.NO_ROBOTS, Reason.NEEDS_LOGIN, Reason.LOGGED_OUT),
    *(Reason.ROBOTS, Reason.QUARANTINED, Reason.BAD_SITEMAP),
)
_ACTIONS = (Reason.ACTION, Reason.UNSAFE, Reason.LOGOUT, Reason.LEAK)
_ASKED_TO_WAIT = ("the server asked", "robots.txt asks")


def verdict_on(reason: Reason, detail: str) -> LinkVerdict | None:
    """Return the verdict on a link that ends so. None if it is fine, or the user left it out."""
    if reason in _TURNED_AWAY or reason in _ACTIONS or reason is Reason.REPEAT:
        return "unchecked"
    if reason.verdict is Verdict.SKIPPED:
        return "unchecked" if reason.incomplete else None
    if reason.verdict is Verdict.DONE or reason in UNUSABLE:
        return None
    status = _STATUS.match(detail) if reason is not Reason.BAD_REDIRECT else None
    if detail.startswith(_ASKED_TO_WAIT) or (status and not _BROKEN_STATUS.fullmatch(status[1])):
        return "unchecked"
    return "broken"
