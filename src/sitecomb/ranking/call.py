"""Searches several sources at once, for the command and for Python."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.config import options
from sitecomb.ranking.index import SearchIndex, SearchResult
from sitecomb.saved.unfinished import UNFINISHED, open_archives

MOST_RESULTS = 10_000
_Source = str | os.PathLike[str]


class SearchResults(list[SearchResult]):
    """A list of the best sections, the best first."""

    suggestion: str | None  # the query with its misspelt words mended
    unread: dict[str, str]  # why each of these could not be read, in whole or in part

    @property
    def is_complete(self) -> bool:
        """Whether all that the sources hold was searched."""
        return not self.unread


def search(
    query: str,
    sources: _Source | Iterable[_Source],
    *,
    limit: int = 10,
    progress: Callable[[int, int], None] | None = None,
) -> SearchResults:
    """Find the sections of saved sites, archives, corpora or folders that best answer a query.

    An index is built or updated first, if need be. `progress` is told how many documents that has
    read, and of how many.
    """
    options.checked("query", options.text, query)
    limit = options.checked("limit", options.whole(1, MOST_RESULTS), limit)
    paths = existing_paths(sources)
    first, *others = indexes = list(map(SearchIndex, paths))
    for index in indexes:
        index.update(progress)
    found = first.search(query, limit, others)
    results = SearchResults(found.results)
    results.suggestion, results.unread = found.suggestion, dict(found.unread)
    results.unread |= {str(each): UNFINISHED for path in paths for each in open_archives(path)}
    return results


def existing_paths(sources: _Source | Iterable[_Source]) -> list[Path]:
    """Return one source or several as paths, each once, or raise the error that names a bad one."""
    given = (
        [sources]
        if isinstance(sources, str | bytes) or not isinstance(sources, Iterable)
        else [*sources]
    )
    if not given:
        raise OptionError("sources", "give a folder or a file to search")
    for each in given:
        if isinstance(each, str) and urls.is_web(each.lower()):
            raise UsageError(
                "search reads what is saved; save the site with get first, or use grep"
            )
    paths = [options.checked("sources", options.path, each) for each in given]
    for path in paths:
        try:
            path.stat()
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    return list({os.path.realpath(path): path for path in paths}.values())
