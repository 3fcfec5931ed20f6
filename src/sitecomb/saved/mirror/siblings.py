"""Finds the URLs that converted links stand for by the manifest alone, where no patch is kept."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from urllib.parse import urljoin

from sitecomb.common import urls
from sitecomb.common.model import SavedFile
from sitecomb.store.files import names

# Stands for the output folder while references between its files are resolved.
_ROOT = "http://mirror.invalid/"
# Markup may write these as character references.
_MAY_BE_ESCAPED = re.compile(r"(?<=.)[=+].*")


class Siblings:
    """Holds the files of a mirror by their paths, to which converted links lead."""

    def __init__(self, files: Mapping[str, SavedFile]) -> None:
        self.files = files

    def target_of(self, file: SavedFile, reference: str) -> SavedFile | None:
        """Return the file that a relative reference in another leads to."""
        return self._at(urljoin(_ROOT + names.reference("", file.path), reference))

    def with_urls(self, file: SavedFile, body: bytes, charset: str | None) -> bytes:
        """Turn a file's converted links back into URLs.

        It counts as converted if each of its relative references names a file of the mirror.
        """
        if not self._may_have_moved(file, body):
            return body
        from sitecomb import rewrite

        has_moved = False

        def locate(url: str) -> str | None:
            nonlocal has_moved
            if (target := self._at(url)) is None:
                return None
            if not has_moved:
                meant = urls.resolve(file.url, names.reference(file.path, target.path))
                has_moved = meant not in (target.url, *(urls.index_pair(target.url) or ()))
            return target.url

        origin = _ROOT + names.reference("", file.path), charset
        parts = body, file.path, file.type, origin, locate, lambda: False
        result = rewrite.rewrite(*parts, folder=self._folder_at)
        return result[0] if result and has_moved and _ROOT.encode() not in result[0] else body

    def _may_have_moved(self, file: SavedFile, body: bytes) -> bool:
        """Whether a converted link in it could differ from the site's. It spares most files a scan.

        Files that lie as their URLs do link to each other alike on disk and on the site.
        """
        folder = _roots(urls.folder(file.url), file.path[: file.path.rfind("/") + 1])
        is_wide = b"\0" in body[:100]
        return folder != self._usual_roots or is_wide or bool(self._find_moved_names(body))

    @cached_property
    def _usual_roots(self) -> tuple[str, str]:
        counts = Counter(map(_roots_of, self.files.values()))
        return max(counts, key=counts.__getitem__, default=("", ""))

    @cached_property
    def _find_moved_names(self) -> Callable[[bytes], object]:
        from ahocorasick_rs import BytesAhoCorasick

        moved = (each for each in self.files.values() if _roots_of(each) != self._usual_roots)
        spelled = (names.reference("", each.path).rpartition("/")[2] for each in moved)
        patterns = {_MAY_BE_ESCAPED.sub("", name).encode() for name in spelled}
        return BytesAhoCorasick(list(patterns)).find_matches_as_indexes

    def _at(self, url: str) -> SavedFile | None:
        return self.files.get(names.unquoted(url.removeprefix(_ROOT)))

    def _folder_at(self, url: str) -> str | None:
        path = names.unquoted(url.removeprefix(_ROOT))
        below = next((each for each in self.files.values() if each.path.startswith(path)), None)
        if below is None or not url.startswith(_ROOT):
            return None
        return urls.resolve(below.url, "./" + "../" * below.path.count("/", len(path)))


def _roots_of(file: SavedFile) -> tuple[str, str]:
    return _roots(file.url + "index.html" * file.url.endswith("/"), file.path)


def _roots(url: str, path: str) -> tuple[str, str]:
    """Return what is left of a URL and a path without the last steps that they share."""
    of_url, of_path = url.split("/"), names.reference("", path).split("/")
    # The first three are the origin.
    while len(of_url) > 3 and of_path and of_url[-1] == of_path[-1]:
        del of_url[-1], of_path[-1]
    return "/".join(of_url), "/".join(of_path)
