"""Tells a view, which offers ways to sort or filter itself, from a page that may be an item.

Only views multiply. The pages of a catalogue, an archive or a gallery may have as many parameters,
but their links lead elsewhere, or change a number.
"""

from collections.abc import Iterable
from urllib.parse import unquote

from sitecomb import urls
from sitecomb.engine.policy import parameters

_CHOICES_OF_A_VIEW = 3
_MOST_PARAMETERS_OF_AN_ITEM = 5


def may_name_item(url: str) -> bool:
    """Whether the query is as simple as an item's: it has few parameters, and no list in one."""
    query = unquote(urls.query(url))
    return "," not in query and query.count("&") < _MOST_PARAMETERS_OF_AN_ITEM


def is_view(url: str, links: Iterable[str]) -> bool:
    """Whether the page is a view, given its links to its own address with a query."""
    if not may_name_item(url):
        return True
    own, names = set(parameters.terms(url)), set(parameters.names(url))
    words = {term for term in own if not term.word.isdecimal()}
    choices = set[tuple[str, str]]()
    for link in links:
        if own.isdisjoint(terms := set(parameters.terms(link))):
            continue
        for name, word in terms - own:
            if not word.isdecimal():
                # Other words in the place of its own are one choice, as in a menu of categories.
                choices.add((name, word if words <= terms else ""))
            elif name not in names:
                choices.add((name, ""))
    return len(choices) >= _CHOICES_OF_A_VIEW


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
