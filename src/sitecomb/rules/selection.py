"""The user's filters: which URLs may be requested, which become results, and which go first."""

import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb.common import media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Facts, Reason
from sitecomb.common.units import parse_moment
from sitecomb.config.job import Filters, Job
from sitecomb.rules.logout import logs_out

WIDEST_ZONE = 14 * 3_600  # seconds from UTC


class Patterns:
    """Regular expressions searched for in a URL as sent and as decoded."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._compiled = [re.compile(pattern) for pattern in patterns]

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def match(self, url: str) -> bool:
        return any(p.search(url) or p.search(unquote(url)) for p in self._compiled)


class Filter:
    """Which URLs become results."""

    def __init__(self, filters: Filters) -> None:
        self._accept, self._reject = Patterns(filters.accept), Patterns(filters.reject)
        self._types = {media.usual_extension(word) for word in filters.type}
        self._rejected_types = {media.usual_extension(word) for word in filters.reject_type}
        self._judges_types = bool(self._types or self._rejected_types)

    def __bool__(self) -> bool:
        return bool(self._judges_types or self._accept or self._reject)

    @property
    def names_styled_files(self) -> bool:
        """Whether --type asks for images or fonts, which a stylesheet alone may name."""
        families = {media.by_name(f"a.{word}").family for word in self._types}
        return bool((families | self._types) & {"image", "images", "font", "fonts"})

    def refuses(self, url: str, kind: FileType | None) -> Reason | None:
        """With no `kind`, only the patterns are asked."""
        if self._reject and self._reject.match(url):
            return Reason.REJECT
        if self._accept and not self._accept.match(url):
            return Reason.ACCEPT
        if kind is not None and self._judges_types:
            words = _words_for(kind)
            named = media.by_name(urls.name(url))
            if named.mime is None and kind.family != "page":
                # `--type dat` means those files, whatever they turn out to hold.
                words.add(named.extension)
            if words & self._rejected_types:
                return Reason.REJECT_TYPE
            if self._types and not words & self._types:
                return Reason.TYPE
        return None


class Period(NamedTuple):
    """The time that a date stands for, as listings leave out the seconds or the time of day."""

    start: float
    length: int
    is_local: bool  # in the server's time zone, which it does not state


def listed_period(facts: Facts) -> Period | None:
    if facts.modified is None:
        return None
    moment = datetime.fromisoformat(facts.modified)
    length = 1 if moment.second else 60 if moment.hour or moment.minute else 86_400
    return Period(moment.replace(tzinfo=UTC).timestamp(), length, moment.tzinfo is None)


class Bounds:
    """Which sizes and dates a result may have. One that may be within the bounds is kept."""

    def __init__(self, job: Job) -> None:
        now = time.time()
        self._from = parse_moment(job.newer_than, now) if job.newer_than else -inf
        self._until = parse_moment(job.older_than, now) if job.older_than else inf
        self._has_dates, self._least = bool(job.newer_than or job.older_than), job.min_bytes or 0

    def __bool__(self) -> bool:
        return bool(self._has_dates or self._least)

    def refuses(self, facts: Facts) -> Reason | None:
        if _sizes(facts)[1] < self._least:
            return Reason.MIN_BYTES
        earliest, latest = self._times(facts)
        if latest < self._from:
            return Reason.NEWER_THAN
        return Reason.OLDER_THAN if earliest >= self._until else None

    def can_decide(self, facts: Facts) -> bool:
        """Whether these facts say on which side of the bounds the file is."""
        earliest, latest = self._times(facts)
        is_within = self._from <= earliest and (latest < self._until or self._until == inf)
        return (is_within and _sizes(facts)[0] >= self._least) or bool(self.refuses(facts))

    def _times(self, facts: Facts) -> tuple[float, float]:
        if not (self._has_dates and (period := listed_period(facts))):
            return -inf, inf
        if not period.is_local:
            return period.start, period.start
        return period.start - WIDEST_ZONE, period.start + period.length + WIDEST_ZONE


def _sizes(facts: Facts) -> tuple[float, float]:
    """Return the least and the most bytes that a size may stand for."""
    if facts.size is None:
        return 0, inf
    unit = 0 if facts.size_exact else 1024 ** max(1, (facts.size.bit_length() - 1) // 10)
    return max(0, facts.size - unit), facts.size + unit


class Selection:
    """Which URLs may be requested, and in what order."""

    def __init__(self, job: Job) -> None:
        self._follow, self._skip = Patterns(job.follow), Patterns(job.skip)
        self._priority = [media.usual_extension(word) for word in job.priority]
        self._logins = job.logins or None
        self._with_secrets = job.logins if job.logins or job.logins.secrets else None

    def refuses_request(self, url: str) -> Reason | None:
        if self._skip and self._skip.match(url):
            return Reason.SKIP
        if self._with_secrets is not None and self._with_secrets.gives_secret_away(url):
            return Reason.LEAK
        if self._logins is not None and logs_out(url) and self._logins.can_act_at(url):
            return Reason.LOGOUT
        if self._follow and not self._follow.match(url):
            return Reason.FOLLOW
        return None

    def rank(self, url: str) -> int:
        """Lower goes first."""
        if not self._priority:
            return 0
        name = urls.name(url)
        words = _words_for(media.by_name(name))
        ranks = (rank for rank, word in enumerate(self._priority) if word in words)
        # Pages come before the other files, as they may lead to more of what is wanted first.
        return next(ranks, len(self._priority) + media.may_name_file(name))


def _words_for(kind: FileType) -> set[str]:
    words = {kind.extension, kind.extension.rpartition(".")[2]}
    if kind.family == "page":
        return words | {"html"}
    return words | {kind.family, kind.family + "s"}
