"""Makes a site of a source that holds no responses: `text`'s folder, a corpus or a plain folder."""

import os
import posixpath
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote, unquote

from markupsafe import Markup

from sitecomb.common import media, urls
from sitecomb.common.model import Capture, Head, Problem
from sitecomb.common.units import parse_moment
from sitecomb.replay import rendering
from sitecomb.saved import corpus
from sitecomb.saved.base import Description, Response, Saved, StoredBody
from sitecomb.saved.folders import PlainFolder
from sitecomb.saved.kinds import FileKind, kind_of
from sitecomb.saved.mirror.reader import MirrorReader
from sitecomb.saved.source import Source
from sitecomb.saved.walk import Walk

# The origin of what has only a path on this machine. No such host can exist.
LOCAL = "http://folder.invalid"
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
_PAGE_MARK = re.compile(r"<p>&lt;!-- page (\d+) --&gt;</p>")
_LARGEST_RENDERED = 5_000_000


class StandIns:
    """Gives such a source's documents as answers, with Markdown as pages."""

    def __init__(self, source: Source, note: Callable[[str], None]) -> None:
        self._texts = [mirror for mirror in source.mirrors if mirror.is_text]
        beside = (each for path in source.paths for each in _files_at(path) if not self._texts)
        corpora = [path for path in beside if kind_of(str(path)) is FileKind.CORPUS]
        self._records = [each for path in corpora for each in _records_in(path, note)]
        self._root = source.paths[0]
        is_plain = self._root.is_dir() and isinstance(source.collection(), PlainFolder)
        self.plain = PlainFolder(self._root, with_hidden=False) if is_plain else None

    def latest(self, moment: float) -> list[Saved]:
        """Return those that it had at that moment."""
        return [
            *(
                _Rendered(each, _as_url(each.url), partial(linked_url, mirror, each.file.path))
                for mirror in self._texts
                for each in mirror.latest(moment)
            ),
            *(each for each in reversed(self._records) if (each.saved_at or 0) <= moment),
            *self._plain_files(moment),
        ]

    def url_of(self, name: str) -> str:
        """Return the URL of a document, given its name in search results."""
        if self.plain:
            path = self._mirrored.get(name, name) if urls.is_web(name) else name.replace("%3F", "?")
            name = path.removeprefix(os.path.join(self._root, ""))
        return _as_url(name)

    @cached_property
    def _mirrored(self) -> dict[str, str]:
        """This gives the paths of a plain folder's files that a mirror in or above it has."""
        return {file.url: file.path for file in Walk([]).over([self._root]) if file.saved}

    def _plain_files(self, moment: float) -> list[Saved]:
        files = list(self.plain.latest(moment)) if self.plain else []
        # Any folder has some text files. Without more than those, it was not meant to be read.
        kinds = {media.by_name(each.on_disk.name) for each in files}
        if not any(k.family in ("page", "document") and k.mime != "text/plain" for k in kinds):
            return []
        return [
            (_Rendered if each.mime == "text/markdown" else _Renamed)(each, _as_url(each.path))
            for each in files
        ]


def _as_url(name: str) -> str:
    """Return the URL of what is named by a URL or by a path."""
    if urls.is_web(name):
        return name
    path = quote(name.replace(os.sep, "/").lstrip("/"), errors="replace")
    return urls.resolve(LOCAL, f"/{path}") or f"{LOCAL}/"


def linked_url(mirror: MirrorReader, path: str, reference: str) -> str:
    """Undo the link from one of `text`'s files to another."""
    target, mark, anchor = reference.partition("#")
    file = mirror.file_at(posixpath.normpath(posixpath.join(path, "..", unquote(target))))
    return _as_url(file.url) + mark + anchor if file else reference


class _Renamed(Saved):
    """Gives a file another URL."""

    def __init__(self, file: Saved, url: str) -> None:
        self._file, self.url, self.mime = file, url, file.mime or "application/octet-stream"
        self.saved_at, self.stored_size = file.saved_at, file.stored_size

    def describe(self) -> Description:
        return self._file.describe()

    def open(self, posted: bytes | None) -> Response | None:
        return self._file.open(posted)


class _Rendered(_Renamed):
    """Shows a file of Markdown as a page. `locate` gives the target of each of its links."""

    def __init__(self, file: Saved, url: str, locate: Callable[[str], str] = str) -> None:
        super().__init__(file, url)
        self.mime, self._locate = "text/html", locate

    def open(self, posted: bytes | None) -> Response | None:
        response = super().open(posted)
        return response and _as_a_page(self.url, response.body, self._locate)


class _Record(Saved):
    """Stands for a record of a corpus, whose Markdown it holds packed."""

    mime = "text/html"

    def __init__(self, url: str, markdown: bytes, date: str) -> None:
        self.url, self.stored_size, self._packed = url, len(markdown), zlib.compress(markdown, 1)
        with suppress(ValueError):
            self.saved_at = parse_moment(date, 0)

    def open(self, posted: bytes | None) -> Response | None:
        markdown = StoredBody.of(zlib.decompress(self._packed))
        return _as_a_page(self.url, markdown) if posted is None else None


class _AllMarkdown:
    """Wishes for every record of a corpus, with its links."""

    wants_links = True

    def refuses(self, url: str, head: Head, start: bytes, size: int) -> Problem | None:
        return None

    def too_big(self, size: int) -> Problem | None:
        return None


def _files_at(path: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path.iterdir())
    return [path]


def _records_in(path: Path, note: Callable[[str], None]) -> Iterator[_Record]:
    for item in filter(None, corpus.read(str(path), _AllMarkdown())):
        if isinstance(content := item.content, Capture):
            assert isinstance(content.body, bytes)
            yield _Record(_as_url(item.url), content.body, content.date or "")
        else:
            note(f"cannot read {item.url}: {content.detail}")


def _as_a_page(url: str, markdown: StoredBody, locate: Callable[[str], str] = str) -> Response:
    from markdown_it import MarkdownIt

    if markdown.size > _LARGEST_RENDERED:
        return Response(200, {"content-type": "text/plain; charset=utf-8"}, markdown)
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    blocks = parser.parse(_FRONT_MATTER.sub("", markdown.read().decode("utf-8-sig", "replace")))
    for token in (each for block in blocks for each in block.children or ()):
        if token.type == "link_open":
            token.attrs["href"] = locate(str(token.attrs["href"]))
    html = parser.renderer.render(blocks, parser.options, {})
    html = _PAGE_MARK.sub(r'<p class="kicker" id="page=\1">Page \1</p>', html)
    return rendering.page("markdown", url=url.removeprefix(LOCAL), content=Markup(html))
