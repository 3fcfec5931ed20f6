"""Holds one saved site or other source: its index, its condition and its pages."""

import asyncio
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from sitecomb.assistant.copies import SavedCopies
from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.inspect.status import Status, status
from sitecomb.ranking.index import SearchIndex
from sitecomb.saved.state_facts import holds_state

# A look at every file of a large source may take no more than this share of the time.
_SHARE_OF_CHECKS = 0.02
_EXCERPT = 450  # characters; an answer in it spares a call
_QUICK_CHECK = 0.01  # seconds


class SavedSite:
    """Stands for a folder in the library, or for a source that the user has named."""

    def __init__(self, name: str, path: Path, seed: str | None = None) -> None:
        self.name, self.path, self.seed = name, path, seed
        self.index = SearchIndex(path, _EXCERPT)
        self.indexed = (0, 0)  # how far the update that is under way has got
        self._update: Future[None] | None = None
        self._trusted_until = 0.0
        self._copies: tuple[str | None, SavedCopies] | None = None

    def status(self) -> Status | None:
        """Return how far its crawl has got, if it has a state."""
        with suppress(UsageError):
            return status(self.path) if holds_state(self.path) else None
        return None

    @property
    def date(self) -> str:
        """This is when it was last saved to."""
        own = self.path / OWN_FOLDER
        marks = (own / "state.db", own / "state.db-wal", self.path / "state.db", self.path)
        # Reading a state makes an empty log beside it.
        times = [os.path.getmtime(p) for p in marks if os.path.isfile(p) and os.path.getsize(p)]
        with suppress(OSError):
            times = times or [os.path.getmtime(self.path)]
        return shown_date(datetime.fromtimestamp(max(times, default=0), UTC))

    def update_index(self) -> "Future[None]":
        """Bring the index up to date in a thread, unless that is being done."""
        if self._update is None or self._update.done():
            self._update = update = Future[None]()
            update.set_running_or_notify_cancel()
            threading.Thread(target=self._work, args=(update,), daemon=True).start()
        return self._update

    def has_changed(self) -> None:
        """Have the next search look at the files, however lately that was done."""
        self._trusted_until = 0.0

    async def is_ready(self, seconds: float) -> bool:
        """Wait up to so long for an index of the site as it is now."""
        deadline = time.monotonic() + seconds
        if time.monotonic() < self._trusted_until:
            return True
        # An update that is under way may have begun before the last change.
        for _ in range(1 + bool(self._update and not self._update.done())):
            update = asyncio.wrap_future(self.update_index())
            await asyncio.wait([update], timeout=max(0, deadline - time.monotonic()))
            if not update.done():
                update.add_done_callback(asyncio.Future.exception)
                return False
            update.result()
        return True

    @property
    def is_searchable(self) -> bool:
        """Whether it has an index, and has not been deleted since."""
        return bool(self.index.version) and os.path.exists(self.path)

    @property
    def copies(self) -> SavedCopies:
        """These are as new as the index."""
        if self._copies is None or self._copies[0] != self.index.version:
            self._copies = self.index.version, SavedCopies(self.path)
        return self._copies[1]

    def hides(self, name: str) -> bool:
        """Whether it is a hidden file of the user's own, such as `.env`, where secrets are kept."""
        return f"{os.sep}." in name.removeprefix(str(self.path)) and not urls.is_web(name)

    def _work(self, update: "Future[None]") -> None:
        try:
            start = time.monotonic()
            if not self.index.is_current():
                self.index.update(lambda *counts: setattr(self, "indexed", counts))
            elif (spent := time.monotonic() - start) > _QUICK_CHECK:
                self._trusted_until = start + min(spent / _SHARE_OF_CHECKS, 10)
            update.set_result(None)
        except Exception as error:
            update.set_exception(error)


def shown_date(moment: datetime) -> str:
    """Write a time as the records of `text` do."""
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
