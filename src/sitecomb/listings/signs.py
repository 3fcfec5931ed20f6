"""Deciding whether a server made a page, or a person might have.

Calling someone's page generated loses it and all it links to, while the opposite mistake costs a
few requests. So no one sign is enough, and doubt goes to the person.
"""

import re
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from turbohtml import Document, Element, Node, Text

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.listings.links import Links

_STOCK_PHRASE = lazy_regex(
    r"(?:index of|directory listing(?: for| of)?|listing (?:of|directory)|directory(?=:))"
    r"(?::|\s-+)?\s?\[?(?=/)|(?:localhost|[-\w]+(?:\.[-\w]+)+)(?::\d+)? - (?=/)",
    re.IGNORECASE,
)
_AROUND_SLASH = lazy_regex(r" ?[/\u203a»] ?")
_AFTER_PATH = lazy_regex(r"/?(?:$|[\]?]| ?[-|·\u2013\u2014] | (?:on|at) |的| の)")
PARENT_LABEL = lazy_regex(
    r"\W*\.\./?\W*|.{0,8}\bparent (?:dir|folder).{0,8}|up to \[?/.*", re.IGNORECASE
)
_NOT_PROSE = frozenset({"head", "script", "style", "svg", "address", "th", "thead"})
# A server's icons live at one fixed address, so a picture with a relative one is somebody's.
_OWN_CONTENT = (
    'script[src], iframe, frameset, video, audio, object, img[src]:not([src^="/"]):not([src*=":"])'
)
# Room for a server's signature or its column names, but not for a sentence.
_MOST_BOILERPLATE = 30
_MOST_HEADINGS = 12


@dataclass(frozen=True, slots=True)
class Headings:
    stock_phrase: bool  # "Index of /..." and its kin; behind a proxy the path may be another
    own_path: bool  # the folder's path, among words of any language
    elements: tuple[Element, ...]


@dataclass(frozen=True, slots=True)
class Signs:
    headings: Headings
    entries: int
    files: int
    sized: bool  # the files have sizes
    timed: bool  # the entries have dates with a time of day
    slashed: bool  # the names are shown with a closing slash
    typed: bool  # the rows say which are folders
    parent_row: bool
    sortable: bool
    only_rows: bool  # no prose and no other links around the rows
    only_names: bool  # and none within them
    untitled_pre: bool


def is_generated(signs: Signs) -> bool:
    stock, own_path = signs.headings.stock_phrase, signs.headings.own_path
    controls = signs.parent_row + signs.sortable
    if signs.only_names and (stock or signs.untitled_pre or (own_path and signs.entries > 0)):
        return True
    if stock and own_path and controls:
        return True
    if not signs.entries:
        return own_path and (signs.sortable or (signs.parent_row and signs.only_rows))
    if stock:
        detailed = signs.sized or signs.typed
        return signs.timed or (detailed and (controls > 0 or signs.only_rows))
    if not signs.files:
        # A journal's posts are folders with times too, but it shows no slashes and no controls.
        return signs.timed and (controls > 0 or (own_path and (signs.slashed or signs.typed)))
    return signs.sized and signs.timed + own_path + controls >= 2


def read_headings(document: Document, folder: str) -> Headings:
    path = _AROUND_SLASH.sub("/", " ".join(unquote(urls.path(folder)).split()))[:-1]
    stock_phrase = own_path = False
    elements = []
    for element in islice(document.iter_elements(("title", "h1", "h2", "h3")), _MOST_HEADINGS):
        text = " ".join(element.text[:4000].split())
        stock = _STOCK_PHRASE.match(text)
        own = _names_path(_AROUND_SLASH.sub("/", text), path)
        if stock and not own:
            # An application server leaves its mount point out of the path.
            shown = text[stock.end() :].partition("]")[0].removesuffix("/")
            own = bool(shown) and path.endswith(shown)
        if stock or own:
            stock_phrase |= stock is not None
            own_path |= own
            elements.append(element)
    return Headings(stock_phrase, own_path, tuple(elements))


def with_breadcrumbs(headings: Headings, links: Links, folder: str) -> Headings:
    """Counts a trail that spells out the folder's path as a heading."""
    path = unquote(urls.path(folder))
    if headings.own_path:
        return headings
    for link in (links.parents + links.controls)[:_MOST_HEADINGS]:
        for trail in islice(link.anchor.ancestors, 3):
            steps = [step for text in islice(trail.stripped_strings, 60) for step in _steps(text)]
            spelled = "/" + "".join(step + "/" for step in steps)
            if path != "/" and spelled.endswith(path) and isinstance(trail, Element):
                return Headings(headings.stock_phrase, True, (*headings.elements, trail))
    return headings


def has_prose(document: Document, passed_over: set[Node]) -> bool:
    """Whether the page says or shows anything outside `passed_over` and its small print."""
    if document.select_one(_OWN_CONTENT):
        return True
    length = 0
    stack: list[Node] = [document]
    while stack:
        for node in stack.pop():
            if isinstance(node, Text):
                length += len(node.data.strip(" \t\r\n\u00a0/-"))
                if length > _MOST_BOILERPLATE:
                    return True
            elif isinstance(node, Element) and not (node in passed_over or node.tag in _NOT_PROSE):
                stack.append(node)
    return False


def _names_path(text: str, path: str) -> bool:
    if not path:
        return text.endswith(("/", "[/]")) and text.count("/") == 1
    start = text.find(path)
    return start >= 0 and _AFTER_PATH.match(text, start + len(path)) is not None


def _steps(text: str) -> list[str]:
    return [step for piece in text[:1000].split("/") if (step := piece.strip(" >»\u203a"))]
