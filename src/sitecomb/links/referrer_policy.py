"""Reads what a page lets its links tell of it, and makes the Referer that this allows.

It follows the W3C's Referrer Policy.
"""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from turbohtml import Element

from sitecomb.common import urls
from sitecomb.common.model import Head
from sitecomb.links import lazy
from sitecomb.links.html import Page
from sitecomb.links.references import resolve_all

DEFAULT = "strict-origin-when-cross-origin"
_NOTHING, _ORIGIN, _URL = range(3)
# What is told to the page's own origin, to another, and to plain http of a page on https.
_TELLS = {
    "no-referrer": (_NOTHING, _NOTHING, _NOTHING),
    "same-origin": (_URL, _NOTHING, _NOTHING),
    "strict-origin": (_ORIGIN, _ORIGIN, _NOTHING),
    "origin": (_ORIGIN, _ORIGIN, _ORIGIN),
    DEFAULT: (_URL, _ORIGIN, _NOTHING),
    "origin-when-cross-origin": (_URL, _ORIGIN, _ORIGIN),
    "no-referrer-when-downgrade": (_URL, _URL, _NOTHING),
    "unsafe-url": (_URL, _URL, _URL),
}
_OLD_NAMES = {
    "never": "no-referrer",
    "none": "no-referrer",
    "default": DEFAULT,
    "always": "unsafe-url",
    "origin-when-crossorigin": "origin-when-cross-origin",
}
_LONGEST_REFERER = 4_096
_WITH_A_POLICY = "[referrerpolicy], [rel~=noreferrer i], meta[name*=referrer i]"


class Referrer(NamedTuple):
    """Names the page that led to a request, with the policies that the request must all obey.

    The page is named as the state has it, so without its session id, and with placeholders for
    any secrets.
    """

    page: str
    policies: tuple[str, ...] = (DEFAULT,)

    def told_to(self, url: str) -> str | None:
        """Return the value of the Referer header, if there is to be one."""
        if not urls.is_web(self.page):
            return None
        origin = urls.origin(self.page) + "/"
        is_downgrade = origin.startswith("https:") and url.startswith("http:")
        case = 2 if is_downgrade else 0 if url.startswith(origin) else 1
        most = min(_TELLS[policy][case] for policy in self.policies)
        return (None, origin, self.page if len(self.page) <= _LONGEST_REFERER else origin)[most]


class Policies(NamedTuple):
    """Holds the policies that a document states. An empty one is not stated."""

    header: str
    meta: str
    by_link: dict[str, list[str]]  # several links may lead to one URL

    @classmethod
    def unpack(cls, packed: str | None) -> "Policies":
        return cls(*json.loads(packed)) if packed else cls("", "", {})

    def pack(self) -> str | None:
        return json.dumps(self) if any(self) else None

    def for_link(self, url: str) -> tuple[str, ...]:
        """Return the policies of the link to this URL, or else the document's, if it has one."""
        own = self.by_link.get(urls.without_tokens(url)) if self.by_link else None
        return tuple(own or filter(None, [self.meta or self.header]))

    def with_links(self, rename: Callable[[str], str]) -> "Policies":
        """Return them with each link's URL changed."""
        renamed: dict[str, list[str]] = {}
        for url, own in self.by_link.items():
            renamed.setdefault(rename(url), []).extend(own)
        return self._replace(by_link=renamed)


def in_header(head: Head) -> str:
    """Return the policy of a Referrer-Policy header, which is the last known one of its list."""
    if "referrer-policy" not in head.fields:
        return ""
    names = head.fields["referrer-policy"].lower().replace("\n", ",").split(",")
    return next((name for name in map(str.strip, reversed(names)) if name in _TELLS), "")


def of_file(head: Head, earlier: str | None = None) -> Policies:
    """Return a response's policy. A saved copy lacks the header, and keeps the `earlier` one."""
    return Policies(in_header(head) or Policies.unpack(earlier).header, "", {})


def of_page(page: Page, head: Head, earlier: str | None = None) -> Policies:
    """Return the policies of a page's header, its meta tag and its links."""
    found, encoding = of_file(head, earlier), page.tree.encoding or ""
    for element in page.tree.select(_WITH_A_POLICY):
        if element.tag == "meta" and _word(element, "name") == "referrer":
            name = _word(element, "content")
            if (name := _OLD_NAMES.get(name, name)) in _TELLS:
                found = found._replace(meta=name)
        is_silent = element.tag in ("a", "area") and "noreferrer" in _word(element, "rel").split()
        policy = "no-referrer" if is_silent else _word(element, "referrerpolicy")
        if policy in _TELLS:
            for url in resolve_all(_references(element), page.base, encoding):
                if policy not in (own := found.by_link.setdefault(urls.without_tokens(url), [])):
                    own.append(policy)
    return found


def _word(element: Element, attribute: str) -> str:
    return (element.attr(attribute) or "").strip().lower()


def _references(element: Element) -> Iterator[str]:
    """Yield what the element itself leads to. A picture's sources go by its `<img>`."""
    parent = element.parent
    is_in_picture = element.tag == "img" and isinstance(parent, Element) and parent.tag == "picture"
    for each in [element, *(parent.select("source") if parent and is_in_picture else ())]:
        yield from (link.url.partition("#")[0] for link in each.links() if link.element == each)
        for name in each.attrs if each.tag in lazy.TAGS else ():
            value = each.attr(name) or ""
            yield from (value[start:end] for start, end in lazy.spans(each.tag, name, value))
