"""Defines how a feature takes part in the fetch of a page or a file."""

from sitecomb.common.model import Head, Outcome
from sitecomb.engine.fetch.download import Download
from sitecomb.engine.schedule.requests import PendingRequest


class FetchHook:
    """Sees each request of one kind of task. The methods are in order, and do nothing here.

    Where one of them can end a request, the first hook to do so wins.
    """

    def recall(self, pending: PendingRequest) -> Outcome | None:
        """Return an outcome that is known already, so that not even robots.txt is asked."""
        return None

    def spares_request(self, pending: PendingRequest) -> bool:
        """Whether a request that robots.txt allows is needless.

        If so, it may give `pending` an outcome or a capture. If not, it may lower the need.
        """
        return False

    def prepare(self, download: Download) -> None:
        """Change a request that is about to be sent."""

    def excuse(self, download: Download) -> Outcome | None:
        """Return the outcome of a download that has ended, if it needs no retry however it went."""
        return None

    def takes_answer(self, download: Download, head: Head) -> bool:
        """Look at a proper answer, and say whether the hook has ended or repeated the request."""
        return False

    def amend(self, download: Download, head: Head, outcome: Outcome) -> None:
        """Add to the outcome of an answer that has no body for the parsers."""
