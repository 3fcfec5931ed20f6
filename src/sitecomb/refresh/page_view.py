"""Reads a page's view: its words, controls and pictures, and where its links lead.

What a script or a style may reveal, such as a closed tab, is read too, and marked if its markup
hides it. Missing an edit is worse than reporting one that is out of sight.
"""

import re
from collections.abc import Iterator

from turbohtml import Document, Element, Node, Text

from sitecomb.common import media, urls
from sitecomb.links import css, lazy
from sitecomb.refresh.view import EMBEDDED, FILE, FORM, LINK, PICTURE, Box, View, has_digit

_UNSHOWN = frozenset(("script", "style", "template", "noembed", "noframes", "datalist", "metadata"))
_PREFORMATTED = frozenset(("pre", "listing", "plaintext", "textarea", "xmp"))
_BLOCKS = _PREFORMATTED | {
    *("address", "article", "aside", "blockquote", "button", "caption", "center", "dd", "details"),
    *("dialog", "dir", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu"),
    *("nav", "ol", "option", "p", "search", "section", "select", "summary", "svg", "table", "td"),
    *("text", "th", "title", "tr", "ul"),
}
_LANDMARKS = {
    "main": "main",
    "navigation": "nav",
    "complementary": "aside",
    "banner": "header",
    "contentinfo": "footer",
}
_STRUCK = ("del", "s", "strike")
# By tag: the attributes that name what it leads to or shows.
_TARGETS = {
    **dict.fromkeys(("a", "area"), (LINK, ("href", "xlink:href"))),
    **dict.fromkeys(("img", "input", "image", "use"), (PICTURE, ("src", "href", "xlink:href"))),
    **dict.fromkeys(("iframe", "frame", "embed", "audio", "source"), (EMBEDDED, ("src",))),
    "video": (EMBEDDED, ("src", "poster")),
    "object": (EMBEDDED, ("data",)),
    "form": (FORM, ("action",)),
    "button": (FORM, ("formaction",)),
}
_TIMESTAMP = re.compile(r"\d[-./]\d+[-./]\d|\d:\d\d")
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none")
_REFRESH_TARGET = re.compile(r"""url\s*=\s*["']?([^"']+)""", re.IGNORECASE)
_LONGEST_TARGET, _LONGEST_STAMP, _STAMPS_OF_A_LINE = 2_000, 40, 4


def view_of(tree: Document, base: str) -> View:
    """Return the view of a parsed page, whose tree it leaves as it is."""
    return _Reader(base).read(tree)


class _Reader:
    """Walks a tree without recursion, and gathers the line that it is in."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._view = View([], [Box(0, "")])
        self._box = self._depth_in_pre = 0
        self._pieces: list[str] = []
        self._targets: list[str] = []
        self._stamps: list[tuple[str, str]] = []
        self._columns: dict[int, int] = {}  # by row

    def read(self, tree: Document) -> View:
        # Each level has its children, and whether it is a block, preformatted and struck out.
        levels: list[tuple[Iterator[Node], bool, bool, bool]] = []
        levels.append((iter(tree.children), False, False, False))
        while levels:
            for node in levels[-1][0]:
                if isinstance(node, Text):
                    self._pieces.append(node.data)
                elif isinstance(node, Element) and node.tag not in _UNSHOWN:
                    levels.append((iter(node.children), *self._enter(node)))
                    break
            else:
                self._leave(*levels.pop()[1:])
        self._end_line()
        return self._view

    def _enter(self, element: Element) -> tuple[bool, bool, bool]:
        tag = element.tag
        attributes = {name: element.attr(name) or "" for name in element.attrs}
        is_block, is_pre = tag in _BLOCKS, tag in _PREFORMATTED
        if is_block:
            self._end_line()
            self._view.boxes.append(Box(self._box, self._label(tag, attributes)))
            self._box = len(self._view.boxes) - 1
            self._depth_in_pre += is_pre
        elif tag == "br":
            self._end_line()
        if is_struck := tag in _STRUCK or "line-through" in attributes.get("style", ""):
            self._pieces.append("~~")
        if attributes:
            self._read_attributes(tag, attributes)
            if _TIMESTAMP.search(
                moment := attributes.get("datetime") or attributes.get("title", "")
            ):
                self._stamps.append((moment[:_LONGEST_STAMP], _few_words(element)))
        return is_block, is_pre, is_struck

    def _leave(self, is_block: bool, is_pre: bool, is_struck: bool) -> None:
        if is_struck:
            self._pieces.append("~~")
        if is_block:
            self._end_line()
            self._box = self._view.boxes[self._box].parent
            self._depth_in_pre -= is_pre

    def _label(self, tag: str, attributes: dict[str, str]) -> str:
        if tag in ("td", "th"):
            self._columns[self._box] = column = self._columns.get(self._box, 0) + 1
            return f"{tag}:{column}"
        label = _LANDMARKS.get(attributes.get("role", ""), tag)
        for mark, name in (("#", "id"), (".", "class")):
            first = attributes.get(name, "").strip().partition(" ")[0]
            label += mark + first[:40] if first and not has_digit(first) else ""
        return label

    def _read_attributes(self, tag: str, attributes: dict[str, str]) -> None:
        get = attributes.get
        if tag == "html":
            self._view.language = get("lang", "")[:35]
        elif tag == "input":
            self._pieces.append(_shown_by_input(attributes))
        elif tag in ("img", "area"):
            self._pieces.append(f" {alt} " if (alt := get("alt")) else "")
        elif tag == "meta" and get("http-equiv", "").lower() == "refresh":
            for reference in _REFRESH_TARGET.findall(get("content", "")):
                self._add_target(LINK, reference)
        states = [name for name in ("hidden", "disabled", "selected") if name in attributes]
        states += ["hidden"] if _NOT_DISPLAYED.search(get("style", "")) else []
        self._pieces += (f" [{state}] " for state in dict.fromkeys(states))
        kind, names = _TARGETS.get(tag, ("", ()))
        for name in names:
            self._add_target(kind, get(name, ""))
        if "srcset" in attributes and not get("src"):
            self._add_target(PICTURE, attributes["srcset"].strip().partition(" ")[0])
        for name, value in attributes.items():
            spans = css.spans(value) if name == "style" else lazy.spans(tag, name, value)
            for start, end in filter(None, spans):
                self._add_target(PICTURE, value[start:end])

    def _add_target(self, kind: str, reference: str) -> None:
        reference = " ".join(reference.split())
        if reference in ("", "#") or reference.startswith("javascript:"):
            return
        address, mark, fragment = reference.partition("#")
        if address and (url := urls.resolve(self._base, address)):
            is_file = kind == LINK and media.names_file(urls.name(url))
            kind, reference = FILE if is_file else kind, urls.without_tokens(url) + mark + fragment
        if len(reference) > _LONGEST_TARGET or reference.startswith("data:"):
            reference = f"{reference[:30]}… {urls.digest(reference)}"
        self._targets.append(kind + reference)

    def _end_line(self) -> None:
        if not (self._pieces or self._targets):
            return
        text, view = "".join(self._pieces), self._view
        if self._depth_in_pre:
            lines = [line.rstrip() for line in text.splitlines() if line.strip()]
        else:
            lines = [" ".join(words)] if (words := text.split()) else []
        for line in range(len(view.lines), len(view.lines) + len(lines)):
            view.stamps += ((line, *stamp) for stamp in self._stamps[:_STAMPS_OF_A_LINE])
        view.lines += lines + self._targets
        view.box_of += [self._box] * (len(lines) + len(self._targets))
        self._pieces, self._targets, self._stamps = [], [], []


def _few_words(element: Element) -> str:
    """Return the element's text, if it holds a short one and nothing else."""
    match element.children:
        case [Text() as text] if len(words := " ".join(text.data.split())) <= _LONGEST_STAMP:
            return words
    return ""


def _shown_by_input(attributes: dict[str, str]) -> str:
    kind = attributes.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return " [x] " if "checked" in attributes else " [ ] "
    if kind in ("hidden", "password"):
        return ""
    shown = attributes.get("value") or attributes.get("placeholder") or attributes.get("alt")
    return f" [{shown}] " if shown else ""
