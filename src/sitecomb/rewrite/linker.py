"""Decides what each reference of a saved file becomes."""

from collections.abc import Callable
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.links.references import resolve_all

_BLANK = "".join(map(chr, range(0x21)))


class MirrorLookup(NamedTuple):
    """Answers questions about the saved files, each by a URL. None means that there is none."""

    file: Callable[[str], str | None]  # the relative reference to its file
    folder: Callable[[str], str | None]  # and to the folder of the files below it
    svg: Callable[[str], bytes | None]  # the content of its SVG file


class Relinked(NamedTuple):
    """Says what becomes of a reference."""

    reference: str | None  # None if it is right as it is
    was_own: bool = False  # it is saved, or on the page's origin, where no CORS was needed
    is_saved: bool = False


class Linker:
    """Turns a file's references into relative paths, or else into absolute URLs."""

    def __init__(self, url: str, encoding: str, mirror: MirrorLookup) -> None:
        self._url = self.base = url
        self._encoding = encoding
        self.mirror = mirror

    def set_base(self, reference: str) -> None:
        """Apply a `<base href>`."""
        self.base = urls.resolve(self._url, reference) or self._url

    def resolve(self, reference: str) -> str | None:
        """Return the URL that it names, without its fragment."""
        address = reference.strip(_BLANK).partition("#")[0]
        found = resolve_all([address], self.base, self._encoding) if address else [self.base]
        return found[0] if found else None

    def __call__(self, reference: str, *, needs_server: bool = False) -> Relinked:
        address, mark, fragment = reference.strip(_BLANK).partition("#")
        if not (address or self.base != self._url) or not (url := self.resolve(address)):
            return Relinked(None)
        if local := None if needs_server else self.mirror.file(urls.without_session(url)):
            is_right = address.removeprefix("./") == local
            return Relinked(None if is_right else local + mark + fragment, True, True)
        is_right = address.lower().startswith(("http://", "https://"))
        was_own = urls.origin(url) == urls.origin(self._url)
        return Relinked(None if is_right else url + mark + fragment, was_own)
