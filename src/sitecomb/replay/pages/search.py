"""Makes the page of a search, and keeps its index as new as the source."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sitecomb.common import urls
from sitecomb.common.errors import SitecombError
from sitecomb.replay import rendering
from sitecomb.replay.contents import Contents
from sitecomb.replay.date import PRESENT
from sitecomb.replay.pages.parameters import Parameters
from sitecomb.replay.visit import BrowserVisit
from sitecomb.saved.base import Response

if TYPE_CHECKING:
    from sitecomb.ranking.index import SearchIndex, SearchResult

_RESULTS, _MOST_RESULTS = 10, 250
# For how long a request waits for the first index, and for a later update.
_FIRST_WAIT, _LATER_WAIT = 10.0, 3.0
# A plain folder shows a change only to a look at every file, which may take this share of the time.
_CHECKING_SHARE, _QUICK_CHECK = 0.02, 0.01


class SearchPage:
    """Builds the index in the background, when it is first needed."""

    def __init__(self, given: Path) -> None:
        self._source, self._lock = given.resolve(), threading.Lock()
        self._index: SearchIndex | None = None
        self._update: threading.Thread | None = None
        self._indexed: Contents | None = None  # what was served when the last whole update began
        self._progress, self._error = (0, 0), ""
        self._took = self._ended = 0.0

    def page(self, visit: BrowserVisit, parameters: Parameters) -> Response:
        query = parameters.get("q", "").strip()
        limit = min(parameters.number("limit", _RESULTS), _MOST_RESULTS)
        values = {"visit": visit, "here": ("search", {"q": query}), "query": query}
        if not query:
            return rendering.page("search", 200, **values, found=None)
        index, is_current = self._updated(visit.contents)
        if self._indexed is None and self._error:
            return rendering.page("problem", 500, **values, text=f"{self._error}.")
        if self._indexed is None:
            waiting = rendering.page("indexing", 202, **values, progress=self._progress)
            return waiting._replace(fields=waiting.fields | {"refresh": "1", "retry-after": "1"})
        found = index.search(query, limit + 1)
        # The index has all that is in the folder, and only the results are served.
        served = ((each, _served_url(visit.contents, each.url)) for each in found.results[:limit])
        has_more = len(found.results) > limit and limit < _MOST_RESULTS
        return rendering.page(
            "search",
            200,
            **values,
            found=found,
            present=visit.at(PRESENT),
            results=[(each, url) for each, url in served if url],
            unread=[(url, why) for name, why in found.unread if (url := _named(visit, name))],
            pieces=_pieces,
            more=5 * limit if has_more else None,
            is_current=is_current,
            error=self._error,
        )

    def close(self) -> None:
        if self._index:
            self._index.close()

    def _updated(self, contents: Contents) -> tuple["SearchIndex", bool]:
        """Return the index after some time for an update, and whether it has those contents."""
        from sitecomb.ranking.index import SearchIndex

        with self._lock:
            index = self._index = self._index or SearchIndex(self._source)
            is_quick = contents.is_plain and self._took < _QUICK_CHECK
            rest = time.monotonic() - self._ended
            is_due = is_quick or (contents.is_plain and rest * _CHECKING_SHARE > self._took)
            is_behind = contents is not self._indexed
            if (is_behind or is_due) and not (self._update and self._update.is_alive()):
                self._update = threading.Thread(target=self._run, args=(contents,), daemon=True)
                self._update.start()
        if self._update and (is_behind or is_quick):
            self._update.join(_LATER_WAIT if self._indexed else _FIRST_WAIT)
        return index, contents is self._indexed

    def _run(self, contents: Contents) -> None:
        assert self._index
        began = time.monotonic()
        try:
            is_current = self._index.is_current()
            self._took = time.monotonic() - began
            if not is_current:
                self._index.update(self._on_progress)
            self._indexed, self._error = contents, ""
        except SitecombError as error:
            self._error = str(error)
        self._ended = time.monotonic()

    def _on_progress(self, done: int, total: int) -> None:
        self._progress = done, total


def _served_url(contents: Contents, name: str) -> str | None:
    """Return the URL, with its anchor, at which a result is served, if it is."""
    address, mark, anchor = name.rpartition("#")
    if mark and (url := contents.url_of(address)):
        return f"{url}#{anchor}"
    return contents.url_of(name)


def _named(visit: BrowserVisit, name: str) -> str | None:
    return name if urls.is_web(name) else _served_url(visit.contents, name)


def _pieces(result: "SearchResult") -> Iterator[tuple[str, bool]]:
    """Yield the snippet in parts, each with whether it is marked."""
    done = 0
    for start, end in result.marks:
        yield from ((result.snippet[done:start], False), (result.snippet[start:end], True))
        done = end
    yield result.snippet[done:], False
