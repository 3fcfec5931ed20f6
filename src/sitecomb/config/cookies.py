"""The user's cookies, and which of them a crawl may use.

A cookie file is in the Netscape format, or the JSON that extensions and Playwright write. libcurl
could read the first itself, but passes in silence over each line that it dislikes.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import options
from sitecomb.config.text_file import read_text

_DOMAINS_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Cookie:
    domain: str
    has_subdomains: bool
    path: str
    is_secure: bool
    expires: float  # 0 or less: with the session
    name: str
    value: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class CookieFile:
    """Read once, so that a pipe serves, and a copy of the job on another machine has it too."""

    path: Path
    cookies: tuple[Cookie, ...] = field(repr=False)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def for_sites(self, hosts: Iterable[str]) -> list[Cookie]:
        """The live cookies of these hosts and their kin.

        A browser exports every site's. With those, a page could have the crawl fetch and save
        what the user alone may see elsewhere.
        """
        homes = {host.removeprefix("www.") for host in hosts}
        above = {domain for home in homes for domain in enclosing(home)}
        own = [
            cookie
            for cookie in self.cookies
            if cookie.domain.removeprefix("www.") in homes
            or (cookie.has_subdomains and cookie.domain in above)
        ]
        if not own:
            domains = sorted({cookie.domain for cookie in self.cookies})
            more = ", ..." if len(domains) > _DOMAINS_SHOWN else ""
            shown = ", ".join(domains[:_DOMAINS_SHOWN]) + more
            raise UsageError(f"{self.path} has no cookie for any seed, only for {shown}")
        now = time.time()
        if all(0 < cookie.expires < now for cookie in own):
            raise UsageError(
                f"the seeds' cookies in {self.path} have expired; log in and export them again"
            )
        homes |= {cookie.domain for cookie in own}
        return [
            cookie
            for cookie in self.cookies
            if not homes.isdisjoint(enclosing(cookie.domain)) and not 0 < cookie.expires < now
        ]


def as_sent(text: str) -> str:
    """Spell what the user gave as headers are read: one character for each byte of its UTF-8."""
    if text.isascii():
        return text
    try:
        return os.fsencode(text).decode("latin-1")
    except UnicodeError:
        return text.encode(errors="replace").decode("latin-1")


def enclosing(host: str) -> list[str]:
    """The host and each domain above it, short of the top level."""
    labels = host.split(".")
    if labels[-1].isdecimal():
        return [host]
    return [".".join(labels[start:]) for start in range(max(1, len(labels) - 1))]


# Any blanks part the fields, as an editor or a terminal may have replaced the tabs.
_LINE = lazy_regex(
    r"(?P<domain>\S+)\s+(?P<subdomains>true|false)\s+(?P<path>\S.*?)\s+(?P<secure>true|false)"
    r"(?:\t(?=\t)|\s+(?P<expires>-?\d+(?:\.\d*)?(?:e\+?\d+)?))"
    r"(?:\t| +)(?P<name>[^\t]*?(?=\t)|\S+)(?:(?:\t| +)(?P<value>.*))?",
    re.IGNORECASE,
)
_HTTP_ONLY = lazy_regex(r"^#HttpOnly_", re.IGNORECASE)
_AS_A_HEADER = lazy_regex(r"(?:cookie:\s*)?[^\s=]+=", re.IGNORECASE)
_USE_A_HEADER = "send NAME=VALUE pairs with --header 'Cookie: ...'"
_CONTROL = lazy_regex(r"[\0-\x1f\x7f]")


def read_cookies(value: object) -> CookieFile:
    if isinstance(value, CookieFile):
        return value
    path = options.path(value)
    if "=" in str(path) and not os.path.exists(path):
        # curl's option takes either.
        raise ValueError(f"no such file; {_USE_A_HEADER}")
    try:
        text = read_text(path)
    except UsageError as error:
        raise ValueError(str(error)) from None
    if text.startswith("SQLite format"):
        raise ValueError(f"{path} is a browser's database; export the cookies as cookies.txt")
    is_json = re.match(r'\s*(?:\{|\[\s*[{\]"])', text)
    cookies = tuple(_from_json(text, path) if is_json else _from_lines(text, path))
    if not cookies:
        raise ValueError(f"{path} holds no cookies")
    return CookieFile(path, cookies)


def _from_lines(text: str, path: Path) -> Iterator[Cookie]:
    for number, raw in enumerate(text.split("\n"), start=1):
        line = _HTTP_ONLY.sub("", raw.lstrip("\ufeff \t").rstrip(" "))
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if not (match := _LINE.fullmatch(line)):
                raise ValueError(
                    f"not in the Netscape format; {_USE_A_HEADER}"
                    if _AS_A_HEADER.match(line)
                    else "expected the seven fields of the Netscape format: domain, TRUE or "
                    "FALSE, path, TRUE or FALSE, expiry in seconds, name, value"
                )
            yield _cookie(
                match["domain"],
                match["subdomains"].lower() == "true",
                match["path"],
                match["secure"].lower() == "true",
                float(match["expires"] or 0),
                match["name"],
                (match["value"] or "").rstrip(),
            )
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None


def _from_json(text: str, path: Path) -> Iterator[Cookie]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    entries = document.get("cookies") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError(f"{path} is JSON, but not a list of cookies")
    for number, entry in enumerate(entries, start=1):
        try:
            yield _from_entry(entry if isinstance(entry, dict) else {})
        except ValueError as error:
            raise ValueError(f"{path}, cookie {number} of the JSON: {error}") from None


def _from_entry(entry: dict[str, Any]) -> Cookie:
    if not all(isinstance(entry.get(key), str) for key in ("domain", "name", "value")):
        raise ValueError('expected "domain", "name" and "value" as text')
    expires = entry.get("expirationDate") or entry.get("expires") or entry.get("expiry")
    return _cookie(
        entry["domain"],
        entry.get("hostOnly") is False,
        str(entry.get("path") or "/"),
        entry.get("secure") is True,
        expires if isinstance(expires, int | float) else 0,
        entry["name"],
        entry["value"],
    )


def _cookie(
    domain: str, subdomains: bool, path: str, secure: bool, expires: float, name: str, value: str
) -> Cookie:
    # wget adds the port, and curl writes an IPv6 address bare.
    bare = domain.lstrip(".")
    is_ipv6 = bare.count(":") > 1 and not bare.startswith("[")
    url = urls.resolve("about:blank", f"http://[{bare}]" if is_ipv6 else f"http://{bare}")
    if url is None:
        raise ValueError("the domain is not a host name")
    if _CONTROL.search(path + name + value):
        raise ValueError("the cookie holds a tab or another control character")
    subdomains |= bare != domain
    return Cookie(urls.host(url), subdomains, path, secure, expires, name.strip(), value.strip())
