"""Converts a page's links as they were at a date.

A page is converted anew whenever one of its targets comes or goes, and that is no new version.
"""

import bisect
from collections.abc import Callable, Mapping
from typing import Protocol

from sitecomb.common import urls
from sitecomb.common.model import SavedFile
from sitecomb.config.secrets import Secrets
from sitecomb.saved.mirror.link_converter import LinkConverter


class _Version(Protocol):
    file: SavedFile
    sha256: str | None

    def as_fetched(self) -> bytes | None: ...


class LinkConverterAt(LinkConverter):
    """Finds the targets of links among the files that a mirror had at one moment."""

    def __init__(
        self,
        layout: str,
        known: list[str],
        version_of: Callable[[str], _Version | None],
        redirects: Mapping[str, str],
    ) -> None:
        """`known` are the URLs that the mirror has ever had, in order."""
        super().__init__(layout, urls.without_tokens, Secrets((), ()), lambda: False)
        self._known, self._version_of, self._redirects = known, version_of, redirects

    def saved(self, url: str) -> SavedFile | None:
        version = self._version_of(url)
        return version.file if version and version.file.path else None

    def redirect(self, url: str) -> str | None:
        return self._redirects.get(url)

    def first_below(self, folder: str) -> tuple[str, str] | None:
        start, end = (bisect.bisect(self._known, url) for url in (folder, folder[:-1] + "0"))
        files = (self.saved(self._known[number]) for number in range(start, end))
        return next(((file.url, file.path) for file in files if file), None)

    def fetched(self, file: SavedFile) -> str:
        version = self._version_of(file.url)
        return (version and version.sha256) or ""

    def body(self, file: SavedFile) -> bytes | None:
        version = self._version_of(file.url)
        return version.as_fetched() if version else None
