"""Keeps track of which listings a pass can trust, and of the spot checks that test them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from time import monotonic
from zlib import crc32

from sitecomb import links
from sitecomb.common import urls
from sitecomb.common.model import Document, Head, Hop, Task, Verdict
from sitecomb.engine.observer import Observer
from sitecomb.engine.policy.plan import Plan
from sitecomb.outputs.mirror.sync.entries import ListedEntry, is_made_on_request, shows_a_change
from sitecomb.store import notes
from sitecomb.store.state import State

_READ_AT = "read at "  # starts `listed` for a listing that was made on request
# A pass that is resumed the next night must not go by what it read the night before.
_TRUSTED_FOR = 12 * 3_600
_FILES_A_SPOT_CHECK = 200
_LISTINGS_HELD = 4


@dataclass(slots=True)
class _Listing:
    """Holds the lines of a listing's files by their URLs."""

    lines: dict[str, str]
    spot_checks: set[str] | None = None


class Listings:
    """Says which files need no request, and learns from those that are requested."""

    def __init__(self, plan: Plan, state: State, observer: Observer) -> None:
        self._plan, self._state, self._observer = plan, state, observer
        # A listing's files are queued together, so few listings are needed at a time.
        self._listing: Callable[[int], _Listing] = lru_cache(_LISTINGS_HELD)(self._read)
        self._is_stale: dict[str, bool] = {}
        self._look_again_at = 0.0

    def entry(self, task: Task) -> ListedEntry | None:
        """Return the task's entry, if a listing that was made on request has just named it."""
        if task.parent is None or task.facts.size is None or urls.index_pair(task.url):
            return None
        line = self._listing(task.parent).lines.get(task.url)
        return _entry(line) if line else None

    def is_trusted(self, task: Task) -> bool:
        """Whether no listing on the task's origin has proved stale in this pass."""
        # Another worker may have held the host since this one last looked.
        if self._state.is_shared and monotonic() > self._look_again_at:
            self._is_stale, self._look_again_at = {}, monotonic() + 1
        if (origin := urls.origin(task.url)) not in self._is_stale:
            self._is_stale[origin] = origin in self._state.get(notes.STALE_LISTINGS)
        return not self._is_stale[origin]

    def is_spot_check(self, task: Task) -> bool:
        """Whether this pass asks about the file although its entry is confirmed."""
        assert task.parent is not None
        listing = self._listing(task.parent)
        if listing.spot_checks is None:
            listing.spot_checks = self._choose_spot_checks(listing.lines)
        return task.url in listing.spot_checks

    def learn(self, task: Task, head: Head, known: Document | None, size: int | None) -> str | None:
        """Return what `listed` is to hold after an answer. `known` gave the request validators."""
        if (entry := self.entry(task)) is None:
            return f"{_READ_AT}{self._state.db.now():.0f}" if is_made_on_request(head) else None
        listed = entry.judge(head, size)
        was_confirmed = known and known.listed == entry.text
        if known and (
            known.listed == entry.contradicted or (was_confirmed and shows_a_change(head, known))
        ):
            listed = entry.contradicted
        if listed == entry.contradicted and self.is_trusted(task):
            self._distrust(task.url)
        return listed

    def _distrust(self, url: str) -> None:
        """Note that the origin's listings are stale. What they vouched for is asked later."""
        origin = urls.origin(url)
        self._is_stale[origin] = True
        with self._state.transaction():
            self._state.set(
                notes.STALE_LISTINGS, [*(self._state.get(notes.STALE_LISTINGS)), origin]
            )
        self._observer.note(
            f"{url} has changed and its listing does not show it: asking about every file there"
        )

    def _read(self, record_id: int) -> _Listing:
        document = self._state.document(self._state.frontier.get(record_id).url)
        if not (document and document.is_listing and document.links and document.listed):
            return _Listing({})
        read_at = document.listed.removeprefix(_READ_AT)
        if not read_at.isdecimal() or self._state.db.now() - int(read_at) > _TRUSTED_FOR:
            return _Listing({})
        files = (line for line in links.unpack(document.links) if line[0] == Hop.FILE)
        return _Listing({self._plan.identity(line[1:].partition("\t")[0]): line for line in files})

    def _choose_spot_checks(self, lines: dict[str, str]) -> set[str]:
        """Choose the next few files in an order that new files do not shift, so each has a turn."""
        count = -(-len(lines) // _FILES_A_SPOT_CHECK)
        order = sorted(lines, key=lambda url: crc32(url.encode()))
        start = self._state.get(notes.PASS) * count % len(order)
        turns = order[start:] + order[:start]
        return set(islice((url for url in turns if self._is_confirmed(url, lines[url])), count))

    def _is_confirmed(self, url: str, line: str) -> bool:
        document, record = self._state.document(url), self._state.frontier.find(url)
        is_wanted = record and record.verdict is not Verdict.SKIPPED
        return bool(is_wanted and document and document.listed == _entry(line).text)


def _entry(line: str) -> ListedEntry:
    link = links.Link.from_line(line)
    return ListedEntry(link.facts, link.etag)
