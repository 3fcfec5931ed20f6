"""Holds the refresh's part in a fetch: how a second request asks, and which statuses it doubts."""

from sitecomb.common import urls
from sitecomb.common.model import Head, Outcome, Reason, Role
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.fetch.hooks import FetchHook
from sitecomb.engine.fetch.revalidation import conditions
from sitecomb.engine.policy.plan import Plan
from sitecomb.refresh import error_pages
from sitecomb.store.state import State

_TEMPORARY = (302, 303, 307)


class DoubtfulStatuses(FetchHook):
    """Holds a known URL's refusal or temporary redirect, as either may stand for every page.

    Where the walk starts, a permanent redirect counts too, as it cuts off all the rest.
    """

    def __init__(self, plan: Plan) -> None:
        self._is_walked = not plan.job.seeds_only

    def amend(self, download: Download, head: Head, outcome: Outcome) -> None:
        earlier = download.baseline.document if download.baseline else None
        if not (earlier and earlier.sha256) or earlier.has_moved:
            return
        is_start = download.task.role is Role.SEED and self._is_walked
        if outcome.reason is Reason.FORBIDDEN:
            outcome.change = error_pages.of_status(error_pages.DENIED, earlier.sha256)
        elif outcome.reason is Reason.REDIRECT and (is_start or head.status in _TEMPORARY):
            meaning = error_pages.meaning_of_redirect(download.pending.url, outcome.detail)
            outcome.change = error_pages.of_status(meaning, earlier.sha256)


class Conditional(FetchHook):
    """Sends the stored validators with a second request. A 304 shows that nothing has changed."""

    def __init__(self, state: State) -> None:
        self._state = state

    def prepare(self, download: Download) -> None:
        known = self._state.document(urls.without_fragment(download.task.url))
        if known and not (download.pending.is_redirected or download.request.has("range")):
            download.known = known
            download.request.headers.extend(conditions(known))


class Anonymous(FetchHook):
    """Asks for a page without the login, to see whether the site heeds it."""

    def prepare(self, download: Download) -> None:
        download.request = download.request._replace(is_anonymous=True)
