"""Reading a sitemap as a stream: a list of URLs or an index in XML, plain text, RSS or Atom."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from sitecomb.common import urls
from sitecomb.common.units import show_size
from sitecomb.common.xml_parser import DeclarationError, new_parser
from sitecomb.net.coding import CodingError

# The protocol's own limits, on one file once it is unpacked.
MOST_ENTRIES = 50_000
MOST_BYTES = 52_428_800
_DEEPEST = 100

_INDEX = "sitemapindex"
_ATOM = "feed"
# For each root, the way from it to an element that holds a URL.
_PLACES = {
    "urlset": ["url", "loc"],
    _INDEX: ["sitemap", "loc"],
    "rss": ["channel", "item", "link"],
    "RDF": ["item", "link"],
    _ATOM: ["entry", "link"],
}
_WHOLE_URL = re.compile(r"https?://", re.IGNORECASE)
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(slots=True)
class Sitemap:
    entries: list[str] = field(default_factory=list)
    is_index: bool = False  # its entries are sitemaps
    is_recognised: bool = False
    flaw: str | None = None  # why it was not read to its end; the entries before that stand
    _size: int = field(default=0, init=False, compare=False)

    def add(self, base: str, reference: str) -> None:
        if reference and (url := urls.resolve(base, reference)):
            if len(self.entries) == MOST_ENTRIES:
                raise _FlawError(f"it is over the limit of {MOST_ENTRIES:,} entries")
            # Each relative entry repeats its base, which may be most of the file.
            self._size += len(url)
            if self._size > MOST_BYTES:
                raise _FlawError(f"its URLs are over the limit of {show_size(MOST_BYTES)}")
            self.entries.append(url)


class _FlawError(Exception):
    pass


def read_sitemap(pieces: Iterable[bytes], url: str) -> Sitemap:
    sitemap, rest = Sitemap(), _within_limit(pieces)
    try:
        # XML allows nothing before its declaration, but many programs print a blank line there.
        starts = (piece.removeprefix(codecs.BOM_UTF8).lstrip() for piece in rest)
        start = next(filter(None, starts), b"")
        whole = itertools.chain([start], rest)
        if start.startswith((b"<", *_UTF_16)):
            _XmlReader(sitemap, url).read(whole)
        else:
            _read_lines(sitemap, url, whole)
    except (_FlawError, CodingError) as error:
        sitemap.flaw = str(error)
    return sitemap


def _within_limit(pieces: Iterable[bytes]) -> Iterator[bytes]:
    left = MOST_BYTES
    for piece in pieces:
        yield piece[:left]
        left -= len(piece)
        if left < 0:
            raise _FlawError(f"it is over the limit of {show_size(MOST_BYTES)}")


def _read_lines(sitemap: Sitemap, url: str, pieces: Iterable[bytes]) -> None:
    unended = b""
    for piece in itertools.chain(pieces, [b"\n"]):
        *lines, unended = (unended + piece.replace(b"\r", b"\n")).split(b"\n")
        for line in filter(None, lines):
            text = line.decode(errors="replace").strip()
            if _WHOLE_URL.match(text):
                sitemap.is_recognised = True
                sitemap.add(url, text)
            elif text and not (sitemap.is_recognised or text.startswith("#")):
                return


class _XmlReader:
    """Namespaces are not checked, as sites get them wrong. A prefix still marks an extension."""

    def __init__(self, sitemap: Sitemap, url: str) -> None:
        self._sitemap = sitemap
        self._root = self._prefix = ""
        self._open: list[str] = []
        self._bases = [url]
        self._wanted: list[str] = []
        self._text: list[str] | None = None

    def read(self, pieces: Iterable[bytes]) -> None:
        parser = new_parser(self._start, self._end, self._characters)
        try:
            for piece in pieces:
                parser.Parse(piece, False)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            # What a cache or a script prints after the end has cost nothing.
            if self._open or not self._root:
                raise _FlawError(f"its XML is broken: {error}") from None
        except DeclarationError:
            # Only a sitemap's flaws are reported, and this one comes before its root.
            self._sitemap.is_recognised = True
            raise _FlawError(
                "it declares an entity or a default, and neither is expanded"
            ) from None
        except (LookupError, ValueError):
            raise _FlawError("it is not in UTF-8") from None

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._root:
            self._recognise(name)
        if len(self._open) == _DEEPEST:
            raise _FlawError(f"its elements are nested over {_DEEPEST} deep")
        self._open.append(name.removeprefix(self._prefix))
        base = self._bases[-1]
        if "xml:base" in attributes:
            base = urls.resolve(base, attributes["xml:base"]) or base
        self._bases.append(base)
        if self._open != self._wanted:
            return
        if self._root != _ATOM:
            self._text = []
        elif attributes.get("rel", "alternate") == "alternate":
            self._sitemap.add(base, attributes.get("href", "").strip())

    def _recognise(self, name: str) -> None:
        self._root = name.rpartition(":")[2]
        if self._root not in _PLACES:
            raise _FlawError("it is not a sitemap")
        self._prefix = name.removesuffix(self._root)
        self._wanted = [self._root, *_PLACES[self._root]]
        self._sitemap.is_recognised, self._sitemap.is_index = True, self._root == _INDEX

    def _characters(self, text: str) -> None:
        if self._text is not None:
            self._text.append(text)

    def _end(self, _name: str) -> None:
        if self._text is not None and self._open == self._wanted:
            self._sitemap.add(self._bases[-1], "".join(self._text).strip())
            self._text = None
        self._open.pop()
        self._bases.pop()
