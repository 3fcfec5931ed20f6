"""The user's cookies, and which of them a crawl may use."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from sitecomb.errors import UsageError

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
