"""Says what follows when a URL is only a guess, as from a script or an unknown attribute.

A guess is requested like any other URL, and carries a mark until a plain reference confirms it.
While it has the mark, an answer that shows it to be wrong is no failure and no broken link.
"""

from collections.abc import Collection

from sitecomb.common import urls
from sitecomb.common.model import UNUSABLE, Outcome, Reason, Role, Verdict
from sitecomb.store.frontier import Record

_WRONG = (
    *(Reason.MISSING, Reason.FORBIDDEN, Reason.HTTP_ERROR, Reason.BAD_REDIRECT),
    *(Reason.NOT_THE_FILE, Reason.NEEDS_LOGIN, Reason.PRIVATE, Reason.LONG_URL),
)


def confirms(offer: Record, record: Record) -> bool:
    """Whether the offer shows that a page really refers to what was a guess."""
    return record.is_guess and offer.role >= Role.STATUS_ONLY and not offer.is_guess


def merge(record: Record, offer: Record) -> None:
    """Take in the offer's spelling and whether it is a guess, before its role."""
    if confirms(offer, record):
        record.is_guess = False
    elif not offer.is_guess:
        record.as_linked = record.as_linked or offer.as_linked
    elif record.role < Role.STATUS_ONLY:
        record.as_linked, record.is_guess = offer.as_linked, True


def excuse(outcome: Outcome, seed_hosts: Collection[str]) -> Outcome:
    """Return a guess's outcome, as a wrong guess if that is what it shows.

    An outage proves nothing about a URL on the seeds' hosts. Any other host may itself be wrong.
    """
    reason = outcome.reason
    is_astray = urls.host(outcome.task.url) not in seed_hosts and reason not in UNUSABLE
    if reason not in _WRONG and not (is_astray and reason.verdict is Verdict.FAILED):
        return outcome
    detail = outcome.detail or reason.phrase
    return Outcome(outcome.task, Reason.WRONG_GUESS, detail, effects=outcome.effects)
