"""Says which URLs a logged-in crawl leaves alone, as a request for them may change the site.

A lost page costs less than a deleted record, so a URL in doubt is left and reported. This module
judges the URL itself. `marks` reads what a page says of its links, and `guard` checks each
request before it is sent.
"""

import hashlib
import re
from collections import Counter
from urllib.parse import unquote

from sitecomb.applications import APPLICATIONS
from sitecomb.common import media, urls
from sitecomb.common.model import Reason
from sitecomb.features.logged_in import verbs
from sitecomb.features.logged_in.verbs import words_of
from sitecomb.rules import actions, parameters
from sitecomb.rules.actions import DOWNLOAD, ID, SCRIPT
from sitecomb.store import notes
from sitecomb.store.frontier import Frontier

REDIRECTS_TO = "it redirects to "
_SAMPLED = 20_000

_COMMAND_KEY = re.compile(
    r"(?:(?:\w*[_-]|ve|sub|mobile|form)?(?:action|cmd|command)|do)(?:\[.*\])?|act|op|operation"
    r"|_method|aktion|acci[oó]n|acao|azione|actie|akcja"
)
# As in `@action`, `shop.action` and `tx_news[action]`.
_NAMESPACE = re.compile(r"^.*[^\w\]-]|\]$")
_READS = re.compile(
    r"(?:view|show|get|list|display|download)[a-z]*|browse|search|print|export|preview"
    r"|(?:an)?zeigen|voir|afficher|ver|mostrar"
)
# These name what is shown. Before another word, as in `image_crop`, they name what is changed.
_SHOWN = re.compile(
    r"index|details?|page|overview|history|revisions|diff|raw|feed|rss|sitemap|thumb(?:nail)?|image"
)
# These hold a command on some sites, and a layout or a record's id on others.
_MAYBE_COMMAND_KEY = re.compile(r"task|mode|method|func(?:tion)?|fn|event|a")
# These hold a name, words to look for, a filter, or where to go afterwards.
_TEXT_KEY = re.compile(
    r"q|s|id|query|search.*|keywords?|terms?|tags?|title|name|prefix|marker|highlight|next|from"
    r"|ref.*|(?:back|return|redirect|utm_).*"
)
# These name no record.
_COUNTS = ("page", "per_page", "offset", "start", "limit", "year", "month", "version")
_CSRF_KEY = re.compile(r"\w*(?:csrf|xsrf|nonce)\w*|sectok|sesskey|authenticity_token|form_?key")
_OF_AN_ACCOUNT = re.compile(
    r"(?:my-?)?(?:account|profile|cart|basket|wishlist|settings|notifications|inbox|messages)|admin"
)
_COLLECTIONS = ("users", "members", "posts", "projects", "groups", "issues", "tickets", "tasks")
_OF_A_MANUAL = re.compile(r"/(?:docs?|documentation|manual|guide|reference|help|man)/")
_NAMES_A_TOPIC = re.compile(r"/wiki/[A-Z][^/]*$|/(?:tags?|tagged|category)/[^/]+/?$")
# Rails answers a command in these formats too, as in `/posts/7/delete.json`.
_FORMAT = re.compile(r"\.(?:json|js|xml)$")
_SHORT_FOR_DELETE = re.compile(r"(?:del(?!ay|eg|et|iv|ic|ta|ux)|rm|kill)[a-z]{3,}")
_STATIC = re.compile(r"\.[sx]?html?$")
# As in `/posts/7/status/closed`.
_SETS_A_STATE = re.compile(r"(?<=\d)/(?:set[-_]?)?(?:status|state)/[^/.]+/?$")
# As the names of parameters, these place a page in a list or choose what it shows.
_CHOOSES = frozenset(words_of("start stop run set star block archive flag reply pin upload"))
_RECORD = re.compile(r"/\d+(?:\.\w+|/[^/.]*/?)?$")
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATED = re.compile(rf"/{_YEAR.pattern}(?:/|$)")
_NUMBER = re.compile(r"(?<=/)\d+(?=/|$)")


def note_of(url: str) -> notes.Note[bool]:
    """Return the note that says whether a page of this pass has marked the URL as a button."""
    name = urls.without_tokens(urls.identity(url))
    return notes.IS_BUTTON.of(hashlib.sha256(name.encode()).hexdigest()[:32])


def shapes(frontier: Frontier) -> Counter[str]:
    """Count the URLs that were left alone by their shapes, such as `action=collapse`."""
    records = frontier.ended_as(Reason.UNSAFE, limit=_SAMPLED)
    left = (each.detail.removeprefix(REDIRECTS_TO) or each.url for each in records)
    return Counter(button_sign(url) or _shape_of(url) for url in left)


def explain(url: str, detail: str) -> str:
    """Say why a URL was left alone, and how to have it followed."""
    sign = button_sign(detail.removeprefix(REDIRECTS_TO) or url)
    marked = "a page marks it as a button, by its words or an attribute such as data-confirm"
    cause = f"its URL has {sign}" if sign else marked
    return f"{cause}; if it changes nothing, match it with --safe"


def is_of_a_manual(url: str) -> bool:
    """Whether it looks like a static page, which an index may call by any of its headings."""
    path = urls.path(url)
    is_static = _STATIC.search(path) or _OF_A_MANUAL.search(path)
    return bool(is_static) and not ("?" in url or _RECORD.search(path))


def button_sign(url: str, named_folders: int = 0) -> str | None:
    """Return the part of a URL that makes it a button, such as `action=collapse` or `/delete`."""
    pairs = parameters.pairs(url)
    for key, value in pairs:
        if sign := _sign_in_parameter(key, value, has_id=_has_id(pairs)):
            return _printable(sign)
    path = "/" + unquote(urls.path(url)).split("/", named_folders + 1)[-1]
    if segment := _command_in_path(path, pairs):
        return _printable("/" + segment)
    if (state := _SETS_A_STATE.search(path)) and _end_in_a_record(path[: state.start()].split("/")):
        return _printable(state[0])
    if sign := APPLICATIONS.button_sign(url):
        return sign
    if media.names_file(urls.name(url)) or DOWNLOAD.search(url, len(urls.origin(url))):
        return None
    # A site gives a token only to the links that it would not have another site request.
    tokens = (key for key, value in pairs if value and _CSRF_KEY.fullmatch(key))
    return next((_printable(f"{key}=") for key in tokens), None)


def _sign_in_parameter(key: str, value: str, *, has_id: bool) -> str | None:
    if _COMMAND_KEY.fullmatch(key) or _COMMAND_KEY.fullmatch(_NAMESPACE.sub("", key)):
        return None if not value or _only_reads(value) else f"{key}={value}"
    name, words = words_of(key), words_of(value)
    # As in `?delete=7` or `?add-to-cart=7`. But `?block=7` or `?hide=old` may choose what to show.
    is_command = verbs.destroys(name) or verbs.changes(name)
    if name[:1] == ("hide",):
        is_command = name == ("hide",) and value != "1" and bool(ID.fullmatch(value))
    is_command |= name[:1] == ("set",) and name[1:] not in ((), ("id",), ("filter",))
    # As in `?done=7`.
    is_command |= len(name) == 1 and _CHOOSES.isdisjoint(name) and _is_done_to(name, value)
    if is_command and value.lower() not in actions.OFF:
        return f"{key}="
    # A site may give its whole route as q, as Drupal does.
    if _TEXT_KEY.fullmatch(key) and not (key == "q" and "/" in value):
        return None
    if "/" in value:
        segment = _command_in_path("/" + value, [("id", "1")] * has_id)
        return segment and f"{key}={_NUMBER.sub('N', value)}"
    is_command = (verbs.destroys(words) and verbs.is_short(words)) or value == "del"
    if _MAYBE_COMMAND_KEY.fullmatch(key):
        is_command |= verbs.may_change(value) and not _only_reads(value)
    return f"{key}={value}" if is_command or (has_id and verbs.changes(words)) else None


def _is_done_to(verb: verbs.Words, value: str) -> bool:
    return verbs.begins_with_a_verb(verb) and bool(ID.fullmatch(value))


def _only_reads(command: str) -> bool:
    """Whether it is on the short list, as `view`, `showTopic` and `article.view` are."""
    words = words_of(command.rpartition(".")[2])
    is_listed = all(_READS.fullmatch(word) or _SHOWN.fullmatch(word) for word in words)
    is_listed = bool(words and (is_listed or _READS.fullmatch(words[0])))
    return is_listed and not verbs.has_changing_verb(words_of(command))


def _command_in_path(path: str, pairs: list[tuple[str, str]]) -> str | None:
    """Return the segment of a path that is a command, and no title."""
    if actions.follows_an_id(path) or "id" in dict(pairs):
        bare = _FORMAT.sub("", path)
        path = bare if verbs.has_changing_verb(words_of(bare.rpartition("/")[2])) else path
    segments = [each for each in path.split("/") if each]
    if segments and (media.names_file(segments[-1]) or (_NAMES_A_TOPIC.search(path) and not pairs)):
        *folders, _ = segments
        found = (each for each in folders if each == "del" or _destroys(each, is_of_a_record=False))
        return next(found, None)
    is_in_docs = bool(_OF_A_MANUAL.search(path))
    for number, segment in enumerate(segments):
        before, after = segments[:number], segments[number + 1 :]
        name = _STATIC.sub("", SCRIPT.sub("", segment))
        words = words_of(name)
        if after:
            has_id = bool(ID.fullmatch(after[0])) and not _YEAR.fullmatch(after[0])
            is_of_a_record = has_id and len(after) == 1
            # As in `/posts/7/vote/up` and `/cart/add/blue-mug`.
            is_of_a_record |= len(after) == 1 and len(words) == 1 and _end_in_a_record(before)
        else:
            is_of_a_record = has_id = _has_id(pairs) or actions.follows_an_id(path)
            is_of_a_record |= any(map(_OF_AN_ACCOUNT.fullmatch, before[-2:]))
        if _STATIC.search(segment) and not (is_of_a_record or pairs):
            # A manual has a page for each of its commands.
            is_about_one = len(words) == 1 or name[-1:].isdecimal()
            is_command = is_about_one and verbs.is_bare(words) and not is_in_docs
        elif _destroys(segment, is_of_a_record=has_id and bool(after or pairs)):
            is_command = True
        elif is_of_a_record:
            is_command = verbs.may_change(name)
        else:
            # A title has a capital, or a date above it, as in `/notes/Lock` and `/2020/05/edit`.
            is_title = (name.istitle() and len(before) < 2) or "".join(before[-1:]).isdecimal()
            is_command = verbs.changes(words) and not (len(after) > 2 or is_in_docs or is_title)
            # As in `/users/ann/follow`: a collection, one of its members, and what to do with it.
            if len(before) > 1 and before[-2] in _COLLECTIONS and not (after or is_in_docs):
                is_command |= verbs.may_change(name) and not is_title
        if is_command:
            return segment
    return None


def _end_in_a_record(segments: list[str]) -> bool:
    is_numbered = actions.follows_an_id("/".join(["", *segments, "x"]))
    return is_numbered or "".join(segments[-1:]) in ("cart", "basket", "wishlist")


def _destroys(segment: str, *, is_of_a_record: bool) -> bool:
    name, is_script = SCRIPT.subn("", segment)
    words = words_of(_STATIC.sub("", name))
    if is_script:
        has_verb = verbs.has_destructive_verb(words) or "del" in words
        has_verb |= bool(_SHORT_FOR_DELETE.fullmatch(name))
        return has_verb and (verbs.is_short(words) or "-" not in name)
    return verbs.destroys(words) and (verbs.is_short(words) or is_of_a_record)


def names_a_record(url: str) -> bool:
    """Whether the URL has an id, other than a year or the number of a list's page."""
    path = urls.path(url)
    is_numbered = _NUMBER.search(path) and not (_DATED.search(path) or "/page/" in path)
    return bool(is_numbered) or _has_id(parameters.pairs(url))


def _has_id(pairs: list[tuple[str, str]]) -> bool:
    return any(ID.fullmatch(value) for key, value in pairs if key not in _COUNTS)


def _shape_of(url: str) -> str:
    keys = "&".join(dict.fromkeys(f"{key}=" for key, _ in parameters.pairs(url)))
    return _printable(_NUMBER.sub("N", unquote(urls.path(url))) + (keys and "?" + keys))


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text[:80])
