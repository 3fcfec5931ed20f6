"""How an output folder is laid out: what an output and its file store must agree on."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from sitecomb.common import media

BUILT_IN = ("tree", "type")
OWN_FOLDER = ".sitecomb"
DRAFT = ".sitecomb-part"  # ends the name of a result file that is still being written
PARTIAL = ".partial"  # ends the name of a result file that lacks some of an earlier one
_SIDECARS = "\tsidecars: "
# The types whose links can be converted.
CONVERTIBLE = (*media.PAGES, "text/css", media.SVG, *media.SCRIPTS, *media.PLAYLISTS)
# From disk, a browser knows these types by their names alone.
_ENDINGS = {
    "text/html": (".html", ".htm", ".shtml"),
    "application/xhtml+xml": (".xhtml", ".html", ".htm"),
    "text/css": (".css",),
    "image/svg+xml": (".svg", ".svgz"),
    # A server of the mirror names a module's type by its ending, and so does a player.
    **dict.fromkeys(media.SCRIPTS, (".js", ".mjs", ".cjs")),
    **dict.fromkeys(media.PLAYLISTS, (".m3u8", ".m3u")),
}


class Layout(NamedTuple):
    name: str  # a URL has one file in each: a built-in layout, or a template
    sidecar_path: str | None = None
    converts_links: bool | None = None  # None for files that never have their links converted
    keeps_versions: bool = False  # without them, what is replaced is only noted

    @property
    def of_sidecars(self) -> "Layout | None":
        """Sidecars are owned and published as files are, in a layout of their own."""
        if not self.sidecar_path:
            return None
        return Layout(self.name + _SIDECARS + self.sidecar_path, keeps_versions=self.keeps_versions)


def holds_sidecars(name: str) -> bool:
    return _SIDECARS in name


def missing_ending(name: str, mime: str | None) -> str:
    """What the name must gain for a browser to open the file from disk, if anything."""
    endings = _ENDINGS.get(mime or "")
    return endings[0] if endings and not name.lower().endswith(endings) else ""


def numbered(name: str, stem: str | None = None) -> Iterator[str]:
    """The name, then `name~1`, `name~2` and so on. `stem` is a shorter one to number."""
    yield name
    yield from (f"{stem or name}~{number}" for number in itertools.count(1))
