"""Reads from an answer whether it was made for a member or for a visitor."""

import re
from enum import Enum, auto

from sitecomb.common import media, urls
from sitecomb.common.model import REDIRECTS
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.net import coding, headers
from sitecomb.rules import login_form

LARGEST_PAGE = 2_000_000
_LOGIN_ADDRESS = re.compile(r"(?:log|sign)[-_]?[io]n", re.IGNORECASE)
_REFRESH = re.compile(rb"""http-equiv\s*=\s*["']?refresh""", re.IGNORECASE)
_TEMPORARY_REDIRECTS = (302, 303, 307)


class Sign(Enum):
    """Says what an answer shows of the session."""

    MEMBER = auto()  # a page with a link to log out
    PLAIN = auto()  # a page with neither that nor a password field
    NONE = auto()  # a file, a 304, a move for good
    ODD = auto()  # a 404 or a temporary redirect, which is how some sites hide a member's pages
    VISITOR = auto()  # a password field, a redirect to log in, a 401 or a 403


def page_of(exchange: Exchange) -> bytes | None:
    """Return the start of the decoded body, or None if it is no page."""
    head = exchange.head
    if head is None or head.status == 304:
        return None
    declared, name = head.get("content-type"), urls.name(exchange.request.url)
    kind = media.identify(declared, name, None)
    if kind and kind.family != "page":
        return None
    start = exchange.start_of_body(LARGEST_PAGE)
    body = start and coding.peek(start, head, LARGEST_PAGE)
    kind = kind or media.identify(declared, name, body[: coding.PEEK])
    return body if kind and kind.family == "page" else None


def sign_of(exchange: Exchange, login_url: str, *, trusts_logout: bool) -> Sign:
    """Judge an answer that has not failed. Some sites show visitors a link to log out too."""
    head = exchange.head
    assert head
    if head.status in REDIRECTS:
        target = headers.location(head, exchange.request.url)
        if target and is_login_page(target, login_url):
            return Sign.VISITOR
        return Sign.ODD if head.status in _TEMPORARY_REDIRECTS else Sign.NONE
    page = page_of(exchange)
    if page and trusts_logout and login_form.offers_logout(page):
        return Sign.MEMBER
    if head.status in (401, 403) or (page and login_form.asks_for_password(page)):
        return Sign.VISITOR
    if head.status >= 400 or "refresh" in head.fields or (page and _REFRESH.search(page)):
        return Sign.ODD
    # Of a page that no output wants, the body may not have been read.
    return Sign.NONE if page is None else Sign.PLAIN if page else Sign.ODD


def is_login_page(url: str, login_url: str) -> bool:
    """Whether the URL is the one that the user named, or says that it is for logging in."""
    is_named = login_url in (url, url.partition("?")[0])
    return is_named or bool(_LOGIN_ADDRESS.search(url, len(urls.origin(url))))
