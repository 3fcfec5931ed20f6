"""A page's title, author, date and language, as the page states them."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import chain, islice
from typing import Any, NamedTuple

from turbohtml import Document, Element, Text

_WORK = re.compile(r"Article|Posting|Report|Recipe|Question|Review|Book|Episode|HowTo")
_TITLE_SEPARATOR = re.compile(r" [-–—|·•»:]{1,2} |｜")
_AUTHOR_METAS = ("author", "citation_author", "dc.creator", "dcterms.creator", "article:author")
_DATE_METAS = (
    *("article:published_time", "datepublished", "citation_publication_date", "citation_date"),
    *("dcterms.issued", "dc.date.issued", "dcterms.created", "dc.date", "dcterms.date", "date"),
    *("og:published_time", "pubdate", "publishdate", "publish_date", "publish-date"),
)
_BYLINES = (
    "[itemprop=author] [itemprop=name]",
    "a[rel=author], [itemprop=author]",
    "[class*=author][class*=name], [class*=byline] a, a[class*=author], a.username",
    ".author a",
    ".author, .byline",
)
_ELSEWHERE = "nav, aside, [class*=related], #comments, .comments"
_BY = re.compile(
    r"^(?:(?:written |posted )?by|par|von|por|author|作者|بقلم)[\s:：]+", re.IGNORECASE
)
_NUMERIC_DATE = re.compile(r"(?<!\d)(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WRITTEN_DATE = re.compile(
    rf"\b(?:(\d\d?) )?({'|'.join(_MONTHS)})[a-z]*\.? (?:(\d\d?)(?:st|nd|rd|th)?,? )?(\d{{4}})\b",
    re.IGNORECASE,
)
_LANGUAGE = re.compile(r"[A-Za-z]{2,3}(?:-[A-Za-z0-9]{1,8})*")
_LONGEST_NAME = 80
_LONGEST_DATE = 100
_MOST_TRIED = 8
_EARLIEST_YEAR = 1000


class Metadata(NamedTuple):
    title: str | None
    author: str | None  # several are joined by commas
    published: str | None  # the day, as 2024-05-17
    language: str | None  # the tag that the page declares, such as pt-BR


def metadata(tree: Document) -> Metadata:
    """Read what the page says about itself. This must come before the tree is pruned."""
    metas, items = _metas(tree), _linked_data(tree)
    works = _works(items)
    return Metadata(
        _title(tree, metas, works),
        _first(map(_name, _authors(tree, metas, works, items))),
        _first(map(_day, _dates(tree, metas, works))),
        _language(tree, metas),
    )


def title_and_language(tree: Document) -> tuple[str | None, str | None]:
    """Read just these two, which spares the search for a byline and a date."""
    metas = _metas(tree)
    return _title(tree, metas, _works(_linked_data(tree))), _language(tree, metas)


def _metas(tree: Document) -> dict[str, str]:
    metas: dict[str, str] = {}
    for meta in tree.iter_elements("meta"):
        name = meta.attr("property") or meta.attr("name") or meta.attr("itemprop")
        if (name := name or meta.attr("http-equiv")) and (content := meta.attr("content")):
            metas.setdefault(name.lower(), content)
    return metas


def _works(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    works = [item for item in items if _WORK.search(str(item.get("@type")))]
    return works + [item for item in items if "Page" in str(item.get("@type"))]


def _linked_data(tree: Document) -> list[dict[str, Any]]:
    """Return the page's top-level JSON-LD items, and what they name as their subjects."""
    found: list[Any] = []
    for script in tree.iter_elements("script"):
        if script.attr("type") == "application/ld+json":
            with suppress(ValueError, RecursionError):
                found += _each(json.loads(script.text, strict=False))
    items = []
    for item in found:
        if isinstance(item, dict):
            items.append(item)
            found += _each(item.get("@graph")) + _each(item.get("mainEntity"))
    return items


def _title(tree: Document, metas: dict[str, str], works: list[dict[str, Any]]) -> str | None:
    """Return the heading that a stated title confirms, or else a title less the site's name."""
    titles = (each.text for each in tree.iter_elements("title") if not each.closest("svg"))
    stated = [
        *(
            html.unescape(each)
            for work in works[:1]
            if isinstance(each := work.get("headline"), str)
        ),
        metas.get("og:title", ""),
        next(titles, ""),
    ]
    stated = [title for title in map(_running, stated) if title]
    site = _running(metas.get("og:site_name", "")).casefold()
    headings = [
        heading
        for element in islice(tree.iter_elements("h1"), _MOST_TRIED)
        if (heading := _label(element)) and heading.casefold() != site
    ]
    confirmed = [
        heading
        for heading in headings
        for title in stated
        # A site's name ends its titles, and may be in a top heading on every page.
        if (place := title.casefold().find(heading.casefold())) == 0
        or (place > 0 and 2 * len(heading) > len(title))
    ]
    if confirmed:
        return max(confirmed, key=len)
    if len(headings) == 1 and not any(headings[0] in title for title in stated):
        return headings[0]
    return (
        _without_site(stated[0], [site, *map(str.casefold, headings)])
        if stated
        else _first(headings)
    )


def _label(element: Element) -> str:
    """Return the element's text, less that of a permalink and buttons in it."""
    extras = {
        node
        for each in element.select('button, svg, script, style, a[href*="#"]')
        if each.tag != "a" or not any(map(str.isalnum, each.text))
        for node in each.descendants
    }
    parts = [
        node.data if isinstance(node, Text) else " "
        for node in element.descendants
        if node not in extras
        and (
            isinstance(node, Text) or (isinstance(node, Element) and node.tag in ("br", "div", "p"))
        )
    ]
    return _running("".join(parts))


def _without_site(title: str, names: list[str]) -> str:
    if separators := list(_TITLE_SEPARATOR.finditer(title)):
        first, last = separators[0], separators[-1]
        if title[: first.start()].casefold() in names:
            return title[first.end() :]
        start, end = title[: last.start()], title[last.end() :]
        if end.casefold() in names or len(end) < len(start) or "|" in last[0]:
            return start
    return title


def _authors(
    tree: Document, metas: dict[str, str], works: list[dict[str, Any]], items: list[dict[str, Any]]
) -> Iterator[str]:
    """Yield the candidates, the most trustworthy first."""
    by_id = {str(item["@id"]): item for item in items if "@id" in item}
    for work in works:
        names = []
        for author in _each(work.get("author")):
            if isinstance(author, dict):
                author = author.get("name") or by_id.get(str(author.get("@id")), {}).get("name")
            if isinstance(author, str) and (name := _name(html.unescape(author))):
                names.append(name)
        yield ", ".join(dict.fromkeys(names))
    yield from (metas.get(name, "") for name in _AUTHOR_METAS)
    if tree.select_one(
        "[class*=author], [class*=byline], a[rel=author], [itemprop=author], a.username"
    ):
        for selector in _BYLINES:
            for element in _near_content(tree, selector):
                name = element.attr("content") or _label(element)
                if len(name) <= _LONGEST_NAME and not _day(name):
                    yield name


def _dates(tree: Document, metas: dict[str, str], works: list[dict[str, Any]]) -> Iterator[str]:
    """Yield the candidates, the most trustworthy first."""
    for work in works:
        yield str(work.get("datePublished") or work.get("dateCreated"))
    yield from (metas.get(name, "") for name in _DATE_METAS)
    for selector in (
        "[itemprop=datePublished]",
        "time",
        "[class*=publish], [class*=date], [class*=byline], [class*=meta]",
    ):
        for element in _near_content(tree, selector):
            yield element.attr("datetime") or element.attr("content") or _running(element.text)


def _near_content(tree: Document, selector: str) -> Iterator[Element]:
    for element in tree.select(selector)[:_MOST_TRIED]:
        if not element.closest(_ELSEWHERE):
            yield element


def _language(tree: Document, metas: dict[str, str]) -> str | None:
    root = tree.root
    tags = chain(
        (root.attr("lang"), root.attr("xml:lang")) if root else (),
        (metas.get("content-language"), metas.get("og:locale")),
    )
    return _first(
        tag for each in tags if _LANGUAGE.fullmatch(tag := (each or "").strip().replace("_", "-"))
    )


def _name(text: str) -> str | None:
    name = _BY.sub("", _running(text))
    return name if any(map(str.isalpha, name)) and "://" not in name else None


def _day(text: str) -> str | None:
    if len(text) > _LONGEST_DATE:
        return None
    if found := _NUMERIC_DATE.search(text):
        year, month, day = map(int, found.groups())
    elif found := _WRITTEN_DATE.search(text):
        year, month = int(found[4]), _MONTHS.index(found[2].casefold()) + 1
        day = int(found[1] or found[3] or 0)
    else:
        return None
    try:
        return date(year, month, day).isoformat() if year >= _EARLIEST_YEAR else None
    except ValueError:
        return None


def _each(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _first(candidates: Iterable[str | None]) -> str | None:
    return next(filter(None, candidates), None)


def _running(text: str) -> str:
    # JSON can spell half of a surrogate pair, which no output could encode.
    return " ".join(text.encode("utf-8", "replace").decode().split())
