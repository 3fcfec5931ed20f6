"""Sorting a page's links by where they lead, as seen from the folder it might list."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from turbohtml import Document, Element, Text

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex

_SORT_KEYS = frozenset(
    {"c", "o", "n", "m", "s", "d", "sort", "sortby", "sort_by", "order", "orderby", "order_by"}
)
_VIEW_KEYS = _SORT_KEYS | {"f", "v", "layout", "view", "lang", "theme"}
_PAGE_KEY = lazy_regex(r"p|pg|page_?(?:no|num)?|offset|start|skip|after|marker|cursor|.*token")
_NEXT = lazy_regex(r"\W*(?:next|more|older)(?: page)?\W*|[\u203a»>→]+|\d{1,6}", re.IGNORECASE)
_COLON_IN_NAME = lazy_regex(r"(?!mailto:|javascript:|tel:)[a-z][^/:]*:(?!//)", re.IGNORECASE)
_PLAIN_NAME = lazy_regex(r"(?!%2[eE])[\w%][-\w.~+%]*/?", re.ASCII)
_CUT = lazy_regex(r"\.\.>|\.\.\.|…")
_ICON = lazy_regex(r"^[^\w\s]{1,3}\s|^[\U0001f300-\U0001faff]\ufe0f?")
_REMARK = lazy_regex(r" (?:->|→) ")


@dataclass(slots=True)
class ListingLink:
    anchor: Element
    url: str
    label: str
    name: str = ""  # decoded, with a folder's slash; empty unless it leads to a child
    named: bool = False  # it shows that name, as a server would and an author seldom does


@dataclass(slots=True)
class Links:
    children: list[ListingLink] = field(default_factory=list)
    parents: list[ListingLink] = field(default_factory=list)
    sorts: list[ListingLink] = field(default_factory=list)
    controls: list[ListingLink] = field(default_factory=list)  # its ancestors, views and pages
    below: list[ListingLink] = field(default_factory=list)  # deeper than a child
    elsewhere: list[ListingLink] = field(default_factory=list)
    more: dict[object, str] = field(default_factory=dict)


def may_link_to_children(document: Document, folder: str) -> bool:
    """A test on strings alone, which spares most ordinary pages the resolving of their links."""
    last = unquote(urls.path(folder)[:-1].rpartition("/")[2]) + "/"
    for anchor in document.iter_elements("a"):
        href = (anchor.attr("href") or "#").partition("#")[0].partition("?")[0]
        if href.strip("./"):
            stem = href.removeprefix("./")[:-1]
            if "/" not in stem or last in unquote(stem):
                return True
    return False


def sort_links(document: Document, url: str, base: str, folder: str) -> Links:
    links = Links()
    here = unquote(urls.path(folder))
    site = urls.site(folder)
    asked = _parameters(url)
    based_here = urls.folder(base) == folder
    for anchor in document.iter_elements(("a", "link")):
        href = anchor.attr("href")
        if not href or href[0] == "#":
            continue
        label = _label(anchor)
        # Most rows of most listings, and resolving them would change nothing.
        if based_here and _PLAIN_NAME.fullmatch(href) and shows(label, name := unquote(href)):
            links.children.append(ListingLink(anchor, folder + href, label, name, True))
            continue
        is_next = "next" in (anchor.attr("rel") or "").lower().split()
        if anchor.tag == "link" and not is_next:
            continue
        if _COLON_IN_NAME.match(href) and shows(label, unquote(href)):
            href = "./" + href
        target = urls.resolve(base, href)
        if target is None:
            continue

        link = ListingLink(anchor, target, label)
        path = urls.path(urls.identity(target))
        above, _, last = path.removesuffix("/").rpartition("/")
        decoded = unquote(path).removesuffix("/") + "/"
        if urls.site(target) != site:
            links.elsewhere.append(link)
        elif decoded == here:
            _sort_view(link, links, asked, is_next)
        elif here.startswith(decoded):
            is_parent = "/" not in here[len(decoded) : -1]
            (links.parents if is_parent else links.controls).append(link)
        elif not decoded.startswith(here):
            links.elsewhere.append(link)
        else:
            if last and unquote(above) + "/" == here:
                link.name = unquote(last) + ("/" if path.endswith("/") else "")
                link.named = _shows_name(link)
            if not link.named and (is_next or (not link.name and _NEXT.fullmatch(label))):
                links.more[target] = target
                links.controls.append(link)
            else:
                (links.children if link.name else links.below).append(link)
    return links


def without_view(url: str) -> str:
    """A folder's URL without the sort order that some servers hand down to it."""
    address, _, query = url.partition("?")
    kept = [
        pair
        for pair in query.split("&")
        if not all(part.partition("=")[0].lower() in _VIEW_KEYS for part in pair.split(";"))
    ]
    return f"{address}?{'&'.join(kept)}" if any(kept) else address


def shows(text: str, name: str) -> bool:
    """Whether `text` is `name` as listings print it: marked, cut short or badly decoded."""
    name = name.removesuffix("/")
    if text.removesuffix("/") == name:
        return True
    if not text or len(text) > 1000:
        return False
    if text.endswith("..>") and name.startswith(text[:-3]):
        return True
    name = " ".join(name.split())
    text = _REMARK.split(" ".join(text.split()))[0]
    if name in (text.strip("/"), text.rstrip("/@*"), text[1:-1], _ICON.sub("", text).strip("/ ")):
        return True
    head, *tail = _CUT.split(text.removesuffix("/"))
    if tail and len(head) >= 8:
        return name.startswith(head.rstrip("\ufffd")) and name.endswith(tail[-1])
    if name.isascii():
        return False
    if "\ufffd" in name or "\ufffd" in text:
        return name.encode("ascii", "ignore") == text.rstrip("/@").encode("ascii", "ignore")
    return name.encode().decode("cp1252", "replace") == text.rstrip("/@")


def _label(anchor: Element) -> str:
    """Return the link's text, with a folder's slash that stands just outside it."""
    label, after = anchor.text.strip(), anchor.next_sibling
    if not (label and isinstance(after, Text) and after.data.startswith("/")):
        return label
    # In `<a>ps</a>/<a>pdf</a>` it only parts two links.
    following = after.next_sibling
    is_before_link = isinstance(following, Element) and following.tag == "a"
    is_separator = is_before_link and after.data in ("/", "/ ")
    return label if is_separator or after.data[1:2].strip() else label.removesuffix("/") + "/"


def _shows_name(link: ListingLink) -> bool:
    # Some themes wrap the whole row in the link.
    return shows(link.label, link.name) or any(
        shows(text, link.name) for text in link.anchor.stripped_strings
    )


def _parameters(url: str) -> dict[str, str]:
    query = urls.query(urls.identity(url)).replace(";", "&")
    return {key.lower(): value for key, value in parse_qsl(query, keep_blank_values=True)}


def _place(parameters: dict[str, str]) -> frozenset[tuple[str, str]]:
    """Which page the parameters ask for; empty for the first."""
    return frozenset(
        (key, value)
        for key, value in parameters.items()
        if _PAGE_KEY.fullmatch(key) and value not in ("", "0", "1" if key.startswith("p") else "")
    )


def _sort_view(link: ListingLink, links: Links, asked: dict[str, str], is_next: bool) -> None:
    given = _parameters(link.url)
    place = _place(given)
    moves = [
        value
        for key, value in given.items()
        if key not in _VIEW_KEYS and not _PAGE_KEY.fullmatch(key) and asked.get(key) != value
    ]
    if place and place != _place(asked):
        links.more.setdefault(place, link.url)
    elif moves and (is_next or _NEXT.fullmatch(link.label)):
        links.more[link.url] = link.url
    elif link.label and any(link.label.strip("/") in value for value in moves):
        # `?dir=docs`: a script's way of naming a folder, which must not pass for a control.
        links.elsewhere.append(link)
        return
    elif given.keys() & _SORT_KEYS:
        links.sorts.append(link)
        return
    links.controls.append(link)
