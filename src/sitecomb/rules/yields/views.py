"""Tells a view, which offers ways to sort or filter itself, from a page that may be an item.

Only views multiply. The pages of a catalogue, an archive or a gallery may have as many parameters,
but their links lead elsewhere, or change a number.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from urllib.parse import unquote

from sitecomb.common import urls
from sitecomb.rules import parameters, variants
from sitecomb.rules.parameters import Term

_CHOICES_OF_A_VIEW = 3
_MOST_PARAMETERS_OF_AN_ITEM = 5


class PageKind(StrEnum):
    """Says whether a page is a view, going by its links to its own address."""

    VIEW = "v"
    GRID = "g"  # they change several of its numbers, so it is a view if it was reached from one
    OTHER = ""


def may_be_made_for(page: str, link: str) -> bool:
    """Whether a link may only carry a page's query elsewhere or add to it, as to show its SQL.

    Such a link has a list or many parameters. So may an item's, but a page has several of those.
    """
    query = unquote(urls.query(link))
    if "," not in query and query.count("&") < _MOST_PARAMETERS_OF_AN_ITEM:
        return False
    is_added_to = "?" in page and set(parameters.terms(page)) < set(parameters.terms(link))
    return is_added_to or parameters.stem(link) != parameters.stem(page)


def is_alone(url: str, links: Iterable[str]) -> bool:
    """Whether no other of the links has the URL's address and parameters."""
    address, names = url.partition("?")[0] + "?", parameters.names(url)
    others = (link for link in links if link.startswith(address) and link != url)
    return not any(parameters.names(link) == names for link in others)


def classify(url: str, links: Iterable[str]) -> PageKind:
    """Say whether the page is a view, given its links to its own address with a query."""
    own, names = set(parameters.terms(url)), set(parameters.names(url))
    words = {term for term in own if not term.word.isdecimal()}
    choices, varied = set[tuple[str, str]](), set[str]()
    for link in links:
        if own.isdisjoint(terms := set(parameters.terms(link))):
            continue
        if terms == own and _words_by_name(link) != _words_by_name(url):
            return PageKind.VIEW  # It offers its own words in another order, as only an order does.
        for name, word in terms - own:
            varied.add(name)
            if not word.isdecimal() and any(kept.name == name for kept in own & terms):
                # It adds to a list of words, as to the columns of an order.
                choices.add((name, word))
            elif not word.isdecimal():
                # Other words in the place of its own are one choice, as in a menu of categories.
                choices.add((name, word if words <= terms else ""))
            elif name not in names:
                choices.add((name, ""))
    if len(choices) >= _CHOICES_OF_A_VIEW:
        return PageKind.VIEW
    return PageKind.GRID if len(varied) >= _CHOICES_OF_A_VIEW else PageKind.OTHER


def _words_by_name(url: str) -> list[Term]:
    words = (term for term in parameters.terms(url) if not term.word.isdecimal())
    return sorted(words, key=lambda term: term.name)


def lists_of(url: str, links: Sequence[str]) -> list[list[Term]]:
    """Return the terms of the list that the page is part of, and then those of the wider lists.

    A page's number is no part of them. It is known by the links to other views, which drop it.
    """
    address = url.partition("?")[0] + "?"
    offered = [set(parameters.terms(link)) for link in links if link.startswith(address)]
    if not offered:
        return []
    own = parameters.terms(url)
    names = [name for name in dict(own) if _is_kept(name, own, offered)]
    chosen = [names, *([name] for name in names), *(set(names) - {name} for name in names)]
    first, *wider = ([term for term in own if term.name in each] for each in chosen)
    return [first, *(terms for terms in wider if terms != first)]


def _is_kept(name: str, own: list[Term], offered: list[set[Term]]) -> bool:
    value = {term for term in own if term.name == name}
    kept = sum(value <= terms for terms in offered)
    dropped = sum(name not in dict(terms) for terms in offered)
    return kept > dropped and not variants.is_paging(name)


def leads_away(page: str, link: str) -> bool:
    """Whether a link leads to another kind of page, as from a list to one of its items.

    Behind one script, such a link has another word for one parameter, and a number in a new one.
    """
    if parameters.stem(page) != parameters.stem(link):
        return True
    own, terms = set(parameters.terms(page)), set(parameters.terms(link))
    names, added = {name for name, _ in own}, terms - own
    replaced = {name for name, word in own - terms if not word.isdecimal()}
    return any(name in replaced for name, _ in added) and any(
        word.isdecimal() and name not in names for name, word in added
    )


def keeps_query(page: str, link: str) -> bool:
    """Whether the link has every term of the page's query, and no number of its own."""
    own, terms = set(parameters.terms(page)), set(parameters.terms(link))
    return own <= terms and not any(term.word.isdecimal() for term in terms - own)
