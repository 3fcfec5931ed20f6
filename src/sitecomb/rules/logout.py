"""Tells a link that would end the session from a page that is only about logging out."""

import re
from urllib.parse import unquote, unquote_plus

from sitecomb.common import media, urls
from sitecomb.common.patterns import lazy_regex

_VERB = (
    r"(?:log|sign)[-_ ]?(?:me[-_ ]?)?(?:out|off)|(?:end|destroy|kill)[-_]?session"
    r"|session[/_]destroy|abmeld(?:en|ung)|ausloggen|d[eé]connexion|d[eé]connecter|cerrar[-_]?sesi[oó]n"
    r"|uitloggen|wyloguj|logga[-_]?ut"
)
_BEFORE = r"do|user|account|member|admin|auth|sso|saml|ajax|j_spring_(?:cas_|security_)+"
_AFTER = r"all|now|user|action|servlet|handler|page|confirm|everywhere|request|redirect"
_MENTION = lazy_regex(_VERB, re.IGNORECASE)
# One word may stand before it, as in `customer-logout`. More make it a title.
_COMMAND = lazy_regex(
    rf"_*(?:{_BEFORE}|[a-z0-9]+[-_]|(?-i:[A-Z]?[a-z]+(?=[A-Z])))?(?:{_VERB})(?:[-_]?(?:{_AFTER}))?",
    re.IGNORECASE,
)
_PARTS = lazy_regex(r"[/.:;!=]")
_TOPIC = lazy_regex(r"/(?:tags?|tagged|category|search)/[^/]*")
# Their values are words to look for, or where to go afterwards.
_INERT_KEY = lazy_regex(
    r"q|s|query|search.*|keywords?|terms?|tags?|next|from|ref.*|(?:return|redirect|utm_).*",
    re.IGNORECASE,
)


def logs_out(url: str) -> bool:
    """Whether the URL has a command to log out, in its path or its query."""
    # A file of that name is an icon or a script.
    if not _MENTION.search(unquote_plus(url)) or media.names_file(urls.name(url)):
        return False
    path = unquote(urls.path(url)).replace("session/destroy", "session_destroy")
    parts = _PARTS.split(_TOPIC.sub("", path))
    for pair in re.split("[&;]", urls.query(url)):
        key, _, value = map(unquote_plus, pair.partition("="))
        # A site may give its whole route as q, as Drupal does.
        is_inert = _INERT_KEY.fullmatch(key) and not (key == "q" and "/" in value)
        parts += _PARTS.split(key if is_inert else f"{key}/{value}")
    return any(map(_COMMAND.fullmatch, parts))
