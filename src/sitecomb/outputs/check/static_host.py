"""Maps a build folder's files to URLs and back, as a static host would serve them.

It never looks at the disk. Names are compared as texts, so letter case counts on every system.
"""

import os
import re
from urllib.parse import quote, unquote_to_bytes

from sitecomb.common import urls

# It stands for the host of a folder that has no --base-url. No such name can exist.
NOWHERE = "https://folder.invalid"
_INDEXES = ("index.html", "index.htm")


class StaticHost:
    """Serves `folder` at `base`, which is a URL or a path, and ends in a slash."""

    def __init__(self, folder: str, base: str) -> None:
        self.folder, self.base = folder, base
        self._prefix = "" if folder == "." else folder.replace(os.sep, "/").rstrip("/") + "/"
        self.root = base if urls.is_web(base) else NOWHERE + (base or "/")
        self._site, self._top = urls.site(self.root), _plain(urls.path(self.root))

    def url_of(self, path: str) -> str:
        """Return the URL of a file, given its path within the folder."""
        return self.root + _quoted(os.fsencode(path.replace(os.sep, "/")))

    def path_of(self, url: str) -> str:
        """Return the path of the file that `url_of` gave this URL."""
        inside = os.fsdecode(unquote_to_bytes(url.removeprefix(self.root)))
        return self._prefix + inside

    def holds(self, url: str) -> bool:
        """Whether the folder is what answers for this URL."""
        if url.startswith(self.root):
            return True
        return self.is_on_site(url) and (_plain(urls.path(url)) + "/").startswith(self._top)

    def is_on_site(self, url: str) -> bool:
        """Whether the URL is on the folder's host, if not in the folder."""
        return urls.site(url) == self._site

    def files_for(self, url: str) -> list[str]:
        """Return the URLs of the files that could answer for one that it holds, the best first."""
        name = self.root + _plain(urls.path(url))[len(self._top) :]
        if name.endswith("/"):
            return [name + index for index in _INDEXES]
        return [name, f"{name}.html", *(f"{name}/{index}" for index in _INDEXES)]


def is_markdown(name: str) -> bool:
    """Whether a path, or a URL with no query, is that of a Markdown file."""
    return name.lower().endswith((".md", ".markdown"))


def shown(url: str) -> str:
    """Return a URL as a user knows it, which is without a host that was made up."""
    return url.removeprefix(NOWHERE) if url.startswith(NOWHERE + "/") else url


def _plain(path: str) -> str:
    return _quoted(unquote_to_bytes(re.sub("//+", "/", path)))


def _quoted(path: bytes) -> str:
    return quote(path, safe="/!$&'()*+,=:@")
