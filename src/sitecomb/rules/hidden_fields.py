"""Tells the fields that a person sees from the decoys that a site hides from them.

Sites hide fields to keep browsers from filling in the real ones, and to catch robots.
"""

import re
from collections import Counter
from contextlib import suppress

from turbohtml import Document, Element, SelectorSyntaxError

from sitecomb.common.patterns import lazy_regex

_HIDING_STYLE = lazy_regex(
    r"""(?<![\w-])(?: display\s*:\s*none | visibility\s*:\s*(?:hidden|collapse)
    | (?:opacity|(?:max-)?(?:width|height))\s*:\s*0(?:px)?\s*(?:[;!]|\Z)
    | (?:left|right|top|margin-left|margin-top)\s*:\s*-\d{3} | clip\s*:\s*rect )""",
    re.IGNORECASE | re.VERBOSE,
)
# Other stylesheets are not fetched. The classes are those of the common CSS frameworks.
_HIDING_MARKUP = (
    "[hidden], [inert], [aria-hidden=true i], input[tabindex^='-'], dialog:not([open]), "
    "details:not([open]), .hidden, .hide, .d-none, .is-hidden, .invisible, .sr-only, "
    ".visually-hidden, .visuallyhidden"
)
_COMMENT = lazy_regex(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_MOST_RULES = 200


class HiddenFields:
    """Counts the signs that a control is hidden.

    Only a difference between two counts means anything, as a whole form may wait in a closed menu.
    """

    def __init__(self, tree: Document) -> None:
        self._signs = Counter(tree.select(_HIDING_MARKUP))
        styled = tree.select("[style]")
        self._signs.update(e for e in styled if _HIDING_STYLE.search(e.attr("style") or ""))
        sheets = tree.select("style:not([media]), style[media=all], style[media=screen]")
        for selector in _hiding_selectors("".join(each.text for each in sheets))[:_MOST_RULES]:
            with suppress(SelectorSyntaxError):
                self._signs.update(tree.select(selector))

    def signs(self, control: Element) -> int:
        """Count those of the control, and of all that it lies in."""
        above = (each for each in control.ancestors if isinstance(each, Element))
        return sum(self._signs[each] for each in (control, *above))


def _hiding_selectors(css: str) -> list[str]:
    """Return the selectors of the rules that hide, except those within an at-rule."""
    found, depth, selector = [], 0, ""
    parts = re.split("([{}])", _COMMENT.sub("", css))
    for text, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{" and not depth:
            selector = text.rpartition(";")[2].strip()
        elif brace == "}" and depth == 1 and _HIDING_STYLE.search(text):
            found.append(selector)
        depth = max(0, depth + (1 if brace == "{" else -1))
    return found
