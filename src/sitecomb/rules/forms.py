"""Reads a page's forms, and finds the controls that each one owns, as a browser does."""

from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import turbohtml
import turbohtml.detect  # It registers the whatwg-* codecs.
from turbohtml import Document, Element, Namespace, TokenType

TEXT_TYPES = ("text", "search", "tel", "url", "email", "password")
_OTHER_TYPES = (
    *("hidden", "number", "range", "color", "checkbox", "radio", "file"),
    *("date", "month", "week", "time", "datetime-local", "submit", "image", "reset", "button"),
)


class Form(NamedTuple):
    """Holds a form with the controls that it owns, which need not lie inside it."""

    element: Element
    controls: list[Element]  # in the order of the tree


def parse(body: bytes, encoding: str, *, scripting: bool) -> tuple[Document, list[Form]]:
    """Return a page's tree and its forms. With `scripting`, what is in `<noscript>` is not read."""
    text = body.decode(codec_of(encoding), "replace").removeprefix("\ufeff")
    # Given any wider character, the parser moves hidden fields out of tables, and so out of order.
    text = text.encode("latin-1", "xmlcharrefreplace").decode("latin-1")
    tree = turbohtml.parse(text, scripting=scripting)
    elements = [*filter(_is_live, tree.select("form"))]
    forms = {each: Form(each, []) for each in elements}
    # The parser gives a control to the last `<form>` that no `</form>` has followed, even if a
    # table or a stray end tag has closed that element. The tree does not show this.
    marks: dict[tuple[int, int], Element | None] = dict.fromkeys(_form_ends(text))
    marks |= {each.position: each for each in elements if each.position}
    places = sorted(marks)
    by_id = {each.attr("id"): each for each in reversed(tree.select("[id]")) if _is_live(each)}
    for control in filter(_is_live, tree.select("input, button, select, textarea")):
        if "form" in control.attrs:
            owner = by_id.get(control.attr("form")) if control.attr("form") else None
        else:
            before = bisect(places, control.position or (0, 0))
            owner = (marks[places[before - 1]] if before else None) or control.closest("form")
        if owner is not None and owner in forms:
            forms[owner].controls.append(control)
    return tree, list(forms.values())


def type_of(control: Element) -> str:
    """Return the control's `type`, with the default for a missing or unknown one."""
    kind = (control.attr("type") or "").lower()
    if control.tag == "input":
        return kind if kind in TEXT_TYPES or kind in _OTHER_TYPES else "text"
    if control.tag == "button":
        return kind if kind in ("button", "reset") else "submit"
    return control.tag


def is_disabled(control: Element) -> bool:
    """Whether it is disabled, by itself or by a fieldset."""
    return control.matches(":disabled")


def codec_of(encoding: str) -> str:
    """Return the name of the codec that decodes as the Encoding standard says."""
    return "whatwg-" + encoding


def _is_live(element: Element) -> bool:
    return element.namespace is Namespace.HTML and element.closest("template") is None


def _form_ends(text: str) -> Iterator[tuple[int, int]]:
    """Yield the line and the column of each `</form>` outside a template."""
    templates = 0
    for token in turbohtml.tokenize(text, capture_attributes=False):
        if token.tag == "template":
            templates = max(0, templates + (1 if token.type is TokenType.START_TAG else -1))
        elif token.tag == "form" and token.type is TokenType.END_TAG and not templates:
            yield token.line, token.col
