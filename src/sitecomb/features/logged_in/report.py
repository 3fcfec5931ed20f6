"""Says how a crawl was logged in, and what the user should know about that."""

from typing import NamedTuple

from sitecomb.common.model import Reason, Role
from sitecomb.config.job import Job
from sitecomb.config.secrets import unknown_key
from sitecomb.engine.summary import PassTotals
from sitecomb.store.state import State

# The tokens of a site's buttons open nothing by themselves, and the user knows of what they skip.
_WITH_QUERIES = (
    "SELECT url FROM urls WHERE url LIKE ? AND role < ? "
    "AND coalesce(reason, '') NOT IN (?, ?, ?, ?) ORDER BY id"
)
_UNWARNED = (Reason.LOGOUT, Reason.UNSAFE, Reason.ACTION, Reason.SKIP)


class LoginReport(NamedTuple):
    """Holds the summary's words on the login."""

    means: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, job: Job, state: State, totals: PassTotals, *, has_stopped: bool) -> "LoginReport":
        """Report on a pass. `has_stopped` if an error, such as a failed login, ended the run."""
        logins, warnings = job.logins, []
        if not logins:
            return cls()
        if refusal := logins.answers.refusal():
            warnings.append(f"The login was refused at {refusal}")
        if unasked := logins.unasked:
            warnings.append(
                f"The password was not sent: {unasked[0]} is plain http, and never asked for one. "
                "If it has a login page, give --login; to send it unasked, --auth-no-challenge"
            )
        is_shut_out = totals.seeds[Reason.FORBIDDEN] and not totals.reasons[Reason.RESULT]
        was_turned_away = has_stopped or is_shut_out or totals.reasons[Reason.LOGGED_OUT]
        if means := () if was_turned_away else tuple(logins.means):
            warnings += filter(None, [_about_unknown_keys(job, state)])
        return cls(means, tuple(warnings))


def _about_unknown_keys(job: Job, state: State) -> str | None:
    """Warn of a key that the site gives its member in links, such as that of a personal feed."""
    values = "%=%", Role.SEED.value, *(reason.name for reason in _UNWARNED)
    for (url,) in state.db.stream(_WITH_QUERIES, values):
        if (name := unknown_key(url)) and job.logins.apply_to(url):
            return (
                f"Links such as {url.partition('?')[0].partition(';')[0][:200]} have a parameter "
                f"'{name[:40]}' that may be a personal key. It is kept in URLs, file names and "
                "pages; take care with whom you share the output"
            )
    return None
