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


def is_view(url: str, links: Iterable[str]) -> bool:
    """Whether the page is a view, given its links to its own address with a query."""
    query = unquote(urls.query(url))
    if "," in query or query.count("&") >= _MOST_PARAMETERS_OF_AN_ITEM:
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


def keeps_query(page: str, link: str) -> bool:
    """Whether the link has every term of the page's query."""
    return set(parameters.terms(page)) <= set(parameters.terms(link))


def may_export(page: str, link: str) -> bool:
    """Whether a file may be the page in another format. One with a number of its own is not."""
    if parameters.stem(page) != parameters.stem(link):
        return False
    added = set(parameters.terms(link)) - set(parameters.terms(page))
    return keeps_query(page, link) or not any(term.word.isdecimal() for term in added)
