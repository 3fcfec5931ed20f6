"""Reads a source again when a crawl has changed it, which a few of its files show."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from pathlib import Path

from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.replay.contents import Contents
from sitecomb.store.files import manifest

_STATE_FILES = ("state.db", "state.db-wal")
# A running crawl changes the source all the time. Reading it may take a quarter of that time.
_REST = 3

Stamps = dict[Path, tuple[int, int] | None]


class Patience(Enum):
    """Says for how many seconds a request may wait while the source is read again."""

    NONE = 0  # for what a page loads
    SHORT = 1  # for a page
    LONG = 30  # before anything is called not saved


class SourceWatcher:
    """Holds the latest contents, which are served while newer ones are read in the background."""

    def __init__(self, given: Path, note: Callable[[str], None]) -> None:
        # The working folder may change meanwhile.
        self._given, self._note, self._noted = given.absolute(), note, set[str]()
        self._lock = threading.Lock()
        self._reading: threading.Thread | None = None
        self._stamps = _stamps_of(_watched([given]))
        self._took = self._rests_until = 0.0
        self._read(given)

    def contents(self, patience: Patience = Patience.NONE) -> Contents:
        """Return the newest that can be had in that time."""
        deadline, is_urgent = time.monotonic() + patience.value, patience is Patience.LONG
        # A reading that is under way may have begun before the last change.
        for is_first in (True, False):
            with self._lock:
                if is_first and is_urgent and self._contents.is_plain and self._has_rested():
                    # No single file shows that a plain folder has changed.
                    self._begin()
                elif self._stamps == _stamps_of(self._stamps):
                    break
                has_begun = (is_urgent or self._has_rested()) and self._begin()
            if self._reading and (is_urgent or self._took < patience.value):
                self._reading.join(max(deadline - time.monotonic(), 0))
            if has_begun:
                break
        return self._contents

    def _has_rested(self) -> bool:
        return time.monotonic() >= self._rests_until

    def _begin(self) -> bool:
        """Start reading, unless that is under way."""
        if self._reading and self._reading.is_alive():
            return False
        self._reading = threading.Thread(target=self._read_again, daemon=True)
        self._reading.start()
        return True

    def _read_again(self) -> None:
        began, stamps = time.monotonic(), _stamps_of(self._stamps)
        try:
            self._read(self._given)
        except (UsageError, OSError) as error:
            self._stamps = stamps
            self._note_once(f"still serving what was read before: {error}")
        self._took = time.monotonic() - began
        self._rests_until = time.monotonic() + _REST * self._took

    def _read(self, given: Path) -> None:
        before = _stamps_of(self._stamps)
        self._contents = contents = Contents(given, self._note_once)
        places = [
            self._given,
            *contents.source.paths,
            *filter(None, [contents.source.state_folder]),
        ]
        self._stamps = {
            path: before.get(path, stamp) for path, stamp in _stamps_of(_watched(places)).items()
        }

    def _note_once(self, text: str) -> None:
        if text not in self._noted:
            self._noted.add(text)
            self._note(text)


def _watched(places: Iterable[Path]) -> Iterator[Path]:
    for place in map(Path.resolve, places):
        if (place / _STATE_FILES[0]).exists():
            # Other files come and go in a state's folder.
            yield from (place / name for name in _STATE_FILES)
        elif place.is_dir():
            yield from (place, place / manifest.NAME)
            yield from (place / OWN_FOLDER / name for name in _STATE_FILES)
        else:
            yield place


def _stamps_of(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
