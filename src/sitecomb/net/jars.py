"""The cookies of a run, kept in memory by the rules of RFC 6265.

libcurl's own jar would send at most 150 cookies and 8 kB, and drop the rest in silence.
"""

import re
import time
from dataclasses import replace
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache

from sitecomb.common import schemes, urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.config.cookies import Cookie, as_sent, enclosing

# As in browsers. Neither applies to the user's own cookies.
_LARGEST, _MOST_FOR_A_DOMAIN = 4096, 180
_CONTROL = lazy_regex(r"[\0-\x08\n-\x1f\x7f]")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_LONG_AGO = 1.0


class Jar:
    """Names and values are taken as headers are: one character for each byte."""

    def __init__(self, given: list[Cookie]) -> None:
        self._domains: dict[str, dict[tuple[str, str], Cookie]] = {}
        self._given: set[tuple[str, str, str]] = set()
        for cookie in given:
            # It lasts for the run. Whether the session does is for the site to say.
            name, value = as_sent(cookie.name), as_sent(cookie.value)
            path = cookie.path if cookie.path.startswith("/") else "/"
            kept = replace(cookie, name=name, value=value, path=path, expires=0)
            self._domains.setdefault(cookie.domain, {})[name, path] = kept
            self._given.add((cookie.domain, name, path))

    def for_url(self, url: str) -> list[Cookie]:
        """Return the cookies to send, those with longer paths first."""
        if not self._domains:
            return []
        host, path, is_secure, now = urls.host(url), urls.path(url), _is_secure(url), time.time()
        found = [
            cookie
            for domain in _enclosing(host)
            for cookie in self._domains.get(domain, {}).values()
            if (cookie.has_subdomains or domain == host)
            and (is_secure or not cookie.is_secure)
            and not 0 < cookie.expires <= now
            and _is_within(path, cookie.path)
        ]
        return sorted(found, key=lambda cookie: -len(cookie.path))

    def take(self, url: str, line: str, alias: str | None) -> Cookie | None:
        """Obey a Set-Cookie header, and return the cookie if it is now held.

        `alias` is the name that the user's Host header gives this host.
        """
        cookie = _parse(url, line, alias)
        if cookie is None:
            return None
        held, key = self._domains.setdefault(cookie.domain, {}), (cookie.name, cookie.path)
        if key in held and held[key].is_secure and not _is_secure(url):
            return None
        is_given = (cookie.domain, *key) in self._given
        if 0 < cookie.expires <= time.time():
            held.pop(key, None)
            return None
        if len(cookie.name) + len(cookie.value) > _LARGEST and not is_given:
            return None
        # The one that was set longest ago is the first to go.
        held.pop(key, None)
        held[key] = cookie
        if len(held) > _MOST_FOR_A_DOMAIN:
            others = [each for each in held if (cookie.domain, *each) not in self._given]
            for each in others[:-_MOST_FOR_A_DOMAIN]:
                del held[each]
        return cookie


_enclosing = lru_cache(maxsize=4096)(enclosing)


def _is_secure(url: str) -> bool:
    return url.startswith(schemes.ENCRYPTED) or urls.host(url) in _LOOPBACK


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder if folder.endswith("/") else folder + "/")


def _parse(url: str, line: str, alias: str | None) -> Cookie | None:
    (name, mark, value), *others = (part.partition("=") for part in line.split(";"))
    name, value, host = name.strip(" \t"), value.strip(" \t"), urls.host(url)
    if not (name and mark) or _CONTROL.search(line):
        return None
    stated = {key.strip().lower(): text.strip().strip('"') for key, _, text in others}
    domain, path = stated.get("domain", "").lstrip(".").lower(), stated.get("path", "")
    if alias and domain in _enclosing(alias) and domain not in _enclosing(host):
        domain = ""
    if domain not in ("", host) and not (
        domain in _enclosing(host) and len(domain) >= len(urls.registrable_domain(host))
    ):
        return None
    if not path.startswith("/"):
        path = urls.path(url).rpartition("/")[0] or "/"
    is_secure = "secure" in stated
    if is_secure and not _is_secure(url):
        return None
    if name.startswith(("__Secure-", "__Host-")) and not is_secure:
        return None
    if name.startswith("__Host-") and (domain or path != "/"):
        return None
    return Cookie(domain or host, bool(domain), path, is_secure, _expiry(stated), name, value)


def _expiry(stated: dict[str, str]) -> float:
    if re.fullmatch(r"-?[0-9]+", age := stated.get("max-age", "")):
        return time.time() + float(age) if float(age) > 0 else _LONG_AGO
    try:
        date = parsedate_tz(stated.get("expires", ""))
        return max(mktime_tz(date), _LONG_AGO) if date else 0
    except (ValueError, OverflowError):
        return 0
