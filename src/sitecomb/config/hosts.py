"""Reads the hosts that a job is limited to, and matches URLs against them."""

import re
from collections.abc import Iterable

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import options

_TYPED = lazy_regex(r"\s*(?:https?://)?(\*\.)?(\[[^\]]+\]|[^/:*@?#\s]+)(:\d{1,5})?/?\s*", re.I)


def read_hosts(value: object) -> tuple[str, ...]:
    """Return each host as URLs spell it, with its port or its leading `*.` if it has one."""
    hosts = []
    for typed in options.listed(value):
        found = _TYPED.fullmatch(typed)
        url = found and urls.resolve("http://x/", f"http://{found[2]}/")
        if not (found and url):
            raise ValueError(f"expected a host such as example.org or *.example.org, not {typed!r}")
        hosts.append(f"{found[1] or ''}{urls.host(url).rstrip('.')}{found[3] or ''}")
    if options.texts(value) and not hosts:
        raise ValueError("no host is named")
    return tuple(hosts)


def is_among(url: str, hosts: Iterable[str]) -> bool:
    """Whether a URL is on one of these hosts."""
    host = urls.host(url).rstrip(".")
    spellings = host, f"{host}:{urls.port(url)}"
    return any(
        each.endswith(allowed[1:]) if allowed.startswith("*.") else each == allowed
        for allowed in hosts
        for each in spellings
    )
