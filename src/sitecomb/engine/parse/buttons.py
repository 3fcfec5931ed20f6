"""Marks the links that a page presents as buttons. Only a logged-in crawl pays for this.

There are two strengths of mark. A link becomes an action if it is not to be followed itself,
though its URL may be a page: `<a href="/issues/7" data-method="delete">`. If the mark says that
a GET of the URL acts, a button line is added too, which outweighs every plain link to it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from turbohtml import Element

from sitecomb import media, urls
from sitecomb.engine.policy import verbs
from sitecomb.engine.policy.buttons import is_of_a_manual
from sitecomb.engine.policy.verbs import Words, words_of
from sitecomb.model import Hop
from sitecomb.read.html import Page
from sitecomb.read.references import resolve_all

_METHOD = re.compile(r"(?:.*-)?method")
_HTMX_METHOD = re.compile(r"(?:data-)?hx-(post|put|patch|delete)")
_CALLS_IT = re.compile(r".*confirm.*|data-(?:remote|ajax)")
_SUBMITS = re.compile(r"submit\s*\(|\bpost\w*\s*\(", re.IGNORECASE)
_BUTTON_CLASS = re.compile(r"(?<![a-z])(?:confirm(?:ation)?|(?:btn|button|is)-danger)(?![a-z])")
_CROSSES = frozenset("xX\N{MULTIPLICATION SIGN}✕✖✗✘❌")
_LAST_ID = re.compile(r"^([^?]*/|[^?]*\?\w+=)\d+/?$")


class _Mark(IntEnum):
    """Says what a page's markup makes of a link. Higher is less safe to follow."""

    NONE = 0
    ACTION = 1
    BUTTON = 2


class _Anchor(NamedTuple):
    """Holds one link of a page."""

    element: Element
    url: str
    words: Words
    has_fragment: bool


def mark(pages: Sequence[Page], url: str, lines: list[str]) -> list[str]:
    """Return the lines of the page at `url`, with its buttons marked."""
    anchors = [anchor for page in pages for anchor in _anchors(page) if anchor.url != url]
    titled = _lists_of_titles(anchors)
    marks: defaultdict[str, set[_Mark]] = defaultdict(set)
    for anchor in anchors:
        found = _by_attributes(anchor)
        marks[anchor.url].add(_by_words(anchor, titled) if found is None else found)
    buttons = [link for link, found in marks.items() if _Mark.BUTTON in found]
    actions = {*buttons, *(link for link, found in marks.items() if _Mark.NONE not in found)}
    held = {Hop.LINK + link for link in actions if urls.site(link) == urls.site(url)}
    marked = [Hop.ACTION + line[1:] if line in held else line for line in lines]
    return marked + [Hop.BUTTON + link for link in buttons]


def _anchors(page: Page) -> Iterator[_Anchor]:
    for element, attribute, reference in page.tree.links():
        address = reference.partition("#")[0].strip()
        if address and element.tag in ("a", "area") and (attribute or "").endswith("href"):
            for url in resolve_all([address], page.base, page.tree.encoding):
                yield _Anchor(element, url, words_of(element.text.strip()), "#" in reference)
    for frame in page.frames:
        yield from _anchors(frame)


def _by_attributes(anchor: _Anchor) -> _Mark | None:
    """Return the mark that a link has from what a script is to do with it, if it has one."""
    element, method, calls_it = anchor.element, "get", False
    for name in element.attrs:
        value = (element.attr(name) or "").strip().lower()
        if found := _HTMX_METHOD.fullmatch(name):
            method = found[1]
        elif _METHOD.fullmatch(name) and value in ("post", "put", "patch", "delete"):
            method = value
        elif _CALLS_IT.fullmatch(name):
            calls_it |= value != "false"
        elif name.startswith(("on", "@", "x-on", "v-on", "ng-click")):
            calls_it |= "confirm" in value
            method = "submit" if _SUBMITS.search(value) else method
        elif name == "class":
            calls_it |= bool(_BUTTON_CLASS.search(value))
    if method != "get":
        # The other methods are sent to the address of the record itself.
        return _Mark.BUTTON if method == "post" or "?" in anchor.url else _Mark.ACTION
    return _Mark.BUTTON if calls_it else None


def _by_words(anchor: _Anchor, titled: set[str]) -> _Mark:
    """Return the mark that a link has from what it shows."""
    element, url, words, has_fragment = anchor
    if is_of_a_manual(url):
        return _Mark.NONE
    text, is_file = element.text.strip(), media.names_file(urls.name(url))
    is_cross = text in _CROSSES and any(map(str.isdigit, url[len(urls.origin(url)) :]))
    has_no_words = is_cross or not any(map(str.isalnum, text))
    is_button = element.attr("role") == "button" or element.select_one("button") is not None
    leads_on = is_file or element.attr("rel") in ("next", "prev")
    mark = _Mark.ACTION if is_cross or (is_button and not leads_on) else _Mark.NONE
    for label in (words, *map(words_of, _descriptions(element) if has_no_words else ())):
        if not (verbs.destroys(label) or verbs.changes(label)) or _is_its_name(label, url):
            continue
        if len(label) > 1 and (is_file or _list_of(url) in titled):
            continue
        if verbs.destroys(label) and verbs.is_short(label) and not has_fragment:
            return _Mark.BUTTON
        # "Cancel" may lead back to a page, and other words may be its title or a section's.
        mark = _Mark.ACTION
    return mark


def _is_its_name(label: Words, url: str) -> bool:
    """Whether the words only repeat the end of the URL, and so have been judged with it."""
    name = words_of(unquote(re.split("[/=]", url.rstrip("/"))[-1]))
    return {*label} <= {*name} and len(name) <= len(label) + 1


def _descriptions(element: Element) -> Iterator[str]:
    """Yield what stands for the words of a link that has only an icon."""
    for each in (element, *element.select("*")[:8]):
        for name in ("title", "aria-label", "alt"):
            yield each.attr(name) or ""
        picture = (each.attr("src") or "").rpartition("/")[2].rpartition(".")[0]
        for name in (picture, *(each.attr("class") or "").split()):
            if verbs.has_destructive_verb(words := words_of(name)) or "del" in words[-1:]:
                yield "delete"


def _list_of(url: str) -> str | None:
    """Return what the URL has in common with those of the other records of its kind."""
    found = _LAST_ID.match(url)
    return found and found[1]


def _lists_of_titles(anchors: list[_Anchor]) -> set[str]:
    """Return the kinds of record that the page links to mostly by harmless titles.

    A ticket called "Remove dead code" is then one more title. Buttons all say much the same.
    """
    labels: defaultdict[str, set[Words]] = defaultdict(set)
    for anchor in anchors:
        if len(anchor.words) > 1 and (kind := _list_of(anchor.url)):
            labels[kind].add(anchor.words)
    return {
        kind for kind, found in labels.items() if 3 * sum(map(verbs.destroys, found)) <= len(found)
    }
