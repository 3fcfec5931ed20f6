"""Reading a crawl's results, while it runs or afterwards."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from sitecomb.common import urls
from sitecomb.common.model import TAKEN, UNUSABLE, Problem, Reason, Row
from sitecomb.config.job import Job
from sitecomb.engine.observer import Observer
from sitecomb.store.queries import StateQueries
from sitecomb.store.state import Result, State

_READ_AT_ONCE = 64
_CHARACTERS_AT_ONCE = 4 << 20
_WHOLE = {*TAKEN, Reason.DUPLICATE}.difference(UNUSABLE)


class Results:
    """One output's committed rows, and what its writer may ask about the pass."""

    def __init__(
        self,
        job: Job,
        state: State,
        output: str,
        observer: Observer,
        name_of: Callable[[str], str | None],
    ) -> None:
        """`name_of` gives a link's name in the frontier, or None while that is undecided."""
        self.job, self.observer = job, observer
        self.is_whole = False  # whether the pass may replace an earlier one; set at its end
        self.state, self._frontier = state, state.frontier
        self._name, self.name_of = output, name_of
        self._read = partial(state.results, output)
        self._last = 0
        self._unread: deque[Result] = deque()
        self._held: deque[Result] = deque()
        self._shown_for_folder: set[str] = set()

    def by_url(self) -> Iterator[Result]:
        return self._read(order="url")

    def by_count(self) -> Iterator[Result]:
        """For rows that start with a count: highest first."""
        return self._read(order="count")

    def new(self, *, final: bool) -> Iterator[Result]:
        """Those not yet given, each once. `/a/` and an equal `/a/index.html` are one."""
        for _ in range(len(self._held)):
            yield from self._unless_twin(self._held.popleft(), final)
        while self._unread or self._read_on():
            yield from self._unless_twin(self._unread.popleft(), final)

    def discard(self, handled: Iterable[str]) -> None:
        """Empty these URLs' rows, which marks them as dealt with and frees their room."""
        with self.state.transaction():
            for record in self._frontier.find_all(list(handled)):
                self.state.add_result(record.id, Row(self._name, ""))

    def is_result(self, url: str) -> bool:
        record = self._frontier.find(url)
        return bool(record and record.reason in _WHOLE)

    def problems(self, reasons: Iterable[Reason]) -> list[tuple[str, Problem]]:
        found = (record for reason in reasons for record in self._frontier.ended_as(reason))
        return sorted(
            ((r.url, Problem(r.reason, r.detail)) for r in found if r.reason), key=lambda p: p[0]
        )

    def count(self) -> int:
        return StateQueries(self.state).count(self._name)

    def saved(self) -> int:
        return self._frontier.count_saved(self._name)

    def reasons(self) -> Counter[Reason]:
        found = Counter[Reason]()
        for reason, _, number in self._frontier.tally():
            found.update({reason: number} if reason else {})
        return found

    def visited(self) -> int:
        return self._frontier.count_visited()

    def _read_on(self) -> bool:
        size = 0
        for result in self._read(after=self._last, limit=_READ_AT_ONCE):
            self._unread.append(result)
            if (size := size + len(result.data)) > _CHARACTERS_AT_ONCE:
                break
        self._last = self._unread[-1].id if self._unread else self._last
        return bool(self._unread)

    def _unless_twin(self, result: Result, final: bool) -> Iterator[Result]:
        pair = urls.index_pair(result.url)
        if pair is None:
            yield result
            return
        folder, index = map(self._frontier.find, pair)
        is_duplicate = bool(index and index.reason is Reason.DUPLICATE)
        if result.url == pair[0]:
            if not (is_duplicate and result.url in self._shown_for_folder):
                yield result
        elif folder and folder.reason is None and not final:
            self._held.append(result)
        elif not is_duplicate:
            self._shown_for_folder.add(pair[0])
            yield result
