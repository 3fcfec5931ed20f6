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

from sitecomb.common import media, urls
from sitecomb.common.model import Hop
from sitecomb.features.logged_in import verbs
from sitecomb.features.logged_in.buttons import is_of_a_manual, names_a_record
from sitecomb.features.logged_in.verbs import Words, words_of
from sitecomb.links.html import Page
from sitecomb.links.references import resolve_all

_METHOD = re.compile(r"(?:.*-)?method")
_HTMX_METHOD = re.compile(r"(?:data-)?hx-(post|put|patch|delete)")
_CALLS_IT = re.compile(r".*confirm.*|data-(?:remote|ajax|post|[cx]srf.*)")
_HANDLERS = ("on", "@", "x-on", "v-on", "ng-click", "wire:click")
# The functions that a handler calls, but for the methods of the DOM, such as `classList.remove`.
_CALLED = re.compile(r"(?<![\w.])(?:window\.)?(\w+)\s*\(")
_ASKS = frozenset(("ask", "sure", "prompt"))
# These name the script or the dialog that takes the click.
_NAMES_A_SCRIPT = re.compile(r"data-(?:.*-)?(?:action|controller|toggle|target|behaviou?r)")
_NAMES_AN_ICON = re.compile(r"class|id|src|(?:xlink:)?href|icon|data-(?:icon|feather|lucide)")
_ICONS = frozenset(("del", "drop", "times", "x", "xmark", "bin"))
_OF_ANY_ICON = frozenset(words_of("b bi fa fas far solid icon only btn circle png gif svg"))
_A_CONTROL = re.compile(r"[-_](?:link|btn|button|icon|alt)$")
_ONLY_SHOWS = frozenset(("view", "read", "show", "learn", "more", "details", "next", "previous"))
_SUBMITS = re.compile(r"submit\s*\(|\bpost\w*\s*\(", re.IGNORECASE)
_BUTTON_CLASS = re.compile(r"\b(?:confirm(?:ation)?|(?:btn|button|is|outline) danger|use ajax)\b")
_CROSSES = frozenset("\N{MULTIPLICATION SIGN}✕✖✗✘❌")
_AROUND_A_CROSS = "[]() \N{VARIATION SELECTOR-16}"
_MOST_PARTS = 8  # of a link, that are looked at
_ID = re.compile(r"(?<=[/=])\d+(?=/?$|&)")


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
    for name, written in _attributes(element):
        value = written.lower()
        if found := _HTMX_METHOD.fullmatch(name):
            method = found[1]
        elif _METHOD.fullmatch(name) and value in ("post", "put", "patch", "delete"):
            method = value
        elif _CALLS_IT.fullmatch(name):
            calls_it |= value != "false"
        elif name.startswith(_HANDLERS):
            called = words_of(" ".join(_CALLED.findall(written)))
            calls_it |= "confirm" in value or not _ASKS.isdisjoint(called)
            calls_it |= verbs.has_destructive_verb(called)
            method = "submit" if _SUBMITS.search(value) else method
        elif _NAMES_A_SCRIPT.fullmatch(name):
            calls_it |= "confirm" in value or verbs.is_bare(words_of(written))
        elif name == "class":
            calls_it |= any(_BUTTON_CLASS.search(" ".join(words_of(n))) for n in written.split())
    if method != "get":
        # The other methods are sent to the address of the record itself.
        return _Mark.BUTTON if method == "post" or "?" in anchor.url else _Mark.ACTION
    return _Mark.BUTTON if calls_it else None


def _attributes(link: Element) -> Iterator[tuple[str, str]]:
    """Yield the link's attributes, and those that catch a click on its parts or on its parent."""
    for name in link.attrs:
        yield name, (link.attr(name) or "").strip()
    for each in (link.parent, *link.select("*")[:_MOST_PARTS]):
        if isinstance(each, Element):
            for name in each.attrs:
                if name == "onclick" or name.endswith("-confirm"):
                    yield name, (each.attr(name) or "").strip()


def _by_words(anchor: _Anchor, titled: set[str]) -> _Mark:
    """Return the mark that a link has from what it shows."""
    element, url, words, has_fragment = anchor
    if is_of_a_manual(url):
        is_unexplained = not (has_fragment or verbs.has_destructive_verb(words_of(unquote(url))))
        is_command = is_unexplained and len(words) == 1 and verbs.destroys(words)
        return _Mark.ACTION if is_command else _Mark.NONE
    text, is_file = element.text.strip(), media.names_file(urls.name(url))
    sign = text.strip(_AROUND_A_CROSS)
    is_cross = sign in _CROSSES or (sign in ("x", "X") and names_a_record(url))
    has_no_words = is_cross or not any(map(str.isalnum, text))
    is_button = element.attr("role") == "button" or element.select_one("button") is not None
    leads_on = is_file or element.attr("rel") in ("next", "prev")
    leads_on |= not _ONLY_SHOWS.isdisjoint(words[:1])
    mark = _Mark.ACTION if is_cross or (is_button and not leads_on) else _Mark.NONE
    # Beside words, a tooltip may be the title of the record.
    described = map(words_of, _descriptions(element, has_no_words=has_no_words))
    for label in (words, *(each for each in described if has_no_words or verbs.is_bare(each))):
        # A photograph's caption says more than the tooltip of an icon.
        is_caption = label != words and len(label) > 1
        is_command = verbs.destroys(label) or verbs.changes(label)
        if not (is_command if is_caption else _may_command(label, url)) or _is_its_name(label, url):
            continue
        may_be_title = len(label) > 1 and not (verbs.is_bare(label) or verbs.changes(label))
        if may_be_title and (is_file or _list_of(url) in titled):
            continue
        if verbs.destroys(label) and verbs.is_short(label) and not has_fragment:
            return _Mark.BUTTON
        # "Cancel" may lead back to a page, and other words may be its title or a section's.
        mark = _Mark.ACTION
    return mark


def _may_command(label: Words, url: str) -> bool:
    """Whether the words are a command. Less is enough where the URL has an id and no title."""
    if verbs.destroys(label) or verbs.changes(label):
        return True
    has_verb = verbs.begins_with_a_verb(label) or verbs.has_destructive_verb(label)
    if not has_verb or verbs.is_a_question(label) or not names_a_record(url):
        return False
    return len({*label} & {*_name_of(url)}) < 2


def _name_of(url: str) -> Words:
    return words_of(unquote(re.split("[/=]", url.rstrip("/"))[-1]))


def _is_its_name(label: Words, url: str) -> bool:
    """Whether the words only repeat the end of the URL, and so have been judged with it."""
    name = _name_of(url)
    return {*label} <= {*name} and len(name) <= len(label) + 1


def _descriptions(element: Element, *, has_no_words: bool) -> Iterator[str]:
    """Yield what a link's tooltips, icons and classes say of it."""
    for each in (element, *element.select("*")[:_MOST_PARTS]):
        for name in each.attrs:
            value = each.attr(name) or ""
            if name in ("title", "aria-label", "alt", "value"):
                yield value
            elif name in ("class", "id") and not has_no_words:
                # Not so `remove-underline`.
                ends = (words_of(_A_CONTROL.sub("", word))[-1:] for word in value.split())
                yield from ("delete" for end in ends if verbs.has_destructive_verb(end))
            elif has_no_words and _NAMES_AN_ICON.fullmatch(name) and each.tag + name != "ahref":
                # In a file's name, an x is more often part of its size.
                named = re.sub(r"\d*x\b", "", value.rpartition("/")[2]) if name == "src" else value
                if _is_an_icon_for_deleting(words_of(named)):
                    yield "delete"


def _is_an_icon_for_deleting(words: Words) -> bool:
    """Whether a class or a file's name is that of such an icon, and not a photograph's caption."""
    rest = tuple(word for word in words if word not in _OF_ANY_ICON)
    return verbs.has_destructive_verb(words) or (len(rest) == 1 and rest[0] in _ICONS)


def _list_of(url: str) -> str | None:
    """Return what the URL has in common with those of the other records of its kind."""
    kind, ids = _ID.subn("", url)
    return kind if ids else None


def _lists_of_titles(anchors: list[_Anchor]) -> set[str]:
    """Return the kinds of record that the page links to mostly by harmless titles.

    A ticket called "Remove dead code" is then one more title. Buttons all say much the same.
    """
    labels: defaultdict[str, set[Words]] = defaultdict(set)
    with_a_title = set()
    for anchor in anchors:
        if len(anchor.words) > 1 and (kind := _list_of(anchor.url)):
            labels[kind].add(anchor.words)
            if not _may_command(anchor.words, anchor.url):
                with_a_title.add(kind)
    return {k for k in with_a_title if 3 * sum(map(verbs.destroys, labels[k])) <= len(labels[k])}
