"""Says from a URL's shape whether it acts on a site, or shows another view of a page.

To follow such a link costs a request, and to skip an article loses it. So a word counts by itself
only where no title can stand, as in `?do=edit`. Anywhere else it needs a sign from the page.
A logged-in crawl also obeys the stricter rule of `features.logged_in.buttons`.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb.common import media, urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.rules import parameters
from sitecomb.rules.login_address import LoginSign, login_sign

_CHANGES = (
    "edit|delete|del|remove|destroy|erase|purge|trash|untrash|restore|revert|rollback|undo|rename"
    "|move|add|create|save|submit|update|upload|reset|clear|cancel|approve|unapprove|reject"
    "|(?:un)?(?:publish|lock|block|ban|watch|subscribe|like|star|pin|protect|install)"
    "|unfollow|(?:up|down)?vote|(?:de)?activate|enable|disable|toggle|mark|dismiss|revoke|reply"
)
_VIEWS = "print|printable|printpage|diff|revisions?|backlinks?|login|signin|lostpassword"
# A site that is one script may well call a page of its own `?action=history`.
_NOUNS = "history|info|source|raw|compare|blame|quote|share|email|register|signup|report|recent"
_SUBJECTS = "all|as|to|from|un|read|item|post|comment|reply|topic|page|file|user|cart|basket|list"
_CHANGE = lazy_regex(rf"(?:{_CHANGES})(?:{_SUBJECTS}|wishlist)*+|new(?:reply|topic|thread|post)")
_VIEW, _NOUN = re.compile(_VIEWS), re.compile(_NOUNS)
# The other verbs may as well head a chapter, as in `/3/install/`, or name news, as in `update.php`.
_NO_TOPIC = lazy_regex(
    r"edit|del|destroy|remove|reply|un(?!install|do)|like|watch|subscribe|.*vote"
)
_WORD = lazy_regex(r"[A-Z]?[a-z]+|[A-Z]+")

_COMMAND_KEY = re.compile(r"(?:\w*_|ve|sub|mobile)?action|do|act|op|cmd|task|mode")
_STYLE_KEY = re.compile(r"view|format|output|layout|tmpl|template|style|display")
# A shop may sell `?print=the-wave`, and a puzzle may be `?diff=hard`.
_VIEW_PAIR = lazy_regex(
    r"(?:replytocom|oldid|printable)=.*|print=(?:1|y|yes|true|on|print|pdf|page|all)?"
    r"|diff=(?:prev|next|cur|\d{2,}|[\da-f]{7,})"
)
_SORT_KEY = re.compile(r"sort(?:_?by)?|order(?:_?by)?|share|highlight|rev|revision")
_SORT_DETAIL_KEY = re.compile(r"(?:sort|order)?_?(?:dir(?:ection)?|order)|asc|desc|nb")
_INERT_KEY = re.compile(r"lang(?:uage)?|locale|hl|utm_\w+")
OFF = ("0", "no", "false", "off")
DOWNLOAD = lazy_regex(r"download|attachment|(?:get|fetch)_?file|=get\b", re.IGNORECASE)

ID = lazy_regex(r"\d+|(?=[a-f-]*\d)[\da-f-]{8,}")
_DATE = lazy_regex(r"/(?:19|20)\d\d(?:/\d\d?){0,2}/[^/]+/?$")
_VERSION = lazy_regex(r"/(?:docs?|documentation|manual|guide|tutorial|version|v)/\d\d?/[^/]+/?$")
SCRIPT = lazy_regex(r"\.(?:php|aspx?|jsp|cgi|pl|do|action)$")
_SIGN_UP = lazy_regex(r"sign[-_]?up|register")


class LinkSigns(NamedTuple):
    """Holds what a page says of one of its links."""

    is_nofollow: bool = False
    is_to_itself: bool = False  # the link is the page's own or canonical URL, with something added
    is_on_a_view: bool = False  # the page is noindex, or has another URL as its canonical one


def is_in_doubt(url: str) -> bool:
    """Whether a page's signs could make an action of this URL. Most URLs fail this cheap test."""
    if "?" in url:
        return True
    last = url.rstrip("/").rpartition("/")[2]
    return _is_a_change(SCRIPT.sub("", last)) or bool(_VIEW.match(last) or _NOUN.match(last))


def acts(url: str, signs: LinkSigns) -> bool:
    """Whether a link with these signs is one that acts, for a visitor who may."""
    pairs = parameters.pairs(url)
    if any(_commands_a_change(key, value) for key, value in pairs):
        return not (_is_a_file(url) and not signs.is_nofollow)
    last = "".join(_segments(url)[-1:])
    is_a_verb = _is_a_change(last) and (signs.is_nofollow or bool(_NO_TOPIC.match(last.lower())))
    return is_a_verb and not _is_a_file(url) and _path_is_an_action(url, signs)


def choose_a_view(pairs: Iterable[tuple[str, str]]) -> bool:
    """Whether these parameters can only say how a page is shown, and not which page it is."""
    keys = _COMMAND_KEY, _STYLE_KEY, _SORT_KEY, _SORT_DETAIL_KEY, _INERT_KEY
    return all(
        any(each.fullmatch(key) for each in keys) and not (key == "order" and ID.fullmatch(value))
        for key, value in pairs
    )


def is_a_view(url: str, signs: LinkSigns) -> bool:
    """Whether a link with these signs only shows a page in another way, or is a login form."""
    if _is_a_file(url):
        return False
    pairs = [(key, value.lower()) for key, value in parameters.pairs(url)]
    has_subject = sum(not _INERT_KEY.fullmatch(key) for key, _ in pairs) > 1 or not (
        urls.path(url) == "/" or SCRIPT.search(urls.path(url))
    )
    for key, value in pairs:
        if _VIEW_PAIR.fullmatch(f"{key}={value}") and value not in OFF:
            return True
        if _COMMAND_KEY.fullmatch(key) or _STYLE_KEY.fullmatch(key):
            is_vouched_for = signs.is_nofollow or signs.is_to_itself
            if _VIEW.fullmatch(value) or (
                has_subject and is_vouched_for and _NOUN.fullmatch(value)
            ):
                return True
        if _SORT_KEY.fullmatch(key) and signs.is_to_itself:
            return signs.is_nofollow or signs.is_on_a_view
    last = "".join(_segments(url)[-1:])
    if _SIGN_UP.fullmatch(last) or login_sign(urls.path(url)) is LoginSign.NAME:
        # A form that leads back to the page has a URL of its own for each page.
        return any("/" in value for _, value in pairs)
    if _NOUN.fullmatch(last):
        return signs.is_nofollow and follows_an_id(urls.path(url))
    return bool(_VIEW.fullmatch(last)) and _path_is_an_action(url, signs)


def _commands_a_change(key: str, value: str) -> bool:
    if _COMMAND_KEY.fullmatch(key):
        # As in `deleteComment` or `article.edit`, but not in `view_updates` or `show_edit_log`.
        words = [word.lower() for word in _WORD.findall(value)]
        if not words or words[0] in ("view", "show", "get", "list", "download"):
            return False
        return any(map(_CHANGE.fullmatch, (words[0], words[-1])))
    # As in `?add-to-cart=7`. But `?block=7` or `?star=4` may as well choose what to show.
    if key.startswith(("add", "del", "remove", "edit", "unsubscribe", "mark")) and key != "mark":
        return _is_a_change(key) and value.lower() not in OFF
    return False


def _is_a_change(name: str) -> bool:
    return _CHANGE.fullmatch(name.lower().replace("-", "").replace("_", "")) is not None


def _is_a_file(url: str) -> bool:
    target = url[url.index("/", 8) :]
    return media.names_file(urls.name(url)) or DOWNLOAD.search(target) is not None


def _segments(url: str) -> list[str]:
    return [each for each in SCRIPT.sub("", unquote(urls.path(url))).split("/") if each]


def follows_an_id(path: str) -> bool:
    """Whether it is like `/posts/7/edit`, and not like `/2020/05/edit` or `/docs/3/install`."""
    *_, before, _ = "", "", *filter(None, path.split("/"))
    return bool(ID.fullmatch(before)) and not (_DATE.search(path) or _VERSION.search(path))


def _path_is_an_action(url: str, signs: LinkSigns) -> bool:
    has_id = follows_an_id(urls.path(url)) or any(
        ID.fullmatch(value) for _, value in parameters.pairs(url)
    )
    is_script = has_id and SCRIPT.search(urls.path(url)) is not None
    return has_id + is_script + signs.is_nofollow + signs.is_to_itself >= 2
