"""The trap rules end a branch of links that would never end itself."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import unquote

from sitecomb import urls
from sitecomb.model import Document, Hop
from sitecomb.read import links
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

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
# Honest trees nest folders of the same names, so a listing with no file must repeat more often.
_REPEATS_WITHOUT_FILES = 3
_REPEATS_OF_A_PAGE = 2
_LONGEST_TRAIL = 16


def path_runs_away(url: str) -> bool:
    """Whether the path has a word six times, or a run of segments three times in a row."""
    segments = urls.path(url).split("/")[1:]
    if len(segments) - len(set(segments)) < min(_SAME_SEGMENT - 1, 2 * (_SAME_RUN - 1)):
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
    """Return the URL with its last number stepped, such as `/item/8` for `/item/7`."""
    match = _LAST_NUMBER.search(url, url.index("/", 8))
    return match and f"{url[: match.start()]}{int(match[1]) + step:0{len(match[1])}}{match[2]}"


def less_its_number(url: str, body: bytes, links: list[str]) -> tuple[list[str], bytes]:
    """Return a numbered page's links and body, without its own number and those next to it."""
    match = _LAST_NUMBER.search(url)
    assert match
    for step in (1, 0, -1):
        body = body.replace(f"{int(match[1]) + step:0{len(match[1])}}".encode(), b"")
    neighbours = (url, counted_on(url), counted_on(url, -1))
    return [link for link in links if link not in neighbours], body


def family_of(url: str) -> str:
    """Return what the variants of one page share: the address and the parameters' names.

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
    return family_of(link) != family_of(page) and not is_carried


def is_titled(url: str) -> bool:
    """Whether the query is one name, as a wiki's is, and no number that could count on."""
    return _ONE_NAME.fullmatch(unquote(urls.query(url))) is not None


def _is_dated(url: str) -> bool:
    address, _, query = url.partition("?")
    return bool(_DATE_IN_PATH.search(address) or _DATE_IN_QUERY.search(unquote(query)))


def _values(url: str) -> set[str]:
    return {pair.rpartition("=")[2] for pair in urls.query(url).split("&")}


class StaleStreak(NamedTuple):
    """Counts the variants of one family in a row that have led to more and to nothing else."""

    linkless: int = 0
    wordless: int = 0  # ... and had no words of their own either

    def after(self, *, new_links: bool, new_words: bool) -> "StaleStreak":
        """Return the streak after one more variant."""
        if new_links:
            return StaleStreak()
        return StaleStreak(self.linkless + 1, 0 if new_words else self.wordless + 1)

    def ends(self, family: str) -> bool:
        """Whether the streak is so long that the family is a trap."""
        # A numbered list may well differ only in its numbers, so it gets more room than a calendar.
        room = 200 if family.endswith(_CALENDAR) else 1_000
        return self.wordless > room or (self.linkless > 10_000 and not family.endswith(_COUNTER))


class TrapRules:
    """Applies the trap rules that depend on what the crawl has seen so far."""

    def __init__(self, state: State) -> None:
        self._state = state

    def repeated_listing(self, url: str, listing: Document) -> str | None:
        """Return the ancestor that this listing repeats, as a symbolic link upwards makes it."""
        if not (listing.is_listing and listing.links) or urls.query(url):
            return None
        same = []
        folder = url.removesuffix("/")
        while folder.count("/") > 2:
            folder = folder.rpartition("/")[0]
            if self._state.link_hash(folder + "/") == listing.link_hash:
                same.append(folder + "/")
        if not same:
            return None
        hops = {line[0] for line in links.unpack(listing.links)}
        enough = 1 if Hop.FILE in hops else _REPEATS_WITHOUT_FILES
        return same[0] if Hop.FOLDER in hops and len(same) >= enough else None

    def cut(
        self, page: Record, document: Document, new: Collection[str], *, count: bool
    ) -> set[str]:
        """Return the new links that lead deeper into a trap. `count` is false on a replay."""
        cut = set()
        if document.text_hash:
            cut = self._stale_variants(page, document.text_hash, new, count)
        if (
            new
            and document.link_hash
            and not document.is_listing
            and self._repeats_ancestors(page, document)
        ):
            folder = urls.folder(page.url)
            cut |= {url for url in new if url.startswith(folder)}
        return cut

    def _stale_variants(
        self, page: Record, text_hash: str, new: Collection[str], count: bool
    ) -> set[str]:
        family = family_of(page.url)
        streak = StaleStreak(*self._state.streak(family))
        idle = {url for url in new if not is_news(page.url, url)}
        if count:
            new_words = self._state.add_text_hash(family, text_hash)
            if new or new_words:
                new_links = len(idle) < len(new) or (new_words and any(map(is_titled, new)))
                streak = streak.after(new_links=new_links, new_words=new_words)
                self._state.set_streak(family, streak)
        return idle if streak.ends(family) else set()

    def _repeats_ancestors(self, page: Record, document: Document) -> bool:
        """Whether the server answers any path with this page, so its relative links never end.

        The sign is a trail of like pages that leads here from further and further up.
        """
        level, repeats = urls.path(page.url).count("/"), 0
        for _ in range(_LONGEST_TRAIL):
            if page.parent is None:
                break
            page = self._state.frontier.get(page.parent)
            before = self._state.document(page.url)
            if before is None or (above := urls.path(page.url).count("/")) >= level:
                continue
            if before.sha256 != document.sha256 and before.link_hash != document.link_hash:
                break
            level, repeats = above, repeats + 1
        return repeats >= _REPEATS_OF_A_PAGE
