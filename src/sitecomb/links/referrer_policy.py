"""Holds what a document lets its links tell of it, and makes the Referer that this allows.

It follows the W3C's Referrer Policy.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import Head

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
KNOWN = frozenset(_TELLS)
_LONGEST_REFERER = 4_096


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
