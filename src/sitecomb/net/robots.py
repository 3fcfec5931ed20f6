"""One origin's robots.txt (RFC 9309), as it applies to our token."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf

from sitecomb.common.patterns import lazy_regex

LIFETIME = 24 * 3_600.0
# A missing colon and the usual misspellings are forgiven, as their meaning is plain.
_RECORD = lazy_regex(
    rb"\s*+(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di[as]{1,3}l{1,2}[ao]w)"
    rb"|(?P<delay>crawl[- ]?delay)|(?P<sitemap>site-?maps?))(?:\s*+:|\s|$)",
    re.IGNORECASE,
)
_ORIGIN = lazy_regex(r"[^/?]*//[^/?]*")
_RESPELLED = lazy_regex(rb"%[0-9a-fA-F]{2}|[^!-~]|\$")
# These mean something else when they are not escaped.
_ESCAPED = b"/%*$?&=;+"
# Where these divide nothing, an escape makes no difference to them.
_DATA_IN_A_PATH, _DATA_IN_A_VALUE = (
    {byte: f"%{byte:02X}" for byte in marks} for marks in (b"&=;+", b"/?=")
)
_Pattern = tuple[list[str], int]  # its parts and its rank
# Looking a slice up in a dict takes as long as `str.find` does for this many characters.
_LOOKUP = 40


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
        patterns = (each for rule in group.rules for each in _ranked(*rule))
        self._rules = Wildcards(patterns) if group.rules else None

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
        return max(self._rules.best(each + "$") for each in {spelled, _encoded(spelled)}) % 2 == 1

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


def _ranked(rule: bytes, allows: bool) -> set[tuple[str, int]]:
    """Return a rule's patterns, with its rank. The longest rule wins, and Allow wins a tie."""
    pattern = _spelled(rule.removesuffix(b"$")) + "$" * rule.endswith(b"$")
    if pattern.startswith(("http://", "https://")):
        pattern = "/" + pattern
    encoded = _encoded(pattern)
    return {(each, 2 * len(encoded) + allows) for each in (pattern, encoded)}


def _encoded(spelled: str) -> str:
    """Escape the reserved characters that are only data, as RFC 9309, 2.2.2 asks.

    After a wildcard, nothing shows whether a character is in the path or in the query. So a rule
    is also compared as it is written, with the URL as it is written.
    """
    path, mark, query = spelled.partition("?")
    start, star, rest = path.partition("*")
    pairs = (pair.partition("=") for pair in query.split("&"))
    query = "&".join(name + sign + value.translate(_DATA_IN_A_VALUE) for name, sign, value in pairs)
    return start.translate(_DATA_IN_A_PATH) + star + rest + mark + query


def _spelled(text: bytes) -> str:
    """Give each byte one spelling, in which a `$` is free to mark the end."""
    return _RESPELLED.sub(_respell, text).decode()


def _respell(found: re.Match[bytes]) -> bytes:
    byte = found[0][0] if len(found[0]) == 1 else int(found[0][1:], 16)
    return b"%c" % byte if 32 < byte < 127 and byte not in _ESCAPED else b"%%%02X" % byte


class Wildcards:
    """Patterns that each match the start of a text, and have a rank that is not negative.

    They form a tree of their literal parts. Taking each part at its first place is never wrong, so
    there is no backtracking, and a branch is entered at most once and only if all before it
    matched. Trying each pattern in turn takes 20 ms a text for 20,000 of them.
    """

    def __init__(self, ranked: Iterable[tuple[str, int]]) -> None:
        self._root = _Node(0)
        for pattern, rank in ranked:
            first, *rest = pattern.split("*")
            self._root.patterns.append(([first, *filter(None, rest)], rank))

    def best(self, text: str) -> int:
        """Return the highest rank among the patterns that match, or -1."""
        best, reached = -1, [*self._root.follow(text, range(1))]
        while reached:
            node, end = reached.pop()
            best = max(best, node.rank)
            if node.highest <= best:
                continue
            if len(node.patterns) == 1:
                # A node for each further part of a lone pattern would only take memory.
                best = node.highest if node.ends_in(text, end) else best
            elif node.may_end_in(text, end):
                reached.extend(node.follow(text, range(end, len(text))))
        return best


class _Node:
    """The patterns that share their first `depth` parts, sorted when a text first gets here."""

    __slots__ = ("_children", "_depth", "_last", "_lengths", "highest", "patterns", "rank")

    def __init__(self, depth: int) -> None:
        self.rank = self.highest = -1  # of a pattern that ends here, and of those that go on
        self.patterns: list[_Pattern] = []  # those that go on, until they are sorted
        self._depth = depth
        self._last = ""  # the last part, if they all have the same
        self._children: dict[str, _Node] = {}
        self._lengths: tuple[int, ...] = ()

    def may_end_in(self, text: str, start: int) -> bool:
        return text.find(self._last, start) >= 0

    def ends_in(self, text: str, start: int) -> bool:
        """Whether the rest of the only pattern is found from `start` on."""
        parts = self.patterns[0][0]
        for index in range(self._depth, len(parts)):
            if (start := text.find(parts[index], start)) < 0:
                return False
            start += len(parts[index])
        return True

    def follow(self, text: str, starts: range) -> Iterator[tuple["_Node", int]]:
        """Yield each child whose part begins at one of `starts`, with where it first ends."""
        if self.patterns:
            self._sort()
        children = self._children
        if len(children) * (_LOOKUP + len(starts)) <= _LOOKUP * len(starts) * len(self._lengths):
            for part, child in children.items():
                if (at := text.find(part, starts.start, starts.stop - 1 + len(part))) >= 0:
                    yield child, at + len(part)
            return
        for length in self._lengths:
            # From the end, so that a part's first place is the one that stays.
            places = {text[at : at + length]: at for at in reversed(starts)}
            for part in places.keys() & children.keys():
                if len(part) == length:
                    yield children[part], places[part] + length

    def _sort(self) -> None:
        children, depth = self._children, self._depth
        for parts, rank in self.patterns:
            part = parts[depth]
            child = children.get(part) or children.setdefault(part, _Node(depth + 1))
            if len(parts) == depth + 1:
                child.rank = max(child.rank, rank)
                continue
            child._last = parts[-1] if not child.patterns or child._last == parts[-1] else ""
            child.patterns.append((parts, rank))
            child.highest = max(child.highest, rank)
        self.patterns = []
        self._lengths = tuple(set(map(len, children)))
