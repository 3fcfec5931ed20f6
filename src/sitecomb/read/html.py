"""Finding what a page or stylesheet links to and embeds."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote

import turbohtml
from turbohtml import Document, Element, Text

from sitecomb import urls
from sitecomb.model import Hop

_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
_EMBEDDING_RELS = re.compile(r"stylesheet|icon|preload|manifest|startup-image|image_src")
_LINKING_RELS = frozenset(
    ("alternate", "next", "prev", "previous", "first", "last", "up", "start", "home", "top")
) | {"index", "contents", "toc", "chapter", "section", "subsection", "appendix", "glossary", "help"}
_NEVER_REQUESTED = frozenset(("action", "formaction", "ping", "codebase", "profile", "usemap"))
_LAZY = ":is(img,source,iframe,video,audio,script,embed):is([data-src],[data-srcset])"
_ASCII = "".join(map(chr, range(0x21, 0x7F)))


def parse(body: bytes, content_type: str) -> Document:
    """The parser weighs a byte-order mark, then the header's charset, then a meta tag."""
    if charset := _CHARSET.search(content_type):
        # The HTML standard has an unknown label ignored.
        with suppress(LookupError):
            return turbohtml.parse(body, encoding=charset[1], positions=False)
    return turbohtml.parse(body, positions=False)


def parse_stylesheet(body: bytes) -> Element:
    return Element("style", None, [Text(body.decode("utf-8-sig", "replace"))])


def base_of(document: Document, url: str) -> str:
    element = document.select_one("base[href]")
    return (element and urls.resolve(url, element.attr("href") or "")) or url


def link_lines(root: Document | Element, base: str) -> list[str]:
    """Each link once, in document order, as `read.links` writes them. Changes the tree."""
    for lazy in root.select(_LAZY):
        sources = {"src": lazy.attr("data-src"), "srcset": lazy.attr("data-srcset")}
        lazy.insert_after(Element("img", {k: v for k, v in sources.items() if v}))

    # Repeats are dropped as raw strings: resolving is the costly step.
    anchors = Hop.LINK.value
    references: dict[tuple[str, str], None] = {}
    for element, attribute, reference in root.links():
        if element.tag == "a" and attribute == "href":
            references[anchors, reference.partition("#")[0]] = None
        elif hop := _hop(element, attribute):
            references[hop.value, reference.partition("#")[0]] = None

    folder = urls.folder(base)
    encoding = root.encoding if isinstance(root, Document) else None
    lines: dict[str | None, None] = {}
    for mark, reference in references:
        reference = reference.strip()
        if not reference or reference.startswith("data:"):
            continue
        if encoding and not reference.isascii():
            reference = _with_query_in(encoding, reference)
        # All but a bare query resolves alike from every page of a folder.
        lines[_line(mark, base if reference[0] == "?" else folder, reference)] = None
    return [line for line in lines if line]


@lru_cache(maxsize=20_000)
def _line(mark: str, base: str, reference: str) -> str | None:
    url = urls.resolve(base, reference)
    return url and mark + url


def _hop(element: Element, attribute: str | None) -> Hop | None:
    tag = element.tag
    if tag == "base" or attribute in _NEVER_REQUESTED:
        return None
    if tag == "link":
        rel = (element.attr("rel") or "").lower()
        if _EMBEDDING_RELS.search(rel):
            return Hop.EMBED
        return Hop.LINK if _LINKING_RELS.intersection(rel.split()) else None
    if tag == "meta":
        return Hop.ONWARD
    if attribute in ("cite", "longdesc") or (tag in ("a", "area") and attribute != "style"):
        return Hop.LINK
    return Hop.EMBED


def _with_query_in(encoding: str, reference: str) -> str:
    """Browsers send a link's query in the encoding of its page, and its path in UTF-8."""
    address, mark, query = reference.partition("?")
    if query and not encoding.upper().startswith("UTF"):
        with suppress(LookupError, UnicodeError):
            return address + mark + quote(query, safe=_ASCII, encoding=encoding)
    return reference
