"""What a page or stylesheet links to and embeds, and whether it asks that they be followed."""

import re
from collections.abc import Sequence
from contextlib import suppress

import turbohtml
from turbohtml import Document, Element, Text

from sitecomb import media, urls
from sitecomb.model import Hop
from sitecomb.read.references import resolve_all

_EMBEDDING_RELS = re.compile(r"stylesheet|icon|preload|manifest|startup-image|image_src")
_LINKING_RELS = frozenset(
    ("alternate", "next", "prev", "previous", "first", "last", "up", "start", "home", "top")
) | {"index", "contents", "toc", "chapter", "section", "subsection", "appendix", "glossary", "help"}
_NEVER_REQUESTED = frozenset(("action", "formaction", "ping", "codebase", "profile", "usemap"))
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe|noscript|template)\b([^<>]*)/>")
_FRAMES = ("iframe", "frame", "object", "embed")
_LAZY_TAGS = ("img", "source", "iframe", "video", "audio", "script", "embed")
_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


class Page:
    """A parsed page. The elements that bear on its links are gathered in one walk of the tree."""

    def __init__(self, body: bytes, content_type: str, url: str) -> None:
        self.tree = parse(body, content_type)
        self.metas: list[Element] = []
        self._lazy: list[Element] = []
        base = None
        for element in self.tree.iter_elements(("base", "meta", *_LAZY_TAGS)):
            if element.tag == "meta":
                self.metas.append(element)
            elif element.tag == "base":
                base = element.attr("href") if base is None else base
            elif element.attr("data-src") or element.attr("data-srcset"):
                self._lazy.append(element)
        self.base = (base and urls.resolve(url, base)) or url

    def link_lines(self) -> list[str]:
        """Links, then embeds, each once and in document order, as `read.links` writes them."""
        return self._lines_in([self.tree])

    def link_lines_within(self, selector: str) -> list[str]:
        """Return those of the elements that match, and of what they hold."""
        return self._lines_in(self.tree.select(selector))

    def _lines_in(self, roots: Sequence[Document | Element]) -> list[str]:
        plain = []
        for lazy in self._lazy:
            # As a plain element beside it, so that the parser reads its srcset too.
            sources = {"src": lazy.attr("data-src"), "srcset": lazy.attr("data-srcset")}
            tag = lazy.tag if lazy.tag in _FRAMES else "img"
            plain.append(Element(tag, {k: v for k, v in sources.items() if v}))
            lazy.insert_after(plain[-1])
        lines = [line for root in roots for line in _lines(root, self.base, self.tree.encoding)]
        for element in plain:
            element.extract()
        return lines


def stylesheet_lines(body: bytes, url: str) -> list[str]:
    return _lines(Element("style", None, [Text(body.decode("utf-8-sig", "replace"))]), url, None)


def parse(body: bytes, content_type: str) -> Document:
    """The parser weighs a byte-order mark, then the header's charset, then a meta tag.

    What declares nothing and is not sound UTF-8 is in the encoding that the detector names.
    """
    if "xhtml" in content_type.lower():
        # By HTML's rules, `<script/>` would swallow the rest of the page.
        body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
    if charset := media.charset(content_type):
        # The HTML standard has an unknown label ignored.
        with suppress(LookupError):
            return turbohtml.parse(body, encoding=charset)
    tree = turbohtml.parse(body)
    if tree.encoding_confidence == "tentative" and tree.encoding == "windows-1252":
        from sitecomb.read.encoding import DEFAULT, guess

        if (label := guess(body)) != DEFAULT:
            return turbohtml.parse(body, encoding=label)
    return tree


def _lines(root: Document | Element, base: str, encoding: str | None) -> list[str]:
    # Repeats are dropped as raw strings: resolving is the costly step.
    anchors: dict[str, None] = {}
    references = {Hop.LINK: anchors, Hop.ONWARD: {}, Hop.EMBED: {}, Hop.FRAME: {}}
    for element, attribute, reference in root.links():
        if attribute == "href" and element.tag == "a":
            anchors[reference.partition("#")[0]] = None
        elif hop := _hop(element, attribute):
            references[hop][reference.partition("#")[0]] = None
            if element.tag in _FRAMES and attribute in ("src", "data"):
                references[Hop.FRAME][reference.partition("#")[0]] = None
    lines: list[str] = []
    for hop, found in references.items():
        if found:
            lines += resolve_all(found, base, encoding, hop.value)
    return lines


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


def says_nofollow(metas: list[Element], x_robots_tag: str, token: str) -> bool:
    token = token.lower()
    rules = x_robots_tag.split("\n")
    for meta in metas:
        if (meta.attr("name") or "").strip().lower() in ("robots", token):
            rules.append(meta.attr("content") or "")
    return any(_forbids(line.lower(), token) for line in rules if line)


def _forbids(line: str, token: str) -> bool:
    addressed = True
    for rule in line.split(","):
        name, colon, rest = (part.strip() for part in rule.partition(":"))
        if colon:
            # A name with a space in it is the tail of a date, not a crawler.
            if name in _RULES_WITH_VALUES or " " in name:
                continue
            addressed, rule = name == token, rest
        if addressed and ":" not in rule and {"nofollow", "none"} & set(rule.split()):
            return True
    return False
