"""Finds a page's footnotes, which look like small print or a list of links to the model."""

from typing import NamedTuple
from urllib.parse import unquote

from turbohtml import Element

_MARKS = "sup a, a > sup, a:is([role=doc-noteref], [class*=footnote], [href*='#fn'])"
_NAMED = (
    "[role=doc-endnotes], [role=doc-endnote], [role=doc-footnote],"
    ".footnotes, .footnote, .footnote-list, .endnotes"
)
_LONGEST_MARK = 8


class Footnote(NamedTuple):
    element: Element
    mark: Element | None  # the link that leads to it, unless it is known only by its name


def footnotes(root: Element) -> list[Footnote]:
    """Return the blocks that raised marks lead to, and those that are called footnotes."""
    found = [Footnote(each, None) for each in root.select(_NAMED)]
    marks = []
    for each in root.select(_MARKS):
        link = each.closest("a")
        fragment = link and (link.attr("href") or "").partition("#")[2]
        if link and fragment and 0 < len(link.text.strip()) <= _LONGEST_MARK:
            marks.append((link, unquote(fragment)))
    if marks:
        targets = {e.attr("id") or e.attr("name"): e for e in root.select("[id], a[name]")}
        for link, fragment in marks:
            target = targets.get(fragment)
            if note := target and target.closest("li, p, dd, aside, section, div, tr"):
                found.append(Footnote(note, link))
    return found
