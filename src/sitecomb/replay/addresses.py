"""Gives each URL of the web an address on the server.

On each port one origin, the home, has its original paths. Any other is under a prefix, so that a
page asks its own origin for everything and the browser can be told to refuse the rest.
"""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from sitecomb.common import schemes, urls

PREFIX = "/_sitecomb/"
_ELSEWHERE = re.compile(rf"{PREFIX}({'|'.join(schemes.BY_NAME)})/(.+)")
_OWN_PAGE = re.compile(rf"{PREFIX[:-1]}(?:/([a-z]*))?(?:\?(.*))?")


class Addresses(NamedTuple):
    """Maps URLs to the addresses of one listening port, and back."""

    home: str  # the origin whose paths are kept
    own: str  # the server's origin, as the browser names it

    def of(self, url: str) -> str:
        """Return the address at which a URL is served."""
        origin = urls.origin(url)
        prefix = "" if origin == self.home else PREFIX + origin.replace("://", "/")
        return self.own + prefix + url.removeprefix(origin)

    def of_own_page(self, name: str, /, **parameters: str) -> str:
        """Return the address on this port that leads to one of our own pages."""
        return f"{self.own}{PREFIX}{name}?{urlencode(parameters)}".removesuffix("?")

    @staticmethod
    def own_page_at(target: str) -> tuple[str, dict[str, str]] | None:
        """Return the name and the parameters of the page of ours that a request is for, if any."""
        found = _OWN_PAGE.fullmatch(target)
        return found and (found[1] or "", dict(parse_qsl(found[2] or "", keep_blank_values=True)))

    def url_at(self, target: str) -> str | None:
        """Return the URL that a request's path and query stand for."""
        elsewhere = _ELSEWHERE.fullmatch(target)
        url = f"{elsewhere[1]}://{elsewhere[2]}" if elsewhere else self.home + target
        # A URL inside this one, as a picture service takes it, has been relinked too.
        inner = re.compile(rf"(?<=.){re.escape(self.own)}(?:{PREFIX}(https?)/)?")
        url = inner.sub(lambda found: f"{found[1]}://" if found[1] else self.home, url)
        return urls.resolve(url, url)
