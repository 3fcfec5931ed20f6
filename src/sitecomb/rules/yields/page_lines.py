"""Digests a page line by line, so that the yield rule can tell whether it brings anything new.

A sorted or filtered view always differs from other pages, since it repeats its own query, counts
its rows and links to further views. Those parts are digested apart from what it has to show.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from sitecomb.common import media, urls
from sitecomb.common.model import Hop
from sitecomb.extract.fetched import Fetched
from sitecomb.rules import parameters, variants, volatile
from sitecomb.rules.yields import views

if TYPE_CHECKING:
    from sitecomb.links.html import Page

_LETTERS, _TOKENS = re.compile(r"[^\W\d_]+"), re.compile(r"[^\W\d_]+|\d+")
_MOST_PIECES = 1_000
_MOST_HEADINGS = 8
_NUMBERS_OF_AN_ITEM, _TERMS_OF_AN_ITEM = 2, 3
_LINKS = (Hop.LINK, Hop.ONWARD, Hop.MENTION)
_SEPARATOR = "|"
UNFILTERED = "-"  # the key of all the lists of a site that have no query but their page's number


class PageLines(NamedTuple):
    """Holds the digests of one page."""

    targets: list[str]  # its pictures and its plain links
    words: list[str]  # of its plain lines
    lines: list[str]  # its plain lines, without their numbers
    echoes: list[str]  # two for each menu, or line that repeats its query: with and without that
    figures: list[str]  # its plain lines that have numbers, with them
    lists: list[str]  # the key of the list that it is a page of, and then those of wider lists
    selection: str  # all that it shows, but for numbers and for lines that repeat its query
    numbers: str
    whole: str  # all that it shows but for menus and echoes, with its numbers, in any order
    order: str  # the same, as they stand
    text: str  # all its lines with nothing left out, in any order
    heading: str  # those of them that repeat a word or a number of its query
    kind: views.PageKind

    @property
    def content(self) -> list[str]:
        """These are its targets and its words."""
        return self.targets + self.words

    @property
    def is_view(self) -> bool:
        """Whether it offers ways to sort or filter itself."""
        return self.kind is views.PageKind.VIEW

    def starts_list(self, url: str) -> bool:
        """Whether the URL, which is its own, has no page number."""
        return self.lists[:1] == [list_key(url, parameters.terms(url))]

    def reduced_to(self, lines: Collection[str], words: Collection[str]) -> "PageLines":
        """Return it as if it had only these of its plain lines and words."""
        shown = _hash(sorted([*self.targets, *lines]))
        whole = _hash([shown, self.numbers])
        reduced = self._replace(lines=sorted(lines), words=sorted(words))
        return reduced._replace(selection=shown, whole=whole, order=whole)

    def pack(self) -> str:
        """Return it as it is stored, behind the page's other digests in `Document.text_hash`."""
        parts = *map(" ".join, self[:6]), *self[6:]
        return "".join(_SEPARATOR + part for part in parts)

    @classmethod
    def unpack(cls, packed: str) -> "PageLines":
        """Read what `pack` wrote."""
        _, *parts, kind = packed.split(_SEPARATOR)
        return cls._make([*map(str.split, parts[:6]), *parts[6:], views.PageKind(kind)])


def split(text_hash: str | None) -> tuple[str, str]:
    """Return a document's packed fingerprint and its packed lines. Either may be empty."""
    fingerprint, separator, lines = (text_hash or "").partition(_SEPARATOR)
    return fingerprint, separator + lines


def of(text_hash: str | None) -> PageLines | None:
    """Return a document's lines, if it has any."""
    packed = split(text_hash)[1]
    return PageLines.unpack(packed) if packed else None


def variations_among(page: str, text_hash: str | None, links: Iterable[str]) -> set[str]:
    """Return those of a page's links that must wait for the yield rule. Each has a query."""
    has_lines = bool(split(text_hash)[1])
    return {
        link
        for link in links
        if "?" in link
        and (_is_a_filtered_feed(page, link) or (has_lines and is_variation(page, link)))
    }


def is_variation(page: str, link: str) -> bool:
    """Whether a link on this page may only lead to another view of what is known.

    It may if it adds a query to the page's address, or leads from one query to another. A file
    under another name does not, and neither does the next number of a lone parameter. Nor does a
    plain list's next page, which must be read before a view has left its filter in the session.
    """
    if "?" not in link or not _may_vary(page, link):
        return False
    if parameters.stem(link) != parameters.stem(page):
        return "?" in page
    if "?" not in page and "&" not in link and any(map(variants.is_paging, parameters.names(link))):
        return False
    (start, _, number), (own_start, _, own) = link.rpartition("="), page.rpartition("=")
    is_step = start == own_start and number.isdecimal() and own.isdecimal()
    return not is_step or "&" in urls.query(link)


def _is_a_filtered_feed(page: str, link: str) -> bool:
    """Whether a link leads to a feed of the page's site, with several parameters.

    A site may keep that filter in the session, so the feed must wait until its lists are read.
    """
    is_feed = "&" in link and urls.name(link).endswith((".atom", ".rss"))
    return is_feed and urls.origin(link) == urls.origin(page)


def names_export(url: str) -> bool:
    """Whether the URL is named like a file, and so has no lines to compare."""
    return media.names_file(urls.name(url))


def digest(url: str, links: list[str], fetched: Fetched) -> str:
    """Return a page's packed lines, or nothing if it neither has a query nor links to one."""
    if "?" not in url:
        own = Hop.LINK + parameters.stem(url)
        asking = [line for line in links if "?" in line]
        if not any(line.startswith(own) and is_variation(url, line[1:]) for line in asking):
            return ""
    parsed = fetched.parse()
    labels = list(_labels_of_views(url, parsed))
    offered = [link for link, _ in labels]
    reading = _Reading(url, " ".join(label for _, label in labels), views.classify(url, offered))
    for row in volatile.SURELY.sub(" ", parsed.tree.to_text().lower()).splitlines():
        reading.add(row)
    pictures = (each.attr("src") or "" for each in parsed.tree.select("img[src^='data:']"))
    lists = [list_key(url, terms) for terms in views.lists_of(url, offered)]
    return reading.digests([*_plain_targets(url, links), *pictures], lists).pack()


def list_key(url: str, terms: Iterable[parameters.Term]) -> str:
    """Return the key of the list that has these terms at the URL's address."""
    chosen = sorted(map("=".join, terms))
    return _hash([parameters.stem(url), *chosen]) if chosen else UNFILTERED


class _Reading:
    """Sorts a page's lines into menus, echoes of its query, and plain lines."""

    def __init__(self, url: str, labels: str, kind: views.PageKind) -> None:
        terms = parameters.terms(url)
        self._kind = kind
        self._values, self._offered = _tokens(" ".join(word for _, word in terms)), _tokens(labels)
        self._rows: list[str] = []
        self._echoed = _words(" ".join(f"{name} {word}" for name, word in terms))
        self._labels, self._numbered = _words(labels), set(volatile.figures_in(labels, ()))
        # A few numbers may be all that tells two items apart. Many are the choices of filters.
        own = {word for _, word in terms if word.isdecimal()}
        is_an_item = len(own) <= _NUMBERS_OF_AN_ITEM and len(terms) <= _TERMS_OF_AN_ITEM
        self._disregarded = set() if is_an_item else own
        self._plain: list[str] = []
        self._menus: dict[str, str] = {}
        self._echoes: dict[str, str] = {}
        self._figures: set[str] = set()
        self._numbers: list[str] = []

    def add(self, row: str) -> None:
        """Take in the next line."""
        self._rows.append(" ".join(row.split()))
        # A menu has the same numbers whichever of them is chosen.
        chosen = set() if _tokens(row) <= self._offered else self._disregarded
        words, numbers = _LETTERS.findall(row), volatile.figures_in(row, chosen)
        line, rest = " ".join(words), [word for word in words if word not in self._echoed]
        # What follows a table may run into its last row, which is another in each order.
        is_a_row = len(numbers) > _TERMS_OF_AN_ITEM
        self._numbers += numbers if is_a_row or not numbers else [" ".join(numbers)]
        if 2 * sum(word in self._labels for word in words) >= len(words) > 0:
            self._menus[line] = " ".join(word for word in rest if word not in self._labels)
        elif len(rest) < len(words):
            self._echoes[line] = " ".join(rest)
        elif words or numbers:
            self._plain.append(line)
            # A number or a date that is a facet's value stands before its count.
            if numbers and (words or not self._numbered.issuperset(numbers[:-1] or numbers)):
                self._figures.add(" ".join([line, *numbers]))

    def digests(self, targets: list[str], lists: list[str]) -> PageLines:
        """Digest the lines, and these links and pictures."""
        lines = set(self._plain)
        pairs = sorted((self._menus | self._echoes).items())[:_MOST_PIECES]
        # Many lines with a word of the query are the rows that it selects.
        rows = [*self._echoes] if len(self._echoes) > _MOST_HEADINGS else []
        shown = [*self._plain, *rows, *targets]
        selection, numbers = _hash(sorted({*shown, *self._menus})), _hash(sorted(self._numbers))
        return PageLines(
            targets=_each(set(targets)),
            words=_each({word for line in lines for word in line.split()}),
            lines=_each(lines),
            echoes=[_hash([text]) for pair in pairs for text in pair],
            figures=_each(self._figures),
            lists=lists,
            selection=selection,
            numbers=numbers,
            whole=_hash([*sorted(set(shown)), numbers]),
            order=_hash(shown + self._numbers),
            text=_hash(sorted(self._rows)),
            heading=_hash(sorted(filter(self._is_heading, self._rows))),
            kind=self._kind,
        )

    def _is_heading(self, row: str) -> bool:
        tokens = _tokens(row)
        return not (tokens.isdisjoint(self._values) or tokens <= self._offered)


def _labels_of_views(url: str, page: "Page") -> Iterator[tuple[str, str]]:
    """Yield the page's links to its own address with a query, each with its text."""
    for anchor in page.tree.select("a[href*='?']"):
        link = urls.resolve(page.base, anchor.attr("href") or "")
        if link and parameters.stem(link) == parameters.stem(url):
            yield link, anchor.text


def _plain_targets(url: str, lines: list[str]) -> Iterator[str]:
    """Yield what the page embeds and links to, but for variations, which must prove themselves."""
    address = url.partition("?")[0]
    for line in lines:
        link = line[1:].partition("\t")[0]
        if line[0] in (Hop.VIEW, Hop.ACTION) or link == address:
            continue
        if "?" not in link:
            yield link
        elif line[0] not in _LINKS or not (
            _may_vary(url, link) or variants.carries_page(url, line)
        ):
            yield volatile.without_timestamps(link)


def _may_vary(page: str, link: str) -> bool:
    if urls.origin(link) != urls.origin(page):
        return False
    return parameters.stem(link) == parameters.stem(page) or not names_export(link)


def _words(text: str) -> set[str]:
    return set(_LETTERS.findall(text.lower()))


def _tokens(text: str) -> set[str]:
    return {token.lstrip("0") for token in _TOKENS.findall(text.lower())}


def _each(pieces: set[str]) -> list[str]:
    """Digest the pieces one by one, but for one digest of all that are too many."""
    ordered = sorted(pieces)
    rest = [_hash(ordered[_MOST_PIECES:])] if len(ordered) > _MOST_PIECES else []
    return [_hash([piece]) for piece in ordered[:_MOST_PIECES]] + rest


def _hash(parts: Iterable[str]) -> str:
    return urls.digest("\n".join(parts))[:11]
