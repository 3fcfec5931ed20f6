"""The rules that end a runaway branch. `engine.trapwatch` applies them to the crawl's state."""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb import urls

_SAME_SEGMENT = 6
_SAME_RUN = 3
_MONTH = r"\d{4}[-/](?:0?[1-9]|1[0-2])"
_DATE_IN_PATH = re.compile(
    rf"/(?:{_MONTH}(?:[-/]\d\d?)?|(?:calendar|year)/-?\d+)(?:/|\.html|\.ics)?$"
)
_DATE_PARAMETER = r"(?:year|month|week|day|date)\]?=-?\d|y=\d{4}\b|(?:t|ts|time|timestamp)=\d{9}"
_DATE_IN_QUERY = re.compile(rf"(?<![a-z])(?:{_DATE_PARAMETER})|[=/]{_MONTH}\b", re.IGNORECASE)
_ONE_NAME = re.compile(r"[^&=]+=[^&=\d]+")
_CALENDAR, _COUNTER = "#calendar", "#counter"
_LAST_NUMBER = re.compile(r"(?<![\d%])(\d{1,18})([^\d/]*/?)$", re.ASCII)


def path_runs_away(url: str) -> bool:
    """A word six times in a path, or a run of segments three times in a row."""
    segments = urls.path(url).split("/")[1:]
    if len(segments) - len(set(segments)) < 2 * (_SAME_RUN - 1):
        return False
    if any(n >= _SAME_SEGMENT for word, n in Counter(segments).items() if not word.isdigit()):
        return True
    return any(
        run * _SAME_RUN == segments[start : start + width * _SAME_RUN]
        and len(set(run)) > 1
        and not "".join(run).isdigit()
        for width in range(2, 9)
        for start in range(len(segments) - width * _SAME_RUN + 1)
        for run in [segments[start : start + width]]
    )


def leads_into_itself(url: str, links: str) -> bool:
    """Whether the text of a page's links has a subfolder named like one that the page is in."""
    folder = urls.folder(url)
    segments = folder.split("/")[3:-1]
    # Every link starts much like the folder, so a search for its end alone fails sooner.
    return any(f"{segments[-1]}/{s}/" in links and f"{folder}{s}/" in links for s in segments)


def is_variant(url: str) -> bool:
    """Whether a program could make pages like this one without end."""
    return "?" in url or _DATE_IN_PATH.search(url) is not None


def counted_on(url: str, step: int = 1) -> str | None:
    """`/item/8` for `/item/7`."""
    match = _LAST_NUMBER.search(url, url.index("/", 8))
    return match and f"{url[: match.start()]}{int(match[1]) + step:0{len(match[1])}}{match[2]}"


def less_its_number(url: str, body: bytes, links: list[str]) -> tuple[list[str], bytes]:
    """The links and the body of a numbered page, but for its own number and those next to it."""
    match = _LAST_NUMBER.search(url)
    assert match
    for step in (1, 0, -1):
        body = body.replace(f"{int(match[1]) + step:0{len(match[1])}}".encode(), b"")
    neighbours = (url, counted_on(url), counted_on(url, -1))
    return [link for link in links if link not in neighbours], body


def family(url: str) -> str:
    """What the variants of one page share: the address and the parameters' names.

    A calendar's views differ in both, so all the dated pages of a folder are one family.
    """
    address, _, query = url.partition("?")
    if _is_dated(url):
        return urls.folder(_DATE_IN_PATH.sub("/", address)) + _CALENDAR
    if not is_variant(url):
        return _LAST_NUMBER.sub(r"\2", address) + _COUNTER
    names = {pair.partition("=")[0] if "=" in pair else "" for pair in query.split("&")}
    return f"{address}?{'&'.join(sorted(names))}"


def is_news(page: str, link: str) -> bool:
    """Whether a new link is more than another date, or the page's parameters carried elsewhere."""
    if _is_dated(page) and _is_dated(link):
        return False
    if not is_variant(page):
        return link != counted_on(page)
    query = urls.query(page)
    if not (query and urls.query(link)):
        return True
    is_carried = _values(page) <= _values(link) or unquote(query) in unquote(link)
    return family(link) != family(page) and not is_carried


def is_titled(url: str) -> bool:
    """Whether the query is one name, as a wiki's is, and no number that could count on."""
    return _ONE_NAME.fullmatch(unquote(urls.query(url))) is not None


def _is_dated(url: str) -> bool:
    address, _, query = url.partition("?")
    return bool(_DATE_IN_PATH.search(address) or _DATE_IN_QUERY.search(unquote(query)))


def _values(url: str) -> set[str]:
    return {pair.rpartition("=")[2] for pair in urls.query(url).split("&")}


class Drought(NamedTuple):
    """How many variants of one family in a row have led on to more and to nothing else."""

    linkless: int = 0
    wordless: int = 0  # ... and had no words of their own either

    def after(self, *, new_links: bool, new_words: bool) -> "Drought":
        if new_links:
            return Drought()
        return Drought(self.linkless + 1, 0 if new_words else self.wordless + 1)

    def ends(self, family: str) -> bool:
        # A numbered list may well differ only in its numbers, so it gets more room than a calendar.
        room = 200 if family.endswith(_CALENDAR) else 1_000
        return self.wordless > room or (self.linkless > 10_000 and not family.endswith(_COUNTER))
