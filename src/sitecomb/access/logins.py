"""Who the crawl is logged in as, and where."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from sitecomb import options, urls
from sitecomb.access.cookies import CookieFile, enclosing
from sitecomb.access.netrc import netrc_logins
from sitecomb.errors import UsageError
from sitecomb.seeds import Login, split_seed

_HEADER = re.compile(r"\s*([!#$%&'*+.^_`|~\w-]+)\s*:[ \t]*([^\0\r\n]*)", re.ASCII)
_OUR_HEADERS = ("accept-encoding", "range", "if-range", "if-none-match", "if-modified-since")
_LOGS_IN = re.compile(r"[^:]*(?:cookie|auth|token|session|api-?key)", re.IGNORECASE)


class Logins:
    def __init__(
        self,
        seeds: Sequence[str],
        *,
        in_seeds: Mapping[str, Login],
        user: str | None,
        cookies: CookieFile | None,
        headers: Iterable[str],
    ) -> None:
        origins = set(map(urls.origin, seeds))
        self._hosts = {urls.host(origin) for origin in origins}
        self._is_all_plain = all(origin.startswith("http:") for origin in origins)
        self.origins = origins | set(map(_upgraded, origins))
        self.cookies = cookies.for_sites(self._hosts) if cookies else []
        self._domains = {cookie.domain for cookie in self.cookies}
        self._has_header = any(map(_LOGS_IN.match, headers))
        others = origins - in_seeds.keys()
        passwords = {**(_typed(user, others) if user else _saved(others)), **in_seeds}
        self.passwords = {_upgraded(origin): each for origin, each in passwords.items()} | passwords

    def __bool__(self) -> bool:
        return bool(self.passwords) or self.has_session

    @property
    def has_session(self) -> bool:
        """Unlike a password, it can expire."""
        return bool(self.cookies or self._has_header)

    def apply_to(self, url: str) -> bool:
        origin = urls.origin(url)
        if origin in self.passwords or (self._has_header and origin in self.origins):
            return True
        return not self._domains.isdisjoint(enclosing(urls.host(url)))

    def may_have_cookies(self, url: str) -> bool:
        """Left to themselves, cookies reach every port of their host, and http as well as https."""
        if urls.origin(url) in self.origins:
            return True
        is_safe = self._is_all_plain or url.startswith("https:")
        return is_safe and urls.host(url) not in self._hosts


def take_logins(
    typed: Iterable[str], known: Mapping[str, Login]
) -> tuple[list[str], dict[str, Login]]:
    """The seeds without their logins, and those by origin. `known` were taken out earlier."""
    seeds: list[str] = []
    found: dict[str, Login] = {}
    for seed, login in map(split_seed, typed):
        seeds.append(seed)
        if login and found.setdefault(urls.origin(seed), login) != login:
            raise ValueError(f"two URLs have different logins for {urls.origin(seed)}")
    kept = known.keys() & map(urls.origin, seeds) if known else ()
    return seeds, {origin: known[origin] for origin in kept} | found


def read_cookies(value: object) -> CookieFile:
    from sitecomb.access.cookie_formats import load

    return value if isinstance(value, CookieFile) else load(options.path(value))


def read_user(value: object) -> str:
    if not isinstance(value, str) or ":" not in value or re.search(r"[\0\r\n]", value):
        raise ValueError("write it on one line, as NAME:PASSWORD")
    return value


def read_headers(value: object) -> tuple[str, ...]:
    lines = []
    for line in options.texts(value):
        match = _HEADER.fullmatch(line.rstrip())
        if not match:
            raise ValueError("write each header on one line, as 'Name: value'")
        if match[1].lower() in _OUR_HEADERS:
            raise ValueError(f"{match[1]} is set by sitecomb itself; leave it out")
        lines.append(f"{match[1]}: {match[2]}")
    return tuple(lines)


def _typed(user: str, origins: set[str]) -> dict[str, Login]:
    hosts = sorted({urls.host(origin).removeprefix("www.") for origin in origins})
    if len(hosts) > 1:
        # A list of URLs often has a few on other people's hosts.
        raise UsageError(
            f"--user is for one host, and the seeds are on {hosts[0]} and {hosts[1]}; to say whose "
            "password it is, put it in a seed (https://NAME:PASSWORD@host/) or in .netrc"
        )
    name, _, password = os.fsencode(user).partition(b":")
    return dict.fromkeys(origins, Login(name, password))


def _saved(origins: set[str]) -> dict[str, Login]:
    """For the seeds alone, or a page could have the crawl log in to any machine in the file."""
    machines = netrc_logins() if origins else {}
    found = {}
    for origin in origins if machines else ():
        if login := machines.get(urls.site(origin)) or machines.get(urls.host(origin)):
            found[origin] = login
    return found


def _upgraded(origin: str) -> str:
    return f"https://{urls.site(origin)}"
