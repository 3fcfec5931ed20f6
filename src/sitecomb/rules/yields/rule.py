"""Connects the yield rule to the commit of each batch."""

from collections import Counter
from collections.abc import Callable, Iterable

from sitecomb.common import urls
from sitecomb.common.model import Document
from sitecomb.rules.yields import page_lines
from sitecomb.rules.yields.counting import SampleCounter
from sitecomb.rules.yields.sampling import Sampler
from sitecomb.rules.yields.tallies import Tallies
from sitecomb.store.frontier import Record
from sitecomb.store.state import State
from sitecomb.store.variations import Variations, VariationStage

# With more pages than this to count, a round would hold up the crawl.
_MOST_UNCOUNTED = 1_000


class YieldRule:
    """Defers the links that may only vary a page, and decides on them in rounds."""

    def __init__(
        self, state: State, queue: Callable[[Record], None], accept: Callable[[list[Record]], None]
    ) -> None:
        """`queue` takes a URL that has a row, and `accept` tasks that have none."""
        self._accept = accept
        self._state, self._queue, self._table = state, queue, Variations(state.db)
        self._is_in_use = state.is_shared or bool(self._table)
        self._touched: set[str] = set()
        self._uncounted = Counter[str]()

    def defer(self, page: Record, deferred: Iterable[str]) -> None:
        """Take on the page's targets that have just been stored as deferred."""
        origin = urls.origin(page.url)
        for record in list(self._state.frontier.find_all([*deferred])):
            self._table.move(origin, record.id, VariationStage.FRESH)
            self._is_in_use = True
            self._touched.add(origin)

    def note(self, record: Record, document: Document | None) -> None:
        """Take note of a URL that has ended."""
        if document and (lines := page_lines.split(document.text_hash)[1]):
            self._table.add_lines(origin := urls.origin(record.url), record.id, lines)
            self._uncounted[origin] += 1
            self._is_in_use = True
        if self._is_in_use:
            self._touched.add(urls.origin(record.url))

    def advance(self) -> None:
        """Hold a round for each origin whose queue has run empty in this transaction."""
        touched, self._touched = self._touched, set()
        for origin in sorted(touched):
            is_due = self._table.is_due(origin)
            if is_due or self._uncounted[origin] > _MOST_UNCOUNTED:
                del self._uncounted[origin]
                state, table, tallies = self._state, self._table, Tallies(self._table)
                if SampleCounter(state, table, origin, tallies).count() and is_due:
                    Sampler(state, table, origin, tallies, self._queue, self._accept).choose()
