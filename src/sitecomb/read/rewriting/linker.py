"""What a reference must become, whatever syntax it stands in."""

from collections.abc import Callable
from typing import NamedTuple

from sitecomb import urls
from sitecomb.read.references import resolve_all

_BLANK = "".join(map(chr, range(0x21)))


class Relinked(NamedTuple):
    reference: str | None  # None if it is right as it is
    was_own: bool = False  # it is saved, or on the page's origin, where no CORS was needed


class Linker:
    """`locate` gives the relative reference to a URL's saved file, if it has one."""

    def __init__(self, url: str, encoding: str, locate: Callable[[str], str | None]) -> None:
        self._url = self._base = url
        self._encoding = encoding
        self._locate = locate

    def set_base(self, reference: str) -> None:
        self._base = urls.resolve(self._url, reference) or self._url

    def __call__(self, reference: str, *, needs_server: bool = False) -> Relinked:
        address, mark, fragment = reference.strip(_BLANK).partition("#")
        if not address and self._base == self._url:
            return Relinked(None)
        found = resolve_all([address], self._base, self._encoding) if address else [self._base]
        if not found:
            return Relinked(None)
        url = found[0]
        if local := None if needs_server else self._locate(urls.identity(url)):
            is_right = address.removeprefix("./") == local
            return Relinked(None if is_right else local + mark + fragment, True)
        is_right = address.lower().startswith(("http://", "https://"))
        was_own = urls.origin(url) == urls.origin(self._url)
        return Relinked(None if is_right else url + mark + fragment, was_own)
