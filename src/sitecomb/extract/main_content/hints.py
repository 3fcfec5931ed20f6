"""What a page's metadata gives away about its content."""

from typing import NamedTuple

from turbohtml import Document

_LONGEST_TITLE = 300


class Hints(NamedTuple):
    title: str
    is_article: bool
    is_product: bool


def hints_of(tree: Document) -> Hints:
    """Read the hints. This must come before the page's scripts are removed."""
    title = kind = ""
    scripts = []
    for element in tree.iter_elements(("title", "meta", "script")):
        if element.tag == "title":
            title = title or element.text[:_LONGEST_TITLE].strip()
        elif element.attr("type") == "application/ld+json":
            scripts.append(element.text)
        elif element.attr("property") == "og:type":
            kind = element.attr("content") or ""
    data = "".join(scripts)
    return Hints(
        title,
        'Article"' in data or 'Posting"' in data,
        "product" in kind or 1 <= data.count('"Product"') <= 2,
    )
