"""The user's filters: which URLs may be requested, which become results, and which go first."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from sitecomb import media, urls
from sitecomb.config.job import Filters, Job
from sitecomb.config.logins import logs_out
from sitecomb.media import FileType
from sitecomb.model import Reason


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


class Selection:
    """Which URLs may be requested, and in what order."""

    def __init__(self, job: Job) -> None:
        self._follow, self._skip = Patterns(job.follow), Patterns(job.skip)
        self._priority = [media.usual_extension(word) for word in job.priority]
        self._logins = job.logins or None

    def refuses_request(self, url: str) -> Reason | None:
        if self._skip and self._skip.match(url):
            return Reason.SKIP
        if self._logins is not None and logs_out(url) and self._logins.apply_to(url):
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
