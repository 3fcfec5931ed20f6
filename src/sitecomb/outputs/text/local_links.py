"""Resolves the links of a file on this machine as URLs, and turns them into paths again."""

import os
import posixpath
from pathlib import Path
from urllib.parse import quote

from turbohtml import Document

from sitecomb.common import urls
from sitecomb.extract.markdown import relink

# The origin that a file is given for the while.
_LOCAL = "http://file.invalid"


def base_of(url: str, tree: Document | None = None) -> str:
    """Return the URL that the links of a page, a document or a local file start from."""
    if not urls.is_web(url):
        path = Path(os.path.abspath(url)).as_posix().lstrip("/")
        url = f"{_LOCAL}/{quote(path, errors='replace')}"
    stated = tree.select_one("base[href]") if tree else None
    return (stated and urls.resolve(url, stated.attr("href") or "")) or url


def is_local(url: str) -> bool:
    """Whether the URL stands for a file on this machine."""
    return url.startswith(_LOCAL + "/")


def with_paths(markdown: str, url: str) -> str:
    """Return the Markdown of a local file with its links to other files as paths again."""
    if urls.is_web(url):
        return markdown
    base = base_of(url)
    return relink(markdown, lambda target: _as_path(target, base))


def _as_path(target: str, base: str) -> str | None:
    if not is_local(target):
        return None
    path, folder = urls.path(target), urls.path(urls.folder(base))
    # A link that starts with a slash means the top of the site, wherever that is on the disk.
    is_from_the_top = posixpath.commonpath([path, folder]) == "/"
    return path if is_from_the_top else posixpath.relpath(path, folder).replace(":", "%3A")
