"""Finds the page that led to each task, for its Referer."""

from functools import lru_cache

from sitecomb import limits
from sitecomb.engine.policy.tasks import kind_of
from sitecomb.model import Reason, Task
from sitecomb.store.frontier import Frontier

_PAGES_REMEMBERED = 4_096


class Referrers:
    """Reads a page from the frontier once for all its links, which are queued side by side."""

    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._page = lru_cache(maxsize=_PAGES_REMEMBERED)(self._read)

    def of(self, task: Task) -> str | None:
        """Return the page that links to the task or embeds it, if a page led to it."""
        return self._page(task.parent) if task.parent else None

    def _read(self, record_id: int) -> str | None:
        # As in a browser, a redirect passes on the page that it was reached from.
        for _ in range(limits.REDIRECTS + 1):
            record = self._frontier.get(record_id)
            if record.reason is not Reason.REDIRECT:
                return None if kind_of(record.url) else record.url
            if not record.parent:
                break
            record_id = record.parent
        return None
