"""Reads what a page or stylesheet links to and embeds."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from itertools import repeat

import turbohtml
from turbohtml import Document, Element, Text

from sitecomb.common import limits, media, urls
from sitecomb.common.model import Hop
from sitecomb.common.patterns import lazy_regex
from sitecomb.links import css, lazy, scripts, shell
from sitecomb.links.references import resolve_all
from sitecomb.links.script_needs import Needs, mapped
from sitecomb.links.search_forms import search_page

_EMBEDDING_RELS = lazy_regex(r"stylesheet|icon|preload|manifest|startup-image|image_src")
_LINKING_RELS = frozenset(
    ("alternate", "next", "prev", "previous", "first", "last", "up", "start", "home", "top")
) | {"index", "contents", "toc", "chapter", "section", "subsection", "appendix", "glossary", "help"}
_CHUNK = lazy_regex(r"\.(?:m?js|css|json)(?:\?|\Z)")  # of a route, where a page prefetches it
_NEVER_REQUESTED = frozenset(("action", "formaction", "ping", "codebase", "profile", "usemap"))
_SELF_CLOSED = lazy_regex(rb"<(script|style|title|textarea|iframe|noscript|template)\b([^<>]*)/>")
_FRAMES = ("iframe", "frame", "object", "embed")
_GATHERED = ("base", "meta", "link", "form", "style", *lazy.TAGS)
_UTF_8 = "text/html; charset=utf-8"


class Page:
    """A parsed page. The elements that bear on its links are gathered in one walk of the tree."""

    def __init__(self, body: bytes, content_type: str, url: str, *, nesting: int = 0) -> None:
        """`nesting` counts the `srcdoc` attributes that the markup lies within."""
        self.tree = parse(body, content_type)
        self.metas: dict[str, list[Element]] = {}  # by their names, in lower case
        self._body, self._nesting = body, nesting
        self._others: list[Element] = []
        self._loaded: list[str] = []  # the `src` of each script
        base = None
        for element in self.tree.iter_elements(_GATHERED):
            if (tag := element.tag) == "meta":
                name = (element.attr("name") or "").strip().lower()
                self.metas.setdefault(name, []).append(element)
            elif tag == "base":
                base = element.attr("href") if base is None else base
            elif tag == "link":
                if "search" in (element.attr("rel") or "").lower():
                    self._others.append(element)
            elif tag == "script" and (source := element.attr("src")):
                self._loaded.append(source)
            else:
                self._others.append(element)
        self.base = (base and urls.resolve(url, base)) or url

    def link_lines(self) -> list[str]:
        """Return its links, then its embeds, then guesses, each once and as a `Link.line`."""
        lines = _lines(self.tree, self.base, self.tree.encoding, self._extras.references)
        for page in self._extras.frames:
            lines = list(dict.fromkeys(lines + page.link_lines()))
        return lines

    @property
    def frames(self) -> list["Page"]:
        """These are the pages in its `srcdoc` attributes."""
        return self._extras.frames

    @property
    def data_blocks(self) -> dict[str, str]:
        """These are the texts of its script elements that hold data and not code, by their ids."""
        return self._extras.data_blocks

    def guess_lines(self, references: Iterable[str]) -> list[str]:
        """Resolve references against the page, and return them as the lines of guesses."""
        addresses = (each.partition("#")[0] for each in references)
        return resolve_all(addresses, self.base, self.tree.encoding, Hop.GUESS)

    def targets(self, selector: str) -> list[str]:
        """Return the URL in the `href` of each element that matches."""
        references = (element.attr("href") for element in self.tree.select(selector))
        return [url for each in references if each and (url := urls.resolve(self.base, each))]

    def link_lines_within(self, selector: str) -> list[str]:
        """Return the plain references of the elements that match, and of what they hold."""
        roots = self.tree.select(selector)
        return [line for root in roots for line in _lines(root, self.base, self.tree.encoding)]

    def count_references(self) -> int:
        """Count them without resolving any."""
        plain = {link.url.partition("#")[0] for link in self.tree.links()}
        plain.update(reference for _, reference in self._extras.references)
        return len(plain) + sum(page.count_references() for page in self._extras.frames)

    def script_needs(self, url: str, lines: list[str]) -> Needs:
        """Return what its scripts and import maps leave to be resolved. `lines` are its links."""
        found, base = self._extras.scripts, self.base
        data, pages = (each and resolve_all(each, base, None) for each in (found.data, found.pages))
        menus = []
        if self._loaded and shell.lacks_menu(self._body, url, lines):
            loaded = resolve_all((each.partition("#")[0] for each in self._loaded), base, None)
            menus = [each for each in loaded if urls.site(each) == urls.site(url)]
        return Needs(self._prefixes(found), found.bare, [], found.unknown, data, pages, menus)

    def _prefixes(self, found: scripts.ScriptReferences) -> list[tuple[str, str]]:
        """Return the folders of its import maps, each with the name or the URL that it replaces."""
        prefixes = []
        for name, address in found.prefixes:
            is_name = scripts.is_bare(scripts.ReferenceKind.PREFIX, name)
            prefix = name if is_name else urls.resolve(self.base, name)
            if prefix and (folder := urls.resolve(self.base, address)):
                prefixes.append((prefix, folder))
        return prefixes

    @cached_property
    def _extras(self) -> "_Extras":
        extras = _Extras()
        for element in self._others:
            extras.add(element)
            markup = element.attr("srcdoc") if element.tag == "iframe" else None
            if markup and self._nesting < limits.SRCDOC_NESTING:
                body, nesting = markup.encode(errors="replace"), self._nesting + 1
                extras.frames.append(Page(body, _UTF_8, self.base, nesting=nesting))
        is_wide = (self.tree.encoding or "").upper().startswith("UTF-16")
        if names := lazy.names_in(self.tree.encode() if is_wide else self._body):
            selector = ",".join(f"[{name}]" for name in names).replace(":", "\\:")
            selector = selector.replace("[style]", '[style*="image-set(" i]')
            for element in self.tree.select(selector):
                extras.add_attributes(element, names)
        found = extras.scripts
        if found.prefixes and (prefixes := self._prefixes(found)):
            certain = resolve_all(found.certain, self.base, None)
            for url in certain + resolve_all(found.guessed, self.base, None):
                found.guessed += mapped(url, prefixes)
            found.certain = [url for url in certain if not mapped(url, prefixes)]
        extras.references += zip(repeat(Hop.EMBED), found.certain)
        extras.references += zip(repeat(Hop.GUESS), found.guessed + found.workers)
        return extras


class _Extras:
    """Gathers the references that the parser's own list of links lacks."""

    def __init__(self) -> None:
        self.references: list[tuple[Hop, str]] = []
        self.frames: list[Page] = []
        self.scripts = scripts.ScriptReferences()
        self.data_blocks: dict[str, str] = {}

    def add(self, element: Element) -> None:
        """Take in one of the elements that a page gathers."""
        tag = element.tag
        if tag == "style":
            self.references += [(Hop.EMBED, url) for url in css.in_image_sets(element.text)]
        elif tag in ("form", "link"):
            if reference := search_page(element):
                self.references.append((Hop.SEARCH, reference))
        elif tag != "script" or not (text := element.text):
            self._add_lazy(element, element.attrs)
        else:
            kind = element.attr("type") or ""
            if scripts.runs(kind):
                self.scripts.add_script(text)
            elif kind.strip().lower() == "importmap":
                self.scripts.add_import_map(text)
            elif name := element.attr("id"):
                self.data_blocks.setdefault(name, text)

    def add_attributes(self, element: Element, names: set[str]) -> None:
        """Take in those attributes of any element, unless `add` has."""
        if "style" in names and (style := element.attr("style")):
            self.references += [(Hop.EMBED, url) for url in css.in_image_sets(style)]
        if element.tag not in lazy.TAGS:
            self._add_lazy(element, filter(names.__contains__, element.attrs))

    def _add_lazy(self, element: Element, names: Iterable[str]) -> None:
        tag = element.tag
        for name in names:
            if not (lazy.may_name_pictures(tag, name) and (value := element.attr(name))):
                continue
            for start, end in lazy.spans(tag, name, value):
                is_certain = lazy.is_certain(tag, name)
                self.references.append((Hop.EMBED if is_certain else Hop.GUESS, value[start:end]))
                if tag in _FRAMES and is_certain:
                    self.references.append((Hop.FRAME, value[start:end]))


def stylesheet_lines(body: bytes, url: str) -> list[str]:
    """Return what a stylesheet embeds, each as a `Link.line`."""
    text = body.decode("utf-8-sig", "replace")
    extras = [(Hop.EMBED, reference) for reference in css.in_image_sets(text)]
    return _lines(Element("style", None, [Text(text)]), url, None, extras)


def with_end_tags(body: bytes, content_type: str) -> bytes:
    """Spell out XHTML's `<script/>`, which by HTML's rules would swallow the rest of the page."""
    return _SELF_CLOSED.sub(rb"<\1\2></\1>", body) if "xhtml" in content_type.lower() else body


def parse(body: bytes, content_type: str) -> Document:
    """The parser weighs a byte-order mark, then the header's charset, then a meta tag.

    What declares nothing and is not sound UTF-8 is in the encoding that the detector names.
    """
    body = with_end_tags(body, content_type)
    if charset := media.charset(content_type):
        # The HTML standard has an unknown label ignored.
        with suppress(LookupError):
            return turbohtml.parse(body, encoding=charset)
    tree = turbohtml.parse(body)
    if tree.encoding_confidence == "tentative" and tree.encoding == "windows-1252":
        from sitecomb.common.encoding import DEFAULT, guess

        if (label := guess(body)) != DEFAULT:
            return turbohtml.parse(body, encoding=label)
    return tree


def _lines(
    root: Document | Element,
    base: str,
    encoding: str | None,
    extras: Iterable[tuple[Hop, str]] = (),
) -> list[str]:
    # Repeats are dropped as raw strings: resolving is the costly step.
    anchors: dict[str, None] = {}
    references = {Hop.LINK: anchors, Hop.ONWARD: {}, Hop.EMBED: {}, Hop.FRAME: {}}
    for element, attribute, reference in root.links():
        if attribute == "href" and element.tag == "a":
            anchors[reference.partition("#")[0] if "#" in reference else reference] = None
        elif hop := _hop(element, attribute):
            references.setdefault(hop, {})[reference.partition("#")[0]] = None
            if element.tag in _FRAMES and attribute in ("src", "data"):
                references[Hop.FRAME][reference.partition("#")[0]] = None
    for hop, reference in extras:
        references.setdefault(hop, {})[reference.partition("#")[0]] = None
    lines: list[str] = []
    for hop, found in references.items():
        if found:
            lines += resolve_all(found, base, encoding, hop, ftp=hop is Hop.LINK)
    return lines


def _hop(element: Element, attribute: str | None) -> Hop | None:
    tag = element.tag
    if tag == "base" or attribute in _NEVER_REQUESTED:
        return None
    if tag == "link":
        rel = (element.attr("rel") or "").lower()
        if _EMBEDDING_RELS.search(rel):
            return Hop.EMBED
        if "prefetch" in rel.split() and _CHUNK.search(element.attr("href") or ""):
            return Hop.GUESS
        return Hop.LINK if _LINKING_RELS.intersection(rel.split()) else None
    if tag == "meta":
        return Hop.ONWARD
    if attribute in ("cite", "longdesc") or (tag in ("a", "area") and attribute != "style"):
        return Hop.LINK
    return Hop.EMBED
