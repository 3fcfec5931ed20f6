"""Points the links of one page or stylesheet at the files of a mirror."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import lru_cache

from sitecomb import links, rewrite
from sitecomb.common import limits, media, urls
from sitecomb.common.model import SavedFile
from sitecomb.config.secrets import Secrets
from sitecomb.rewrite.edits import reworded
from sitecomb.store.files import names
from sitecomb.store.files.conversions import Conversion

_REMEMBERED = 20_000
# A target that is not just a URL's path starts with one of these.
_FOLDER, _CONTENT = "folder ", "content "


class LinkConverter(ABC):
    """Converts links. A subclass says which files there are, now or at an earlier date."""

    def __init__(
        self,
        layout: str,
        name_of: Callable[[str], str | None],
        secrets: Secrets,
        must_stop: Callable[[], bool],
    ) -> None:
        self._layout, self._name_of = layout, name_of
        self._secrets, self._must_stop = secrets, must_stop
        self.file_of = lru_cache(maxsize=_REMEMBERED)(self._find)
        self._svg_of = lru_cache(maxsize=8)(self._read_svg)

    @abstractmethod
    def saved(self, url: str) -> SavedFile | None:
        """Return the URL's file, if it is in the folder."""

    @abstractmethod
    def redirect(self, url: str) -> str | None:
        """Return where the URL redirects to."""

    @abstractmethod
    def first_below(self, folder: str) -> tuple[str, str] | None:
        """Return the URL and the path of the first file whose URL is below that folder's."""

    @abstractmethod
    def fetched(self, file: SavedFile) -> str:
        """Return the digest of a file as the server sent it."""

    @abstractmethod
    def body(self, file: SavedFile) -> bytes | None:
        """Return a file as the server sent it."""

    def convert(
        self, file: SavedFile, row: Conversion, body: bytes
    ) -> tuple[bytes, Conversion] | None:
        """Return a fetched body with its links converted, and its row. None if it had to stop."""
        found: dict[str, str | None] = {}

        def locate(url: str, kind: str = "") -> str | None:
            target = kind + self._secrets.hide_in_url(url, row.base)
            if target not in found:
                path = self._answer(target)
                found[target] = path and names.reference(file.path, path)
            return found[target]

        def folder(url: str) -> str | None:
            reference = locate(url, _FOLDER)
            return reference and (reference.removesuffix("-") or "./")

        def svg(url: str) -> bytes | None:
            is_saved = locate(url, _CONTENT)
            return self._svg_of(self._secrets.hide_in_url(url, row.base)) if is_saved else None

        parts = body, file.path, file.type, (row.base, row.charset), locate, self._must_stop
        result = rewrite.rewrite(*parts, folder=folder, svg=svg)
        if result is None:
            return None
        # The patch quotes the links as they were sent.
        undo = reworded(result[1], self._secrets.hide_reversibly) if self._secrets else result[1]
        return result[0], row._replace(
            written=hashlib.sha256(result[0]).hexdigest(),
            undo=undo,
            targets=links.pack(found),
            answers=self.answers(found),
        )

    def answers(self, targets: Iterable[str]) -> str:
        """Return a digest of where those targets are found."""
        digest = hashlib.sha256(b"%d" % links.VERSION)
        for target in targets:
            if self._must_stop():
                # No file has this answer, so the next run looks again.
                return ""
            digest.update(f"{self._answer(target) or ''}\n".encode())
        return digest.hexdigest()

    def _answer(self, target: str) -> str | None:
        """Return a file's path, its digest, or the path that a file `-` would have in a folder."""
        if target.startswith(_FOLDER):
            return self._folder_of(target.removeprefix(_FOLDER))
        file = self.file_of(target.removeprefix(_CONTENT))
        return file and (self.fetched(file) if target.startswith(_CONTENT) else file.path)

    def _folder_of(self, url: str) -> str | None:
        found = self.first_below(url) if self._layout == "tree" else None
        if found is None:
            return None
        steps = urls.path(found[0]).count("/") - urls.path(url).count("/") + 1
        return "/".join([*found[1].split("/")[:-steps], "-"])

    def _read_svg(self, url: str) -> bytes | None:
        file = self.file_of(url)
        if not (file and file.type == media.SVG and file.size <= limits.SPRITE_BYTES):
            return None
        return self.body(file)

    def _find(self, url: str) -> SavedFile | None:
        """Return the file at the end of the URL's redirects, or else the last one along them."""
        chain = list(dict.fromkeys([url, self._name_of(url) or url]))
        while len(chain) <= limits.REDIRECTS and (target := self.redirect(chain[-1])):
            chain.append(target)
        # `/a/` and `/a/index.html` stand in for each other.
        twins = (twin for step in reversed(chain) for twin in urls.index_pair(step) or ())
        return next(filter(None, map(self.saved, (*reversed(chain), *twins))), None)
