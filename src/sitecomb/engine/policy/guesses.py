"""Says what follows when a URL is only a guess, as from a script or an unknown attribute.

A guess is requested like any other URL, and carries a mark until a plain reference confirms it.
While it has the mark, an answer that shows it to be wrong is no failure and no broken link.
"""

from collections.abc import Collection

from sitecomb.common import urls
from sitecomb.common.model import GUESSED, UNUSABLE, Outcome, Reason, Role, Verdict
from sitecomb.store.frontier import Record

_WRONG = (
    *(Reason.MISSING, Reason.FORBIDDEN, Reason.HTTP_ERROR, Reason.BAD_REDIRECT),
    *(Reason.NOT_THE_FILE, Reason.NEEDS_LOGIN, Reason.PRIVATE, Reason.LONG_URL),
)


def is_guess(record: Record) -> bool:
    """Whether nothing but guesses has led to it."""
    return GUESSED in (record.as_linked or "")


def mark(offer: Record) -> None:
    """Make the offer a guess."""
    offer.as_linked = (offer.as_linked or offer.url) + GUESSED


def confirms(offer: Record, record: Record) -> bool:
    """Whether the offer shows that a page really refers to what was a guess."""
    return is_guess(record) and offer.role >= Role.CHECKED and not is_guess(offer)


def merged_spelling(record: Record, offer: Record) -> str | None:
    """Return `as_linked` for a record that is about to take in the offer."""
    if confirms(offer, record):
        spelling = (record.as_linked or "").replace(GUESSED, "")
        return None if spelling == record.url else spelling
    if is_guess(offer):
        return record.as_linked if record.role >= Role.CHECKED else offer.as_linked
    return record.as_linked or offer.as_linked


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
