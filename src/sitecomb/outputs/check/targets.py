"""Reads what a link check needs of a page, a stylesheet or a script: targets, lines and anchors.

The crawl's own links have no fragment and no line, and leave out what a browser never loads, such
as a canonical link. Those that are not found here too are added from there, so a check covers them.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.common.model import Hop
from sitecomb.links import scripts
from sitecomb.links.references import resolve_all
from sitecomb.outputs.check import scripted_anchors

if TYPE_CHECKING:
    from turbohtml import Document, Element

# A target is one of these marks, and then its URL with any fragment, or its text if it has no URL.
LINK, FILE, MALFORMED = "L", "E", "X"  # a file is embedded, and must not be a page
KINDS = dict.fromkeys((Hop.LINK, Hop.ONWARD, Hop.FRAME, Hop.FILE, Hop.FOLDER), LINK)
KINDS |= {Hop.EMBED: FILE, Hop.MENTION: LINK}

# The rows that a link check adds to the results. No output has such a name.
TARGET_ROWS = PAGE_ROW, STYLES_ROW, SCRIPT_ROW = "#targets", "#styles", "#imports"
ANCHORS_ROW, REDIRECT_ROW, RECALLED_ROW = "#anchors", "#redirect", "#recalled"
NOFOLLOW_ROW = "#nofollow"  # of a page in the scope that nofollow kept from being walked
NOT_READ = "it was not read"  # the detail of what answered, and has no anchors or targets stored
# A script turns these into `mailto:` links. Without it they answer 404.
HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"

_BLANK = "".join(map(chr, range(0x21)))
_CONTINUED_TAG = re.compile(rb"\n[^<>\n=]*+=\s?[\"'][^<>\n]*+")
_ATTRIBUTE = re.compile(rb"(?<![\w:-])([\w:-]++) ?= ?[\"']?([^\0- \"'&\x7f-\xff]*+)")
_MAPPED_URL = re.compile(r'"((?:\.{0,2}/|https?:)[^"]*+)"\s*+:\s*+"(?!sha\d)')
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):", re.IGNORECASE)
_GARBLED = re.compile(r"https?(?:;?//|://https?(?::/|//))", re.IGNORECASE)
_FILE_RELS = re.compile(r"stylesheet|icon|manifest|image_src|startup-image|modulepreload")
_LINK_RELS = {
    *("alternate", "next", "prev", "previous", "first", "last", "up", "index", "contents", "help"),
    *("start", "home", "top", "toc", "chapter", "section", "subsection", "appendix", "glossary"),
    *("canonical", "shortlink", "amphtml", "author", "license", "copyright", "me", "sitemap"),
    *("preload", "prefetch", "prerender", "privacy-policy", "terms-of-service"),
}
_PREVIEWS = dict.fromkeys(("og:url", "og:video", "og:video:url", "og:video:secure_url"), LINK)
_PREVIEWS |= dict.fromkeys(("twitter:url", "twitter:player"), LINK)
_PREVIEWS |= dict.fromkeys(("og:image", "og:image:url", "og:image:secure_url", "og:audio"), FILE)
_PREVIEWS |= dict.fromkeys(("twitter:image", "twitter:image:src"), FILE)
_MAY_BE_PAGES = ("a", "area", "meta", "iframe", "frame", "object", "embed")
_NOT_TARGETS = ("action", "formaction", "ping", "codebase", "profile", "usemap")
_REMEMBERED, _LONGEST_TEXT = 20_000, 300
_MOST_BYTES_SEARCHED, _LONGEST_SEARCH, _MOST_ATTRIBUTES = 200_000_000, 20_000, 100


class Targets:
    """Holds the targets of a page, a stylesheet or a script."""

    def __init__(self) -> None:
        self.lines: dict[str, list[int]] = {}  # by target; empty where they are unknown
        self.addresses: set[str] = set()  # the URLs without their fragments
        self.within = 0  # how many others lead to an anchor that the page itself has
        self.renamed: list[str] = []  # the URLs and folders that its import maps replace
        self.made: list[str] = []  # of a script: the anchors that it makes

    def pack(self) -> str:
        """Return the row, which `Stored` reads."""
        lines = json.dumps([*self.lines.values()], separators=(",", ":"), check_circular=False)
        return json.dumps(Stored([*self.lines], lines[2:-2], self.within, self.renamed, self.made))

    @classmethod
    def of(cls, places: Iterable[tuple[str, list[int]]]) -> "Targets":
        """Return these targets, each with its lines."""
        found = cls()
        found.lines = dict(places)
        found.addresses = {address_of(each) for each in found.lines if each[0] != MALFORMED}
        return found

    def add_unplaced(self, links: Iterable[str], source: bytes = b"") -> None:
        """Add those of the crawl's links that are missing, at the first line with their name."""
        known, searches = self.addresses, _MOST_BYTES_SEARCHED // (len(source) + 1)
        for link in [link for link in links if link[1:] not in known]:
            url = link[1:].partition("\t")[0]
            if url in known or link[0] not in KINDS or HIDDEN_EMAIL in url:
                continue
            known.add(url)
            searches -= 1
            spellings = (url, urls.path(url), url.rpartition("/")[2]) if searches > 0 else ()
            places = (_find_name(source, each.encode()) for each in spellings if len(each) > 1)
            place = next((place for place in places if place >= 0), None)
            lines = [] if place is None else [source.count(b"\n", 0, place) + 1]
            self.lines[KINDS[Hop(link[0])] + url] = lines


def _find_name(source: bytes, name: bytes) -> int:
    """Return where it is first written, other than as the end of a longer name."""
    place = source.find(name)
    while place > 0 and source[place - 1 : place].isalnum():
        place = source.find(name, place + len(name))
    return place


class Stored(NamedTuple):
    """Holds a row of targets. Their lines stay one text, as few of them are ever read."""

    targets: list[str]
    packed_lines: str
    within: int
    renamed: list[str]
    made: Sequence[str] = ()

    def lines_of(self, wanted: Container[str]) -> Iterator[tuple[str, list[int]]]:
        """Yield these targets with their lines."""
        for target, lines in zip(self.targets, self.packed_lines.split("],["), strict=False):
            if target in wanted:
                yield target, [int(line) for line in lines.split(",") if line]


def stored(row_named: Callable[[str], str | None]) -> Stored | None:
    """Return the targets among a URL's rows, if it was read for any."""
    row = next(filter(None, map(row_named, TARGET_ROWS)), None)
    return Stored(*json.loads(row)) if row else None


def address_of(target: str) -> str:
    """Return a target's URL without its fragment."""
    return target[1:].partition("#")[0]


class Anchors(NamedTuple):
    """Holds what a fragment may name in a page."""

    names: list[str]
    doubt: str  # why a name that is not among them may still work, if it may
    is_markup: bool  # False for a script or a picture that is only labelled as HTML
    has_scripts: bool = False  # and only then the rest
    scripts: Sequence[tuple[str, bool]] = ()  # each file's URL, and whether the page waits for it
    made: Sequence[str] = ()  # by its inline scripts, as `scripted_anchors.made_by` gives them
    headings: Sequence[str] = ()  # the outlines of those that have no id


class RedirectRow(NamedTuple):
    """Describes the first redirect that a URL answered with."""

    is_permanent: bool
    target: str
    has_fragment: bool  # which then takes the place of the link's


def anchors_in(tree: "Document") -> list[str]:
    """Return a page's anchors."""
    found = tree.select("[id], a[name]")
    names = [each.attr("id") for each in found]
    names += [each.attr("name") for each in found if each.tag == "a"]
    return list(dict.fromkeys(filter(None, names)))


def missing_anchor(fragment: str, names: set[str]) -> str | None:
    """Return the name that the fragment asks for, if a page with these anchors lacks it."""
    wanted = fragment.partition(":~:")[0]
    if wanted in names or (name := unquote(wanted)) in names:
        return None
    is_for_a_script = name.startswith(("/", "!")) or "=" in name
    return None if is_for_a_script or name.lower() in ("", "top") else name


def of_page(tree: "Document", base: str, source: bytes, own: Container[str] = ()) -> Targets:
    """Return the targets of a page with this source, less the links to its `own` anchors."""
    places = _Places(source)
    found = _references(tree, places)
    for meta in tree.iter_elements("meta"):
        kind = _PREVIEWS.get((meta.attr("property") or meta.attr("name") or "").strip().lower())
        if kind and (content := meta.attr("content")):
            found[kind][content].append(places.line_of(meta, "content"))
    within = [each for each in found[LINK] if each[:1] == "#" and each[1:] in own]
    for reference in within:
        del found[LINK][reference]
    targets = _resolved(found, base, tree.encoding)
    targets.within = len(within)
    return targets


def of_stylesheet(body: bytes, url: str) -> Targets:
    """Return a stylesheet's targets."""
    from turbohtml import Element, Text

    sheet = Element("style", None, [Text(body.decode("utf-8-sig", "replace"))])
    return _resolved(_references(sheet, _Places(b"")), url, None)


def of_script(body: bytes, url: str) -> Targets:
    """Return the modules without which a script cannot run."""
    source, place, line = body.decode("utf-8-sig", "replace"), 0, 1
    imports = defaultdict[str, list[int]](list)
    for kind, start, end in filter(None, scripts.literals(source)):
        text = scripts.unescape(source[start:end])
        if scripts.is_certain(kind, text) and not scripts.is_bare(kind, text):
            place, line = start, line + source.count("\n", place, start)
            imports[text].append(line)
    found = _resolved({FILE: imports}, url, None)
    found.made = scripted_anchors.made_by(source)
    return found


def renamed_in(tree: "Document", base: str) -> list[str]:
    """Return the URLs that a page's import maps replace, as with a fingerprinted copy."""
    maps = (each.text for each in tree.iter_elements("script") if each.attr("type") == "importmap")
    names = [name for text in maps for name in _MAPPED_URL.findall(scripts.unescape(text))]
    return resolve_all(names, base, None)


def is_renamed(url: str, renamed: set[str]) -> bool:
    """Whether the URL, or a folder above it, is among those that import maps replace."""
    folders = (url[: end + 1] for end, mark in enumerate(url) if mark == "/")
    return url in renamed or not renamed.isdisjoint(folders)


class _Places:
    """Finds the line of an attribute, which is a later one than its element's in a wrapped tag.

    The parser can tell too, but then takes twice as long.
    """

    def __init__(self, source: bytes) -> None:
        # By the line on which a tag starts: each attribute's line, name and start of its value.
        self.wrapped = defaultdict[int, list[tuple[int, bytes, bytes]]](list)
        place, line, tag_line = 0, 1, 0
        for match in _CONTINUED_TAG.finditer(source):
            if (tag := source.rfind(b"<", place, match.end())) >= 0:
                tag_line = line + source.count(b"\n", place, tag)
            line += source.count(b"\n", place, match.end())
            place = match.end()
            self.wrapped[tag_line] += [(line, m[1], m[2]) for m in _ATTRIBUTE.finditer(match[0])]

    def line_of(self, element: "Element", attribute: str | None) -> int:
        first = element.source_line or 1
        for line, name, start in self.wrapped.get(first, [])[:_MOST_ATTRIBUTES]:
            is_it = name.decode().lower() == attribute
            if is_it and (element.attr(name.decode().lower()) or "").startswith(start.decode()):
                return line
        return first


_References = dict[str, defaultdict[str, list[int]]]


def _references(root: "Document | Element", places: _Places) -> _References:
    """Return the lines of each reference as it is written, by kind."""
    found: _References = {LINK: defaultdict(list), FILE: defaultdict(list)}
    links, wrapped = found[LINK], places.wrapped
    holder, text, place, line = None, "", 0, 0
    for element, attribute, reference in root.links():
        if attribute == "href" and element.tag == "a":
            first = element.source_line or 1
            links[reference].append(places.line_of(element, "href") if first in wrapped else first)
        elif kind := _kind(element, attribute):
            # A stylesheet or a srcset has many references, on many lines.
            if holder != (element, attribute):
                holder, place, line = (element, attribute), 0, places.line_of(element, attribute)
                text = (element.attr(attribute) or "") if attribute else element.text
            if (start := _find(text, reference, place, is_css=attribute is None)) >= 0:
                line += text.count("\n", place, start)
                place = start + (text[start : start + 1] != "\n")
            else:
                # It is written with escapes. The rest of the text is not searched for many such.
                text = text if len(text) < _LONGEST_SEARCH else ""
            found[kind][reference].append(line)
    return found


def _find(text: str, reference: str, start: int, *, is_css: bool) -> int:
    """Return where the reference is next written. In CSS, a comment may name it sooner."""
    place = first = text.find(reference, start)
    while is_css and place > 0 and text[place - 1] not in "(\"'":
        place = text.find(reference, place + 1, first + _LONGEST_SEARCH)
    return place if place >= 0 else first


def _kind(element: "Element", attribute: str | None) -> str | None:
    if element.tag == "base" or attribute in _NOT_TARGETS:
        return None
    if element.tag == "link":
        rel = (element.attr("rel") or "").lower()
        if _FILE_RELS.search(rel):
            return FILE
        return LINK if _LINK_RELS.intersection(rel.split()) else None
    is_link = element.tag in _MAY_BE_PAGES and attribute != "style"
    return LINK if is_link or attribute in ("cite", "longdesc") else FILE


def _resolved(found: _References, base: str, encoding: str | None) -> Targets:
    targets, known = Targets(), _resolved_in(urls.folder(base), encoding)
    if len(known) > _REMEMBERED:
        known.clear()
    places, addresses = targets.lines, targets.addresses
    for kind, references in found.items():
        for reference, lines in references.items():
            if (resolved := known.get(reference)) is None:
                address, mark, fragment = reference.strip(_BLANK).partition("#")
                if not address and (kind == FILE or not fragment):
                    continue
                if not address:
                    url = base
                elif (plain := known.get(address)) is None:
                    url = _resolve(address, base, encoding)
                    # What may depend on the page's own name is not kept for its neighbours.
                    if address[0] != "?" and (":" not in address or "://" in address):
                        known[address] = url, url
                else:
                    url = plain[0]
                resolved = url, url + mark + fragment
            if resolved[0]:
                addresses.add(resolved[0])
                target = kind + resolved[1]
            elif _is_malformed(reference := reference.strip(_BLANK)):
                target = MALFORMED + reference[:_LONGEST_TEXT]
            else:
                continue
            if places.setdefault(target, lines) is not lines:
                places[target] += lines
    return targets


@lru_cache(maxsize=4)
def _resolved_in(folder: str, encoding: str | None) -> dict[str, tuple[str, str]]:
    """Return the cache for one folder's pages, which mostly have the same links."""
    return {}


def _resolve(address: str, base: str, encoding: str | None) -> str:
    """Return the URL, or nothing if there is none to request."""
    found = [] if _GARBLED.match(address) else resolve_all([address], base, encoding)
    return found[0] if found and HIDDEN_EMAIL not in found[0] else ""


def _is_malformed(address: str) -> bool:
    """Whether a reference that has no URL to request was meant to have one."""
    if HIDDEN_EMAIL in address:
        return False
    scheme = match[1].lower() if (match := _SCHEME.match(re.sub(r"[\t\r\n]", "", address))) else ""
    return scheme in ("", "http", "https") or scheme_meant(address) is not None


def scheme_meant(reference: str) -> str | None:
    """Return the scheme of which the reference's own is a misspelling, if it is one."""
    match, usual = _SCHEME.match(reference), ("http", "https", "mailto")
    if not match or match[1].lower() in usual:
        return None
    return next(iter(get_close_matches(match[1].lower(), usual, 1, 0.75)), None)
