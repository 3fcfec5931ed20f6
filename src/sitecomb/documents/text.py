"""Gives the words of an HTML page, as a browser would run them together.

A blank line parts blocks, cells and list items. A single line end is a `<br>`, is in a `<pre>`, or
follows a hyphen that ends a line of the source.

Walking every node in Python would cost several times the parse. The parser's own renderer is
fast, but it pads tables, numbers lists and overlooks some blocks. So the tree is first reduced
to the few elements that it renders plainly.
"""

import re
from typing import NamedTuple

from turbohtml import Document, Element, Text, parse

_PLAIN_BLOCKS = ("div", "p", "li", "dd", "dt", "section", "h1", "h2", "h3", "h4", "h5", "h6", "hr")
_OTHER_BLOCKS = frozenset(
    ("address", "article", "aside", "blockquote", "button", "caption", "center", "details", "dl")
) | {
    *("dialog", "dir", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup"),
    *("legend", "main", "menu", "nav", "ol", "optgroup", "option", "search", "select", "summary"),
    *("table", "td", "th", "ul"),
}
_PREFORMATTED = ("pre", "listing", "plaintext", "textarea", "xmp")
_UNSHOWN = ("script", "style", "template", "iframe", "noembed", "noframes", "datalist", "rp")
_SVG_UNSHOWN = ("desc", "metadata")
_OUT_OF_FLOW = ("title", "meta", "rt")
_NOTABLE = (*_OTHER_BLOCKS, *_PREFORMATTED, *_UNSHOWN, *_SVG_UNSHOWN, *_OUT_OF_FLOW, "text")
_INLINE = f":not({', '.join(_PLAIN_BLOCKS)}, pre, br, html)"

_SOURCE_SPACE = re.compile(r"[ \t\n\f\r]+")
_WIDE = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]"
_WIDE_LEAD_BYTES = b"\xe3\xe4\xe5\xe6\xe7\xe8\xe9"
_WRAP_IN_WIDE_TEXT = re.compile(f"(?<={_WIDE})[ \t]*+\n[ \t\n]*+(?={_WIDE})")
_HYPHEN_AND_SPACE = re.compile(r"- (?<=\w- )\w")
_WRAP_AT_HYPHEN = re.compile(r"-(?<=\w-)[ \t]*+\n[ \t]*+(?=\w)")
# A noncharacter, which the renderer does not fold into a space.
_KEPT_LINE_END = "\ufdd0"


class PageText(NamedTuple):
    """The text of an HTML page."""

    title: str
    summaries: list[str]  # the description and keywords
    body: str

    @property
    def searchable(self) -> str:
        """All of the text, with the title and the summaries first."""
        return "\n\n".join(filter(None, [self.title, *self.summaries, self.body]))


def page_parts(document: Document) -> PageText:
    """Return a page's text. This changes the tree, which is of no use afterwards."""
    out_of_flow = _simplify(document)
    body = document.to_text()
    may_wrap_at_hyphen = _HYPHEN_AND_SPACE.search(body) and _WRAP_AT_HYPHEN.search(document.text)
    if may_wrap_at_hyphen or (_has_wide_text(body) and _WRAP_IN_WIDE_TEXT.search(document.text)):
        _mend_wraps(document)
        body = document.to_text().replace(_KEPT_LINE_END, "\n")
    # A ruby reading goes last: left in place, it would split the word that it is printed above.
    readings = [_running(element.text) for element in out_of_flow if element.tag == "rt"]
    title, *summaries = _heading(out_of_flow)
    return PageText(title, summaries, "\n\n".join(filter(None, [body, *readings])))


def html_text(markup: str) -> str:
    """Return all the text of a page that is given as markup."""
    return page_parts(parse(markup, positions=False)).searchable


def _simplify(document: Document) -> list[Element]:
    """Leave only plain blocks, `<pre>` and `<br>`, and return what is read out of its place."""
    out_of_flow = []
    preformatted = []
    for element in list(document.iter_elements(_NOTABLE)):
        tag = element.tag
        if tag in _OTHER_BLOCKS:
            element.tag = "div"
        elif tag in _PREFORMATTED:
            element.tag = "pre"
            preformatted.append(element)
        elif tag == "text":
            element.wrap(Element("div"))  # An SVG label, which no new name would make a block.
        else:
            if tag in _OUT_OF_FLOW and not element.closest("svg, template"):
                out_of_flow.append(element)
            element.extract()
    document.strip_tags(_INLINE)
    for element in preformatted:
        _spell_out_line_ends(element)
    return out_of_flow


def _spell_out_line_ends(pre: Element) -> None:
    """Turn the elements in a `<pre>` into line ends, as the renderer would ignore them."""
    for inner in list(pre.iter_elements()):
        if inner.tag != "br" and _is_mid_line(inner):
            inner.insert_before(Text("\n"))
        inner.insert_after(Text("\n"))
        inner.unwrap()


def _is_mid_line(element: Element) -> bool:
    before = element.previous_sibling
    return isinstance(before, Text) and not before.data.endswith("\n")


def _heading(elements: list[Element]) -> list[str]:
    titles = [element.text for element in elements if element.tag == "title"]
    summaries = [
        element.attr("content") or ""
        for element in elements
        if (element.attr("name") or "").lower() in ("description", "keywords")
    ]
    return [_running(text) for text in (titles[:1] or [""]) + summaries]


def _running(source: str) -> str:
    unwrapped = _WRAP_IN_WIDE_TEXT.sub("", source) if "\n" in source else source
    return _SOURCE_SPACE.sub(" ", unwrapped).strip()


def _has_wide_text(text: str) -> bool:
    encoded = text.encode("utf-8", "surrogatepass")
    return any(byte in encoded for byte in _WIDE_LEAD_BYTES)


def _mend_wraps(document: Document) -> None:
    """Drop the source's line ends within Chinese or Japanese, and mark those after a hyphen."""
    for root in document.iter_elements("html"):
        root.normalize()
    for node in list(document.descendants):
        if isinstance(node, Text) and "\n" in (source := node.data):
            mended = _WRAP_AT_HYPHEN.sub("-" + _KEPT_LINE_END, _WRAP_IN_WIDE_TEXT.sub("", source))
            parent = node.parent
            if mended != source and isinstance(parent, Element) and parent.tag != "pre":
                node.data = mended
