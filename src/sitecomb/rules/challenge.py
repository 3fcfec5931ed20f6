"""Recognises a bot challenge, which is reported and never taken for the page."""

import re

from sitecomb.common.model import Head
from sitecomb.common.patterns import lazy_regex

# An ordinary page may have a challenge's title, or write about its script, but not both.
_TITLE = lazy_regex(
    rb"<title[^<>]*>\s*(?:Just a moment(?:\.\.\.|\xe2\x80\xa6)|Client Challenge|DDoS-Guard"
    rb"|Making sure you(?:'|&#39;|&#x27;|\xe2\x80\x99)re not a bot!|Pardon Our Interruption"
    rb"|Vercel Security Checkpoint)\s*</title>",
    re.IGNORECASE,
)
_ANY_TITLE = lazy_regex(rb"<title", re.IGNORECASE)
_SCRIPT = lazy_regex(
    rb"challenge-platform|_cf_chl|/_fs-ch-|anubis_challenge|within\.website/x/|ddos-guard/"
    rb"|_Incapsula_Resource|reeseSkipExpirationCheck|vercel/security"
)
# These have no title. Imperva adds its script to ordinary pages too, so they must be bare as well.
_BARE = lazy_regex(
    rb"""src=["']?/(?:_Incapsula_Resource|_fs-ch-|\.within\.website/)|id=["']anubis_challenge"""
    rb"""|src=["']?https://(?:ct|geo)\.captcha-delivery\.com/"""
)
_LARGEST_BARE = 16_000
_LINK = lazy_regex(rb"""<a\s[^<>]*href=["']?(?!https?:|mailto:|/\.within)""", re.IGNORECASE)
_CONTENT = lazy_regex(
    rb"<(?:p|h1|main|article|div|table)\b[^<>]*>\s*[^<\s][^<]{200}", re.IGNORECASE
)


def is_challenge(head: Head, body: bytes) -> bool:
    """Whether the answer is a page that tests for a browser, in place of the one asked for."""
    if head.get("cf-mitigated").lower() == "challenge" or head.get("x-amzn-waf-action"):
        return True
    if not body:
        return False
    if (title := _ANY_TITLE.search(body, 0, 4096)) and _TITLE.match(body, title.start(), 4096):
        return head.status >= 400 or _SCRIPT.search(body) is not None
    if len(body) > _LARGEST_BARE:
        return False
    is_blocked = b"Incapsula incident ID" in body
    if (_LINK.search(body) and not is_blocked) or not _BARE.search(body):
        return False
    is_imperva = b"_Incapsula_Resource" in body
    has_content = b"<title" in body.lower() if is_imperva else _CONTENT.search(body)
    return is_blocked or not has_content
