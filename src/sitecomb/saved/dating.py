"""Dates a file that has no date of its own, by the history of its URL's changes.

Of such a file, as of one that a new state has learned from a manifest, it is known only that it
was there by some time. The history can show that it was there long before, and that the URL held
other things earlier, which are not kept.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import NamedTuple

from sitecomb.store import notes
from sitecomb.store.database import marks
from sitecomb.store.state import State

Span = tuple[float, float]


class Event(NamedTuple):
    """Holds what one pass found of a URL."""

    after: float  # when the pass before ended
    ended: float
    change: str
    old_sha256: str | None
    sha256: str | None


@dataclass(frozen=True)
class Passes:
    """Holds when each remembered pass ended, and what it changed."""

    ends: Sequence[float] = ()
    events: dict[str, list[Event]] = field(default_factory=dict)
    uncompared: frozenset[str] = frozenset()  # URLs that have changed since the last of them

    @classmethod
    def of(cls, state: State, urls: Sequence[str] = ()) -> "Passes":
        """Read those of a state. Given URLs, read only their changes."""
        only, values = f" AND url IN ({marks(len(urls))})" if urls else "", tuple(urls)
        ends = {each.number: each.ended for each in state.versions.comparisons()}
        times = {number: (ends[before], ends[number]) for before, number in pairwise(ends)}
        query = (
            "SELECT url, comparison, change, old_sha256, sha256 FROM changes "
            f"WHERE change IN ('new', 'changed', 'gone'){only} ORDER BY comparison"
        )
        events = dict[str, list[Event]]()
        for changed, number, *found in state.db.stream(query, values):
            if number in times:
                events.setdefault(changed, []).append(Event(*times[number], *found))
        query = (
            "SELECT url FROM documents d WHERE NOT EXISTS "
            f"(SELECT 1 FROM versions v WHERE v.url = d.url AND v.sha256 = d.sha256){only}"
        )
        rows = () if state.get(notes.IS_FINISHED) else state.db.stream(query, values)
        return cls(list(ends.values()), events, frozenset(each for (each,) in rows))

    def date(
        self, url: str, sha256: str, *, by: float, changed_at: float | None, is_page: bool
    ) -> tuple[float, list[Span]]:
        """Return since when a file has surely been there, and when the URL may have had others.

        It was saved `by` that time, and the file system says that it last `changed_at` the other.
        """
        events = [each for each in self.events.get(url, ()) if each.after < by]
        if events and events[-1].old_sha256 == sha256 != events[-1].sha256:
            events.pop()
        if events:
            since = events[-1].ended if events[-1].sha256 == sha256 else by
        else:
            is_compared = self.ends and (self.ends[-1] >= by or url not in self.uncompared)
            since = self.ends[0] if is_compared else by
        # A later time says only that the folder was copied.
        if changed_at is not None and changed_at <= by:
            # The history leaves out a page's new bytes if its text is the same.
            since = changed_at if is_page else min(since, changed_at)
        since = min(since, by)
        spans = list(_spans(events))
        if not events or events[-1].change != "gone":
            spans.append((events[-1].ended if events else -inf, since))
        return since, [(start, min(end, since)) for start, end in spans if start < since]

    def deleted(self, url: str, *, by: float) -> list[Span]:
        """Return when a URL had files that were deleted by that time."""
        events = [each for each in self.events.get(url, ()) if each.after < by]
        while events and events[-1].change != "gone":
            events.pop()
        return list(_spans(events))

    def last_event(self, url: str, moment: float) -> Event | None:
        """Return the last change of the URL that a pass had found by that moment."""
        events = reversed(self.events.get(url, ()))
        return next((each for each in events if each.ended <= moment), None)

    def is_gone(self, url: str, since: float, moment: float) -> bool:
        """Whether a pass that ended between those times found the URL gone."""
        events = self.events.get(url, ())
        return any(each.change == "gone" and since < each.ended <= moment for each in events)


def _spans(events: list[Event]) -> Iterator[Span]:
    """Yield the time for which the URL held what each change replaced."""
    start = -inf
    for event in events:
        if event.old_sha256 and event.change != "new":
            yield start, event.ended
        start = event.ended
