"""Reads the referrer policies that a page states in its markup."""

from collections.abc import Iterator

from turbohtml import Element

from sitecomb.common import urls
from sitecomb.common.model import Head
from sitecomb.links import lazy
from sitecomb.links.html import Page
from sitecomb.links.references import resolve_all
from sitecomb.links.referrer_policy import DEFAULT, KNOWN, Policies, of_file

_OLD_NAMES = {
    "never": "no-referrer",
    "none": "no-referrer",
    "default": DEFAULT,
    "always": "unsafe-url",
    "origin-when-crossorigin": "origin-when-cross-origin",
}
_WITH_A_POLICY = "[referrerpolicy], [rel~=noreferrer i]"


def read(page: Page, head: Head, earlier: str | None = None) -> Policies:
    """Return the policies of a page's header, its meta tag and its links."""
    found, encoding = of_file(head, earlier), page.tree.encoding or ""
    for meta in page.metas.get("referrer", ()):
        name = _word(meta, "content")
        if (name := _OLD_NAMES.get(name, name)) in KNOWN:
            found = found._replace(meta=name)
    for element in page.tree.select(_WITH_A_POLICY):
        is_silent = element.tag in ("a", "area") and "noreferrer" in _word(element, "rel").split()
        policy = "no-referrer" if is_silent else _word(element, "referrerpolicy")
        if policy in KNOWN:
            for url in resolve_all(_references(element), page.base, encoding):
                if policy not in (own := found.by_link.setdefault(urls.without_tokens(url), [])):
                    own.append(policy)
    return found


def _word(element: Element, attribute: str) -> str:
    return (element.attr(attribute) or "").strip().lower()


def _references(element: Element) -> Iterator[str]:
    """Yield what the element itself leads to. A picture's sources go by its `<img>`."""
    parent = element.parent
    is_in_picture = element.tag == "img" and isinstance(parent, Element) and parent.tag == "picture"
    for each in [element, *(parent.select("source") if parent and is_in_picture else ())]:
        yield from (link.url.partition("#")[0] for link in each.links() if link.element == each)
        for name in each.attrs if each.tag in lazy.TAGS else ():
            value = each.attr(name) or ""
            yield from (value[start:end] for start, end in lazy.spans(each.tag, name, value))
