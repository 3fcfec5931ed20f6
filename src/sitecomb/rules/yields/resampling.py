"""Asks for one view twice, to learn how many of its lines are new on every request.

A tip of the day or a random quotation would otherwise make news of every combination.
"""

from sitecomb.common import urls
from sitecomb.common.model import Role, TaskKind
from sitecomb.rules import parameters
from sitecomb.rules.yields import page_lines
from sitecomb.store import notes
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

# It takes this many views whose only news were words to be worth a request.
_SUSPECTS = 4
# More lines than this that differ are a list in random order, whose rows are still content.
_MOST_LINES = 5


class Resampler:
    """Chooses the view to request again at each address, and compares its two answers."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._lines: dict[str, int] = {}

    def suspect(self, url: str) -> None:
        """Note a view that had new words, and no new link or picture."""
        if len(suspects := self._suspects(url)) < _SUSPECTS:
            self._state.set(notes.NOISY_VIEWS.of(_probe_of(url)), [*suspects, url])

    def probe(self, url: str) -> Record | None:
        """Return the second request that the URL's address calls for, unless it has been made."""
        suspects, frontier = self._suspects(url), self._state.frontier
        if len(suspects) < _SUSPECTS or frontier.find(name := _probe_of(url)):
            return None
        view = frontier.find(suspects[0])
        kind = TaskKind.RESAMPLE
        return view and Record(name, Role.PAGE, 0, parent=view.id, as_linked=view.url, kind=kind)

    def noisy_lines(self, url: str) -> int:
        """Return how many new lines on a view at the URL's address mean nothing."""
        if (name := _probe_of(url)) not in self._lines:
            self._lines[name] = self._compare(url)
        return self._lines[name]

    def _compare(self, url: str) -> int:
        suspects = self._suspects(url)
        probe = self._state.frontier.find(_probe_of(url)) if suspects else None
        if not (probe and (document := self._state.document(suspects[0]))):
            return 0
        first, second = page_lines.of(document.text_hash), page_lines.of(probe.detail)
        differing = len({*second.lines} - {*first.lines}) if first and second else 0
        return differing if differing <= _MOST_LINES else 0

    def _suspects(self, url: str) -> list[str]:
        return self._state.get(notes.NOISY_VIEWS.of(_probe_of(url)))


def _probe_of(url: str) -> str:
    return TaskKind.RESAMPLE.name_of(f"{urls.origin(url)}/{urls.digest(parameters.stem(url))}")
