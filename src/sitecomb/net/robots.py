"""One origin's robots.txt (RFC 9309), as it applies to our token."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from sitecomb.net.wildcards import Wildcards

LIFETIME = 24 * 3_600.0
NOTE = "robots.txt of "  # with an origin, the key of a note in the state
# A missing colon and the usual misspellings are forgiven, as their meaning is plain.
_RECORD = re.compile(
    rb"\s*+(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di[as]{1,3}l{1,2}[ao]w)"
    rb"|(?P<delay>crawl[- ]?delay)|(?P<sitemap>site-?maps?))(?:\s*+:|\s|$)",
    re.IGNORECASE,
)
_ORIGIN = re.compile(r"[^/?]*//[^/?]*")
_RESPELLED = re.compile(rb"%[0-9a-fA-F]{2}|[^!-~]|\$")
# These mean something else when they are not escaped.
_ESCAPED = b"/%*$"


@dataclass(slots=True)
class _Group:
    """All the records for one user agent."""

    is_named: bool = False
    rules: list[tuple[bytes, bool]] = field(default_factory=list)  # True allows
    crawl_delay: float = 0.0


class Robots:
    def __init__(self, content: bytes, token: str) -> None:
        self.sitemaps: list[str] = []
        group = self._read(content, token)
        self.crawl_delay = group.crawl_delay
        self._rules = Wildcards(_ranked(*rule) for rule in group.rules) if group.rules else None

    def allows(self, url: str) -> bool:
        if self._rules is None:
            return True
        origin = _ORIGIN.match(url)
        path = url[origin.end() if origin else 0 :].partition("#")[0]
        path = path if path.startswith("/") else "/" + path
        if path.partition("?")[0] == "/robots.txt":
            return True
        spelled = _spelled(path.encode(errors="surrogateescape")).replace("*", "%2A")
        # An odd rank allows, and so does the -1 of no match.
        return self._rules.best(spelled + "$") % 2 == 1

    def _read(self, content: bytes, token: str) -> _Group:
        """Note the sitemaps, and return the group that binds us."""
        is_us = re.compile(re.escape(token.encode()) + rb"(?![\w-])", re.IGNORECASE).match
        groups = {"us": _Group(), "*": _Group(), "them": _Group()}
        # Only a rule ends a list of agents, but a delay is for those directly above it.
        ruled: set[str] = set()
        delayed: set[str] = set()
        last = "allow"
        for kind, value in _records(content):
            if kind == "sitemap":
                self.sitemaps += [value.decode(errors="replace")] if value else []
                continue
            if kind == "agent":
                ruled = ruled if last in ("agent", "delay after agent") else set()
                delayed = delayed if last == "agent" else set()
                party = "us" if is_us(value) else "*" if value.split()[:1] == [b"*"] else "them"
                ruled.add(party)
                delayed.add(party)
                groups[party].is_named = True
            elif kind == "delay":
                for party in delayed:
                    groups[party].crawl_delay = _seconds(value, groups[party].crawl_delay)
                kind = "delay after agent" if last.endswith("agent") else kind
            elif value:
                for party in ruled - {"them"}:
                    groups[party].rules.append((value, kind == "allow"))
            last = kind
        return groups["us" if groups["us"].is_named else "*"]


def _records(content: bytes) -> Iterator[tuple[str, bytes]]:
    for line in content.removeprefix(codecs.BOM_UTF8).splitlines():
        # Text pasted from a web page has no-break spaces.
        line = line.partition(b"#")[0].replace(b"\xc2\xa0", b" ")
        if (record := _RECORD.match(line)) and record.lastgroup:
            yield record.lastgroup, line[record.end() :].strip()


def _seconds(value: bytes, otherwise: float) -> float:
    try:
        return float(value) if 0 <= float(value) < inf else otherwise
    except ValueError:
        return otherwise


def _ranked(rule: bytes, allows: bool) -> tuple[str, int]:
    """Return a rule's pattern and rank. The longest rule wins, and Allow wins a tie."""
    pattern = _spelled(rule.removesuffix(b"$")) + "$" * rule.endswith(b"$")
    if pattern.startswith(("http://", "https://")):
        pattern = "/" + pattern
    return pattern, 2 * len(pattern) + allows


def _spelled(text: bytes) -> str:
    """Give each byte one spelling, in which a `$` is free to mark the end."""
    return _RESPELLED.sub(_respell, text).decode()


def _respell(found: re.Match[bytes]) -> bytes:
    byte = found[0][0] if len(found[0]) == 1 else int(found[0][1:], 16)
    return b"%c" % byte if 32 < byte < 127 and byte not in _ESCAPED else b"%%%02X" % byte
