"""Parting a page's links into the rows of a listing and the rest: menus, READMEs, footers."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from urllib.parse import unquote

from turbohtml import Document, Element, Node, Text

from sitecomb.common import urls
from sitecomb.common.patterns import lazy_regex
from sitecomb.listings.facts import RowFacts, holds_facts, read_facts
from sitecomb.listings.links import Links, ListingLink, shows
from sitecomb.listings.rows import ListingRow, RowLayout, enclosed
from sitecomb.listings.signs import PARENT_LABEL, Headings, Signs, has_prose

_NAVIGATION = (
    "nav, header, footer, aside, [role=navigation], [class*=nav], [class*=menu], [class*=crumb],"
    " [class*=footer], [class*=sidebar], [id*=nav], [id*=menu], [id*=footer], [id*=sidebar]"
)
_VIEWS_OF_A_FILE = frozenset({"", "details", "info", "mirrors", "preview", "view"})
_FOLDER_CLASS = lazy_regex(r"\b(?:dir|directory|folder)\b")
_FOLDER_ICON = lazy_regex(r"\[?(?:dir|directory|folder)\]?", re.IGNORECASE)
# What file systems give as a folder's own size.
_SIZES_OF_A_FOLDER = (0, 512, 4096)
_MOST_LINKS_TO_ONE_NAME = 8


class ListingPage:
    def __init__(self, document: Document, folder: str, links: Links, headings: Headings) -> None:
        self._site = urls.site(folder)
        self._document = document
        self._links = links
        self._headings = headings
        self._controls = links.parents + links.sorts + links.controls
        self._layout = RowLayout(
            document, [*headings.elements, *(link.anchor for link in self._controls)]
        )
        self._navigation: set[Node] = set()
        self._rows: dict[str, tuple[ListingRow, RowFacts]] = {}
        # Files that only appear beside another, as "sig" or "sha256".
        self._companions: list[ListingLink] = []
        self._loose = links.below.copy()
        self._keep_listed(self._find_rows())
        self._holders = {row.holder for row, _ in self._rows.values() if row.holder}

    def listed(self) -> list[tuple[ListingLink, RowFacts]]:
        """Each entry once, in the order of the page."""
        found = {name: (row.link, facts) for name, (row, facts) in self._rows.items()}
        for link in self._companions:
            found.setdefault(link.name, (link, RowFacts()))
        return [
            pair
            for link in self._links.children
            if (pair := found.get(link.name)) and pair[0] is link
        ]

    def lends_facts(self) -> bool:
        # Dated links under titles of their own are a blog's posts, and lone numbers are anything.
        return any(
            facts
            if row.link.named
            else facts.size and facts.size.has_unit and not row.link.name.endswith(".html")
            for row, facts in self._rows.values()
        )

    def signs(self) -> Signs:
        rows = self._rows.values()
        files = [facts for row, facts in rows if not is_folder(row.link, facts)]
        dated = files or [facts for _, facts in rows]
        parents = self._links.parents
        only_rows = self._has_only(
            row.holder if row.holder and _tag(row.holder) in ("pre", "tbody") else row.element
            for row, _ in rows
        )
        return Signs(
            headings=self._headings,
            entries=len(rows),
            files=len(files),
            sized=_most([facts.size is not None for facts in files]),
            timed=_most([bool(facts.stamp and facts.stamp.timed) for facts in dated]),
            slashed=_most([row.link.label.endswith("/") for row, _ in rows]),
            typed=_most([facts.says_folder for _, facts in rows]),
            parent_row=any(PARENT_LABEL.fullmatch(link.label) for link in parents)
            or any(enclosed(parents, self._lists())),
            sortable=len({link.url for link in self._links.sorts}) > 1,
            only_rows=only_rows,
            only_names=only_rows and self._has_only(row.link.anchor for row, _ in rows),
            untitled_pre=bool(self._holders)
            and all(_tag(holder) == "pre" for holder in self._holders)
            and next(self._document.iter_elements(("title", "h1", "h2")), None) is None,
        )

    def is_all_accounted_for(self) -> bool:
        """Whether following the entries alone loses nothing that the page lists."""
        rows = [row for row, _ in self._rows.values()]
        if rows and not _most([row.link.named or _names_in_cell(row) for row in rows]):
            return False
        elements: set[Node] = {row.element for row in rows}
        loose = _outside(self._loose, elements | self._navigation)
        # Under a stock heading, links into the folder from outside the rows are a README's.
        if loose and not (self._headings.stock_phrase and rows):
            return False

        others = _outside(self._loose + self._links.elsewhere, elements)
        others = [link for link in others if not _ends_line_of(link, elements)]
        if any(enclosed(others, self._lists())):
            return False
        # Rows may also lead to a download host or a script, from a table of their own.
        echoes = [link for link in others if _echoes_target(link)]
        if any(
            link.label.endswith("/") or "?" in link.url or (not rows and "." in link.label)
            for link in _outside(echoes, self._navigation)
        ):
            return False
        return not any(holds_facts(row.cells) for row in self._layout.rows(echoes))

    def _find_rows(self) -> list[ListingRow]:
        named: list[ListingLink] = []
        seen: Counter[str] = Counter()
        for link in self._links.children:
            if link.named and seen[link.name] < _MOST_LINKS_TO_ONE_NAME:
                seen[link.name] += 1
                named.append(link)
        rows = self._layout.rows(named)

        # Icons and buttons get rows second, so that they cannot split the row of a name.
        rest = [
            link
            for link in self._links.children
            if not link.named and (link.label or link.name not in seen)
        ]
        known = set(seen)
        if not rest:
            return rows
        elements: set[Node] = {row.element for row in rows if row.element.tag != "a"}
        lines: set[Node] = {row.element for row in rows}
        apart = []
        for link, inside in zip(rest, enclosed(rest, elements), strict=True):
            if inside or _ends_line_of(link, lines):
                if "?" not in link.url and link.label.lower() not in _VIEWS_OF_A_FILE:
                    self._companions.append(link)
            elif "?" in link.url and seen[link.name] and link.name not in known:
                # `get.php?id=2` after `get.php?id=1`: one name, but not one file.
                self._loose.append(link)
            elif seen[link.name] < _MOST_LINKS_TO_ONE_NAME:
                seen[link.name] += 1
                apart.append(link)
        return rows + self._layout.rows(apart)

    def _keep_listed(self, rows: list[ListingRow]) -> None:
        groups: dict[Node | None, list[ListingRow]] = {}
        for row in rows:
            groups.setdefault(row.holder, []).append(row)
        read = {
            holder: read_facts(
                [row.cells for row in group], [row.link.name.endswith("/") for row in group]
            )
            for holder, group in groups.items()
        }
        main = [holder for holder in groups if any(read[holder])]
        # The fullest group speaks first, so that a README's mention of a file cannot override it.
        main.sort(key=lambda key: -sum(1 + bool(f.stamp and f.stamp.timed) for f in read[key]))
        if not main and groups:
            names = Counter(row.holder for row in rows if row.link.named)
            main = [holder for holder, _ in names.most_common(1)]

        # A wrapper classed "has-sidebar" holds the listing too, so it is not navigation.
        self._navigation = set(self._document.select(_NAVIGATION))
        for holder in main[:1]:
            self._navigation -= {holder, *holder.ancestors} if holder else set()

        for holder in main:
            for row, facts in zip(groups.pop(holder), read[holder], strict=True):
                kept = self._rows.get(row.link.name)
                if kept is None or (facts and not kept[1]):
                    self._rows[row.link.name] = row, facts
        rest = [row for group in groups.values() for row in group]
        in_menu = enclosed([row.link for row in rest], self._navigation)
        for row, is_menu in zip(rest, in_menu, strict=True):
            link = row.link
            if link.named and (not is_menu or link.label.endswith("/")):
                self._rows.setdefault(link.name, (row, RowFacts()))
            elif link.name not in self._rows:
                self._loose.append(link)

    def _lists(self) -> set[Node]:
        """The elements that hold rows and, unlike `<body>`, little else."""
        wide = {
            ancestor
            for element in islice(self._document.iter_elements(("h1", "h2", "nav", "footer")), 20)
            for ancestor in element.ancestors
        }
        return {holder for holder in self._holders - wide if _tag(holder) != "body"}

    def _has_only(self, elements: Iterable[Node]) -> bool:
        # A server may sign with a link to its maker, but knows of no other page on the site.
        if self._loose or any(
            urls.site(link.url) == self._site or link.anchor.closest("address, footer") is None
            for link in self._links.elsewhere
        ):
            return False
        passed_over: set[Node] = {link.anchor for link in self._controls}
        passed_over.update(self._headings.elements, elements)
        return not has_prose(self._document, passed_over)


def is_folder(link: ListingLink, facts: RowFacts) -> bool:
    if link.name.endswith("/") or link.label.endswith("/") or facts.has_folder_mode:
        return True
    if facts.size and facts.size.value not in _SIZES_OF_A_FOLDER:
        return False
    if facts.says_folder or _FOLDER_CLASS.search(link.anchor.attr("class") or ""):
        return True
    return _has_folder_icon(link.anchor)


def _has_folder_icon(anchor: Element) -> bool:
    row = anchor.closest("pre, tr, li")
    near = [anchor, *islice(anchor.previous_siblings, 2)] if not row or row.tag == "pre" else [row]
    for node in near:
        if isinstance(node, Element) and (node.tag != "a" or node == anchor):
            icon = next(node.iter_elements("img", include_self=True), None)
            if icon is not None:
                return _FOLDER_ICON.fullmatch(icon.attr("alt") or "") is not None
    return False


def _most(votes: list[bool]) -> bool:
    return bool(votes) and 5 * sum(votes) >= 4 * len(votes)


def _tag(node: Node) -> str:
    return node.tag if isinstance(node, Element) else ""


def _outside(links: list[ListingLink], elements: set[Node]) -> list[ListingLink]:
    return [
        link for link, inside in zip(links, enclosed(links, elements), strict=True) if not inside
    ]


def _ends_line_of(link: ListingLink, elements: set[Node]) -> bool:
    """Whether the link stands in the description on an entry's line of `<pre>`."""
    gap = link.anchor.previous_sibling
    return (
        isinstance(gap, Text)
        and "\n" not in gap.data
        and gap.previous_sibling in elements
        and link.anchor.closest("pre") is not None
    )


def _names_in_cell(row: ListingRow) -> bool:
    return any(shows(cell.text, row.link.name) for cell in row.cells)


def _echoes_target(link: ListingLink) -> bool:
    label = link.label.strip("/")
    target = unquote(link.url[len(urls.origin(link.url)) :]).removesuffix("index.html")
    return bool(label) and any(mark + label in target for mark in "/=")
