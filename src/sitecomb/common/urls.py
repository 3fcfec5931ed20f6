"""Resolving links, and deciding when two URLs are one.

URLs travel as strings in the URL standard's serialisation. That form is regular enough to take
apart with `str` methods, which is several times cheaper than keeping a parsed object for each.
"""

import hashlib
import re
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote, unquote, unquote_to_bytes

from ada_url import URL, join_url

from sitecomb.common import schemes
from sitecomb.common.patterns import lazy_regex

_SESSION_IN_PATH = lazy_regex(r";(?:jsessionid|phpsessid)=[^/;?]*", re.IGNORECASE)
_SESSION_IN_QUERY = lazy_regex(
    r"(?:jsessionid|phpsessid|aspsessionid[a-z]*|oscsid|zenid)=.*", re.IGNORECASE
)
# These names also stand for real things, so even with such a value they only may be session ids.
_TOKEN = lazy_regex(r"[?&](sid|sess_?id|session(?:_?id)?)=([\w,-]{16,})(?=&|\Z)", re.IGNORECASE)
# ColdFusion's session is the two together.
_COLDFUSION = {"cfid", "cftoken"}
# These tell analytics where a visitor came from. Short names such as `ref` also pick content.
_TRACKING = lazy_regex(
    r"""(?<![^?&])(?: (?:utm|mtm|hsa)_\w+ | pk_(?:campaign|kwd|keyword|source|medium|content)
    | (?:fb|g|d|ms|y|ys|tw|tt)cl(?:id|kid) | gclsrc | [gw]braid | gad_(?:source|campaignid)
    | srsltid | igsh(?:id)? | mibextid | li_fat_id | mc_[ce]id | mkt_tok | _g[al]
    | _hs(?:enc|mi) | __hs(?:tc|sc|fp) | hsctatracking | vero_(?:id|conv) | oly_(?:anon|enc)_id
    )(?![^=&])""",
    re.IGNORECASE | re.VERBOSE,
)
_SIGNATURE = lazy_regex(r"(?:^|[&_-])(?:sig|signature|hmac)=", re.IGNORECASE)


def resolve(base: str, reference: str) -> str | None:
    """The URL that `reference` names, without fragment, user or password.

    It is an http(s) URL, unless `base` is itself on a file server.
    """
    try:
        url = join_url(base, reference).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return on_file_server(url) if base.startswith(schemes.FILE_SERVERS) else None
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url


def on_file_server(spelled: str) -> str | None:
    """Return an FTP or WebDAV URL as its folder's listing would spell it, or None for any other.

    The URL standard knows only one of those schemes, so all are read as if they were http.
    """
    name, _, rest = spelled.partition("://")
    if f"{name.lower()}://" not in schemes.FILE_SERVERS:
        return None
    try:
        parsed, usual = URL("http://" + rest), schemes.BY_NAME[name.lower()].port
        # Each scheme drops its own usual port.
        number = int(parsed.port or URL("https://" + rest).port or usual)
    except ValueError:
        return None
    start = f"{name.lower()}://{parsed.hostname}{f':{number}' * (number != usual)}"
    # RFC 1738 writes a path from the root with %2F, and may end it in a mode of transfer.
    target = re.sub(r"(?i)(?<=\A/)(%2f)|;type=[aid]\Z", _slash_or_nothing, parsed.pathname)
    segments = (target + parsed.search).split("/")
    url = start + "/".join(quote(unquote_to_bytes(each), safe="") for each in segments)
    # The functions below look for a path from the ninth character on.
    return url if len(start) >= 8 else None


def _slash_or_nothing(found: re.Match[str]) -> str:
    return "/" if found[1] else ""


def is_web(name: str) -> bool:
    """Whether a result is named by a URL, and not by a path on this machine."""
    return name.startswith(schemes.ALL)


def identity(url: str, keep_empty_query: bool = False) -> str:
    """Return the URL without an empty query, tracking, and what can only be a session id."""
    if "?" not in url and ";" not in url:
        return url
    return without_tracking(without_session(url, keep_empty_query))


def without_fragment(name: str) -> str:
    """Return the URL that a name in the frontier stands for. A local file's name stays whole."""
    return name.partition("#")[0] if name.startswith(schemes.ALL) else name


def without_tracking(url: str) -> str:
    """Return the URL without parameters such as `utm_source`, unless a signature may cover them."""
    address, _, query = url.partition("?")
    if not (query and _TRACKING.search(query)) or _SIGNATURE.search(query):
        return url
    query = "&".join(pair for pair in query.split("&") if pair and not _TRACKING.match(pair))
    return f"{address}?{query}" if query else address


def without_session(url: str, keep_empty_query: bool = False) -> str:
    """Return the URL without an empty query, and without what can only be a session id."""
    if "?" not in url and ";" not in url:
        return url
    address, _, query = url.partition("?")
    address = _SESSION_IN_PATH.sub("", address)
    if keep_empty_query and not query and url.endswith("?"):
        return address + "?"
    query = "&".join(pair for pair in query.split("&") if not _SESSION_IN_QUERY.fullmatch(pair))
    url = f"{address}?{query}" if query else address
    if "cftoken=" in query.lower() and set(map(_name_of, query.split("&"))) >= _COLDFUSION:
        return without(url, _COLDFUSION)
    return url


def tokens(url: str) -> dict[str, str]:
    """Return the parameters that may be session ids, by their names in lower case."""
    if "?" not in url:
        return {}
    return {name.lower(): value for name, value in _TOKEN.findall(url, url.index("?"))}


def without(url: str, names: Collection[str]) -> str:
    """Return the URL without these parameters, whose names are given in lower case."""
    if not names:
        return url
    address, _, query = url.partition("?")
    query = "&".join(pair for pair in query.split("&") if _name_of(pair) not in names)
    return f"{address}?{query}" if query else address


def without_tokens(url: str) -> str:
    """Return the URL without all that is, or may be, a session id."""
    return without(identity(url), tokens(url))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _name_of(pair: str) -> str:
    return pair.partition("=")[0].lower()


def origin(url: str) -> str:
    """Scheme, host and port: what one robots.txt governs."""
    return url[: url.index("/", 8)]


def site(url: str) -> str:
    """Host and port. http and https on their usual ports are one site."""
    return url.split("/", 3)[2]


def host(url: str) -> str:
    """The host name or address alone, which is what gets paced."""
    authority = site(url)
    if authority.startswith("["):
        return authority[1 : authority.index("]")]
    return authority.partition(":")[0]


def port(url: str) -> int:
    _, colon, stated = site(url).rpartition(":")
    return int(stated) if colon and stated.isdecimal() else schemes.of(url).port


def path(url: str) -> str:
    return url[url.index("/", 8) :].partition("?")[0]


def query(url: str) -> str:
    return url.partition("?")[2]


@lru_cache(maxsize=1024)
def name(url: str) -> str:
    """The decoded last segment of the path; empty for a folder."""
    return unquote(url.partition("?")[0].rpartition("/")[2])


def folder(url: str) -> str:
    """The URL up to the last slash of its path."""
    return url.partition("?")[0].rpartition("/")[0] + "/"


def index_pair(url: str) -> tuple[str, str] | None:
    """`/a/` and `/a/index.html`, given either."""
    if not url.endswith(("/", "/index.html")) or "?" in url:
        return None
    return folder(url), folder(url) + "index.html"


@lru_cache(maxsize=4096)
def registrable_domain(host: str) -> str:
    """Return the part of a host name that someone can register, such as `example.co.uk`."""
    if ":" in host or host.rpartition(".")[2].isdigit():
        return host
    return _suffix_list().privatesuffix(host) or host


@cache
def _suffix_list() -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
