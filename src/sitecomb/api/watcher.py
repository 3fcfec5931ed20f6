"""What attends a run from Python. Where the command prints, this logs."""

import logging
from collections import Counter

from sitecomb.api.summary import as_if_alone
from sitecomb.common.model import Problem, Reason
from sitecomb.common.units import printable
from sitecomb.engine.crawl import Crawl
from sitecomb.engine.observer import Observer, RequestLog
from sitecomb.engine.summary import RunSummary

# It is given no handler, so that Python shows its warnings even if logging is not configured.
_log = logging.getLogger("sitecomb")


class Watcher(Observer):
    """All but `stop` is called on the crawl's thread."""

    def __init__(self) -> None:
        self._failures_told: Counter[Reason] = Counter()

    def begin(self, crawl: Crawl) -> None:
        pass

    def step(self, final: bool) -> None:
        """After each commit."""

    def finish(self, crawl: Crawl) -> None:
        """The result files are written, and the state is still open."""

    def stop(self) -> None:
        """Make `finish` return soon."""

    def note(self, text: str) -> None:
        _log.info("%s", printable(text))

    def error(self, text: str) -> None:
        _log.warning("%s", printable(text))

    def failure(self, url: str, problem: Problem, source: str | None) -> None:
        self._failures_told[problem.reason] += 1
        origin = f", from {source}" if source else ""
        self.error(f"sitecomb: failed: {url} ({problem.describe()}){origin}")

    def request(self, log: RequestLog) -> None:
        if _log.isEnabledFor(logging.DEBUG):
            _log.debug("%s", printable(f"{log.method} {log.url} {log.status or log.error}"))

    def tell_the_rest(self, summary: RunSummary) -> None:
        """What is missing and was not told URL by URL, such as a whole host."""
        totals = summary.totals
        for reason, examples in totals.examples.items():
            count = totals.reasons[reason]
            is_lack = reason.incomplete or totals.seeds[reason]
            if is_lack and examples and self._failures_told[reason] < count:
                url, detail = examples[0]
                first = f"{url} ({detail})" if detail else url
                self.error(f"sitecomb: {count:,} {as_if_alone(reason).phrase}, such as {first}")
