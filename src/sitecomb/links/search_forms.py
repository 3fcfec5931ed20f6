"""Recognises the ways in which a page points to its site's search page."""

import re

from turbohtml import Element

from sitecomb.common.patterns import lazy_regex

_SEARCH = lazy_regex(r"search", re.IGNORECASE)
_QUERY_FIELD = "input[type=search i], input[name=q], input[name=query], input[name*=search i]"


def search_page(element: Element) -> str | None:
    """Return the reference of a search form or of a `<link rel=search>`, if it is one."""
    if element.tag == "link":
        # The other use is for an OpenSearch description, which only a live site can honour.
        is_page = "xml" not in (element.attr("type") or "").lower()
        is_search = "search" in (element.attr("rel") or "").lower().split()
        return element.attr("href") if is_page and is_search else None
    action = element.attr("action")
    if not action or (element.attr("method") or "get").strip().lower() != "get":
        return None
    labels = " ".join(element.attr(name) or "" for name in ("role", "class", "id", "action"))
    if _SEARCH.search(labels) or element.select_one(_QUERY_FIELD):
        # A browser puts the form's fields in the place of the action's query.
        return action.partition("?")[0]
    return None
