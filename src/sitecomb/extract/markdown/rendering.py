"""Writes a tree of HTML as Markdown and as plain text.

Walking every node in Python would cost several times the parse, so turbohtml's renderers do the
writing. They fall back on raw HTML for whatever Markdown cannot express; `tree` sees to it that
they meet no such thing.
"""

import copy
import re
from typing import NamedTuple

from turbohtml import Element, Markdown, Text

from sitecomb.documents.structure import CodeBlock
from sitecomb.extract.markdown.characters import CELL_MARK
from sitecomb.extract.markdown.code_blocks import put_back
from sitecomb.extract.markdown.escapes import correct_escapes
from sitecomb.extract.markdown.syntax import CODE_SPAN
from sitecomb.extract.markdown.tree import ANY_EMPHASIS, EMPHASIS, join_code, simplify

_OPTIONS = Markdown(
    links=Markdown.Links(autolink=False), tables=Markdown.Tables(cell_blocks="text")
)
_TAG = re.compile(r"<(?:strong|em|del|s|code|br)>")
_TAG_OUTSIDE_CODE = re.compile(rf"\\.|{CODE_SPAN}|(?P<tag>{_TAG.pattern})")
_APART = frozenset(" \t\n\xa0.,;:!?()'\"")
_BLANK_LINES = re.compile(r"\n\n\s*\n")
_CELL_EDGE = re.compile(f" ?{CELL_MARK} ?")


class Rendered(NamedTuple):
    """The same content as CommonMark with GitHub's tables, and as plain text."""

    markdown: str
    text: str


class Simplified(NamedTuple):
    """A `<div>` that holds only what Markdown can express, and the code taken out of it."""

    tree: Element
    code_blocks: list[CodeBlock]


def from_html(root: Element, base: str, *, in_place: bool = False) -> Rendered:
    """Render an element. `base` is the URL that its links start from.

    `in_place` saves the memory of a copy, and leaves its whole tree of no further use.
    """
    return render(*simplified(root, base, in_place=in_place))


def simplified(root: Element, base: str, *, in_place: bool = False) -> Simplified:
    """Reduce an element for `render`. Its blocks and cells keep their `data-` attributes."""
    tree = (root if in_place else copy.copy(root)).wrap(Element("div"))
    # Taking it out of its document would copy it too, so what is around it is made plain.
    for ancestor in tree.ancestors:
        if isinstance(ancestor, Element):
            ancestor.tag = "div"
    return Simplified(tree, simplify(tree, base))


def render(tree: Element, code_blocks: list[CodeBlock]) -> Rendered:
    """Write a simplified tree, or a `<div>` with some of its blocks, which is then used up."""
    markdown = put_back(correct_escapes(_markdown(tree)), code_blocks, is_fenced=True)
    return Rendered(markdown, put_back(_text(tree), code_blocks, is_fenced=False))


def _markdown(tree: Element) -> str:
    """Render the tree, giving up the emphasis and code spans that only HTML could mark."""
    for give_up in (_drop_crowded_marks, _drop_emphasis, _drop_code):
        markdown = tree.to_markdown(_OPTIONS)
        if not _has_html(markdown):
            return markdown
        give_up(tree)
    return tree.to_markdown(_OPTIONS)


def _has_html(markdown: str) -> bool:
    if not _TAG.search(markdown):
        return False
    lines = (line for line in markdown.split("\n") if _TAG.search(line))
    return any(token["tag"] for line in lines for token in _TAG_OUTSIDE_CODE.finditer(line))


def _drop_crowded_marks(tree: Element) -> None:
    """Drop emphasis that touches a word or other markup, and join code spans that touch."""
    tree.strip_tags(f":is({ANY_EMPHASIS}) :is({ANY_EMPHASIS})")
    tree.normalize()
    for element in list(tree.iter_elements(EMPHASIS)):
        inside = element.text
        if element.find("br") is not None or not (
            _is_apart(element.previous_sibling, -1, inside[:1])
            and _is_apart(element.next_sibling, 0, inside[-1:])
        ):
            element.unwrap()
    join_code(tree)


def _is_apart(neighbour: object, edge: int, inside: str) -> bool:
    if isinstance(neighbour, Text):
        return inside == " " or neighbour.data[edge] in _APART
    return not isinstance(neighbour, Element) or neighbour.tag == "br"


def _drop_emphasis(tree: Element) -> None:
    tree.strip_tags(ANY_EMPHASIS)
    join_code(tree)


def _drop_code(tree: Element) -> None:
    tree.strip_tags("code")


def _text(tree: Element) -> str:
    """Return a paragraph for each block and a line for each row, with tabs between cells."""
    for cell in tree.select("td + td"):
        cell.insert(0, Text(CELL_MARK))
    for element in list(tree.iter_elements(("ul", "ol", "li", "blockquote", "table", "tr"))):
        if element.tag == "tr":
            if element.next_sibling is not None:
                element.insert_after(Element("br"))
            element.strip_tags("td").unwrap()
        else:
            element.tag = "div"
    text = _BLANK_LINES.sub("\n\n", tree.to_text()).strip()
    return _CELL_EDGE.sub("\t", text) if CELL_MARK in text else text
