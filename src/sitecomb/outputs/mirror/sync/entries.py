"""Judges whether a file's entry in a listing can stand for a request. It is pure policy.

An entry can once an answer has confirmed it: the answer agreed with it, and came so late that no
further change could leave the entry looking the same.
"""

from bisect import bisect_left
from typing import NamedTuple

from sitecomb.common.model import Document, Facts, Head
from sitecomb.common.patterns import lazy_regex
from sitecomb.net import headers
from sitecomb.rules.selection import WIDEST_ZONE, listed_period

_ZONE_STEP = 900
# Caches each name their header in their own way, but report in much the same words as RFC 9211.
_HIT = lazy_regex(r"(?<![a-z])(?:hit|stale)(?![a-z])")
_NOT_FROM_CACHE = lazy_regex(r"(?<![a-z])(?:miss|(?:by)?pass|dynamic|uncacheable)(?![a-z])|^ ?0$")


class ListedEntry(NamedTuple):
    """Holds what a listing says of one file."""

    facts: Facts
    etag: str = ""

    @property
    def text(self) -> str:
        """This is the entry as a document's `listed` holds it, once it is confirmed."""
        return f"{self.facts.size} {self.facts.modified} {self.etag}"

    @property
    def contradicted(self) -> str:
        """This is what `listed` holds once the file has changed and the entry has not."""
        return "!" + self.text

    def zone(self, modified: float) -> int | None:
        """Return the listing's offset from UTC if the entry shows this time, or else None."""
        if not (period := listed_period(self.facts)):
            return None
        zones = range(-WIDEST_ZONE, WIDEST_ZONE + 1, _ZONE_STEP) if period.is_local else [0]
        # Only the first zone that puts the time after the period's start need be tried.
        first = bisect_left(zones, period.start - modified)
        is_within = first < len(zones) and modified + zones[first] - period.start < period.length
        return zones[first] if is_within else None

    def describes(self, head: Head, size: int | None) -> bool:
        """Whether an answer is the file that it shows. `size` is the file's, if known."""
        modified = headers.timestamp(head.get("last-modified"))
        has_its_size = not self.facts.size_exact or size == self.facts.size
        has_its_date = modified is not None and self.zone(modified) is not None
        return self._has_etag_of(head) or (has_its_size and has_its_date)

    def judge(self, head: Head, size: int | None) -> str | None:
        """Return what `listed` is to hold after this answer."""
        if self._has_etag_of(head):
            return self.text
        modified, period = headers.timestamp(head.get("last-modified")), listed_period(self.facts)
        if modified is None or period is None:
            return None
        if self.describes(head, size):
            is_settled = (headers.timestamp(head.get("date")) or 0) > modified + period.length
            return self.text if is_settled else None
        # Within a time zone's reach, the file may only have changed since the listing was read.
        return self.contradicted if modified > period.start + period.length + WIDEST_ZONE else None

    def _has_etag_of(self, head: Head) -> bool:
        return bool(self.etag) and self.etag == _plain(head.get("etag"))


def is_made_on_request(head: Head) -> bool:
    """Whether a page bears no mark of a stored file or of a cache, either of which can go stale."""
    fields = head.fields
    if "etag" in fields or "last-modified" in fields or head.get("age").strip("0"):
        return False
    return not any(_may_mean_cached(name, value) for name, value in fields.items())


def _may_mean_cached(name: str, value: str) -> bool:
    """Whether a header reports a hit, or is a cache's and does not say that each layer missed."""
    if "cache" in name and not name.endswith("cache-control"):
        layers = value.lower().split(",")
        return any(_HIT.search(layer) or not _NOT_FROM_CACHE.search(layer) for layer in layers)
    return name.startswith(("x-", "server-timing")) and bool(_HIT.search(value.lower()))


def shows_a_change(head: Head, known: Document) -> bool:
    """Whether the answer to a conditional request says that the file is no longer the known one."""
    if head.status != 200:
        return head.status in (404, 410)
    has_new_etag = known.etag and _plain(known.etag) != _plain(head.get("etag"))
    return bool(has_new_etag) or head.get("last-modified") != (known.last_modified or "")


def _plain(etag: str) -> str:
    return etag.removeprefix("W/").strip('"')
