"""Describes the pages that a program could make without end, so that repeats can be told.

Such a page belongs to a family: the dates of one calendar, the pages of one list, the values of
one parameter, or the filters in a path. Its fingerprint has digests of what it says, embeds
and links to, less what only tells the family's members apart.
"""

import hashlib
import re
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb.common import media, urls
from sitecomb.common.model import Hop
from sitecomb.common.patterns import lazy_regex
from sitecomb.extract.fetched import Fetched
from sitecomb.rules import parameters, volatile
from sitecomb.rules.volatile import NUMBER

_MONTHS = (
    r"jan(?:uary?|vier)?|feb(?:ruary?|rero)?|mar(?:ch|s|zo)?|apr(?:il)?|ma(?:yo?|i)|jun[eio]*"
    r"|jul[yio]*|aug(?:ust)?|sep(?:t|tember|tembre|tiembre)?|o[ck]t(?:ober|obre|ubre)?"
    r"|nov(?:ember|embre|iembre)?|de[cz](?:ember)?|märz|février|avril|juin|juillet|août|décembre"
    r"|enero|abril|agosto|diciembre"
)
_WEEKDAYS = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|mittwoch|dimanche"
    r"|(?:mon|diens|donners|frei|sams|sonn)tag|(?:lun|mar|mercre|jeu|vendre|same)di"
    r"|lunes|martes|miércoles|jueves|viernes|sábado|domingo"
)
_DATE_WORD = lazy_regex(rf"(?<![^\W\d])(?:{_MONTHS}|{_WEEKDAYS}|st|nd|rd|th)(?![^\W\d])", re.I)
_YEAR, _MONTH, _DAY = r"(?:19|20|21)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_YEAR_AND_MONTH = rf"\d{{4}}[-/](?:{_MONTH}|[1-9])"
_DATE_IN_PATH = lazy_regex(
    rf"/(?:{_YEAR_AND_MONTH}(?:[-/]\d\d?)?|(?:calendar|year|week|month|day)/-?\d+)"
    rf"(?:/|\.html|\.ics)?$|(?<![a-z\d])(?:{_YEAR}{_MONTH}{_DAY}|\d\d[-./]\d\d[-./]{_YEAR}"
    rf"|{_YEAR}[-/_](?:{_MONTH}|[1-9]|{_MONTHS}|w(?:eek)?[-/]?\d\d?)|(?:{_MONTHS})[-/_]{_YEAR}"
    r")(?![a-z\d])",
    re.IGNORECASE,
)
_DATE_PARAMETER = r"(?:year|month|week|day|date)\]?=-?\d|y=\d{4}\b|(?:t|ts|time|timestamp)=\d{9}"
_DATE_IN_QUERY = lazy_regex(
    rf"(?<![a-z])(?:{_DATE_PARAMETER})|[=/](?:{_YEAR_AND_MONTH}|{_YEAR}{_MONTH}{_DAY})\b", re.I
)
_PAGING = lazy_regex(
    r"(?:[?&](?:paged?|page_?n\w*|pg|p|offset|ofs|start|skip)=|/pages?[-/]?)(\d{1,18})\b", re.I
)
_LAST_NUMBER = lazy_regex(r"(?<![\d%])(\d{1,18})([^\d/]*(?:/[^\d/]*)?)$", re.ASCII)
# A long value with a digit, in a parameter that does not say it is something's id.
_TOKEN = lazy_regex(r"[?&](?!\w*(?<![s])id=)([^=&?]+)=(?=[a-z_.-]*\d)([\w.-]{8,})(?=&|$)", re.I)
_TOKEN_IN_PATH = lazy_regex(r"(?<=/)(?:[\da-f]{16,}|\(S\(\w+\)\))(?=/)")
_SERIAL = lazy_regex(r"(?<==)(?:-?[\d.]+|[\da-f-]{8,}|(?=[a-z]*\d)[a-z\d]{8,})(?=&|$)", re.I)
_LETTERS = lazy_regex(r"[^\W\d_]+")
_VARIES = lazy_regex(r"[?\d]")
_TERM = lazy_regex(r"[^\W_]+")
_PAGE_SIZES = (5, 10, 12, 15, 20, 24, 25, 30, 40, 50, 100)
_NEAR = 100  # how far a link's number may be from its page's to be a step in one series
_SEVERAL = 3
_MOST_LINES = 500
_LARGEST_COMPARED = 500_000  # bytes; a larger numbered page counts as new if its bytes are
_LINK = Hop.LINK.value
_FIGURES, _CHOICE = "#", "&"


class FamilyKind(StrEnum):
    """Names what tells a family's members apart."""

    DATE = "calendar"
    PAGE = "page"
    FILTERS = "filters"
    QUERY = "query"
    NUMBER = "counter"


class Family(NamedTuple):
    """Names the pages whose repeats are counted together."""

    shared: str
    kind: FamilyKind

    @property
    def name(self) -> str:
        """This is what the state knows it by."""
        return f"{self.shared}#{self.kind}"


class Fingerprint(NamedTuple):
    """Holds the digests of a page. It brings something new if its family has not seen one."""

    content: list[str]
    figures: list[str]  # weaker news, as a counter with no label gives it too
    choices: list[str]  # the terms that its filters offer

    def pack(self) -> str:
        """Return it as it is stored, in `Document.text_hash`."""
        marked = [_FIGURES + each for each in self.figures]
        return " ".join([*self.content, *marked, *(_CHOICE + each for each in self.choices)])

    @classmethod
    def unpack(cls, packed: str) -> "Fingerprint":
        """Read what `pack` wrote. One plain digest, as a listing has, is its content."""
        parts = packed.split()
        return cls(
            [part for part in parts if part[0] not in (_FIGURES, _CHOICE)],
            [part[1:] for part in parts if part[0] == _FIGURES],
            [part[1:] for part in parts if part[0] == _CHOICE],
        )


@lru_cache(maxsize=4096)
def family_of(url: str, has_filters: bool = False) -> Family:
    """Return the family that a page would belong to."""
    address, _, query = url.partition("?")
    origin, path = urls.origin(url), urls.path(url)
    if date := _DATE_IN_PATH.search(path):
        # A calendar's views differ in the rest of their URLs.
        return Family(origin + urls.folder(path[: date.start() + 1]), FamilyKind.DATE)
    if _DATE_IN_QUERY.search(unquote(query)):
        return Family(urls.folder(address), FamilyKind.DATE)
    if token := _TOKEN.search(url, len(address)):
        # A site puts a session's token on the links to all its pages.
        return Family(f"{origin}?{token[1]}", FamilyKind.QUERY)
    if has_filters:
        return Family(_section(url), FamilyKind.FILTERS)
    if _TOKEN_IN_PATH.search(path):
        return Family(origin, FamilyKind.QUERY)
    names = sorted({pair.partition("=")[0] if "=" in pair else "" for pair in query.split("&")})
    if paging := _PAGING.search(url, len(origin)):
        start = NUMBER.sub("", path) if paging.start() < len(address) else path
        return Family(f"{origin}{start}?{'&'.join(names)}", FamilyKind.PAGE)
    if not query:
        return Family(origin + _LAST_NUMBER.sub(r"\2", path), FamilyKind.NUMBER)
    has_id = any(name.lower().endswith("id") for name in names)
    return Family(f"{address if has_id else origin}?{'&'.join(names)}", FamilyKind.QUERY)


def choices_in(page: str, link: str) -> list[str] | None:
    """Return digests of what the link adds to the page's URL, if it may be a change of filters."""
    added = _added_terms(page, link)
    return None if added is None else [_digest([term]) for term in added]


def is_next_in_series(page: str, link: str) -> bool:
    """Whether a link within the page's family only steps its number, date or token."""
    kind, query, other_query = family_of(page).kind, urls.query(page), urls.query(link)
    if kind is FamilyKind.DATE:
        return _undated(page) == _undated(link)
    if query:
        return query != other_query and _SERIAL.sub("", query) == _SERIAL.sub("", other_query)
    if kind is FamilyKind.QUERY:
        return _TOKEN_IN_PATH.findall(page) != _TOKEN_IN_PATH.findall(link)
    own, other = (_LAST_NUMBER.search(urls.path(url)) for url in (page, link))
    return bool(own and other and abs(int(own[1]) - int(other[1])) <= _NEAR)


def _undated(url: str) -> str:
    return _DATE_WORD.sub("", NUMBER.sub("", url))


def fingerprint(url: str, lines: list[str], fetched: Fetched) -> str | None:
    """Return a page's packed fingerprint, or None if it is no page that could recur without end."""
    may_filter = _offers_filters(url, lines) and not is_a_later_page(url)
    if may_filter and family_of(url, True).kind is FamilyKind.FILTERS:
        return _of_a_filtered_page(url, lines, fetched.parse().tree.to_text()).pack()
    if not _VARIES.search(url, url.index("/", 8)):
        return None
    family = family_of(url)
    if family.kind is FamilyKind.NUMBER:
        return _of_a_numbered_page(url, lines, fetched)
    own = _OwnNumbers(url, family.kind)
    said = fetched.parse().tree.to_text()
    if token := _TOKEN.search(url):
        # The page may show the token that it was asked with, or one that it hands out.
        found = re.findall(rf"[?&]{re.escape(token[1])}=([^&\n]+)", "\n".join([url, *lines]))
        tokens = set(found)
        said = re.sub(r"\w[\w-]{7,}", lambda word: "" if word[0] in tokens else word[0], said)
    said = volatile.LIKELY.sub(" ", said)
    words = _LETTERS.findall(_DATE_WORD.sub(" ", said) if family.kind is FamilyKind.DATE else said)
    targets, carriers = _other_targets(url, family, lines)
    inline = fetched.parse().tree.select("img[src^='data:']")
    targets += [picture.attr("src") or "" for picture in inline]
    figures = volatile.figures_in(said, own)
    return Fingerprint([_digest(words + targets)], [_digest(figures + carriers)], []).pack()


class _OwnNumbers:
    """Knows the numbers that a page may show only because of its URL."""

    def __init__(self, url: str, kind: FamilyKind) -> None:
        self._is_dated = kind is FamilyKind.DATE
        target = unquote(url[url.index("/", 8) :])
        self._in_url = [int(digits) for digits in re.findall(r"\d{1,18}", target)][-4:]
        # As in "Showing 41 to 60".
        sizes = _PAGE_SIZES if kind is FamilyKind.PAGE else ()
        self._offsets = {
            size * (number + step) + first
            for number in self._in_url
            for size in sizes
            for step in (-1, 0, 1)
            for first in (0, 1)
        }

    def __contains__(self, number: object) -> bool:
        assert isinstance(number, str)
        digits = number if number.isdecimal() else re.sub(r",(?=\d{3}\b)", "", number)
        if self._is_dated and (len(digits) < 3 or len(digits) > 7 or re.fullmatch(_YEAR, digits)):
            return True
        if not digits.isdecimal() or len(digits) > 18:
            return False
        value = int(digits)
        return value in self._offsets or any(abs(value - own) <= _NEAR for own in self._in_url)


def _other_targets(url: str, family: Family, lines: list[str]) -> tuple[list[str], list[str]]:
    """Return the page's links and embeds less its family's, and apart those that repeat its URL."""
    query, token = urls.query(url), _TOKEN.search(url)
    others, carriers = set(), set()
    for line in lines:
        link = volatile.without_timestamps(line[1:].partition("\t")[0])
        name = urls.name(link)
        # A calendar's own exports have another date in each link, and are no content.
        is_own = family.kind is FamilyKind.DATE and parameters.stem(link) == parameters.stem(url)
        is_export = name.endswith(".ics") or (is_own and line[0] == _LINK)
        is_file = media.names_file(name) and not is_export
        if token and (is_file or line[0] == _LINK):
            link = re.sub(rf"(?<=[?&]{re.escape(token[1])}=)[^&]*", "", link)
        if line[0] in (Hop.VIEW, Hop.ACTION) or carries_page(url, line):
            continue
        if is_file or line[0] not in (_LINK, Hop.ONWARD):
            others.add(_TOKEN.sub("", link) if is_file else link)
        elif family.kind is FamilyKind.DATE and family_of(link).kind is FamilyKind.DATE:
            others.add(_undated(link.partition("?")[0]))
        elif family_of(link) == family and not _is_far(url, link):
            others.add(NUMBER.sub("", _TOKEN_IN_PATH.sub("", link.partition("?")[0])))
        elif link.startswith(url.partition("?")[0]) or (query and query in urls.query(link)):
            carriers.add(link)
        else:
            others.add(link)
    return sorted(others), sorted(carriers)


def _is_far(page: str, link: str) -> bool:
    """Whether both have a page number in their paths, and are no neighbours in one list."""
    own, other = (_PAGING.search(urls.path(url)) for url in (page, link))
    return bool(own and other and abs(int(own[1]) - int(other[1])) > _NEAR)


def is_paging(name: str) -> bool:
    """Whether a parameter is named like the number of a list's page."""
    return _PAGING.fullmatch(f"?{name}=1") is not None


def is_a_later_page(url: str) -> bool:
    """Whether it is a list's second page, or one after that."""
    paging = _PAGING.search(url, url.index("/", 8))
    return paging is not None and int(paging[1]) > 1


def _of_a_numbered_page(url: str, lines: list[str], fetched: Fetched) -> str | None:
    """Digest all its bytes but the numbers of its series, if it links to a number that is near."""
    if not (own := _LAST_NUMBER.search(url, url.index("/", 8))):
        return None
    start, number, end = _LINK + url[: own.start()], int(own[1]), own[2]
    series = {
        line: digits
        for line in lines
        if line.startswith(start) and line.endswith(end)
        for digits in [line[len(start) : len(line) - len(end)]]
        if digits.isdecimal() and len(digits) <= 18 and abs(int(digits) - number) <= _NEAR
    }
    if set(series.values()) <= {own[1]}:
        return None
    body = fetched.capture.rendered or fetched.body.read()
    if len(body) > _LARGEST_COMPARED:
        return _digest([fetched.body.sha256])
    numbers = {*series.values(), *(f"{number + step:0{len(own[1])}}" for step in (-1, 0, 1))}
    # Each number costs a pass over the body, so a large page loses only the nearest.
    nearest = sorted(numbers, key=lambda digits: (abs(int(digits) - number), digits))
    for digits in sorted(nearest[: 3 + 1_000_000 // (len(body) + 1)], key=int, reverse=True):
        body = body.replace(digits.encode(), b"")
    others = [line for line in lines if line not in series]
    return _digest([hashlib.sha256(body).hexdigest(), *others])


def _offers_filters(url: str, lines: list[str]) -> bool:
    """Whether several of its links add to its path, or change it in different places."""
    if url.endswith(".html") and url.removesuffix(".html") + "/" not in "".join(lines):
        # Most pages of a static site end here.
        return False
    own, added, replaced = _terms(url), 0, set()
    start = _LINK + _section(url)
    for line in lines:
        if line.startswith(start) and (terms := _added_terms(url, line[1:])):
            if not (dropped := own - _terms(line[1:])):
                added += not all(map(str.isdecimal, terms))
            elif len(dropped) == len(terms) == 1:
                replaced.add(dropped)
    # Any page of a manual links to its neighbours, its other languages and its other versions.
    return added >= _SEVERAL or len(replaced) > _SEVERAL


def _section(url: str) -> str:
    """Return the URL up to the end of its first segment, which filters leave alone."""
    return "/".join(url.partition("?")[0].split("/", 4)[:4])


def _of_a_filtered_page(url: str, lines: list[str], text: str) -> Fingerprint:
    """Digest it piece by piece, as each choice of filters shows another part of the same stock."""
    text = volatile.LIKELY.sub(" ", text)
    echoed = set(_LETTERS.findall(unquote(url[url.index("/", 8) :]).lower()))
    pieces = echoed.intersection(_LETTERS.findall(lower := text.lower()))
    choices = set[str]()
    for line in lines:
        added = _added_terms(url, line[1:]) if line[0] == _LINK else None
        if added is not None:
            choices.update(added)
        elif line[0] not in (Hop.VIEW, Hop.ACTION) and not carries_page(url, line):
            pieces.add(volatile.without_timestamps(line))
    echoed.update(_LETTERS.findall(" ".join(choices)))
    for row in lower.splitlines():
        pieces.add(" ".join(word for word in _LETTERS.findall(row) if word not in echoed))
    ordered = sorted(pieces | choices)
    content = [_digest([piece]) for piece in ordered[:_MOST_LINES]] + [
        _digest(ordered[_MOST_LINES:])
    ]
    own = set(NUMBER.findall(f"{unquote(url)} {' '.join(choices)}"))
    figures = volatile.figures_in(text, own)
    offered = sorted(choices | _terms(url))
    return Fingerprint(content, [_digest(figures)], [_digest([term]) for term in offered])


def carries_page(url: str, line: str) -> bool:
    """Whether it is a link that carries the page's URL, as one to a login form does."""
    if line[0] != _LINK or "?" not in line:
        return False
    own, query = url[url.index("/", 8) :], unquote(urls.query(line))
    return own in query or unquote(own) in query


def _added_terms(page: str, link: str) -> frozenset[str] | None:
    """Return the terms that only the link has, or None if it is far from being the page's URL."""
    if not link.startswith(_section(page)) or media.names_file(urls.name(link)):
        return None
    own, other = _terms(page), _terms(link)
    return other - own if len(own - other) <= 2 and len(other - own) <= 3 else None


@lru_cache(maxsize=4096)
def _terms(url: str) -> frozenset[str]:
    """Return the words and numbers of a URL's path."""
    path = _PAGING.sub("/", urls.path(url).partition("\t")[0])
    return frozenset(_TERM.findall(unquote(path).lower()))


def _digest(parts: Iterable[str]) -> str:
    return urls.digest("\n".join(parts))[:12]
