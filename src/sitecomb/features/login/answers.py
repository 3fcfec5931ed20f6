"""Reads from an answer whether it was made for a member or for a visitor."""

import re
from enum import Enum, auto

from sitecomb.common import media, urls
from sitecomb.common.model import REDIRECTS
from sitecomb.engine.schedule.requests import Exchange
from sitecomb.net import coding, headers
from sitecomb.rules import login_form
from sitecomb.rules.login_address import LoginSign, login_sign
from sitecomb.rules.logout import logs_out

LARGEST_PAGE = 2_000_000
_TARGET = re.compile(
    rb"""(?:href|action)\s*+=\s*+["']?([^"'\s<>]{1,2000}+)""", re.IGNORECASE | re.ASCII
)
_CODE = re.compile(
    rb"""<input\s(?![^<>]{0,500}?type=["']?hidden)[^<>]{0,500}?"""
    rb"""(?:one-time-code|name=["']?[\w-]{0,20}?(?<![a-su-z])(?:otp|[2m]fa))""",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    rb"(?:invalid|incorrect|wrong|bad) (?:user|password|credential|login|e-?mail)"
    rb"|(?:login|authentication) failed|password (?:is |was )?(?:invalid|incorrect|wrong)",
    re.IGNORECASE,
)
_REFRESH = re.compile(rb"""http-equiv\s*=\s*["']?refresh""", re.IGNORECASE)
_TEMPORARY_REDIRECTS = (302, 303, 307)


class SessionSign(Enum):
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


def sign_of(exchange: Exchange, login_url: str, *, trusts_logout: bool) -> SessionSign:
    """Judge an answer that has not failed. Some sites show visitors a link to log out too."""
    head = exchange.head
    assert head
    if head.status in REDIRECTS:
        target = headers.location(head, exchange.request.url)
        if target and is_login_page(target, login_url):
            return SessionSign.VISITOR
        return SessionSign.ODD if head.status in _TEMPORARY_REDIRECTS else SessionSign.NONE
    page = page_of(exchange)
    if page and trusts_logout and offers_logout(page):
        return SessionSign.MEMBER
    if head.status in (401, 403) or (page and login_form.asks_for_password(page)):
        return SessionSign.VISITOR
    if head.status >= 400 or "refresh" in head.fields or (page and _REFRESH.search(page)):
        return SessionSign.ODD
    # Of a page that no output wants, the body may not have been read.
    return SessionSign.NONE if page is None else SessionSign.PLAIN if page else SessionSign.ODD


def is_login_page(url: str, login_url: str) -> bool:
    """Whether the URL is the one that the user named, or says that it is for logging in."""
    is_named = login_url in (url, url.partition("?")[0])
    return is_named or login_sign(url) >= LoginSign.WORD


def offers_logout(body: bytes) -> bool:
    """Whether the page has a link or a form that logs out, and so was made for a member."""
    targets = {target.decode("latin-1") for target in _TARGET.findall(body)}
    return any(logs_out("http://site/" + each.replace("&amp;", "&")) for each in targets)


def says_no(body: bytes) -> bool:
    """Whether the page says, in English, that a login has failed."""
    return _REFUSAL.search(body) is not None


def asks_for_code(body: bytes) -> bool:
    """Whether the page asks for a second factor."""
    return _CODE.search(body) is not None
