"""The user's headers, and the origins that each is for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import options
from sitecomb.config.seeds import parse_seed

# Brackets, because `localhost:8080 X-Key: 1` is already a header named localhost.
_HEADER = lazy_regex(
    r"\s*(?:\[(?P<host>[^\s@]+)\]\s*)?(?P<name>(?a:[!#$%&'*+.^_`|~\w-]+))\s*:[ \t]*"
    r"(?P<value>[^\0\r\n]*)"
)
_OURS = ("accept-encoding", "range", "if-range", "if-none-match", "if-modified-since")
_HARMLESS = lazy_regex(
    r"accept(?:-language|-charset|-datetime)?|cache-control|connection|content-(?:type|language)"
    r"|dnt|from|host|origin|pragma|prefer|priority|referer|save-data|sec-(?:ch-.*|fetch-.*|gpc)"
    r"|te|upgrade-insecure-requests|user-agent|x-requested-with",
    re.IGNORECASE,
)


class Header(NamedTuple):
    name: str
    value: str
    host: str | None  # as typed: perhaps with a port or a scheme

    @classmethod
    def parse(cls, line: str) -> "Header":
        match = _HEADER.fullmatch(line.rstrip())
        if not match:
            raise ValueError(
                "write each header on one line, as 'Name: value' or '[host] Name: value'"
            )
        return cls(match["name"], match["value"], match["host"])

    @property
    def line(self) -> str:
        return (f"[{self.host}] " if self.host else "") + f"{self.name}: {self.value}"

    @property
    def may_be_secret(self) -> bool:
        return bool(self.value) and not _HARMLESS.fullmatch(self.name)


def read_headers(value: object) -> tuple[str, ...]:
    headers = list(map(Header.parse, options.texts(value)))
    for header in headers:
        if header.name.lower() in _OURS:
            raise ValueError(f"{header.name} is set by sitecomb itself; leave it out")
        if header.host:
            _url_of(header.host)
    return tuple(header.line for header in headers)


def by_origin(lines: Iterable[str], origins: set[str]) -> dict[str, list[Header]]:
    """Give each of the seeds' origins its headers. One that names a host replaces a general one."""
    headers = list(map(Header.parse, lines))
    general = [header for header in headers if not header.host]
    if secret := next((header for header in general if header.may_be_secret), None):
        hosts = {urls.host(origin).removeprefix("www."): urls.site(origin) for origin in origins}
        if len(hosts) > 1:
            # A list of URLs often has a few on other people's hosts.
            first, second, *_ = sorted(hosts.values())
            raise UsageError(
                f"the header {secret.name} may be a secret, and the seeds are on {first} and "
                f"{second}; name each host that it is for, as in '[HOST] {secret.name}: ...'"
            )
    named: dict[str, list[Header]] = {}
    for header in headers:
        for origin in _meant(header.host, header.name, origins) if header.host else ():
            named.setdefault(origin, []).append(header)
    found = dict.fromkeys(origins, general) if general else {}
    for origin, own in named.items():
        replaced = {header.name.lower() for header in own} - {"cookie"}
        found[origin] = [each for each in general if each.name.lower() not in replaced] + own
    return found


def _meant(host: str, name: str, origins: set[str]) -> list[str]:
    url = _url_of(host)
    if "://" in host:
        meant = [origin for origin in origins if origin == urls.origin(url)]
    else:
        meant = [origin for origin in origins if urls.host(origin) == urls.host(url)]
        if host.count(":") == 1 or "]:" in host:
            meant = [origin for origin in meant if urls.port(origin + "/") == urls.port(url)]
    if not meant and origins:
        raise UsageError(f"the header {name} is for {host}, but no seed is there")
    return meant


def _url_of(host: str) -> str:
    is_bare_ipv6 = host.count(":") > 1 and "[" not in host and "/" not in host
    url = parse_seed(f"[{host}]" if is_bare_ipv6 else host)
    if url != urls.origin(url) + "/":
        raise ValueError(f"a header is for a whole host; write [{urls.site(url)}]")
    return url
